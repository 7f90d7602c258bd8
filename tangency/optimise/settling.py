"""From a solver's nearly exact weights to exact ones: on their corners, and inside their limits."""

import numpy as np

from tangency.arrays import Bools, Floats
from tangency.optimise.problem import TOLERANCE, Problem


def settled(problem: Problem, weights: Floats) -> Floats | None:
    """The weights of an exact method, with no dust; or None if they break a limit."""
    gaps = np.abs(_corners(problem) - weights)
    if not gaps[gaps <= 1e-9].any() and problem.violation(weights) <= 1e-13:
        return weights + 0.0
    if (
        np.isfinite(weights).all() and problem.region.violation(weights) <= 10 * TOLERANCE
    ):  # else it is no dust
        for reach in (1e-9, 1e-13):
            if problem.violation(clean := settle(problem, weights, reach)[0]) <= TOLERANCE:
                return clean
    return None


def settle(problem: Problem, weights: Floats, reach: float) -> tuple[Floats, Bools]:
    """Put weights within `reach` of a corner on it, and say which are there.

    The corners are the bounds, 0 and the holdings. The other weights then make up the difference, so that the
    sums and distances that were at their limits are so exactly.
    """
    region = problem.region
    weights = np.clip(weights, region.lower, region.upper)
    corners = _corners(problem)
    gaps = np.where((region.lower <= corners) & (corners <= region.upper), np.abs(corners - weights), np.inf)
    nearest, columns = gaps.argmin(axis=0), np.arange(len(weights))
    cornered = gaps[nearest, columns] <= reach
    moved = np.where(cornered, corners[nearest, columns], weights)

    signs = np.sign(moved - region.centres)
    rows = np.vstack([region.rows, signs])
    low = np.concatenate([region.low, np.full(len(signs), -np.inf)])
    high = np.concatenate([region.high, region.radii + np.vecdot(signs, region.centres)])
    sizes, levels = np.abs(rows).max(axis=1), rows @ moved
    wanted = np.where(levels - low < high - levels, low, high)
    tight = (levels < low) | (levels > high) | (np.abs(wanted - levels) <= reach * sizes / 10)
    tight &= sizes > 0
    missing = (wanted - levels)[tight] / sizes[tight]
    if np.abs(missing).max(initial=0) > 1e-15 and not cornered.all():
        free = rows[tight][:, ~cornered] / sizes[tight, None]
        moved[~cornered] += np.linalg.lstsq(free, missing, rcond=1e-10)[0]
    return np.clip(moved, region.lower, region.upper) + 0.0, cornered


def _corners(problem: Problem) -> Floats:
    region = problem.region
    return np.array([region.lower, region.upper, np.zeros(problem.assets), problem.held, *region.centres])
