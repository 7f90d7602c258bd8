"""Backtests with a desk's calendar, lag, band, costs and universe."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tangency.optimise.diagnosis import ConflictingLimitsError
from tangency.plans import work
from tests.asking import ask, by_name, market, plan_of, refused, warnings_of
from tests.strategies import every_strategy

FRAME = market(150, 5, freq="W")
RATES = np.linspace(0.0002, 0.001, len(FRAME))
COSTS = {
    "cost_bps": 15,
    "cost_bps_by_asset": {"A01": 60},
    "impact_by_asset": {"A00": 0.02, "A03": 0.05},
    "borrow_bps": 150,
    "financing_bps": 80,
}
LEVERED = {"type": "fixed", "name": "levered", "weights": {"A00": 0.9, "A01": 0.6, "A02": -0.4, "A03": 0.3}}


def day(frame, row):
    return str(frame.index[row].date())


def universe(frame, changes):
    """`changes` has the assets that are out, by the row from which they are."""
    rows = [[name not in out for name in frame] for out in changes.values()]
    return {"assets": list(frame), "dates": [day(frame, row) for row in changes], "values": rows}


def weights_by_date(strategy):
    return pd.DataFrame({refit["traded_on"]: refit["weights"] for refit in strategy["refits"]}).T


def plain_loop(frame, rates, target_at, closes, lag, band):
    """An account in money, close by close. Gives each period's excess return before costs, and its costs."""
    orders = {close + lag: target_at(close) for close in closes}
    positions, cash, rows = None, 0.0, []
    for close in range(min(orders), len(frame) - 1):
        trading = impact = 0.0
        if positions is None:
            positions, cash = orders[close], 1 - orders[close].sum()
        wealth = positions.sum() + cash
        if close in orders and (sizes := (orders[close] - positions / wealth).abs()).max() > band:
            trading = sum(
                COSTS["cost_bps_by_asset"].get(name, 15) / 1e4 * size for name, size in sizes.items()
            )
            impact = sum(price * sizes[name] ** 1.5 for name, price in COSTS["impact_by_asset"].items())
            positions, cash = orders[close] * wealth, (1 - orders[close].sum()) * wealth
        borrow = -positions[positions < 0].sum() / wealth * 0.015 / 52
        financing = max(-cash, 0) / wealth * 0.008 / 52
        positions, cash = positions * (1 + frame.iloc[close + 1]), cash * (1 + rates[close + 1])
        gross = (positions.sum() + cash) / wealth - 1 - rates[close + 1]
        rows.append((gross, trading, impact, borrow, financing))
    return pd.DataFrame(rows, columns=["gross", "trading", "impact", "borrow", "financing"])


@pytest.mark.parametrize(("lag", "band"), [(0, None), (1, 0.04), (6, None)])
@pytest.mark.parametrize("limits", [None, {"max_turnover": 3}], ids=["batched", "step by step"])
def test_returns_and_costs_match_a_plain_loop(lag, band, limits):
    fields = {"refit_on": "month-end", "lag": lag, "rebalance_band": band, "constraints": limits, **COSTS}
    fields["membership"] = universe(FRAME, {0: [], 70: ["A01"], 110: []})
    history = {"risk_free": RATES.tolist(), "periods_per_year": 52}
    found = by_name(ask("backtests", FRAME, history=history, strategies=[LEVERED], window=20, **fields))[
        "levered"
    ]

    def target_at(close):
        weights = pd.Series(LEVERED["weights"]).reindex(FRAME.columns, fill_value=0.0)
        return weights * ((weights.index != "A01") | (not 70 <= close < 110))

    closes = [
        row for row in range(19, len(FRAME) - 1) if FRAME.index[row].month != FRAME.index[row + 1].month
    ]
    ledger = plain_loop(FRAME, RATES, target_at, closes, lag, band or -1)
    costs = ledger.drop(columns="gross")
    assert ((costs.trading > 0).sum() < len(closes) - 5) == bool(band)
    np.testing.assert_allclose(found["returns"], ledger.gross - costs.sum(axis=1), atol=1e-10)
    expected = {f"{kind}_cost_annual": 52 * paid for kind, paid in costs.mean().items()}
    expected["cost_annual"] = sum(expected.values())
    assert {name: found["metrics"][name] for name in expected} == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("unit", "period"), [("week-end", "W"), ("month-end", "M"), ("quarter-end", "Q"), ("year-end", "Y")]
)
def test_calendar_refits_fall_on_the_last_trading_day(unit, period):
    frame = market(640, 2, freq="B")
    frame = frame.drop(frame.index[4::35])  # some Fridays are holidays
    result = ask("backtests", frame, strategies=["ew"], window=20, refit_on=unit, lag=2, with_weights=True)
    lasts = frame.reset_index().groupby(frame.index.to_period(period)).tail(1).index
    expected = [(day(frame, row), day(frame, row + 2)) for row in lasts if 19 <= row < len(frame) - 3]
    assert [(one["as_of"], one["traded_on"]) for one in result["strategies"][0]["refits"]] == expected
    assert ask("backtests", frame, **result["settings"]) == result


