import numpy as np
import pytest

from tests.asking import ask, by_name, market, refused
from tests.strategies import every_strategy

CASES = {
    "plain": ({}, False),
    "holes, listings and limits": (
        {"constraints": {"min_weight": -0.1, "max_weight": 0.5, "max_gross": 1.3}},
        True,
    ),
}


def history(holes, seed=0):
    frame = market(84, 6, seed)
    if holes:
        frame.iloc[:25, 5] = frame.iloc[74:, 4] = frame.iloc[[33, 66], 2] = np.nan
    return frame


def backtest(frame, **fields):
    fields = {
        "strategies": every_strategy(frame),
        "window": 40,
        "refit_every": 3,
        "factors": ["A00"],
    } | fields
    result = ask("backtests", frame, with_weights=True, **fields)
    assert not result["skipped"]
    return result


def _lacking(past, model, shared):
    """The assets of a caller's model that the window cannot use."""
    excluded = ask("weights", past, strategy="ew", window=model["window"], **shared)["excluded"]
    return [one["asset"] for one in excluded if one["asset"] in model.get("assets", model["weights"])]


@pytest.mark.parametrize("turnover", [None, 0.1])
@pytest.mark.parametrize("case", CASES)
def test_changing_later_periods_changes_no_earlier_weight(case, turnover):
    fields, holes = CASES[case]
    frame = history(holes)
    before = backtest(frame, constraints=fields.get("constraints", {}) | {"max_turnover": turnover})
    frame.iloc[70:] = market(84, 6, seed=9).iloc[70:] * 2
    frame.iloc[72:, 1] = np.nan
    after = ask("backtests", frame, **before["settings"])
    for old, new in zip(before["strategies"], after["strategies"], strict=True):
        earlier = sum(refit["period"] <= 71 for refit in old["refits"])
        assert earlier >= 3
        change = np.abs(
            np.subtract(*([list(r["weights"].values()) for r in one["refits"]] for one in (old, new)))
        )
        assert change[:earlier].max() < 1e-10 < change[earlier:].max(), old["name"]


@pytest.mark.parametrize("case", CASES)
def test_a_refit_is_what_the_history_before_it_would_have_given(case):
    fields, holes = CASES[case]
    frame = history(holes, seed=1)
    result = backtest(frame, **fields)
    shared = {name: result["settings"][name] for name in ("factors", "refit_every", "constraints")}
    for strategy in result["settings"]["strategies"]:
        for refit in by_name(result)[strategy["name"]]["refits"][::3]:
            past = frame[: refit["period"] - 1]
            if strategy["type"] in ("external", "fixed") and (lacking := _lacking(past, strategy, shared)):
                assert [refit["weights"][name] for name in lacking] == [0] * len(lacking)
                assert "held_asset_lacks_data" in refused("weights", past, strategy=strategy, **shared)
                continue
            alone = ask("weights", past, strategy=strategy, **shared)
            assert alone["as_of"] == refit["as_of"]
            assert alone["weights"] == pytest.approx(refit["weights"], abs=1e-9), strategy["name"]


def test_an_external_row_is_held_only_from_the_first_period_that_begins_after_it():
    frame = market(30, 2)
    model = {"type": "external", "assets": ["A01", "A00"], "weights": [[0, 1], [1, 0], [0.5, 0.5]]}
    model["dates"] = ["1990-01-01", "1991-06-30", "1991-09-10"]
    result = ask("backtests", frame, strategies=[model], window=12, cost_bps=0)
    wealth = (1 + frame[21:]).cumprod().mean(axis=1)  # the last row is bought once, and drifts
    expected = [*frame.A00[12:18], *frame.A01[18:21], *(wealth / wealth.shift(fill_value=1) - 1)]
    assert by_name(result)["external"]["returns"] == pytest.approx(expected)
