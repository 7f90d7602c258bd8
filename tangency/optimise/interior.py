"""A dense interior-point method (Mehrotra, 1992), which only tells the simplex method where to begin.

HiGHS's sparse factorisations are slow on a large dense basis, and so are its thousands of pivots. This finds the
last basis in a few dozen dense products. Nothing rests on it: HiGHS still proves the answer.
"""

import numpy as np
import scipy

from tangency import budget
from tangency.arrays import Floats
from tangency.optimise.lines import Lines

MOST_STEPS = 50
USUAL_STEPS = 20
CLOSE = 1e-11  # the mean product of a gap and its price
FIRST = (
    0.1  # the first product of a gap and its price. Much less, and dozens of steps go by before any is long
)
RIDGE = 1e-9  # in place of a bound's curvature, for variables that have none


def step_operations(dense: int, lines: int, columns: int) -> float:
    """With so many `dense` lines among them."""
    return 2e5 + dense * (columns + lines) * (10 + dense / 30) + 100 * dense * (lines - dense)


def firmness(matrix: "scipy.sparse.csr_array", costs: Floats, lower: Floats, upper: Floats) -> Floats | None:
    """At the least `costs @ x` with `matrix @ x = 0`, how firmly each variable rests on a bound; None if none is found.

    It is near 0 for a variable of the basis, large at a lower bound, and as far below 0 at an upper one.
    """
    moving = lower < upper
    lines, costs = Lines(matrix[:, moving]), costs[moving]
    wanted = -(matrix[:, ~moving] @ lower[~moving])[lines.order]
    signs, bounds = np.array([[1.0], [-1.0]]), np.array([lower[moving], upper[moving]])
    bounded = np.isfinite(bounds)
    bounds[~bounded] = 0
    point, duals = np.zeros(len(costs)), np.zeros(len(wanted))
    gaps = np.tile(np.minimum(upper - lower, 1)[moving] / 2, (2, 1))
    prices = bounded / gaps * FIRST
    for _ in range(MOST_STEPS):
        budget.spend(step_operations(lines.count, *matrix.shape))
        mean = float((gaps * prices).sum() / bounded.sum())
        if not mean < 1 / CLOSE:
            return None
        if mean < CLOSE and np.abs(lines.times(point) - wanted).max() < CLOSE**0.5:
            curvatures, found = prices / gaps, np.full(len(moving), np.inf)
            found[moving] = curvatures.sum(axis=0) * np.where(curvatures[0] < curvatures[1], -1, 1)
            return found
        inverses = 1 / ((prices / gaps).sum(axis=0) + RIDGE)
        try:
            solve = lines.solver(inverses)
        except scipy.linalg.LinAlgError:
            return None
        misses, aims = bounded * (signs * (point - bounds) - gaps), np.zeros_like(gaps)
        for share in (1.0, 0.995):  # the predictor, and then the corrector
            pull = lines.weighed(duals) - costs + (signs * (aims - prices * misses) / gaps).sum(axis=0)
            turn = solve(wanted - lines.times(point + inverses * pull))
            move = inverses * (pull + lines.weighed(turn))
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
