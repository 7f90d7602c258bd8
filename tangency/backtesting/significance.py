"""Two-sided tests that two series of returns perform alike. Each gives a p-value, or None if it has none."""

from functools import lru_cache

import numpy as np
import scipy

from tangency.arrays import Floats, Ints, compiled
from tangency.linalg import pair_moments

# Below this, a standard deviation or a difference of returns is rounding error.
NEGLIGIBLE = 1e-12
BOOTSTRAPS = 999
FEWEST_FOR_BOOTSTRAP = 30


def sharpe_test(first: Floats, second: Floats) -> float | None:
    """Jobson and Korkie (1981), corrected by Memmel (2003)."""
    (m1, m2), (s1, s2), c = pair_moments(first, second)
    if _identical(first, second) or min(s1, s2) < NEGLIGIBLE:
        return 1.0 if _identical(first, second) else None
    a, b, rho = m1 / s1, m2 / s2, c / (s1 * s2)
    return _p_value(a - b, (2 - 2 * rho + (a**2 + b**2) / 2 - a * b * rho**2) / len(first))


def cer_test(first: Floats, second: Floats, gamma: float) -> float:
    """The delta method, on `mean - gamma/2 * variance`."""
    (m1, m2), (s1, s2), c = pair_moments(first, second)
    variance = s1**2 + s2**2 - 2 * c + gamma**2 / 2 * (s1**4 + s2**4 - 2 * c**2)
    return _p_value(m1 - m2 - gamma / 2 * (s1**2 - s2**2), variance / len(first))


def robust_sharpe_test(first: Floats, second: Floats) -> float | None:
    """Ledoit and Wolf (2008): a studentised circular block bootstrap, here with blocks of n^(1/3) periods."""
    periods = len(first)
    if _identical(first, second):
        return 1.0
    if periods < FEWEST_FOR_BOOTSTRAP or min(first.std(), second.std()) < NEGLIGIBLE:
        return None
    length = int(np.ceil(periods ** (1 / 3)))
    terms = np.stack([first, first**2, second, second**2], axis=1)
    running = np.cumulative_sum(np.vstack([terms, terms[: length - 1]]), axis=0, include_initial=True)
    block_means = (running[length:] - running[:-length]) / length
    # The sample itself is all of its overlapping blocks, which count as periods/length independent ones.
    (difference,), (variance,) = _studentise(block_means, np.arange(periods)[None])
    if abs(difference) < NEGLIGIBLE:
        return 1.0
    differences, variances = _studentise(block_means, _block_starts(periods, length))
    observed = difference**2 * periods / length
    drawn = (differences - difference) ** 2 * (periods // length)
    return float(1 - (drawn * variance < observed * variances).sum() / (BOOTSTRAPS + 1))


@lru_cache(maxsize=2)
def _block_starts(periods: int, length: int) -> Ints:
    return np.random.default_rng(0).integers(periods, size=(BOOTSTRAPS, periods // length))


@compiled
def _studentise(block_means: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """For each row of blocks: the difference in Sharpe ratio, and its delta-method variance in one block."""
    draws, count = starts.shape
    differences, variances = np.empty(draws), np.empty(draws)
    for draw in range(draws):
        m1 = q1 = m2 = q2 = 0.0
        for k in range(count):
            block = np.uintp(starts[draw, k])
            m1, q1 = m1 + block_means[block, 0], q1 + block_means[block, 1]
            m2, q2 = m2 + block_means[block, 2], q2 + block_means[block, 3]
        m1, q1, m2, q2 = m1 / count, q1 / count, m2 / count, q2 / count
        v1, v2 = q1 - m1**2, q2 - m2**2
        scale1, scale2, total = 1 / (v1 * np.sqrt(v1)), 1 / (v2 * np.sqrt(v2)), 0.0
        for k in range(count):
            block = np.uintp(starts[draw, k])
            one = q1 * (block_means[block, 0] - m1) - m1 / 2 * (block_means[block, 1] - q1)
            two = q2 * (block_means[block, 2] - m2) - m2 / 2 * (block_means[block, 3] - q2)
            total += (one * scale1 - two * scale2) ** 2
        differences[draw], variances[draw] = m1 / np.sqrt(v1) - m2 / np.sqrt(v2), total / count
    return differences, variances


def _identical(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() < NEGLIGIBLE)


def _p_value(difference: float, variance: float) -> float:
    if abs(difference) < NEGLIGIBLE:
        return 1.0
    return float(2 * scipy.special.ndtr(-abs(difference) / np.sqrt(variance))) if variance > 0 else 0.0
