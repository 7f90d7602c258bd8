import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn.covariance import ledoit_wolf

from tangency.errors import InputError
from tests.asking import ask, by_name, external, market, refused, warnings_of, weights_of
from tests.strategies import every_strategy

FRAME = market(70, 8)
NAMES = list(FRAME)
TOLERANCE = 1e-8


def random_request(rng):
    def some(most):
        return [str(name) for name in rng.choice(NAMES, rng.integers(1, most + 1), replace=False)]

    choices = {
        "long_only": True,
        "min_weight": rng.choice([-0.2, 0.02, 0.125]),
        "max_weight": rng.choice([0.1, 0.125, 0.25, 0.6]),
        "min_weight_by_asset": dict.fromkeys(some(2), rng.choice([0.1, 0.3])),
        "max_weight_by_asset": dict.fromkeys(some(2), rng.choice([0, 0.2, -0.05])),
        "groups": [
            {
                "name": f"G{g}",
                "assets": some(5),
                "min": rng.choice([None, 0.25, 0.5]),
                "max": rng.choice([None, 0.5]),
            }
            for g in range(3)
        ],
        "max_gross": rng.choice([1, 1.2, 2]),
        "max_turnover": rng.choice([0, 0.1, 0.5]),
    }
    holdings = dict(zip(NAMES, rng.dirichlet(np.full(8, 5)), strict=True))
    constraints = {name: value for name, value in choices.items() if rng.random() < 0.35} or {
        "long_only": True
    }
    return {"constraints": constraints, "current_weights": holdings, "frozen": some(2) * (rng.random() < 0.3)}


def inequalities(request):
    """Every limit but turnover as `rows @ (w, |w|, |w - holdings|) <= bounds`, straight from the request."""
    limits, held = request["constraints"], request["current_weights"]
    w, size, trade = np.eye(24).reshape(3, 8, 24)
    pairs = [(w.sum(axis=0), 1), (-w.sum(axis=0), -1), (size.sum(axis=0), limits.get("max_gross"))]
    for i, name in enumerate(NAMES):
        low = limits.get("min_weight_by_asset", {}).get(name, limits.get("min_weight"))
        if name not in request["frozen"]:  # which stays, even outside its limits
            pairs += [(w[i], limits.get("max_weight_by_asset", {}).get(name, limits.get("max_weight")))]
            pairs += [(-w[i], low and -low), (-w[i], 0 if limits.get("long_only") else None)]
        pairs += [
            (w[i] - size[i], 0),
            (-w[i] - size[i], 0),
            (w[i] - trade[i], held[name]),
            (-w[i] - trade[i], -held[name]),
        ]
        pairs += [(trade[i], 0)] * (name in request["frozen"])
    for group in limits.get("groups", []):
        total = sum(w[NAMES.index(name)] for name in group["assets"])
        pairs += [(total, group["max"]), (-total, group["min"] and -group["min"])]
    return map(np.array, zip(*((row, bound) for row, bound in pairs if bound is not None), strict=True))


@pytest.mark.parametrize("seed", range(8))
def test_every_answer_meets_its_constraints_and_only_empty_sets_are_refused(seed):
    rng, strategies, answered = np.random.default_rng(seed), every_strategy(FRAME), 0
    for trial in range(12):
        request = random_request(rng)
        rows, bounds = inequalities(request)
        least = optimize.linprog(np.repeat([0, 0, 1], 8), rows, bounds, bounds=(None, None))
        if least.status == 2:
            assert "infeasible_constraints" in refused("weights", FRAME, **request)
            continue
        holdings = np.array(list(request["current_weights"].values()))
        for strategy in strategies[trial % 3 :: 3]:
            result = ask(
                "weights", FRAME, strategy=strategy, window=40, refit_every=5, factors=["A00"], **request
            )
            weights = np.array(list(result["weights"].values()))
            assert (rows @ np.r_[weights, abs(weights), abs(weights - holdings)] - bounds).max() < TOLERANCE
            cap = request["constraints"].get("max_turnover", np.inf)
            assert result["turnover"] < max(cap, least.fun) + TOLERANCE
            assert ("turnover_exceeded" in warnings_of(result)) == (least.fun > cap + TOLERANCE)
            answered += 1
    assert answered


