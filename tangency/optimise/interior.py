"""A dense interior-point method (Mehrotra, 1992), which only tells the simplex method where to begin.

HiGHS's sparse factorisations are slow on a large dense basis, and so are its thousands of pivots. This finds the
last basis in a few dozen dense products. Nothing rests on it: HiGHS still proves the answer.
"""

import numpy as np
import scipy

from tangency import budget
from tangency.arrays import Floats

MOST_STEPS = 50
USUAL_STEPS = 20
CLOSE = 1e-11  # the mean product of a gap and its price
RIDGE = 1e-9  # in place of a bound's curvature, for variables that have none


def step_operations(lines: int, columns: int) -> float:
    return 2e5 + lines * (columns + lines) * (10 + lines / 30)


def firmness(matrix: Floats, costs: Floats, lower: Floats, upper: Floats) -> Floats | None:
    """At the least `costs @ x` with `matrix @ x = 0`, how firmly each variable rests on a bound; None if none is found.

    It is near 0 for a variable of the basis, large at a lower bound, and as far below 0 at an upper one.
    """
    moving = lower < upper
    wanted, matrix, costs = -matrix[:, ~moving] @ lower[~moving], matrix[:, moving], costs[moving]
    signs, bounds = np.array([[1.0], [-1.0]]), np.array([lower[moving], upper[moving]])
    bounded = np.isfinite(bounds)
    bounds[~bounded] = 0
    point, duals = np.zeros(len(costs)), np.zeros(len(matrix))
    gaps = np.tile(np.minimum(upper - lower, 1)[moving] / 2, (2, 1))
    prices = bounded / gaps / len(costs)
    for _ in range(MOST_STEPS):
        budget.spend(step_operations(*matrix.shape))
        mean = float((gaps * prices).sum() / bounded.sum())
        if not mean < 1 / CLOSE:
            return None
        if mean < CLOSE and np.abs(matrix @ point - wanted).max() < CLOSE**0.5:
            curvatures, found = prices / gaps, np.full(len(moving), np.inf)
            found[moving] = curvatures.sum(axis=0) * np.where(curvatures[0] < curvatures[1], -1, 1)
            return found
        inverses = 1 / ((prices / gaps).sum(axis=0) + RIDGE)
        scaled = matrix * np.sqrt(inverses)
        normal = scaled @ scaled.T
        normal[np.diag_indices_from(normal)] *= 1 + 1e-13
        try:
            factor = scipy.linalg.cho_factor(normal, check_finite=False)
        except scipy.linalg.LinAlgError:
            return None
        misses, aims = bounded * (signs * (point - bounds) - gaps), np.zeros_like(gaps)
        for share in (1.0, 0.995):  # the predictor, and then the corrector
            pull = duals @ matrix - costs + (signs * (aims - prices * misses) / gaps).sum(axis=0)
            turn = scipy.linalg.cho_solve(
                factor, wanted - matrix @ (point + inverses * pull), check_finite=False
            )
            move = inverses * (pull + turn @ matrix)
            widening = bounded * signs * move + misses
            rise = (aims - prices * widening) / gaps - prices
            primal, dual = _length(gaps, widening, share), _length(prices, rise, share)
            reached = ((gaps + primal * widening) * (prices + dual * rise)).sum() / bounded.sum()
            aims = bounded * (reached / mean) ** 3 * mean - widening * rise
        point, gaps = point + primal * move, gaps + primal * widening
        duals, prices = duals + dual * turn, prices + dual * rise
    return None


def _length(values: Floats, steps: Floats, share: float) -> float:
    """This `share` of the way to the first value's 0, and at most a whole step."""
    return min(1.0, share * float((values[steps < 0] / -steps[steps < 0]).min(initial=np.inf)))
