"""Efficient frontiers, and Michaud's test of statistical equivalence."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tangency.arrays import Floats
from tangency.estimates.risk import RiskModel
from tangency.optimise.constraints import Exposures
from tangency.optimise.objectives import MaxReturn
from tangency.optimise.problem import TOLERANCE, Problem, Solution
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
    second = lowest + (highest - lowest) / max(points - 1, 1)  # has the next point's return
    for starts, wanted in ((second, levels[:, 1:-1]), (highest, levels[:, -1:])):
        if wanted.size:
            rows = tilts.repeat(wanted.shape[1], axis=0)
            found = region.minimise(risks, 0 * rows, starts, (rows, wanted.ravel()))
            portfolios.append(found.reshape(*wanted.shape, -1))
    return np.concatenate(portfolios, axis=1)


def trace(
    problem: Problem, returns: Floats, points: int, solve: Callable[[Problem, Solution | None], Solution]
) -> Floats:
    """(points, N) answers to a problem of least risk, with floors on the return that rise evenly to the highest."""
    solutions = [solve(problem, None)]
    highest = solve(replace(problem, objective=MaxReturn(returns)), None)
    least, most = returns @ solutions[0].weights, returns @ highest.weights
    for floor in np.linspace(least, most, points)[1:]:
        higher = Exposures("return", ("return",), returns[None], np.array([floor]), np.array([np.inf]))
        is_top = floor >= most - TOLERANCE  # where the limits leave a solver no room
        solutions.append(
            highest
            if is_top
            else solve(replace(problem, constraints=(*problem.constraints, higher)), solutions[-1])
        )
    return np.array([solution.weights for solution in solutions])


def tracking_errors(portfolios: Floats, references: Floats, risk: RiskModel) -> Floats:
    return np.sqrt(risk.variance(portfolios - references))


def equivalence_thresholds(draws: Floats, resampled: Floats, risk: RiskModel) -> Floats:
    """For each point, the tracking error to it that 95% of the (D, points, N) draws stay within."""
    errors = [tracking_errors(draws[:, rank], point, risk) for rank, point in enumerate(resampled)]
    return np.quantile(errors, CONFIDENCE, axis=1)