def test_every_refit_of_a_backtest_meets_its_constraints():
    group = {"name": "G", "assets": NAMES[:3], "max": 0.4}
    constraints = {"min_weight": -0.1, "max_gross": 1.3, "groups": [group], "max_turnover": 0.3}
    fields = {"window": 40, "factors": ["A00"], "constraints": constraints, "with_weights": True}
    for strategy in ask("backtests", FRAME, strategies=every_strategy(FRAME), **fields)["strategies"]:
        weights = pd.DataFrame(refit["weights"] for refit in strategy["refits"])
        assert weights.min(axis=None) >= -0.1
        assert (weights.sum(axis=1) - 1).abs().max() < TOLERANCE
        assert weights.abs().sum(axis=1).max() < 1.3 + TOLERANCE
        assert weights[NAMES[:3]].sum(axis=1).max() < 0.4 + TOLERANCE
        assert max(refit["turnover"] for refit in strategy["refits"]) < 0.3 + TOLERANCE


def test_other_rules_move_to_the_nearest_point_in_tracking_error():
    free, deviations = weights_of(FRAME, "mv").to_numpy(), FRAME.std(ddof=0).to_numpy()
    covariance = 1e3 * ledoit_wolf(FRAME / deviations)[0] * np.outer(deviations, deviations)
    nearest = optimize.minimize(
        lambda w: (w - free) @ covariance @ (w - free),
        np.full(8, 1 / 8),
        bounds=[(0, 0.3)] * 8,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-14,
    )
    found = weights_of(FRAME, "mv", constraints={"long_only": True, "max_weight": 0.3})
    np.testing.assert_allclose(found, nearest.x, atol=1e-6)
    assert (weights_of(FRAME, "mv", constraints={"max_gross": 40}) == free).all()
    assert weights_of(FRAME, "min", constraints={"long_only": True}).equals(weights_of(FRAME, "min-c"))


@pytest.mark.parametrize(
    ("constraints", "conflict"),
    [
        ({"max_weight": 0.05}, "caps of 8 assets add up to 40%"),
        ({"min_weight": 0.2}, "floors of 8 assets add up to 160%"),
        ({"max_gross": 0.8}, "max_gross must allow as much as 1"),
        ({"long_only": True, "max_weight_by_asset": {"A03": -0.1}}, "A03"),
        (
            {
                "groups": [
                    {"name": n, "assets": a, "max": 0.4} for n, a in (("X", NAMES[:4]), ("Y", NAMES[4:]))
                ]
            },
            "'X' must allow as much as 0.6",
        ),
    ],
)
def test_a_conflict_is_shown(constraints, conflict):
    assert conflict in refused("weights", FRAME, constraints=constraints)["infeasible_constraints"]


def test_warnings_tell_what_the_constraints_overrode():
    assert "turned_long" in warnings_of(
        ask("weights", FRAME - 0.05, strategy="mv", constraints={"long_only": True})
    )
    short = {"max_weight_by_asset": {"A00": -0.1}}
    assert "own_limits_dropped" in warnings_of(ask("weights", FRAME, strategy="min-c", constraints=short))
    assert "first_purchase" in warnings_of(ask("weights", FRAME, constraints={"max_turnover": 0.1}))


def test_only_todays_set_can_be_an_error():
    young = FRAME.copy()
    young.iloc[:20, 3:] = np.nan
    constraints = {
        "long_only": True,
        "max_weight": 0.2,
        "groups": [{"name": "new", "assets": NAMES[3:], "min": 0.5}],
    }
    assert weights_of(young, constraints=constraints).max() <= 0.2
    result = ask("backtests", young, strategies=["min"], constraints=constraints, with_weights=True)
    assert list(by_name(result)["min"]["refits"][0]["weights"].values()) == pytest.approx(
        [1 / 3] * 3 + [0] * 5
    )
    assert "limits_relaxed" in warnings_of(result)
    with pytest.raises(InputError, match=r"A03, A04, A05, A06, A07.*caps of 3 assets add up to 60%"):
        ask("weights", young[:36], constraints=constraints)


