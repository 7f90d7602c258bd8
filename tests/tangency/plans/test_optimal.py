"""Objectives, limits on risk and costs, as requests, against independent answers."""

import gc

import numpy as np
import pandas as pd
import pytest

from tangency.errors import InputError
from tests.asking import ask, by_name, market, plan_of, refused, warnings_of, weights_of
from tests.optimal import BENCHMARK, BETAS, FRAME, HOLDINGS, NAMES, optimal, shrunk, vector
from tests.strategies import every_strategy


def random_request(rng):
    choices = {
        "max_weight": 0.3,
        "max_turnover": 0.5,
        "max_volatility": 0.15,
        "max_tracking_error": 0.05,
        "max_cvar": 0.08,
        "max_summed_drawdown": 0.35,
        "max_active_weight": 0.15,
        "max_trade_by_asset": {"A00": 0.1, "A07": 0.1},
        "exposures": [{"name": "beta", "loadings": BETAS, "max": -0.05, "relative": True}],
        "groups": [{"name": "G", "assets": NAMES[:3], "min": 0.05, "relative": True}],
    }
    costs = {
        "cost_bps": 30,
        "impact_by_asset": dict.fromkeys(NAMES, 0.01),
        "borrow_bps": 80,
        "holding_years": 0.5,
    }
    limits = {name: value for name, value in choices.items() if rng.random() < 0.4}
    limits |= {"min_net": 0.5, "max_gross": 1.5}
    request = {name: value for name, value in costs.items() if rng.random() < 0.6}
    return request | {"constraints": limits, "current_weights": HOLDINGS, "benchmark_weights": BENCHMARK}


@pytest.mark.parametrize("seed", range(12))
def test_the_whole_request_is_one_problem_whose_optimum_is_cvxpys(seed):
    cp = pytest.importorskip("cvxpy")
    rng = np.random.default_rng(seed)
    request, forecast = random_request(rng), rng.normal(0.05, 0.03, 8)
    limits, risk, returns = request["constraints"], shrunk(FRAME), FRAME.to_numpy()
    w, held, benchmark = cp.Variable(8), vector(HOLDINGS), vector(BENCHMARK)
    root, path, trade = np.linalg.cholesky(risk).T, cp.cumsum(returns @ w), cp.abs(w - held)
    sizes = {
        "max_weight": cp.max(w),
        "max_gross": cp.norm1(w),
        "max_turnover": cp.sum(trade),
        "max_volatility": cp.norm(root @ w),
        "max_tracking_error": cp.norm(root @ (w - benchmark)),
        "max_cvar": cp.sum_largest(-returns @ w, 6) / 6,
        "max_summed_drawdown": cp.max(cp.cummax(cp.hstack([0, path]))[1:] - path),
        "max_active_weight": cp.max(cp.abs(w - benchmark)),
    }
    rows = [
        cp.sum(w) >= 0.5,
        cp.sum(w) <= 1,
        *(sizes[name] <= limits[name] for name in sizes if name in limits),
    ]
    rows += [trade[[0, 7]] <= 0.1] * ("max_trade_by_asset" in limits)
    rows += [vector(BETAS) @ (w - benchmark) <= -0.05] * ("exposures" in limits)
    rows += [cp.sum((w - benchmark)[:3]) >= 0.05] * ("groups" in limits)
    trading = request.get("cost_bps", 0) / 1e4 * trade + 0.01 * ("impact_by_asset" in request) * trade**1.5
    cost = cp.sum(trading) / request.get("holding_years", 1) + request.get("borrow_bps", 0) / 1e4 * cp.sum(
        cp.neg(w)
    )
    target = np.array([0.3, 0.3, -0.1, 0, 0, 0.2, 0.15, 0.15])
    own = {"expected_returns": dict(zip(NAMES, forecast, strict=True))}
    for strategy, objective in [
        (
            {"type": "fixed", "weights": dict(zip(NAMES, target, strict=True))},
            1.5 * cp.sum_squares(root @ (w - target)),
        ),
        (optimal("utility", forecast=own, risk_aversion=4), 2 * cp.sum_squares(root @ w) - forecast @ w),
    ]:
        best = cp.Problem(cp.Minimize(objective + cost), rows).solve(
            "CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10
        )
        w.value = weights_of(FRAME, strategy, **request).to_numpy()
        assert max(np.max(row.violation()) for row in rows) < 1e-9
        assert (objective + cost).value == pytest.approx(best, rel=1e-7, abs=1e-9)


