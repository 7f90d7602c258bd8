"""The verdict says what the tests support, and no more."""

import re

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tangency.backtesting import significance
from tangency.summary.evidence import SMALLEST_P, Evidence, Finding, holm
from tangency.summary.verdict import verdict
from tests.asking import ask, by_name, external, market


def holding(frame, name, *weights):
    """A model that always holds these weights of the first assets."""
    row = [*weights, *[0.0] * (frame.shape[1] - len(weights))]
    return external(frame, name=name) | {"weights": [row] * len(frame)}


def skewed(periods=240, freq="ME"):
    """The first asset is far better than the rest, and the second far worse."""
    frame = market(periods, 4, freq=freq)
    frame["A00"] += 0.04
    frame["A01"] -= 0.04
    return frame


def backtest(frame, *strategies, **fields):
    return ask("backtests", frame, strategies=strategies, window=12, **fields)


def backtest_of(frame, **fields):
    fields = {"constraints": {"long_only": True}} | fields
    return ask("backtests", frame, history={"kind": "excess_returns"}, **fields)


def findings(result):
    return {one.name: one.finding for one in Evidence(result).standings}


def reasons(result):
    return " ".join(verdict(result).reasons)


def test_a_clear_lead_and_a_clear_lag_are_told_apart():
    frame = skewed()
    good, bad = holding(frame, "good", 1.0), holding(frame, "bad", 0.0, 1.0)
    both = backtest(frame, bad, good)
    assert (
        verdict(both).headline == "“good” beat equal weights on Sharpe ratio after costs, by more than noise"
    )
    assert "“bad” trailed equal weights" in reasons(both)
    assert "taken on trust" in reasons(both)
    assert verdict(backtest(frame, bad)).headline.startswith("“bad” trailed equal weights")


def test_free_trading_and_a_skipped_strategy_are_owned_up_to():
    frame = skewed()
    result = backtest(frame, "dm", holding(frame, "good", 1.0), cost_bps=0)
    assert (
        verdict(result).headline
        == "“good” beat equal weights on Sharpe ratio before costs, by more than noise"
    )
    assert "“dm” could not be computed" in reasons(result)


def test_only_the_robust_test_counts():
    frame = skewed()
    result = backtest(frame, holding(frame, "good", 1.0))
    tests = by_name(result)["good"]["versus_benchmark"]
    assert tests["sharpe_p"] < 0.001
    tests["sharpe_p_robust"] = 0.06
    assert (
        verdict(result).headline
        == "“good” led equal weights on Sharpe ratio after costs, by no more than noise"
    )


def test_a_lead_that_would_pass_alone_does_not_pass_as_the_best_of_several():
    frame = skewed()
    result = backtest(frame, holding(frame, "good", 1.0), "min", "inverse-vol")
    for name, p in {"good": 0.03, "min": 0.5, "inverse-vol": 0.6}.items():
        by_name(result)[name]["versus_benchmark"]["sharpe_p_robust"] = p
    assert (
        verdict(result).headline
        == "No strategy beat equal weights on Sharpe ratio after costs by more than noise"
    )
    assert "(p = 0.030, or 0.090 once adjusted)" in reasons(result)
    assert "3 strategies were tested" in reasons(result)


def test_holm_agrees_with_statsmodels():
    p_values = np.random.default_rng(0).uniform(0, 0.3, 12).round(2)
    adjusted = holm({str(place): p for place, p in enumerate(p_values)})
    expected = multipletests(p_values, method="holm")[1]
    assert [adjusted[str(place)] for place in range(12)] == pytest.approx(expected)


def test_the_benchmark_is_called_equal_weights_only_if_it_is():
    frame = skewed()
    good = holding(frame, "good", 1.0)
    result = backtest(frame, good, holding(frame, "bad", 0.0, 1.0), benchmark="bad")
    assert verdict(result).headline == "“good” beat “bad” on Sharpe ratio after costs, by more than noise"
    assert "beat “A01”" in verdict(backtest(frame, good, benchmark="A01")).headline
    assert "The benchmark is not equal weights" in reasons(result)
    renamed = backtest(frame, good, {"rule": "ew", "name": "plain"}, benchmark="plain")
    assert verdict(renamed).headline.startswith("“good” beat equal weights")
    capped = backtest(frame, "min", constraints={"max_weight_by_asset": {"A00": 0.0}})
    assert "may not be exactly equal" in reasons(capped)


@pytest.mark.parametrize(("periods", "freq"), [(30, "ME"), (47, "ME"), (300, "B"), (36, "QE")])
def test_a_short_history_gives_no_verdict_however_large_the_lead(periods, freq):
    frame = skewed(periods, freq)
    result = backtest(frame, holding(frame, "good", 1.0), history={"accept": ["A00"]})
    assert by_name(result)["good"]["versus_benchmark"]["sharpe_p"] < 0.05
    assert verdict(result).headline == "The history is too short to tell whether “good” beat equal weights"


def test_a_ruined_strategy_never_wins():
    frame = skewed()
    frame.iloc[100, 0] = -0.3
    result = backtest(frame, holding(frame, "levered", 4.0))
    tests = by_name(result)["levered"]["versus_benchmark"]
    assert tests["sharpe_difference"] > 0
    assert tests["sharpe_p_robust"] < 0.05
    assert verdict(result).headline == "“levered” lost everything"


