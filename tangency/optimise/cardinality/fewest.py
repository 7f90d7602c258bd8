"""The fewest names that meet the linear limits, by a mixed-integer programme. It is the search's last resort."""

from typing import NamedTuple

import numpy as np
import scipy

from tangency import budget
from tangency.arrays import Floats
from tangency.optimise import highs
from tangency.optimise.problem import Problem

MOST_NODES = 200
MOST_NAMES = 1000
# The size allowed to a weight that no limit bounds. With it, finding nothing proves nothing.
LARGE = 100.0


class Fewest(NamedTuple):
    weights: Floats | None  # the fewest found
    at_least: float  # proved; infinite if no number of names will do


class Rows(NamedTuple):
    matrix: "scipy.sparse.sparray"
    low: Floats | float = -np.inf
    high: Floats | float = np.inf


def fewest_names(problem: Problem) -> Fewest:
    region, size, least = problem.region, problem.assets, problem.least_sizes
    if size > MOST_NAMES:
        return Fewest(None, 0)
    lower, upper = _reach(problem)
    is_bounded = np.isfinite(lower).all() and np.isfinite(upper).all()
    lower, upper = np.maximum(lower, -LARGE), np.minimum(upper, LARGE)

    # The variables are, for each asset: its weight, whether it is long, whether it is short, and its distances.
    blocks = 3 + len(region.radii)
    weights, long, short, *apart = (
        scipy.sparse.eye_array(size, size * blocks, k=size * k) for k in range(blocks)
    )
    times = scipy.sparse.diags_array
    limits = [
        Rows(scipy.sparse.csr_array(region.rows) @ weights, region.low, region.high),
        Rows(weights - times(upper) @ long + times(least) @ short, high=0),
        Rows(weights - times(least) @ long - times(lower) @ short, low=0),
        Rows(long + short, high=1),
    ]
    for distance, centre, radius in zip(apart, region.centres, region.radii, strict=True):
        limits += [
            Rows(distance - weights, low=-centre),
            Rows(distance + weights, low=centre),
            Rows(distance + times(np.abs(centre)) @ (long + short), low=np.abs(centre)),
            Rows(scipy.sparse.csr_array(distance.sum(axis=0)[None]), high=radius),
        ]
    counted, rest = (long + short).sum(axis=0), np.zeros(size * (blocks - 1))
    bounds = (np.r_[lower, rest], np.r_[upper, upper > 0, lower < 0, rest[2 * size :] + np.inf])
    budget.spend(2e4 * MOST_NODES * size)
    point, bound = _least_count(counted, bounds, limits)
    at_least = np.ceil(bound - 1e-6) if is_bounded else 0
    if point is None:
        return Fewest(None, at_least)
    sides = point[size : 2 * size].round() - point[2 * size : 3 * size].round()
    return Fewest(sides * np.maximum(np.abs(point[:size]), 1e-9), at_least)


def _least_count(
    counted: Floats, bounds: tuple[Floats, Floats], limits: list[Rows]
) -> tuple[Floats | None, float]:
    """The best point found with whole `counted` variables, and a proved floor under their sum.

    Not by SciPy's `milp`, which gives a faulty model the status of an infeasible one, and prints to standard output.
    """
    model, whole = highs.model({"mip_max_nodes": MOST_NODES}), np.flatnonzero(counted).astype(np.int32)
    highs.check(model.addVars(len(counted), *bounds))
    highs.check(model.changeColsCost(len(whole), whole, counted[whole]))
    highs.check(model.changeColsIntegrality(len(whole), whole, np.ones(len(whole), np.uint8)))
    for matrix, low, high in limits:
        rows = scipy.sparse.csr_array(matrix)
        sides = (np.full(rows.shape[0], side, np.float64) for side in (low, high))
        highs.check(model.addRows(rows.shape[0], *sides, rows.nnz, rows.indptr[:-1], rows.indices, rows.data))
    if (status := highs.run(model)) not in ("kOptimal", "kSolutionLimit"):
        return None, np.inf if status == "kInfeasible" else 0
    solution = model.getSolution()
    return np.array(solution.col_value) if solution.value_valid else None, max(
        model.getInfo().mip_dual_bound, 0
    )


def _reach(problem: Problem) -> tuple[Floats, Floats]:
    """The bounds, with what the net and the distances add to them."""
    region = problem.region
    lower = np.vstack([region.lower, region.centres - region.radii[:, None]]).max(axis=0)
    upper = np.vstack([region.upper, region.centres + region.radii[:, None]]).min(axis=0)
    if np.isfinite(lower).all():
        upper = np.minimum(upper, region.high[0] - lower.sum() + lower)
    if np.isfinite(upper).all():
        lower = np.maximum(lower, region.low[0] - upper.sum() + upper)
    return lower, upper