@pytest.mark.parametrize(("rule", "appetite"), [("min-c", 0), ("utility", 1 / 3)])
def test_a_turnover_capped_answer_is_the_best_that_the_cap_allows(rule, appetite):
    """These targets are inside their bounds, so following them is optimising their own objective."""
    cp = pytest.importorskip("cvxpy")
    frame = FRAME - FRAME.mean(axis=1).to_numpy()[:, None] * 0.9
    assert rule == "utility" or weights_of(frame, rule).min() > 0
    w = cp.Variable(8)
    objective = cp.quad_form(w, frame.cov(ddof=0).to_numpy()) / 2 - appetite * frame.mean().to_numpy() @ w
    rows = [cp.sum(w) == 1, cp.norm1(w - vector(HOLDINGS)) <= 0.1]
    cp.Problem(cp.Minimize(1e3 * objective), rows).solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    found = weights_of(frame, rule, current_weights=HOLDINGS, constraints={"max_turnover": 0.1})
    assert found.to_numpy() == pytest.approx(w.value, abs=1e-6)


def test_every_strategy_meets_every_new_constraint():
    exposure = {"name": "beta", "loadings": BETAS, "max": 0.8}
    limits = {
        "min_net": 0,
        "max_volatility": 0.1,
        "max_assets": 4,
        "min_position": 0.05,
        "exposures": [exposure],
    }
    fields = {"constraints": limits | {"long_only": True}, "window": 60, "factors": ["A00"], "refit_every": 6}
    for strategy in every_strategy(FRAME):
        result = ask("weights", FRAME, strategy=strategy, **fields)
        weights = vector(result["weights"])
        assert result["risk"]["volatility_annual"] <= 0.1 + 1e-9
        assert np.count_nonzero(weights) <= 4
        assert weights[weights != 0].min() >= 0.05 - 1e-9
        assert weights @ vector(BETAS) <= 0.8 + 1e-9
        assert result["search"]["gap"] >= 0


@pytest.mark.parametrize("strategy", ["robust", optimal("max-ratio"), optimal("risk-budget"), optimal()])
def test_a_target_volatility_is_met_with_cash(strategy):
    whole = ask("weights", FRAME, strategy=strategy, constraints={"long_only": True})
    half = whole["risk"]["volatility_annual"] / 2
    result = ask(
        "weights",
        FRAME,
        strategy=strategy,
        constraints={"long_only": True, "max_volatility": half, "min_net": 0},
    )
    assert vector(result["weights"]) == pytest.approx(vector(whole["weights"]) / 2, abs=1e-6)
    assert {"constraint": "max_volatility"} in result["binding"]


def test_the_risk_of_an_answer_follows_its_definitions():
    group = {"name": "G", "assets": NAMES[:3], "max": 1}
    result = ask(
        "weights", FRAME, strategy="ew", benchmark_weights=BENCHMARK, constraints={"groups": [group]}
    )
    weights, benchmark, risk = np.full(8, 1 / 8), vector(BENCHMARK), shrunk(FRAME)
    returns, variance = FRAME @ weights, weights @ risk @ weights
    wealth = pd.Series([1, *(1 + returns).cumprod()])
    expected = {
        "volatility_annual": variance**0.5,
        "cvar": -returns.nsmallest(6).mean(),
        "max_drawdown": (1 - wealth / wealth.cummax()).max(),
        "effective_assets": 8,
        "tracking_error_annual": ((weights - benchmark) @ risk @ (weights - benchmark)) ** 0.5,
        "beta": weights @ risk @ benchmark / (benchmark @ risk @ benchmark),
    }
    assert {name: result["risk"][name] for name in expected} == pytest.approx(expected)
    assert vector(result["risk"]["contributions"]) == pytest.approx(weights * (risk @ weights) / variance)
    assert result["risk"]["groups"] == [
        {"name": "G", "weight": 0.375, "active_weight": pytest.approx(0.375 - 6 / 36)}
    ]