def dated_optimiser(frame):
    values = np.random.default_rng(1).normal(0.06, 0.04, (len(frame[::5]), frame.shape[1])).tolist()
    forecast = {
        "assets": list(frame),
        "dates": [str(one.date()) for one in frame.index[::5]],
        "values": values,
    }
    forecast["views"] = [{"assets": {"A00": 1}, "return": 0.1, "from": day(frame, 50)}]
    return {"type": "optimal", "objective": "utility", "name": "dated", "forecast": forecast}


def mix(seed, frame):
    """Some of every option."""
    rng = np.random.default_rng(seed)
    limits = {
        "max_weight": 0.5,
        "min_weight": -0.2,
        "max_turnover": 0.3,
        "max_volatility": 0.25,
        "min_net": 0.7,
    }
    limits |= {"max_trade_by_asset": {"A02": 0.05}}
    options = {"refit_on": "quarter-end", "rebalance_band": 0.03, "holding_years": 0.5, "lag": 1 + seed % 4}
    options["membership"] = universe(frame, {10: ["A05"], 58: ["A01"], 66: [], 72: ["A03"]})
    fields = {name: value for name, value in options.items() if rng.random() < 0.6 or not seed}
    fields["constraints"] = {name: value for name, value in limits.items() if rng.random() < 0.5 or not seed}
    return (
        fields
        | COSTS
        | {"window": 40, "factors": ["A00"]}
        | ({} if "refit_on" in fields else {"refit_every": 4})
    )


def some_strategies(seed, frame):
    return [*every_strategy(frame)[seed::4], dated_optimiser(frame), LEVERED]


@pytest.mark.parametrize("seed", range(4))
def test_changing_the_future_moves_no_earlier_trade(seed):
    frame = market(90, 6, seed)
    before = ask(
        "backtests", frame, strategies=some_strategies(seed, frame), with_weights=True, **mix(seed, frame)
    )
    frame.iloc[76:] = market(90, 6, seed=9).iloc[76:] * 2
    frame.iloc[78:, 1] = np.nan
    settings = before["settings"]
    settings["membership"] = settings["membership"] and {
        "assets": list(frame),
        "dates": [*settings["membership"]["dates"], day(frame, 76)],
        "values": [*settings["membership"]["values"], [True, True, False, True, True, True]],
    }
    after, known = ask("backtests", frame, **settings), before["dates"].index(day(frame, 76))
    assert known > 3
    assert not before["skipped"]
    for old, new in zip(before["strategies"], after["strategies"], strict=True):
        moves = (weights_by_date(old) - weights_by_date(new))[: day(frame, 75)].abs().to_numpy()
        gaps = np.abs(np.subtract(old["returns"], new["returns"]))
        assert max(moves.max(), gaps[:known].max()) < 1e-10 < gaps[known], old["name"]


@pytest.mark.parametrize("seed", range(4))
def test_a_trade_is_what_weights_gives_on_that_days_history_and_holdings(seed):
    frame = market(90, 6, seed)
    fields = mix(seed, frame) | {"rebalance_band": None}
    result = ask("backtests", frame, strategies=some_strategies(seed, frame), with_weights=True, **fields)
    shared = ["factors", "refit_every", "refit_on", "membership", "constraints"]
    shared += [*COSTS, "holding_years"] * ("holding_years" in fields)
    shared, compared = {name: result["settings"][name] for name in shared}, set()
    for strategy in result["settings"]["strategies"]:
        for last, refit in list(pairwise(by_name(result)[strategy["name"]]["refits"]))[::3]:
            bought = pd.Series(last["weights"])
            money = bought * (1 + frame[last["period"] - 1 : refit["period"] - 1]).prod()
            holdings = (money / (money.sum() + 1 - bought.sum())).to_dict()
            try:
                alone = ask(
                    "weights", frame[: refit["as_of"]], strategy=strategy, current_weights=holdings, **shared
                )
            except ConflictingLimitsError:  # where today is refused, the past gives way
                assert "limits_relaxed" in warnings_of(result)
                continue
            compared.add(strategy["name"])
            assert alone["weights"] == pytest.approx(refit["weights"], abs=1e-6), strategy["name"]
            assert alone.get("cost") in (None, pytest.approx(refit["cost"], abs=1e-8))
    assert compared == set(by_name(result))


