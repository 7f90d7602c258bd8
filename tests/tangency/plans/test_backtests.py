import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tangency.errors import InputError
from tangency.strategies.rules import Rule
from tests.asking import ask, by_name, market, plan_of, refused, warnings_of

FRAME = market(100, 5)


def test_returns_costs_and_metrics_match_a_ledger_of_money():
    rates = np.linspace(0.001, 0.004, 100)
    fields = {"strategies": ["min"], "window": 40, "refit_every": 4, "cost_bps": 25, "gamma": 5}
    result = ask("backtests", FRAME, history={"risk_free": rates.tolist()}, with_weights=True, **fields)
    found = by_name(result)["min"]
    targets = {refit["period"] - 1: np.array(list(refit["weights"].values())) for refit in found["refits"]}
    assert list(targets) == list(range(40, 100, 4))
    money, returns, trades = targets[40], [], []
    for period in range(40, 100):
        cost = 0
        if period in targets:
            trades.append(np.abs(targets[period] - money / money.sum()).sum())
            money, cost = targets[period], trades[-1] * 0.0025
        grown = money * (1 + FRAME.iloc[period].to_numpy())
        returns.append(grown.sum() / money.sum() - 1 - rates[period] - cost)
        money = grown
    np.testing.assert_allclose(found["returns"], returns, atol=1e-12)
    returns, wealth = pd.Series(returns), pd.Series(np.cumprod([1, *(1 + rates[40:] + returns)]))
    expected = {
        "sharpe": returns.mean() / returns.std(),
        "cer": returns.mean() - 2.5 * returns.var(),
        "turnover": np.mean(trades),
        "total_return": wealth.iloc[-1] - 1,
        "growth_annual": wealth.iloc[-1] ** (1 / 5) - 1,
        "max_drawdown": (1 - wealth / wealth.cummax()).max(),
        "max_gross_exposure": max(np.abs(weights).sum() for weights in targets.values()),
    }
    assert {name: found["metrics"][name] for name in expected} == pytest.approx(expected)


def test_the_papers_tests_follow_their_formulas():
    found = by_name(ask("backtests", FRAME, strategies=["min"]))
    a, b = (np.array(found[name]["returns"]) for name in ("min", "ew"))
    (v1, c), (_, v2) = np.cov(a, b)
    m1, m2, s1, s2, n = a.mean(), b.mean(), v1**0.5, v2**0.5, len(a)
    v = (2 * v1 * v2 - 2 * s1 * s2 * c + m1**2 * v2 / 2 + m2**2 * v1 / 2 - m1 * m2 * c**2 / (s1 * s2)) / n
    cer_z = (m1 - m2 - 1.5 * (v1 - v2)) / np.sqrt((v1 + v2 - 2 * c + 4.5 * (v1**2 + v2**2 - 2 * c**2)) / n)
    tests = found["min"]["versus_benchmark"]
    assert tests["sharpe_p"] == pytest.approx(2 * stats.norm.sf(abs(s2 * m1 - s1 * m2) / v**0.5))
    assert tests["cer_p"] == pytest.approx(2 * stats.norm.sf(abs(cer_z)))
    assert found["ew"]["versus_benchmark"]["sharpe_p"] == 1


def test_after_a_total_loss_wealth_stays_at_zero_and_returns_go_on():
    frame = FRAME.copy()
    frame.iloc[60, :2] = -0.3, 0.3
    model = {"type": "external", "assets": ["A00", "A01"], "dates": ["1990-01-31"], "weights": [[3, -2]]}
    result = ask(
        "backtests", frame, strategies=[model], window=50, refit_every=100, cost_bps=0, score_from=51
    )
    found = by_name(result)["external"]
    assert (found["metrics"]["total_return"], found["metrics"]["max_drawdown"]) == (-1, 1)
    assert found["returns"][11] == pytest.approx(frame.iloc[61, :2] @ [3, -2])
    assert "total_loss" in warnings_of(result)


def test_by_default_robust_meets_its_instruments_and_each_is_computed_once(monkeypatch):
    calls, original = [], Rule.targets
    monkeypatch.setattr(Rule, "targets", lambda rule, *rest: calls.append(rule) or original(rule, *rest))
    result = ask("backtests", FRAME)
    found = by_name(result)
    assert list(found) == ["robust", *(role["name"] for role in found["robust"]["instruments"])]
    whole = [rule for rule in calls if rule.name != "utility"]  # that one is called for each size of group
    assert len(whole) == len(set(whole)) > 1
    assert result["dates"][0] == str(FRAME.index[75].date()) == result["settings"]["score_from"]


def test_the_analyses_follow_from_the_returns_and_coefficients():
    instruments = ["ew", "min", "mv-c"]
    net = {
        "type": "elastic-net",
        "preset": "paper",
        "instruments": instruments,
        "alphas": 4,
        "min_history": 20,
    }
    ols = {"type": "blend", "method": "ols", "instruments": instruments, "min_history": 20}
    found = by_name(
        ask("backtests", FRAME, strategies=[net, ols, *instruments], window=40, cost_bps=0, with_weights=True)
    )
    coefficients = {
        name: pd.DataFrame(refit["coefficients"] for refit in found[name]["refits"])
        for name in ("paper", "ols")
    }
    for name, role in by_name(found["paper"], "instruments").items():
        assert role["correlation"] == pytest.approx(
            np.corrcoef(found["paper"]["returns"], found[name]["returns"])[0, 1]
        )
        assert role["mean_coefficient"] == pytest.approx(coefficients["paper"][name].mean())
        assert role["ols_mean_coefficient"] == pytest.approx(coefficients["ols"][name].mean())
        assert role["zero_share"] == (coefficients["paper"][name] == 0).mean()
    sharpe = pd.Series({name: one["metrics"]["sharpe"] for name, one in found.items()})
    places = [one["relative_performance"]["sharpe"] for one in found.values()]
    np.testing.assert_allclose(places, (sharpe - sharpe.min()) / (sharpe.max() - sharpe.min()))


def test_strategies_with_different_windows_are_scored_on_the_same_periods():
    strategies = [{"type": "rule", "rule": "min", "window": window} for window in (20, 47)]
    result = ask("backtests", FRAME, strategies=strategies, window=30, refit_every=6, benchmark="min-c")
    assert list(by_name(result)) == ["min", "min (2)", "ew", "min-c"]
    assert {len(one["returns"]) for one in result["strategies"]} == {len(result["dates"])} == {53}


def test_a_rule_that_fails_is_an_error_alone_and_skipped_among_others():
    assert "no_factors" in refused("backtests", FRAME, strategies=["dm"])
    assert [one["name"] for one in ask("backtests", FRAME, strategies=["dm", "min"])["skipped"]] == ["dm"]


def test_faults_of_a_backtest_are_found_before_any_work():
    for fields, words in [
        ({"score_from": "1991-01-31"}, "must be from 1994-03-31"),
        ({"benchmark": "index"}, "neither a rule"),
        ({"strategies": [{"rule": "min", "name": "ew"}]}, "kept for equal weights"),
        ({"window": 99}, "101 periods"),
    ]:
        with pytest.raises(InputError, match=words):
            plan_of("backtests", FRAME, **fields)