def test_a_factor_model_gives_what_its_covariance_does_in_any_order():
    rng = np.random.default_rng(0)
    exposures, between, specific = (
        rng.normal(1, 0.5, (8, 2)),
        [[0.02, 0.004], [0.004, 0.01]],
        rng.uniform(0.01, 0.04, 8),
    )
    matrix = exposures @ between @ exposures.T + np.diag(specific)
    factors = {
        "exposures": exposures[::-1].tolist(),
        "specific_variance": specific[::-1].tolist(),
        "assets": NAMES[::-1],
    }
    by_factor = optimal(risk_model=factors | {"factor_covariance": between, "factors": ["market", "size"]})
    result, solved = ask("weights", FRAME, strategy=by_factor), np.linalg.solve(matrix, np.ones(8))
    assert vector(result["weights"]) == pytest.approx(solved / solved.sum())
    assert by_name(result["risk"], "factors")["size"]["exposure"] == pytest.approx(
        solved @ exposures[:, 1] / solved.sum()
    )


def sure(first, second, value):
    return {"assets": {first: 1, second: -1}, "return": value, "confidence": 1}


CIRCLE = [sure("A00", "A01", 0.02), sure("A01", "A02", 0.02), sure("A00", "A02", 0.01)]
INDEFINITE = (np.eye(8) * 0.1 - 0.02).tolist()


@pytest.mark.parametrize(
    ("kind", "strategy", "code", "words"),
    [
        ("weights", optimal("max-return"), "unbounded", "max_volatility"),
        ("weights", optimal(risk_measure="tracking-error"), "missing_field", "benchmark_weights"),
        (
            "weights",
            optimal(risk_model={"assets": NAMES, "covariance": INDEFINITE}),
            "not_semidefinite",
            "negative",
        ),
        ("weights", optimal(risk_model={"assets": NAMES, "covariance": [[0.1]]}), "ragged_rows", "8 rows"),
        (
            "weights",
            optimal("utility", forecast={"expected_returns": dict.fromkeys(NAMES, 6)}),
            "looks_like_percent",
            "0.05",
        ),
        ("weights", optimal("utility", forecast={"expected_returns": {"A00": 0.1}}), "missing_asset", "A01"),
        (
            "weights",
            optimal("utility", forecast={"views": [sure("A00", "A01", 2)]}),
            "looks_like_percent",
            "views[0]",
        ),
        ("weights", optimal("utility", forecast={"views": CIRCLE}), "contradictory_views", "views[2]"),
        ("backtests", optimal("utility", forecast={"views": CIRCLE[:1]}), "undated_view", "`from`"),
        (
            "backtests",
            optimal("utility", forecast={"expected_returns": HOLDINGS}),
            "undated_forecast",
            "`dates`",
        ),
    ],
)
def test_what_cannot_be_right_is_refused_by_name(kind, strategy, code, words):
    fields = {"strategy": strategy} if kind == "weights" else {"strategies": [strategy]}
    assert words in refused(kind, FRAME, **fields)[code]


def test_a_volatility_that_cannot_be_reached_is_refused_with_one_that_can():
    least = ask("weights", FRAME, strategy=optimal(), window=60)["risk"]["volatility_annual"]
    with pytest.raises(InputError, match="the least volatility here is") as caught:
        ask("weights", FRAME, strategy="robust", constraints={"max_volatility": 0.01})
    nearest = caught.value.conflicts[0].nearest
    assert least <= nearest < least + 0.001
    assert weights_of(FRAME, constraints={"max_volatility": nearest}).sum() == pytest.approx(1)