def test_a_walk_is_a_chain_of_parts_that_a_new_worker_can_resume(monkeypatch):
    fields = {
        "strategies": ["min", dated_optimiser(FRAME)],
        "window": 110,
        "refit_every": 1,
        "holding_years": 2,
    }
    fields |= {"lag": 1, "rebalance_band": 0.02, "with_weights": True, **COSTS}
    frame = FRAME.copy()
    frame.iloc[[121, 122, 135], 2] = np.nan
    whole = plan_of("backtests", frame, **fields).run()
    monkeypatch.setattr(work, "LONGEST_LINK", 0.004)
    plan, outputs = plan_of("backtests", frame, **fields), []
    for stage, count in enumerate(plan.parts):
        workers = [type(plan)(plan.settings, plan.history) for _ in range(count)]
        outputs.append([one.run_part(stage, part, outputs.__getitem__) for part, one in enumerate(workers)])
    assert plan.parts.count(3) > 4
    assert outputs[-1] == [whole]


def test_costs_enter_decisions_only_with_holding_years():
    def turnover(**fields):
        result = ask("backtests", FRAME, strategies=["min"], window=30, **fields)
        return result["strategies"][0]["metrics"]["turnover"]

    assert turnover(cost_bps=0) == turnover(cost_bps=50) > 2 * turnover(cost_bps=50, holding_years=0.5)


def test_the_band_is_measured_from_the_target_and_not_from_a_capped_trade():
    fields = {"window": 20, "refit_every": 1, "rebalance_band": 0.05, "constraints": {"max_turnover": 0.02}}
    refits = ask("backtests", FRAME, strategies=[LEVERED], with_weights=True, **fields)["strategies"][0][
        "refits"
    ]
    assert {round(refit["turnover"], 9) for refit in refits} == {0, 0.02}


def test_an_asset_that_leaves_is_sold_at_the_next_trade_at_a_cost():
    members = universe(FRAME, {40: ["A04"], 61: ["A00", "A04"]})
    fields = {"window": 20, "refit_every": 10, "constraints": {"max_turnover": 0.3}, "with_weights": True}
    result = ask("backtests", FRAME, strategies=["ew"], membership=members, **fields)
    held, refits = weights_by_date(result["strategies"][0]), result["strategies"][0]["refits"]
    assert list(held.index[:3]) == [day(FRAME, row) for row in (49, 59, 69)]
    assert (held.A00 > 0).tolist() == [True, True] + [False] * 8
    assert not held.A04.any()
    assert refits[2]["cost"] == pytest.approx(0.001 * refits[2]["turnover"])
    assert refits[2]["turnover"] > 0.4
    assert warnings_of(result)["not_a_member"]["assets"] == ["A00", "A04"]


def test_membership_that_misses_assets_or_names_others_is_told_of():
    members = {"assets": ["A00", "A01", "A02", "Enron"], "dates": [day(FRAME, 0)], "values": [[True] * 4]}
    notices = warnings_of(ask("backtests", FRAME, strategies=["ew"], membership=members))
    assert notices["membership_incomplete"]["assets"] == ["A03", "A04"]
    assert notices["members_without_history"]["assets"] == ["Enron"]


