"""The point that comes nearest to an empty region, by a linear programme."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from tangency import budget
from tangency.arrays import Bools, Floats
from tangency.optimise.closest import MOST_PIVOTS
from tangency.optimise.programme import SolverError
from tangency.optimise.quadratic import SLACK

if TYPE_CHECKING:
    from tangency.optimise.region import Region


def least_outside(region: "Region") -> Floats:
    """The point with the least worst excess, and then the least total. No-short bounds and the budget hold."""
    size, count = len(region.lower), len(region.centres)
    # The variables are the weights, their distances from each centre, each row's excess, and the worst excess.
    columns = sparse.eye_array(size * (1 + count), format="csr")
    weights, apart = columns[:size], columns[size:]
    repeated, sums = weights[np.tile(np.arange(size), count)], sparse.csr_array(region.rows) @ weights
    groups = np.arange(len(region.rows)) > 0
    # Each block is `matrix @ x <= bound`, and whether it may give way.
    limits: list[tuple[sparse.sparray, Floats, Bools | bool]] = [
        (repeated - apart, region.centres.ravel(), False),
        (-repeated - apart, -region.centres.ravel(), False),
        (sparse.csr_array(np.eye(count).repeat(size, axis=1)) @ apart, region.radii, True),
        (weights, region.upper, True),
        (-weights, -region.lower, region.lower > 0),
        (sums, region.high, groups),
        (-sums, -region.low, groups),
    ]
    bound = np.concatenate([bound for _, bound, _ in limits])
    finite = np.isfinite(bound)
    soft = np.concatenate([np.broadcast_to(soft, len(bound)) for _, bound, soft in limits])[finite]
    excess, softs = sparse.eye_array(len(soft), format="csc")[:, soft], int(soft.sum())
    rows = sparse.vstack([matrix for matrix, _, _ in limits], format="csr")[finite]
    matrix = sparse.block_array(
        [[rows, -excess, None], [None, sparse.eye_array(softs), -np.ones((softs, 1))]]
    )
    cost = np.r_[np.zeros(rows.shape[1]), np.ones(softs), softs]
    bounds = [(None, None)] * rows.shape[1] + [(0, None)] * (softs + 1)

    budget.spend(4e6 + 2e4 * len(cost) + 100 * matrix.nnz)  # to build and presolve
    pivot = 1e4 + 5 * matrix.nnz
    options = {"primal_feasibility_tolerance": SLACK, "maxiter": budget.steps(pivot, MOST_PIVOTS)}
    result = linprog(cost, matrix, np.append(bound[finite], np.zeros(softs)), bounds=bounds, options=options)
    budget.spend(pivot * result.nit)
    if not result.success:
        raise SolverError(f"The linear programme failed: {result.message}")
    point: Floats = result.x[:size]
    return point
