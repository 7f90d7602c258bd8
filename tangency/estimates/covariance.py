"""Shrinkage of stacks of sample covariances (divisor T).

Each estimator shrinks the correlations and keeps every asset's own variance. Shrinking raw returns
would pull a quiet bond fund's volatility towards that of the stocks beside it.
"""

import numpy as np

from tangency.arrays import Floats
from tangency.linalg import diagonals


def ledoit_wolf(sample: Floats, periods: float, fourth_moment: Floats) -> Floats:
    """Ledoit and Wolf (2004). `fourth_moment` is the mean of |z_t|^4 over the standardised rows z_t."""
    squares = _squared_correlations(sample)
    return _towards_diagonal(sample, (fourth_moment - squares) / periods, squares - sample.shape[-1])


def oracle_approximating(sample: Floats, periods: float) -> Floats:
    """Chen, Wiesel, Eldar and Hero (2010), without the terms in 2/N, as in scikit-learn."""
    size, squares = sample.shape[-1], _squared_correlations(sample)
    return _towards_diagonal(sample, (squares + size**2) / (periods + 1), squares - size)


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


def _squared_correlations(sample: Floats) -> Floats:
    precision = 1 / diagonals(sample)
    total: Floats = np.vecdot(np.matvec(sample * sample, precision), precision)
    return total


def _towards_diagonal(sample: Floats, noise: Floats, distance: Floats) -> Floats:
    intensity = np.clip(noise / np.maximum(distance, 1e-300), 0, 1)
    shrunk = sample * (1 - intensity)[:, None, None]
    diagonals(shrunk)[:] = diagonals(sample)
    return shrunk
