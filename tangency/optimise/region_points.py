"""Points in or near a region that only a linear programme finds."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from tangency import budget
from tangency.arrays import Bools, Floats
from tangency.optimise.quadratic import SLACK

if TYPE_CHECKING:
    from tangency.optimise.region import Region

MOST_PIVOTS = 2**31 - 1  # HiGHS's own default

# `matrix @ x <= bound`, and whether each row may give way.
Rows = tuple[sparse.sparray, Floats, Bools | bool]


def closest(region: "Region", centre: Floats) -> Floats | None:
    """The point that the least trading reaches from `centre`, which is within the bounds; or None."""
    size, count = len(centre), len(region.centres)
    # The variables are purchases, sales, and distances from each of the region's centres, asset by asset.
    columns = sparse.eye_array(size * (2 + count), format="csr")
    trades = columns[:size] - columns[size : 2 * size]
    limits = _distances(trades, columns[2 * size :], region.centres - centre, region.radii)
    matrix, bound, _ = _stacked([*limits, *_sums(region, trades, region.rows @ centre)])
    most = np.r_[region.upper - centre, centre - region.lower, np.full(size * count, np.inf)]
    found = _minimise(
        np.repeat([1.0, 0.0], [2 * size, size * count]), matrix, bound, np.zeros_like(most), most
    )
    return None if found is None else np.clip(centre + trades @ found, region.lower, region.upper)


def least_outside(region: "Region") -> Floats:
    """The point with the least worst excess, and then the least total. No-short bounds and the budget hold."""
    size, count = len(region.lower), len(region.centres)
    # The variables are the weights, their distances from each centre, each row's excess, and the worst excess.
    columns = sparse.eye_array(size * (1 + count), format="csr")
    weights = columns[:size]
    limits = _distances(weights, columns[size:], region.centres, region.radii)
    limits += [(weights, region.upper, True), (-weights, -region.lower, region.lower > 0)]
    matrix, bound, soft = _stacked([*limits, *_sums(region, weights, 0.0)])
    excess, softs = sparse.eye_array(len(bound), format="csc")[:, soft], int(soft.sum())
    worst = [None, sparse.eye_array(softs), -np.ones((softs, 1))]
    cost = np.r_[np.zeros(matrix.shape[1]), np.ones(softs), softs]
    least = np.repeat([-np.inf, 0.0], [matrix.shape[1], softs + 1])
    matrix, bound = sparse.block_array([[matrix, -excess, None], worst]), np.append(bound, np.zeros(softs))
    found = _minimise(cost, matrix, bound, least, np.full_like(least, np.inf))
    assert found is not None
    return found[:size]


def _distances(weights: sparse.sparray, apart: sparse.sparray, centres: Floats, radii: Floats) -> list[Rows]:
    count, size = centres.shape
    if not count:
        return []
    repeated = sparse.vstack([weights] * count)
    totals = sparse.csr_array(np.eye(count).repeat(size, axis=1)) @ apart
    return [
        (repeated - apart, centres.ravel(), False),
        (-repeated - apart, -centres.ravel(), False),
        (totals, radii, True),
    ]


def _sums(region: "Region", weights: sparse.sparray, taken: Floats | float) -> list[Rows]:
    sums, groups = sparse.csr_array(region.rows) @ weights, np.arange(len(region.rows)) > 0
    return [(sums, region.high - taken, groups), (-sums, taken - region.low, groups)]


def _stacked(limits: list[Rows]) -> tuple[sparse.sparray, Floats, Bools]:
    """As one block, less the rows that have no bound."""
    bound = np.concatenate([bound for _, bound, _ in limits])
    soft = np.concatenate([np.broadcast_to(soft, len(bound)) for _, bound, soft in limits])
    finite = np.isfinite(bound)
    return (
        sparse.vstack([matrix for matrix, _, _ in limits], format="csr")[finite],
        bound[finite],
        soft[finite],
    )


def _minimise(
    cost: Floats, matrix: sparse.sparray, bound: Floats, least: Floats, most: Floats
) -> Floats | None:
    budget.spend(4e6 + 2e4 * len(cost) + 100 * matrix.nnz)  # to build and presolve
    pivot = 1e4 + 5 * matrix.nnz
    options = {"primal_feasibility_tolerance": SLACK, "maxiter": budget.steps(pivot, MOST_PIVOTS)}
    result = linprog(cost, matrix, bound, bounds=np.column_stack([least, most]), options=options)
    budget.spend(pivot * result.nit)
    if result.status == 2:
        return None
    if not result.success:
        raise ArithmeticError(f"The linear programme failed: {result.message}")
    point: Floats = result.x
    return point
