"""Rules in closed form. Each takes a `Inputs` and returns (B, N) weights.

S is the sample covariance with divisor T, and Su has divisor T-N-2, which makes its inverse unbiased.
"""

import numpy as np
import scipy

from tangency.arrays import Floats
from tangency.estimates.forecast import mean_shrinkage
from tangency.estimates.windows import Directions
from tangency.strategies.rules.inputs import Inputs

# From this size on, iteration finds one eigenvector sooner than a reduction of the whole matrix.
LANCZOS_SIZE = 150


def equal_weights(inputs: Inputs) -> Floats:
    return inputs.ones / inputs.assets


def mean_variance(inputs: Inputs) -> Floats:
    return inputs.normalised(inputs.directions().tangent)


def bayes_stein(inputs: Inputs) -> Floats:
    directions = inputs.directions()
    share, inflation, common = bayes_stein_terms(inputs, directions)
    # The covariance is a multiple of S plus a constant, so Sherman and Morrison's formula inverts it.
    shrunk = directions.tangent - share * directions.bet
    precision = directions.safe.sum(axis=1, keepdims=True)
    return inputs.normalised(
        shrunk - directions.safe * directions.safe_mean / (1 + inflation / (common * precision))
    )


def bayes_stein_terms(inputs: Inputs, directions: Directions) -> tuple[Floats, Floats, Floats]:
    """Jorion's (1986) moments are `mu + share (mg - mu)` and `inflation S + common`. Each term is (B, 1)."""
    periods, assets = inputs.periods, inputs.assets
    unbiasing = np.divide(periods, periods - assets - 2)
    share = mean_shrinkage(directions.squared_slope(inputs.mean) / unbiasing, periods, assets)
    common = unbiasing * share / (periods + 1 - share) / directions.safe.sum(axis=1, keepdims=True)
    return share, unbiasing * (1 + (1 - share) / periods), common


def missing_factor(inputs: Inputs) -> Floats:
    """MacKinlay and Pastor (2000): the means lie along the top eigenvector of the second moments."""
    mean = inputs.mean
    top = np.array(
        [_top_eigenvector(matrix) for matrix in inputs.risk.dense() + mean[:, :, None] * mean[:, None, :]]
    )
    return inputs.normalised(top * np.vecdot(top, mean)[:, None])


def three_fund(inputs: Inputs) -> Floats:
    """Kan and Zhou's (2007) mix of the tangency and the minimum-variance portfolio."""
    directions = inputs.directions()
    adjusted = adjusted_slope(directions.squared_slope(inputs.mean), inputs.periods, inputs.assets)[:, None]
    trust = adjusted / (adjusted + inputs.assets / inputs.periods)
    return inputs.normalised(directions.tangent - (1 - trust) * directions.bet)


def equal_and_minimum(inputs: Inputs) -> Floats:
    """DeMiguel, Garlappi and Uppal's (2009) mix of equal weights and minimum variance."""
    t, n = np.float64(inputs.periods), inputs.assets
    safe = inputs.directions().safe * (t - n - 2) / t
    risk, precision = inputs.risk.variance(inputs.ones) * t / (t - n - 2), safe.sum(axis=1)
    k = t**2 * (t - 2) / ((t - n - 1) * (t - n - 2) * (t - n - 4))
    spread = (t - n - 2) * risk * precision
    mix = (spread - n**2 * t) / (precision * (n**2 * (t - n - 2) * k - 2 * t * n**2 + spread))
    weights: Floats = (1 - mix * precision)[:, None] / n + mix[:, None] * safe
    return weights


def kan_wang_zhou(inputs: Inputs) -> Floats:
    """Kan, Wang and Zhou (2022): the utility rule, with its bet on the means scaled down for their noise."""
    t, n, directions = inputs.periods, inputs.assets, inputs.directions()
    if t <= n + 4 or n == 1:
        return directions.minimum_variance
    sample = inputs.windows.directions()
    adjusted = adjusted_slope(sample.squared_slope(inputs.mean), t, n)
    trust = (t - n) * (t - n - 3) / (t * (t - 2)) * adjusted / (adjusted + (n - 1) / t)
    appetite: Floats = np.where(sample.singular, 0, trust)[:, None] / inputs.rule.risk_aversion
    return directions.minimum_variance + appetite * directions.bet


def adjusted_slope(slope: Floats, periods: int, assets: int) -> Floats:
    """Kan and Zhou's (2007) adjusted estimate of the squared slope, which is never negative.

    Its incomplete beta function B(x; a, b), not regularised, underflows with many assets. Below the
    distribution's mean it is `x^a (1-x)^b F / a` with a tame hypergeometric F, and the powers cancel.
    """
    if assets == 1:
        return np.zeros_like(slope)
    a, b, x = (assets - 1) / 2, (periods - assets + 1) / 2, slope / (1 + slope)
    log_beta = np.log(scipy.special.betainc(a, b, x)) + scipy.special.betaln(a, b)
    ratio = np.exp(a * np.log(slope) - (periods - 2) / 2 * np.log1p(slope) - log_beta)
    tail = ~(log_beta - scipy.special.betaln(a, b) > -600) & np.isfinite(slope)
    ratio[tail] = a * (1 + slope[tail]) / scipy.special.hyp2f1(a + b, 1, a + 1, x[tail])
    adjusted: Floats = np.maximum(((periods - assets - 1) * slope - (assets - 1) + 2 * ratio) / periods, 0)
    return adjusted


def _top_eigenvector(matrix: Floats) -> Floats:
    size = len(matrix)
    if size < LANCZOS_SIZE:
        vectors: Floats = scipy.linalg.lapack.dsyevr(matrix.T, range="I", il=size, iu=size)[1]
    else:
        vectors = scipy.sparse.linalg.eigsh(matrix, 1, which="LA", v0=np.sqrt(matrix.diagonal()))[1]
    return vectors[:, 0]
