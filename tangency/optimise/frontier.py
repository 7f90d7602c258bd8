"""Efficient frontiers, and Michaud's test of statistical equivalence."""

import numpy as np

from tangency import linalg
from tangency.arrays import Floats
from tangency.optimise.region import Region

# With this much appetite for return, variance only breaks ties.
GREED = 1e9
CONFIDENCE = 0.95


def frontiers(means: Floats, covariances: Floats, region: Region, points: int) -> Floats:
    """(B, points, N) portfolios, evenly spaced in return from minimum variance to the highest return."""
    spread = np.ptp(means, axis=1, keepdims=True)
    tilts = (means - means.mean(axis=1, keepdims=True)) / np.where(spread > 1e-15, spread, np.inf)
    portfolios = [region.minimise(covariances, 0 * tilts)]
    greed = GREED * linalg.diagonals(covariances).mean(axis=1, keepdims=True)
    highest = region.minimise(covariances, greed * tilts)
    for remaining in range(points - 1, 0, -1):
        # A mix of the last point and the top is feasible and has just the return wanted.
        starts = portfolios[-1] + (highest - portfolios[-1]) / remaining if remaining > 1 else highest
        portfolios.append(region.minimise(covariances, 0 * tilts, starts, kept=tilts))
    return np.stack(portfolios, axis=1)


def tracking_errors(portfolios: Floats, references: Floats, covariance: Floats) -> Floats:
    gaps = portfolios - references
    errors: Floats = np.sqrt(np.maximum(np.vecdot(gaps @ covariance, gaps), 0))
    return errors


def equivalence_thresholds(draws: Floats, resampled: Floats, covariance: Floats) -> Floats:
    """For each point, the tracking error to it that 95% of the (D, points, N) draws stay within."""
    errors = [tracking_errors(draws[:, rank], point, covariance) for rank, point in enumerate(resampled)]
    return np.quantile(errors, CONFIDENCE, axis=1)