def test_a_headline_says_when_wealth_and_the_sharpe_ratio_disagree():
    frame = skewed()
    result = backtest(frame, holding(frame, "timid", 0.05))
    timid, equal = (np.prod(1 + np.array(one["returns"])) for one in result["strategies"])
    assert verdict(result).headline.endswith(
        f"more than noise, but ended with {1 - timid / equal:.0%} less wealth"
    )
    assert verdict(result).tone == "neutral"
    bold = verdict(backtest(frame, holding(frame, "bold", 0.5, 0.3, 1.2)))
    assert "wealth" not in bold.headline
    frame = market(240, 4) + 0.01
    assert re.search(
        "trailed.*times the wealth", verdict(backtest(frame, holding(frame, "b", 0, 2.0))).headline
    )


def test_the_default_is_not_charged_for_what_came_along():
    frame = market(160, 4)
    default, alone = (backtest_of(frame, strategies=names) for names in (None, ["robust"]))
    for result in (default, alone):
        by_name(result)["robust"]["versus_benchmark"] |= {"sharpe_p_robust": 0.03, "sharpe_difference": 0.1}
    assert verdict(default).headline == verdict(alone).headline
    assert verdict(default).headline.startswith("“robust” beat")
    assert Evidence(backtest_of(frame, **default["settings"])).tested == 1
    # Whoever picks an instrument from the table has looked at them all.
    by_name(default)["min"]["versus_benchmark"]["sharpe_p_robust"] = 0.03
    assert findings(default)["min"] is Finding.NOISE
    assert Evidence(backtest_of(frame, strategies=["robust", "min"])).tested == 2


def test_a_lead_that_shorts_comes_with_both_of_its_break_even_costs():
    frame = skewed()
    result = backtest(frame, holding(frame, "spread", 0.6, 0.0, -0.4), borrow_bps=30, cost_bps=0)
    level = by_name(result)["spread"]["versus_benchmark"]["break_even_borrow_bps"]
    assert f"until borrowing costs {level:,.0f} basis points a year (30 were charged" in reasons(result)
    assert re.search("trading cost.*0 were charged", reasons(result))
    assert "after costs" in verdict(result).headline
    assert "no lead even if" in reasons(backtest(frame, holding(frame, "wrong", -0.2, 0.4)))


def test_nothing_is_claimed_without_a_rival_or_a_test():
    frame = market()
    assert "nothing to compare" in verdict(backtest(frame, "ew")).headline
    cash = backtest(frame, holding(frame, "cash"))
    assert findings(cash)["cash"] is Finding.UNTESTED
    assert verdict(cash).headline.startswith("No test can tell")
    assert "was level with" in verdict(backtest(frame, {"rule": "ew", "name": "twin"})).headline


def test_the_detectable_gap_is_found_four_times_in_five():
    result = backtest(market(360), "min")
    evidence = Evidence(result)
    gap = evidence.detectable_gap(evidence.rivals[0]) / 12**0.5
    returns = np.array([one["returns"] for one in result["strategies"]])
    sharpe = returns[1].mean() / returns[1].std()
    draws = np.random.default_rng(0).multivariate_normal(
        [sharpe + gap, sharpe], np.corrcoef(returns), (1000, evidence.periods)
    )
    found = sum(significance.sharpe_test(*draw.T) < 0.05 for draw in draws)
    assert stats.binomtest(found, len(draws), 0.8).pvalue > 0.01


def test_too_many_strategies_for_the_bootstrap_are_pointed_out():
    assert SMALLEST_P == 1 / (significance.BOOTSTRAPS + 1)
    frame = skewed(100)
    result = backtest(frame, *(holding(frame, f"m{number}", 1.0) for number in range(50)))
    assert Finding.BETTER not in findings(result).values()
    assert "none can pass" in reasons(result)


@pytest.mark.parametrize("kind", ["weights", "instruments", "frontiers"])
def test_other_results_leave_the_question_to_a_backtest(kind):
    assert "Only a backtest can say" in reasons(ask(kind, market(60, 3)))


def test_a_plain_average_is_not_passed_off_as_a_fit():
    strategy = {"type": "elastic-net", "min_history": 100}
    assert "holds their plain average" in reasons(ask("weights", market(60, 3), strategy=strategy))


def test_weights_that_short_or_borrow_say_so():
    frame = market(60, 3)
    said = reasons(ask("weights", frame, strategy=holding(frame, "model", 1.75, -0.25)))
    assert "2 of 3 assets: 175.0% of capital long, and 25.0% short" in said
    assert "add up to 150.00%, so 50.00% is borrowed" in said


def test_without_a_rate_a_lead_must_also_hold_with_interest_taken_off():
    frame = market(480, 4)
    frame["A00"] = 0.0033 + np.random.default_rng(1).normal(
        0, 0.004, 480
    )  # a bond fund that earns only interest
    bonds = holding(frame, "bonds", 1.0)
    unstated = backtest(frame, bonds)
    assert findings(unstated)["bonds"] is Finding.NEEDS_RATE
    assert verdict(unstated).tone == "neutral"
    assert "undefined_figures" not in [note["code"] for note in unstated["notes"]]
    assert findings(backtest(frame, bonds, history={"kind": "excess_returns"}))["bonds"] is Finding.BETTER
    # A neutral book's returns hold no interest, however small they are.
    frame["A00"] += frame["A01"]
    neutral = backtest(frame, holding(frame, "neutral", 1.0, -1.0))
    assert findings(neutral)["neutral"] is Finding.BETTER
    assert "also holds with 4%" in reasons(neutral)