def test_a_view_moves_a_backtest_only_while_it_is_in_force():
    view = sure("A00", "A01", 0.1) | {"from": "1998-01-31", "until": "1998-06-30"}
    strategies = [optimal("utility", forecast={"views": [view]}), "robust"]
    found = by_name(ask("backtests", FRAME, strategies=strategies, with_weights=True))
    pairs = zip(found["utility"]["refits"], found["robust"]["refits"], strict=True)
    moved = [
        one["as_of"] for one, other in pairs if one["weights"] != pytest.approx(other["weights"], abs=1e-7)
    ]
    assert (moved[0], moved[-1], len(moved)) == ("1998-01-31", "1998-06-30", 6)
    early = ask("weights", FRAME[:90], strategy=strategies[0])
    assert "view_not_in_force" in warnings_of(early)


@pytest.mark.parametrize("measure", ["variance", "cvar", "semivariance"])
def test_each_point_of_a_frontier_has_the_least_risk_for_its_forecast_return(measure):
    forecast, limits = {"prior": "bayes-stein"}, {"long_only": True, "max_weight": 0.4}
    fields = {"risk_measure": measure, "covariance": "ledoit-wolf", "forecast": forecast}
    result = ask("frontiers", FRAME, points=4, draws=5, constraints=limits, **fields)
    for point in result["sample"][:-1]:
        alone = weights_of(
            FRAME, optimal(**fields), constraints=limits | {"min_return": point["mean_annual"]}
        )
        assert point["weights"] == pytest.approx(alone.to_dict(), abs=1e-5)
    few = ask("frontiers", FRAME, points=3, draws=3, constraints=limits | {"max_assets": 3}, **fields)
    assert max(np.count_nonzero(vector(point["weights"])) for point in few["sample"] + few["resampled"]) == 3


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("weights", {"strategy": optimal("utility"), "constraints": {"max_cvar": 0.1}}),
        (
            "backtests",
            {
                "strategies": every_strategy(FRAME)[-8:],
                "refit_every": 30,
                "constraints": {"max_turnover": 0.1},
            },
        ),
        ("frontiers", {"draws": 3}),
    ],
)
def test_a_plan_is_freed_without_the_collector(kind, fields):
    plan_of(kind, FRAME, **fields).run()
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        plan_of(kind, FRAME, **fields).run()
        gc.collect()
        assert [type(one) for one in gc.garbage if type(one).__module__.startswith("tangency")] == []
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


LEGACY = {"current_weights": {"A00": 0.7, "Old fund": 0.3}, "frozen": ["Old fund"]}
OWN = {"expected_returns": dict(zip(NAMES, np.linspace(0.02, 0.09, 8), strict=True))}


@pytest.mark.parametrize(
    "strategy",
    ["ew", "robust", "utility", {"type": "fixed", "weights": {"A00": 0.6, "A01": 0.4}}, optimal("utility")],
)
def test_a_frozen_holding_with_no_history_scales_the_target(strategy):
    result = weights_of(FRAME, strategy, **LEGACY)
    assert result.to_dict() == pytest.approx(
        {**(0.7 * weights_of(FRAME, strategy)), "Old fund": 0.3}, abs=1e-7
    )


def test_a_frozen_holding_is_capital_that_cannot_be_spent_again():
    implied = optimal("utility", forecast={"prior": "benchmark"})
    assert ask("weights", FRAME, strategy=implied, benchmark_weights=BENCHMARK, **LEGACY)["cash"] == 0
    keen = optimal("utility", forecast=OWN, risk_aversion=0.5)
    fields = {"strategy": keen, "constraints": {"long_only": True, "max_net": 2}, **LEGACY}
    assert ask("weights", FRAME, **fields)["cash"] < -0.5
    assert ask("weights", FRAME, financing_bps=2000, **fields)["cash"] == pytest.approx(0, abs=1e-9)
    sold = LEGACY | {"frozen": [], "constraints": {"max_trade_by_asset": {"Old fund": 0.02}}}
    assert "frozen" in refused("weights", FRAME, **sold)["infeasible_constraints"]


