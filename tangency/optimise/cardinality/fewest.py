"""The fewest names that meet the linear limits, by a mixed-integer programme. It is the search's last resort."""

from typing import NamedTuple

import numpy as np
import scipy

from tangency import budget
from tangency.arrays import Floats
from tangency.optimise.problem import Problem

MOST_NODES = 200
MOST_NAMES = 1000
# The size allowed to a weight that no limit bounds. With it, finding nothing proves nothing.
LARGE = 100.0


class Fewest(NamedTuple):
    weights: Floats | None  # the fewest found
    at_least: float  # proved; infinite if no number of names will do


def fewest_names(problem: Problem) -> Fewest:
    from scipy.optimize import Bounds, LinearConstraint, milp  # slow to import, and seldom needed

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
        LinearConstraint(scipy.sparse.csr_array(region.rows) @ weights, region.low, region.high),
        LinearConstraint(weights - times(upper) @ long + times(least) @ short, ub=0),
        LinearConstraint(weights - times(least) @ long - times(lower) @ short, lb=0),
        LinearConstraint(long + short, ub=1),
    ]
    for distance, centre, radius in zip(apart, region.centres, region.radii, strict=True):
        limits += [
            LinearConstraint(distance - weights, lb=-centre),
            LinearConstraint(distance + weights, lb=centre),
            LinearConstraint(distance + times(np.abs(centre)) @ (long + short), lb=np.abs(centre)),
            LinearConstraint(distance.sum(axis=0), ub=radius),
        ]
    counted, rest = (long + short).sum(axis=0), np.zeros(size * (blocks - 1))
    bounds = Bounds(np.r_[lower, rest], np.r_[upper, upper > 0, lower < 0, rest[2 * size :] + np.inf])
    budget.spend(2e4 * MOST_NODES * size)
    options = {"node_limit": MOST_NODES}
    result = milp(counted, integrality=counted, bounds=bounds, constraints=limits, options=options)
    if result.status == 2:
        return Fewest(None, np.inf if is_bounded else 0)
    at_least = np.ceil((result.get("mip_dual_bound") or 0) - 1e-6) if is_bounded else 0
    if result.x is None:
        return Fewest(None, at_least)
    sides = result.x[size : 2 * size].round() - result.x[2 * size : 3 * size].round()
    return Fewest(sides * np.maximum(np.abs(result.x[:size]), 1e-9), at_least)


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
