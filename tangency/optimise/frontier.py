"""Efficient frontiers, and Michaud's test of statistical equivalence."""

import numpy as np

from tangency.arrays import Floats
from tangency.estimates.risk import RiskModel
from tangency.optimise.region import Region

# With this much appetite for return, variance only breaks ties.
GREED = 1e9
CONFIDENCE = 0.95


def frontiers(means: Floats, risks: RiskModel, region: Region, points: int) -> Floats:
    """(B, points, N) portfolios, evenly spaced in return from minimum variance to the highest return."""
    spread = np.ptp(means, axis=1, keepdims=True)
    tilts = (means - means.mean(axis=1, keepdims=True)) / np.where(spread > 1e-15, spread, np.inf)
    lowest = region.minimise(risks, 0 * tilts)
    highest = region.minimise(risks, GREED * risks.variances.mean(axis=1, keepdims=True) * tilts)
    levels = np.linspace(np.vecdot(tilts, lowest), np.vecdot(tilts, highest), points, axis=1)
    portfolios = [lowest[:, None]]
    for starts, wanted in ((lowest, levels[:, 1:-1]), (highest, levels[:, -1:])):
        if wanted.size:
            rows = tilts.repeat(wanted.shape[1], axis=0)
            found = region.minimise(risks, 0 * rows, starts, (rows, wanted.ravel()))
            portfolios.append(found.reshape(*wanted.shape, -1))
    return np.concatenate(portfolios, axis=1)


def tracking_errors(portfolios: Floats, references: Floats, risk: RiskModel) -> Floats:
    return np.sqrt(risk.variance(portfolios - references))


def equivalence_thresholds(draws: Floats, resampled: Floats, risk: RiskModel) -> Floats:
    """For each point, the tracking error to it that 95% of the (D, points, N) draws stay within."""
    errors = [tracking_errors(draws[:, rank], point, risk) for rank, point in enumerate(resampled)]
    return np.quantile(errors, CONFIDENCE, axis=1)