@pytest.mark.parametrize("exclude", [None, ["A04"]])
def test_a_column_is_a_benchmark_that_pays_nothing(exclude):
    fields = {"strategies": ["min-c"], "benchmark": "A04", "constraints": {"max_weight": 0.5}, "lag": 1}
    history = {"risk_free": RATES.tolist(), "exclude": exclude, "periods_per_year": 52}
    result = ask("backtests", FRAME, history=history, **fields)
    found, index = by_name(result), (FRAME.A04 - RATES)[result["dates"][0] :]
    np.testing.assert_allclose(found["A04"]["returns"], index, atol=1e-15)
    assert ("benchmark_among_assets" in warnings_of(result)) == (not exclude)
    own = pd.Series(found["min-c"]["returns"], index.index)
    growth, losses = 1 + own + RATES[-len(own) :], np.sort(-own)[::-1]
    tail, wealth = 0.05 * len(own), np.cumprod([1, *growth])
    expected = {
        "tracking_error_annual": (own - index).std() * 52**0.5,
        "information_ratio": (own - index).mean() / (own - index).std() * 52**0.5,
        "beta": np.polyfit(index, own, 1)[0],
        "sortino_annual": own.mean() / (own.clip(upper=0) ** 2).mean() ** 0.5 * 52**0.5,
        "cvar": losses @ (tail - np.arange(len(own))).clip(0, 1) / tail,
        "calmar": (wealth[-1] ** (52 / len(own)) - 1) / (1 - wealth / np.maximum.accumulate(wealth)).max(),
    }
    metrics = found["min-c"]["metrics"]
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert metrics["returns_by_year"] == pytest.approx(
        dict(growth.groupby(own.index.strftime("%Y")).prod() - 1)
    )


def test_scoring_waits_for_a_column_that_starts_late_and_refuses_one_that_ends_early():
    frame, fields = FRAME.copy(), {"strategies": ["min-c"], "window": 20, "benchmark": "A04"}
    frame.iloc[:90, 4] = np.nan
    assert ask("backtests", frame, history={"exclude": ["A04"]}, **fields)["dates"][0] == day(frame, 90)
    frame.iloc[130:, 4] = np.nan
    assert day(frame, 129) in refused("backtests", frame, **fields)["benchmark_lacks_data"]


def test_a_fixed_benchmark_is_free_of_constraints_and_of_the_universe():
    fields = {
        "constraints": {"max_weight": 0.3},
        "membership": universe(FRAME, {0: ["A00"]}),
        "holding_years": 1,
    }
    mixed = {"type": "fixed", "name": "60/40", "weights": {"A00": 0.6, "A01": 0.4}}
    result = ask("backtests", FRAME, strategies=["min-c"], benchmark=mixed, with_weights=True, **fields)
    assert (weights_by_date(by_name(result)["60/40"]) == [0.6, 0.4, 0, 0, 0]).all(axis=None)
    assert result["settings"]["benchmark"] == "60/40"
    assert ask("backtests", FRAME, **result["settings"]) == result


def test_at_its_break_even_costs_a_lead_is_gone():
    frame = FRAME.assign(A02=FRAME.A02 - 0.012)

    def versus(**costs):
        result = ask("backtests", frame, strategies=[LEVERED, "min-c"], window=20, **COSTS | costs)
        return {name: one["versus_benchmark"] for name, one in by_name(result).items()}

    found = versus(cost_bps_by_asset={})
    trading, borrowing = (found["levered"][f"break_even_{kind}_bps"] for kind in ("cost", "borrow"))
    assert found["levered"]["sharpe_difference"] > 0.005
    for costs in ({"cost_bps": trading}, {"borrow_bps": borrowing, "financing_bps": borrowing}):
        assert versus(cost_bps_by_asset={}, **costs)["levered"]["sharpe_difference"] == pytest.approx(
            0, abs=1e-10
        )
    assert found["min-c"]["break_even_borrow_bps"] is found["ew"]["break_even_cost_bps"] is None
    frame["A02"] += 0.03
    assert versus()["levered"]["break_even_borrow_bps"] == 0


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"refit_on": "month-end", "refit_every": 2}, "conflicting_fields"),
        ({"refit_on": "month-end", "history": {"dates": None, "periods_per_year": 52}}, "missing_dates"),
        ({"lag": 149}, "history_too_short"),
        ({"lag": 3, "window": 20, "score_from": 22}, "score_from_out_of_range"),
        ({"benchmark": "SPY"}, "unknown_benchmark"),
        ({"benchmark": LEVERED | {"name": "min"}}, "repeated_name"),
        ({"cost_bps_by_asset": {"SPY": 1}}, "unknown_asset"),
        ({"rebalance_band": 5}, "implausible_weights"),
        (
            {"membership": {"assets": ["A00", "a01"], "dates": ["1990-01-07"], "values": [[1, 1]]}},
            "unknown_asset",
        ),
        ({"membership": {"assets": ["A00"], "dates": ["2020-01-07"], "values": [[1]]}}, "external_too_late"),
    ],
)
def test_refusals(fields, code):
    assert code in refused("backtests", FRAME, strategies=["min"], **fields)
