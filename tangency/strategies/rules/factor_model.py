"""Pastor and Stambaugh's (2000) "data and model" rule."""

import numpy as np

from tangency import linalg
from tangency.arrays import Floats
from tangency.flags import Flag
from tangency.strategies.rules.classic import mean_variance
from tangency.strategies.rules.inputs import Inputs

PRIOR_MISPRICING = 0.01  # a year


def data_and_model(inputs: Inputs) -> Floats:
    """The tangency portfolio of moments that trust a factor model in part."""
    factors, t, n = inputs.universe.factors, inputs.periods, inputs.assets
    k, others = len(factors), np.setdiff1d(np.arange(n), factors)
    if k == 0:
        inputs.flag(Flag.NO_FACTORS)
        return inputs.ones
    tangency = mean_variance(inputs)  # also flags the windows that cannot be inverted
    if k == n or not inputs.has_enough_periods:
        return tangency

    covariance = inputs.risk.dense() * t / (t - 1)
    omega, cross = covariance[:, factors[:, None], factors], covariance[:, others[:, None], factors]
    factor_mean, other_mean = inputs.mean[:, factors], inputs.mean[:, others]
    solved, _ = linalg.solve(omega, np.concatenate([cross, factor_mean[:, None]], axis=1))
    slopes, factor_bet = solved[:, :-1], solved[:, -1]
    sharpe_squared = np.vecdot(factor_mean, factor_bet)[:, None, None]
    residual = covariance[:, others[:, None], others] - slopes @ cross.mT
    # Without an intercept, the slopes must also explain the intercept's share of the means.
    intercept = other_mean - np.matvec(slopes, factor_mean)
    shift = intercept[:, :, None] * factor_bet[:, None, :] / ((t - 1) / t + sharpe_squared)
    model_residual = residual + shift @ omega @ shift.mT

    worst_residual = linalg.diagonals(residual).max(axis=1)[:, None, None]
    prior = (PRIOR_MISPRICING / inputs.universe.periods_per_year) ** 2 / worst_residual
    trust = 1 / (1 + t * prior / (1 + sharpe_squared))
    model_scale = (t * (t - 2) + k - (k + 3) * sharpe_squared / (1 + sharpe_squared)) / (t * (t - k - 2))
    data_scale = (t - 2) * (t + 1) / (t * (t - k - 2))
    scale = t / (t - n - 1) * (trust * model_scale + (1 - trust) * data_scale)
    noise = scale * (trust * model_residual + (1 - trust) * residual)
    blended = slopes + trust * shift
    mean = trust[:, 0] * np.matvec(slopes + shift, factor_mean) + (1 - trust[:, 0]) * other_mean

    # The predictive covariance is that of a regression, so its inverse splits into two small ones.
    weights = np.empty_like(inputs.mean)
    weights[:, others] = linalg.solve(noise, (mean - np.matvec(blended, factor_mean))[:, None])[0][:, 0]
    weights[:, factors] = factor_bet * (t - k - 2) / (t + 1) - np.vecmat(weights[:, others], blended)
    return inputs.normalised(weights)