def test_a_resampled_optimiser_keeps_its_forecast_and_shows_the_noise_of_the_means():
    bagged = {"type": "resampled", "base": optimal("utility", forecast=OWN), "draws": 20}
    result = ask("weights", FRAME, strategy=bagged, constraints={"long_only": True, "min_return": 0.088})
    assert result["expected_returns"] == pytest.approx(OWN["expected_returns"])
    assert vector(result["weights"]) @ vector(OWN["expected_returns"]) == pytest.approx(0.088)
    implied = ask("weights", FRAME, strategy=bagged | {"base": optimal("utility")})
    assert min(one["spread"] for one in implied["spread"].values()) > 0.01


@pytest.mark.parametrize("objective", ["risk-budget", "max-ratio"])
def test_only_a_limit_on_risk_puts_an_objective_with_no_scale_into_cash(objective):
    limits = {"long_only": True, "min_net": 0, "max_weight": 0.14, "max_volatility": 0.9}
    costs = {"impact_by_asset": dict.fromkeys(NAMES, 0.001)} if objective == "max-ratio" else {}
    assert ask("weights", FRAME, strategy=optimal(objective), constraints=limits, **costs)[
        "cash"
    ] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("limit", ["max_volatility", "max_cvar", "exposures"])
@pytest.mark.parametrize(
    ("strategy", "costs"),
    [
        (optimal("max-ratio", forecast={"prior": "historical"}), {}),
        (optimal("max-ratio"), {"impact_by_asset": dict.fromkeys(NAMES, 0.001)}),
        (optimal("risk-budget", budgets=dict.fromkeys(NAMES, 1) | {"A00": 20}), {}),
    ],
)
def test_a_limit_that_is_just_passed_takes_little_cash_though_more_would_ease_the_caps(
    strategy, costs, limit
):
    limits = {"long_only": True, "min_net": 0, "max_weight": 0.2}
    risk = ask("weights", FRAME, strategy=strategy, constraints=limits, **costs)["risk"]
    limits[limit] = {
        "max_volatility": 0.9 * risk["volatility_annual"],
        "max_cvar": 0.9 * risk["cvar"],
        "exposures": [{"name": "stocks", "loadings": dict.fromkeys(NAMES, 1), "max": 0.9}],
    }[limit]
    assert ask("weights", FRAME, strategy=strategy, constraints=limits, **costs)["cash"] == pytest.approx(0.1)


def test_the_least_risk_pays_its_costs_once_when_a_limit_takes_cash():
    safest = ask("weights", FRAME, strategy=optimal(), constraints={"long_only": True})
    limits = {"long_only": True, "min_net": 0, "max_volatility": 0.9 * safest["risk"]["volatility_annual"]}
    fields = {"constraints": limits, "current_weights": HOLDINGS, "cost_bps": 20}
    followed = weights_of(FRAME, {"type": "fixed", "weights": safest["weights"]}, **fields)
    assert weights_of(FRAME, optimal(), **fields).to_numpy() == pytest.approx(followed.to_numpy(), abs=1e-7)


@pytest.mark.parametrize(("kind", "net"), [("weights", {"min_net": 0}), ("backtests", {})])
def test_a_risk_budget_with_few_names_is_refused_wherever_it_is_solved(kind, net):
    strategy = optimal("risk-budget")
    fields = {"strategy": strategy} if kind == "weights" else {"strategies": [strategy]}
    with pytest.raises(InputError, match="not convex with max_assets"):
        ask(kind, FRAME, constraints={"max_assets": 3} | net, **fields)


