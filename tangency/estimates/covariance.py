"""Estimators that improve on batches of sample covariances (divisor T).

Each estimator shrinks the correlations and keeps every asset's own variance. Shrinking raw returns
would pull a quiet bond fund's volatility towards that of the stocks beside it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from tangency.arrays import Floats, compiled
from tangency.estimates.risk import FactorRisk, RiskModel
from tangency.linalg import diagonals

# With more assets and more periods than this, the leading components are found by a randomised method.
EXACT_COMPONENTS_SIZE = 1200
# With so many distinct periods, their products are most of a draw's work, which single precision halves.
# Its errors then cancel in their sum, and move the intensity by about 1e-8 of itself.
SINGLE_PRECISION_PERIODS = 400
# The least variance that a factor model takes for noise, in units of one asset's variance.
LEAST_NOISE = 1e-4


def ledoit_wolf(sample: RiskModel, periods: float, fourth_moment: Floats, *, is_drawn: bool) -> RiskModel:
    """Ledoit and Wolf (2004). `fourth_moment` is the mean of |z_t|^4 over the standardised rows z_t."""
    return _towards_diagonal(sample, lambda squares: (fourth_moment - squares) / periods, is_drawn)


def oracle_approximating(sample: RiskModel, periods: float, *, is_drawn: bool) -> RiskModel:
    """Chen, Wiesel, Eldar and Hero (2010), without the terms in 2/N, as in scikit-learn."""
    size = sample.variances.shape[-1]
    return _towards_diagonal(sample, lambda squares: (squares + size**2) / (periods + 1), is_drawn)


def principal_factors(sample: RiskModel, periods: float, count: int | None) -> FactorRisk:
    """The correlations' `count` leading components, each less the mean variance of the components left out.

    That is Tipping and Bishop's (1999) estimate of the loadings. The rest of an asset's variance is specific.
    """
    variances = sample.variances
    size = variances.shape[-1]
    rank = max(1, min(size, round(periods) - 1))
    count = min(count or default_factor_count(size, periods), rank - 1)
    components = np.zeros((*variances.shape, max(count, 1)))
    for index in np.flatnonzero((variances > 0).all(axis=1) & (count > 0)).tolist():
        components[index] = _components(sample[index], count)
    values = (components**2).sum(axis=1, keepdims=True)
    noise = np.maximum((size - values.sum(axis=2, keepdims=True)) / (size - count), LEAST_NOISE)
    loadings = components * np.sqrt(np.maximum(1 - noise / values, 0)) * np.sqrt(variances)[:, :, None]
    return FactorRisk(loadings, variances - np.vecdot(loadings, loadings))


def default_factor_count(assets: int, periods: float) -> int:
    """More assets share more sources of risk, and more periods can tell more of them from noise."""
    return int(np.ceil(min(assets, periods) ** 0.5))


def quadratic_inverse(sample: Floats, periods: int) -> Floats:
    """Ledoit and Wolf's (2022) nonlinear shrinkage of each eigenvalue."""
    size, freedom = sample.shape[-1], max(periods - 1, 1)
    ratio, rank = size / freedom, min(size, freedom)
    values, vectors = np.linalg.eigh(np.nan_to_num(with_variances(sample, np.ones(size))))
    inverse = 1 / np.maximum(values[:, -rank:], 1e-14)
    bandwidth = (min(ratio, 1 / ratio) ** 2 / size) ** 0.35
    # The real part is the smoothed Stein shrinker, and the imaginary part its conjugate.
    others = inverse[:, None, :]
    shrinker = (others / (others * (1 - 1j * bandwidth) - inverse[:, :, None])).mean(axis=2)
    if size <= freedom:
        shrunk = 1 / (inverse * np.abs(1 - ratio + ratio * shrinker) ** 2)
    else:
        null = 1 / ((ratio - 1) * inverse.mean(axis=1, keepdims=True))
        shrunk = np.hstack([null.repeat(size - rank, axis=1), 1 / (inverse * np.abs(shrinker) ** 2)])
    return with_variances((vectors * shrunk[:, None, :]) @ vectors.mT, diagonals(sample))


def with_variances(covariance: Floats, variances: Floats) -> Floats:
    """The same correlations, with other variances."""
    scale = np.sqrt(variances / diagonals(covariance))
    return covariance * scale[..., :, None] * scale[..., None, :]


def _standardised(sample: FactorRisk, precision: type[np.floating] = np.float64) -> Floats:
    """The (..., N, T) rows whose products are the correlations."""
    rows: Floats = np.empty(sample.loadings.shape, precision)
    return np.multiply(sample.loadings, sample.variances[..., None] ** -0.5, out=rows, casting="same_kind")


def _components(sample: RiskModel, count: int) -> Floats:
    """(N, count): the leading eigenvectors of one sample's correlations, each times the root of its value.

    scikit-learn's exact PCA finds every component, and checks its input at each call. That is too slow for the
    thousands of windows of a backtest, so LAPACK is asked for the leading ones alone.
    """
    size = len(sample.variances)
    if isinstance(sample, FactorRisk) and min(sample.loadings.shape) > EXACT_COMPONENTS_SIZE:
        from sklearn.utils.extmath import randomized_svd  # slow to import, and most requests never need it

        rows = _standardised(sample)
        series: Floats = randomized_svd(rows, count, n_iter=7, random_state=0)[2]
        return rows @ series.T
    if isinstance(sample, FactorRisk) and sample.loadings.shape[1] < size:
        rows = _standardised(sample)
        leading = _leading(rows.T @ rows, count)[1]
        return np.pad(rows @ leading, ((0, 0), (0, count - leading.shape[1])))
    values, vectors = _leading(with_variances(sample.dense(), np.ones(size)), count)
    return vectors * np.sqrt(np.maximum(values, 0))


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    places = (max(0, len(matrix) - count), len(matrix) - 1)
    pairs: tuple[Floats, Floats] = scipy.linalg.eigh(matrix, subset_by_index=places, check_finite=False)
    return pairs


def _towards_diagonal(sample: RiskModel, noise: Callable[[Floats], Floats], is_drawn: bool) -> RiskModel:
    """Shrink by the share of the distance to the diagonal that is `noise`, given the sum of squared correlations."""
    if not isinstance(sample, FactorRisk):
        squares = _squared_correlations(sample.dense())
    else:
        # The periods' products have the same sum of squares as the assets'.
        is_single = is_drawn and sample.exposures.shape[-1] >= SINGLE_PRECISION_PERIODS
        rows = _standardised(sample, np.float32 if is_single else np.float64)
        products = rows.mT @ rows
        squares = np.vecdot(products, products, dtype=np.float64).sum(axis=1)
        sample = sample if is_single else replace(sample, known_products=products)
    distance = np.maximum(squares - sample.variances.shape[-1], 1e-300)
    return sample.shrunk(np.clip(noise(squares) / distance, 0, 1))


@compiled
def _squared_correlations(matrices: Floats) -> Floats:
    sums, precision = np.zeros(len(matrices)), np.empty(matrices.shape[1])
    for index, matrix in enumerate(matrices):
        for i in range(len(matrix)):
            precision[i] = 1 / matrix[i, i]
        for i in range(len(matrix)):
            total = 0.0
            for j in range(i):
                total += matrix[i, j] ** 2 * precision[j]
            sums[index] += (2 * total + matrix[i, i]) * precision[i]
    return sums
