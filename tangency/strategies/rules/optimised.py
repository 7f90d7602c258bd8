"""Rules that solve a quadratic programme."""

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.estimates.risk import DenseRisk, RiskModel
from tangency.flags import Flag
from tangency.optimise.region import Region
from tangency.strategies.rules.classic import bayes_stein_terms
from tangency.strategies.rules.inputs import Inputs


def minimum_variance(inputs: Inputs) -> Floats:
    return _best_in_region(inputs, 0.0)


def utility(inputs: Inputs) -> Floats:
    """Maximise `w'mu - risk_aversion/2 * w'Vw`."""
    return _best_in_region(inputs, 1 / inputs.rule.risk_aversion)


def long_minimum_variance(inputs: Inputs) -> Floats:
    return _best_in_region(inputs, 0.0, floor=0.0)


def floored_minimum_variance(inputs: Inputs) -> Floats:
    return _best_in_region(inputs, 0.0, floor=0.5 / inputs.assets)


def long_mean_variance(inputs: Inputs) -> Floats:
    risk = inputs.risk
    if inputs.rule.covariance == "sample":
        inputs.flag(Flag.TOO_FEW_PERIODS, not inputs.has_enough_periods)
        if not inputs.has_enough_periods:
            return inputs.ones
        risk = risk.scaled(inputs.periods / (inputs.periods - inputs.assets - 2))
    return _long_or_cash(inputs, inputs.mean, risk)


def long_bayes_stein(inputs: Inputs) -> Floats:
    directions = inputs.directions(may_be_singular=True)
    if not inputs.has_enough_periods:
        return inputs.ones
    share, inflation, common = bayes_stein_terms(inputs, directions)
    mean = inputs.mean + share * (directions.safe_mean - inputs.mean)
    return _long_or_cash(inputs, mean, DenseRisk(inflation[:, None] * inputs.risk.dense() + common[:, None]))


def long_maximum_sharpe(inputs: Inputs) -> Floats:
    region, risk = inputs.region(floor=0.0), inputs.shrunk_risk
    mean = inputs.mean
    weights = long_tangency(risk, mean) if region.is_box(0.0) else _tangency_in(region, risk, mean)
    hopeless = np.isnan(weights[:, 0])
    if hopeless.any():
        inputs.flag(Flag.NO_POSITIVE_MEAN, hopeless)
        weights[hopeless] = region.minimise(risk[hopeless], 0 * mean[hopeless])
    return weights


def long_tangency(risk: RiskModel, reward: Floats) -> Floats:
    """The long-only portfolios with the most reward for their volatility; NaN where no reward is positive."""
    # Scaled so that the answer is of order 1, which the solver's idea of rounding error assumes.
    scale = (np.abs(reward) / risk.variances).max(axis=1, keepdims=True)
    cone = Region.box(reward.shape[1], 0.0, -np.inf, np.inf)
    holdings = cone.minimise(risk, reward / scale)
    weights: Floats = holdings / holdings.sum(axis=1, keepdims=True)
    return weights


def _best_in_region(inputs: Inputs, appetite: float, floor: float = -np.inf) -> Floats:
    """Minimise `w'Vw/2 - appetite * w'mu`."""
    region = inputs.region(floor)
    if not region.is_bounded:
        directions = inputs.directions()  # flags a singular covariance, which would leave no unique answer
        if region.is_box(-np.inf) or not inputs.has_enough_periods:
            return directions.minimum_variance + appetite * directions.bet
    return region.minimise(inputs.risk, appetite * inputs.mean)


def _long_or_cash(inputs: Inputs, mean: Floats, risk: RiskModel) -> Floats:
    """Maximise `x'mean - x'Vx/2` over `x >= 0, sum(x) <= 1`, and then invest fully."""
    holdings = Region.box(inputs.assets, 0.0, -np.inf, 1.0).minimise(risk, mean)
    total = holdings.sum(axis=1, keepdims=True)
    inputs.flag(Flag.CASH, total[:, 0] == 0)
    weights: Floats = holdings / np.where(total == 0, 1, total)
    return weights


def _tangency_in(region: Region, risk: RiskModel, mean: Floats) -> Floats:
    """The highest Sharpe ratio in a region; NaN where none is positive.

    It is the frontier portfolio `argmin w'Vw/2 - t w'mu` at which `t w'mu = w'Vw`. The difference of the
    two sides is piecewise linear in t, so a root finder ends in a few steps.
    """
    from scipy.optimize.elementwise import find_root  # slow to import, and most requests never need it

    weights = region.minimise(risk, 0 * mean)

    def surplus(appetite: Floats, which: Ints) -> Floats:
        risks, means = risk[which], mean[which]
        weights[which] = region.minimise(risks, appetite[:, None] * means, weights[which])
        result: Floats = appetite * np.vecdot(weights[which], means) - risks.variance(weights[which])
        return result

    low, high = np.zeros(len(mean)), risk.variance(weights) / np.abs(mean).max(axis=1)
    unsettled = np.arange(len(mean))
    for _ in range(16):
        unsettled = unsettled[~(surplus(high[unsettled], unsettled) >= 0)]
        if not len(unsettled):
            break
        low[unsettled] = high[unsettled]
        high[unsettled] *= 4
    if len(found := np.setdiff1d(np.arange(len(mean)), unsettled)):
        bracket = (low[found] * 0.99, high[found] * 1.01)
        surplus(find_root(surplus, bracket, args=(found,), tolerances={"xrtol": 1e-12}).x, found)
    weights[unsettled] = np.nan
    return weights
