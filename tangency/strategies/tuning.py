"""Choose the Elastic Net's penalty by leave-one-out cross-validation (Li 2018)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tangency.arrays import Floats, compiled
from tangency.strategies import elastic_net

# Scores this close are tied, and the first point of the grid wins.
TIE = 1e-12


@dataclass(frozen=True)
class PenaltyGrid:
    alphas: tuple[float, ...]
    lambdas: int
    highest: float = 1.0  # the lambdas' range, as shares of the one that zeroes every coefficient
    lowest: float = 1e-3
    gamma: float = 6.0  # risk aversion of the score
    best_points: int = 1  # how many of the best fits are averaged
    positive: bool = False

    @cached_property
    def shares(self) -> Floats:
        return np.geomspace(self.highest, self.lowest, self.lambdas)


@dataclass(frozen=True)
class Tuned:
    coefficients: Floats  # (K,), for the unscaled returns
    alpha: float  # at the best point
    penalty: float
    score: float
    scores: Floats  # (alphas, lambdas); NaN where a point is unusable


def standardised(returns: Floats) -> tuple[Floats, Floats, Floats]:
    """The (n, K) returns over their standard deviations; those deviations; and the new columns' means."""
    scaled, (deviations, means) = np.array(returns, np.float64, order="C"), np.zeros((2, returns.shape[1]))
    _standardise(scaled, deviations, means)
    return scaled, deviations, means


@compiled
def _standardise(rows: Floats, deviations: Floats, means: Floats) -> None:
    count, size = rows.shape
    for t in range(count):
        for k in range(size):
            means[k] += rows[t, k]
    for k in range(size):
        means[k] /= count
    for t in range(count):
        for k in range(size):
            deviations[k] += (rows[t, k] - means[k]) ** 2
    for k in range(size):
        deviations[k] = np.sqrt(deviations[k] / (count - 1))
        means[k] /= deviations[k]
    for t in range(count):
        for k in range(size):
            rows[t, k] /= deviations[k]


def tune(returns: Floats, grid: PenaltyGrid) -> Tuned | None:
    """Regress ones on (n, K) returns, at the grid points with the best held-out certainty equivalent."""
    (scaled, deviations, means), alphas = standardised(returns), np.array(grid.alphas)
    largest = means.max() if grid.positive else np.abs(means).max()
    if largest <= 0:
        return None
    lambdas = largest / alphas[:, None] * grid.shares
    held_out = elastic_net.leave_one_out(scaled, deviations, alphas, lambdas, positive=grid.positive)
    scores = np.where(held_out.usable, held_out.mean - grid.gamma / 2 * held_out.variance, np.nan)
    if not held_out.usable.any():
        return None
    best = np.nanmax(scores)
    ranked = np.argsort(-np.where(scores >= best - TIE, best, scores), kind="stable")
    points = ranked[: min(grid.best_points, held_out.usable.sum())]
    chosen_alphas, chosen_lambdas = alphas[points // grid.lambdas], lambdas.ravel()[points]
    fits = elastic_net.fit(scaled, chosen_alphas, chosen_lambdas, positive=grid.positive) / deviations
    totals = np.abs(fits.sum(axis=1))
    if not totals.any():
        return None
    coefficients = (fits[totals > 0] / totals[totals > 0, None]).mean(axis=0)
    return Tuned(
        coefficients, chosen_alphas[0], chosen_lambdas[0], scores[points[0]], scores.reshape(lambdas.shape)
    )