@pytest.mark.parametrize(
    ("limit", "names", "least"), [({"max_assets": 4}, 5, 0), ({"min_position": 0.3}, 6, 0.15)]
)
def test_limits_on_names_give_way_in_a_backtest_too(limit, names, least):
    constraints = {"long_only": True, "max_weight": 0.24} | limit
    result = ask("backtests", FRAME, strategies=["min"], constraints=constraints, with_weights=True)
    for refit in by_name(result)["min"]["refits"]:
        held = [weight for weight in refit["weights"].values() if weight]
        assert len(held) <= names
        assert least - 1e-9 <= min(held) <= max(held) <= 0.24 + 1e-9
    assert "limits_relaxed" in warnings_of(result)


def test_nightly_rebalances_trade_nothing_for_a_listing_a_late_price_or_a_second_run():
    prices = 100 * (1 + market(330, 41, freq="B")).cumprod()
    prices.iloc[:322, 40] = prices.iloc[[200, 324], 3] = np.nan
    listed = list(prices)[:40]
    sectors = [{"name": str(first), "assets": listed[first::4], "max": 0.27} for first in range(4)]
    fields = {"history": {"kind": "prices"}, "window": 160}
    fields["constraints"] = {"long_only": True, "groups": sectors, "max_turnover": 0.5}
    held = weights_of(prices[listed][:320], **fields)
    for night in range(321, 330):
        late = [name for name in listed if np.isnan(prices[name].iloc[night - 1])]
        fields |= {"current_weights": held.to_dict(), "frozen": late}
        target = weights_of(prices[listed][:night], **fields)
        assert weights_of(prices[:night], **fields).to_dict() == pytest.approx(
            {**target, "A40": 0}, abs=1e-10
        )
        assert target[late].equals(held[late])
        assert (
            ask("weights", prices[listed][:night], **fields | {"current_weights": target.to_dict()})[
                "turnover"
            ]
            < 1e-10
        )
        held = target


@pytest.mark.parametrize("rule", ["mv-c", "bs-c", "hrp", "max-diversification", "sharpe-c"])
def test_a_long_only_rule_stays_long_under_other_limits(rule):
    frame, lopsided = market(120, 20), {"A00": 0.5, "A01": 0.5}
    for strategy in (rule, {"type": "resampled", "base": rule, "draws": 5}):
        assert weights_of(frame, strategy, constraints={"max_weight": 0.08}).min() >= 0
    assert weights_of(frame, rule, constraints={"max_turnover": 1}, current_weights=lopsided).min() >= 0


def test_weights_and_caps_in_percent_are_refused():
    in_percent = external(FRAME) | {"weights": np.full((70, 8), 12.5).tolist()}
    for kind, fields in [
        ("weights", {"constraints": {"long_only": True, "max_weight": 20}}),
        ("weights", {"current_weights": {"A00": 60, "A01": 40}}),
        ("weights", {"strategy": in_percent}),
        ("frontiers", {"portfolio": {"A00": 60, "A01": 40}}),
    ]:
        assert "0.05" in refused(kind, FRAME, **fields)["implausible_weights"]


def test_limits_may_name_an_excluded_asset_unless_they_need_it():
    constraints = {
        "groups": [{"name": "G", "assets": NAMES[:2], "max": 0.05}],
        "max_weight_by_asset": {"A00": 0.1},
    }
    weights = weights_of(FRAME, "ew", history={"exclude": ["A00"]}, constraints=constraints)
    assert weights["A01"] == pytest.approx(0.05)
    needed = {"min_weight_by_asset": {"A00": 0.1}}
    assert "infeasible_constraints" in refused(
        "weights", FRAME, history={"exclude": ["A00"]}, constraints=needed
    )
