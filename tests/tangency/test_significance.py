import numpy as np
import pytest
from scipy import signal

from tangency.backtesting.significance import cer_test, robust_sharpe_test, sharpe_test

TESTS = {"sharpe": sharpe_test, "cer": lambda a, b: cer_test(a, b, 3), "robust": robust_sharpe_test}


def rejection_rate(test, *, wild=False, lead=0.0, trials=1500):
    """Pairs with the same distribution: normal and independent, or else fat-tailed and autocorrelated."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(trials, 2, 240))
    if wild:
        noise = signal.lfilter([1], [1, -0.3], noise / np.sqrt(rng.chisquare(6, (trials, 1, 240)) / 6))
    pairs = 0.008 + 0.04 * np.array([[1, 0], [0.6, 0.8]]) @ noise
    return np.mean([TESTS[test](first + lead, second) <= 0.05 for first, second in pairs])


@pytest.mark.parametrize("test", TESTS)
def test_false_positives_are_near_the_level_and_a_real_lead_is_found(test):
    assert rejection_rate(test) == pytest.approx(0.05, abs=0.015)
    assert rejection_rate(test, lead=0.008, trials=100) > 0.8


def test_only_the_robust_test_keeps_its_level_under_fat_tails_and_autocorrelation():
    assert rejection_rate("robust", wild=True) == pytest.approx(0.05, abs=0.02)
    assert rejection_rate("sharpe", wild=True) > 0.1


@pytest.mark.parametrize("test", TESTS)
def test_identical_strategies_have_a_p_value_of_one(test):
    returns = np.random.default_rng(0).normal(0.01, 0.04, 60)
    assert TESTS[test](returns, returns + 1e-16) == 1


def test_constant_returns_have_no_sharpe_test():
    returns = np.random.default_rng(0).normal(0.01, 0.04, 60)
    assert sharpe_test(returns, np.zeros(60)) is None
    assert robust_sharpe_test(returns, np.zeros(60)) is None
