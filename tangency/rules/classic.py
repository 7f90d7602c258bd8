"""Rules in closed form. Each takes a `Setting` and returns (B, N) weights.

S is the sample covariance with divisor T, and Su has divisor T-N-2, which makes its inverse unbiased.
"""

import numpy as np
from scipy import special
from scipy.linalg import lapack

from tangency import linalg
from tangency.arrays import Floats
from tangency.flags import Flag
from tangency.rules.setting import Setting


def equal_weights(setting: Setting) -> Floats:
    return setting.ones / setting.assets


def mean_variance(setting: Setting) -> Floats:
    return setting.normalised(setting.solve(setting.mean)[0])


def bayes_stein(setting: Setting) -> Floats:
    mean, covariance = bayes_stein_moments(setting)
    return setting.normalised(setting.solve(mean, matrix=covariance)[0])


def bayes_stein_moments(setting: Setting) -> tuple[Floats, Floats]:
    """Jorion's (1986) predictive moments: means shrunk towards that of the minimum-variance portfolio."""
    periods, assets = setting.periods, setting.assets
    setting.flag(Flag.TOO_FEW_PERIODS, not setting.has_enough_periods)
    unbiased = setting.covariance * np.divide(periods, periods - assets - 2)
    slope, grand_mean, precision, _ = frontier_shape(unbiased, setting.mean)
    # The prior's share l/(T+l), written so that equal means (l infinite) need no special case.
    share = (assets + 2) / (assets + 2 + periods * slope)
    mean = setting.mean + share[:, None] * (grand_mean[:, None] - setting.mean)
    inflation = 1 + (1 - share) / periods
    common = share / (periods + 1 - share) / precision
    return mean, unbiased * inflation[:, None, None] + common[:, None, None]


def missing_factor(setting: Setting) -> Floats:
    """MacKinlay and Pastor (2000): the means lie along the top eigenvector of the second moments."""
    mean, size = setting.mean, setting.assets
    second = np.nan_to_num(setting.covariance + mean[:, :, None] * mean[:, None, :])
    top = np.array([lapack.dsyevr(matrix.T, range="I", il=size, iu=size)[1][:, 0] for matrix in second])
    return setting.normalised(top * np.vecdot(top, mean)[:, None])


def three_fund(setting: Setting) -> Floats:
    """Kan and Zhou's (2007) mix of the tangency and the minimum-variance portfolio."""
    tangent, safe = setting.solve(setting.mean, setting.ones)
    grand_mean = tangent.sum(axis=1, keepdims=True) / safe.sum(axis=1, keepdims=True)
    slope = np.vecdot(setting.mean - grand_mean, tangent - grand_mean * safe)
    adjusted = adjusted_slope(slope, setting.periods, setting.assets)[:, None]
    trust = adjusted / (adjusted + setting.assets / setting.periods)
    return setting.normalised(trust * tangent + (1 - trust) * grand_mean * safe)


def equal_and_minimum(setting: Setting) -> Floats:
    """DeMiguel, Garlappi and Uppal's (2009) mix of equal weights and minimum variance."""
    t, n = np.float64(setting.periods), setting.assets
    safe = setting.solve(setting.ones)[0] * (t - n - 2) / t
    risk, precision = setting.covariance.sum(axis=(1, 2)) * t / (t - n - 2), safe.sum(axis=1)
    k = t**2 * (t - 2) / ((t - n - 1) * (t - n - 2) * (t - n - 4))
    spread = (t - n - 2) * risk * precision
    mix = (spread - n**2 * t) / (precision * (n**2 * (t - n - 2) * k - 2 * t * n**2 + spread))
    weights: Floats = (1 - mix * precision)[:, None] / n + mix[:, None] * safe
    return weights


def kan_wang_zhou(setting: Setting) -> Floats:
    """Kan, Wang and Zhou (2022): the utility rule, with its bet on the means scaled down for their noise."""
    t, n = setting.periods, setting.assets
    if t <= n + 4:
        return budgeted(setting, 0 * setting.mean)
    slope, _, _, singular = frontier_shape(setting.windows.covariance(), setting.mean)
    adjusted = adjusted_slope(slope, t, n)
    trust = (t - n) * (t - n - 3) / (t * (t - 2)) * adjusted / (adjusted + max(n - 1, 1) / t)
    return budgeted(
        setting, np.where(singular, 0, trust)[:, None] * setting.mean / setting.rule.risk_aversion
    )


def budgeted(setting: Setting, gain: Floats) -> Floats:
    """Minimise `w'Vw/2 - gain'w` over weights that sum to 1."""
    bet, safe = setting.solve(gain, setting.ones)
    weights: Floats = bet + safe * ((1 - bet.sum(axis=1)) / safe.sum(axis=1))[:, None]
    return weights


def frontier_shape(covariance: Floats, mean: Floats) -> tuple[Floats, Floats, Floats, np.ndarray]:
    """The squared slope of the frontier's asymptote, the minimum-variance mean, 1'V^-1 1, and singularity."""
    solutions, singular = linalg.solve(covariance, np.stack([mean, np.ones_like(mean)], axis=1))
    tangent, safe = solutions.swapaxes(0, 1)
    precision = safe.sum(axis=1)
    grand_mean = tangent.sum(axis=1) / precision
    slope = np.vecdot(mean - grand_mean[:, None], tangent - grand_mean[:, None] * safe)
    return np.maximum(slope, 0), grand_mean, precision, singular


def adjusted_slope(slope: Floats, periods: int, assets: int) -> Floats:
    """Kan and Zhou's (2007) adjusted estimate of the squared slope, which is never negative.

    Its incomplete beta function B(x; a, b), not regularised, underflows with many assets. Below the
    distribution's mean it is `x^a (1-x)^b F / a` with a tame hypergeometric F, and the powers cancel.
    """
    if assets == 1:
        return np.zeros_like(slope)
    slope = np.maximum(slope, 0)
    a, b, x = (assets - 1) / 2, (periods - assets + 1) / 2, slope / (1 + slope)
    log_beta = np.log(special.betainc(a, b, x)) + special.betaln(a, b)
    ratio = np.exp(a * np.log(slope) - (periods - 2) / 2 * np.log1p(slope) - log_beta)
    tail = ~(log_beta - special.betaln(a, b) > -600) & np.isfinite(slope)
    ratio[tail] = a * (1 + slope[tail]) / special.hyp2f1(a + b, 1, a + 1, x[tail])
    adjusted: Floats = np.maximum(((periods - assets - 1) * slope - (assets - 1) + 2 * ratio) / periods, 0)
    return adjusted