@pytest.mark.parametrize(
    ("measure", "limits", "held"),
    [
        ("variance", {"max_net": 0, "max_gross": 2}, None),
        ("tracking-error", {"long_only": True}, BENCHMARK),
    ],
)
def test_a_ratio_that_impact_would_shrink_to_nothing_is_refused_with_the_way_out(measure, limits, held):
    strategy = optimal("max-ratio", risk_measure=measure, forecast={"prior": "historical"})
    fields = {"strategy": strategy, "constraints": limits, "benchmark_weights": BENCHMARK}
    fields["impact_by_asset"] = dict.fromkeys(NAMES, 0.001)
    with pytest.raises(InputError, match="Use max-return"):
        ask("weights", FRAME, current_weights=held, **fields)
    assert ask("weights", FRAME, current_weights=HOLDINGS, **fields)["turnover"] > 0


def test_a_ratio_with_few_names_and_no_gain_is_refused_for_that():
    losing = optimal("max-ratio", forecast={"expected_returns": dict.fromkeys(NAMES, -0.02)})
    limits = {"long_only": True, "max_weight": 0.4, "min_position": 0.3}
    with pytest.raises(InputError, match=r"the most here is -2\.00%"):
        ask("weights", FRAME, strategy=losing, constraints=limits)


def test_cash_is_not_spent_against_a_limit_that_the_holdings_meet():
    held = {"A00": 0.4, "A01": 0.4}
    now = ask("weights", FRAME, strategy={"type": "fixed", "weights": held})["risk"]["volatility_annual"]
    limits = {"long_only": True, "max_turnover": 0.05, "max_volatility": now}
    assert (
        ask("weights", FRAME, strategy="ew", current_weights=held, constraints=limits)["turnover"]
        <= 0.05 + 1e-9
    )


def test_what_would_be_ignored_or_is_in_another_unit_is_said():
    assert "forecast_unused" in warnings_of(ask("weights", FRAME, strategy=optimal(forecast=OWN)))
    assert "option_not_applicable" in refused("weights", FRAME, strategy="utility", risk_aversion=30)
    monthly = optimal(risk_model={"assets": NAMES, "covariance": FRAME.cov().to_numpy().tolist()})
    assert "by 12" in refused("weights", FRAME, strategy=monthly)["not_annual"]
    assert "implausible_weights" in refused(
        "weights", FRAME, strategy={"type": "fixed", "weights": {"A00": 50, "A01": -50}}
    )


def test_among_many_tickers_one_letter_is_no_sign_of_a_slip():
    wide = market(30, 60).rename(columns={"A00": "GILD", "A01": "AAPL"})
    result = ask("weights", wide, strategy="ew", constraints={"max_weight_by_asset": {"GLD": 0}})
    assert "AAPL" in refused("weights", wide, current_weights={"AAPK": 1})["unknown_asset"]
    assert "GLD (not GILD)" in warnings_of(result)["possible_misspelling"]["message"]
    assert (
        "AAPL" in refused("weights", wide, constraints={"max_weight_by_asset": {"APPL": 0}})["unknown_asset"]
    )


@pytest.mark.parametrize("unit", [1e-12, 1e9])
@pytest.mark.parametrize("strategy", ["min-c", optimal("max-ratio", risk_measure="cdar")])
def test_the_unit_of_an_exposure_changes_nothing(strategy, unit):
    def limits(unit, most):
        loadings = {name: unit * beta for name, beta in BETAS.items()}
        return {"long_only": True, "exposures": [{"name": "size", "loadings": loadings, "max": unit * most}]}

    plain, scaled = (weights_of(FRAME, strategy, constraints=limits(one, 0.6)) for one in (1, unit))
    assert scaled.to_numpy() == pytest.approx(plain.to_numpy(), abs=1e-9)
    faults = refused("weights", FRAME, strategy=strategy, constraints=limits(unit, 0.4))
    assert f"as much as {0.5 * unit:g}" in faults["infeasible_constraints"]
