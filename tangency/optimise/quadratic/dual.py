"""Newton's method on the dual, for factor models with specific risk: `V = L L' + diag(d)`.

Once the K factors and the limits have prices, the weights are independent, and each is a clipped soft
threshold. The dual is concave and piecewise quadratic in those few prices, so no N by N matrix is needed.
"""

from typing import NamedTuple

import numpy as np

from tangency import budget
from tangency.arrays import Bools, Floats
from tangency.estimates.risk import FactorRisk
from tangency.optimise.quadratic import active_set
from tangency.optimise.quadratic.polytope import Polytope

MOST_STEPS = 80
MOST_TRIALS = 40  # along one step
# At the answer, limits with a price are met to this, as are the factors' exposures in units of an asset's risk.
PRECISION = 1e-12


class Point(NamedTuple):
    prices: Floats  # (K + limits,)
    weights: Floats  # (N,), the best at those prices
    levels: Floats  # (K + limits,): the factors' exposures less their prices, and then the limits' levels


def minimise(risk: FactorRisk, gain: Floats, polytope: Polytope, start: Floats) -> Floats | None:
    """The (N,) minimiser of `w'Vw/2 - g'w` plus fees, or None if its optimality conditions were not reached."""
    dual = Dual(risk, gain, polytope)
    point = dual.at(dual.prices_behind(start))
    for _ in range(MOST_STEPS):
        if (error := dual.error(point)) <= PRECISION:
            return point.weights
        goal = dual.newton_prices(point, damping=1e-4 * min(error, 1.0))
        if not np.isfinite(goal).all():
            break
        point = dual.towards(point, goal)
    return None


class Dual:
    """A factor is a limit whose level is its price, so both are handled as `low <= levels <= high`."""

    def __init__(self, risk: FactorRisk, gain: Floats, polytope: Polytope) -> None:
        unit = float(np.mean(risk.variances))
        self.polytope, self.factors = polytope, risk.exposures.shape[1]
        self.gain, self.specific, self.fees = gain / unit, risk.specific / unit, polytope.fees / unit
        self.rows = np.hstack([risk.loadings * unit**-0.5, polytope.rows.T]).T
        self.low, self.high = (
            np.append(np.zeros(self.factors), ends) for ends in (polytope.low, polytope.high)
        )
        self.order = polytope.centres.argsort(axis=0), np.arange(len(gain))
        self.rising_centres = polytope.centres[self.order]
        # Each price's curvature if every weight were free.
        give = 1 / self.specific
        self.curvatures = (
            np.append(
                np.einsum("ri,ri,i->r", self.rows, self.rows, give), np.full(len(self.fees), give.sum())
            )
            + PRECISION
        )

    def at(self, prices: Floats) -> Point:
        budget.spend(3e4 + self.rows.size + 20 * len(self.gain))
        linear, distances = prices[: len(self.rows)], prices[len(self.rows) :]
        thresholds = (self.fees + distances[:, None])[self.order] / self.specific
        weights = (self.gain - linear @ self.rows) / self.specific + thresholds.sum(axis=0)
        for centre, threshold in zip(self.rising_centres, thresholds, strict=True):
            weights = np.minimum(weights, np.maximum(centre, weights - 2 * threshold))
        weights = np.clip(weights, self.polytope.lower, self.polytope.upper)
        levels = self._levels(weights)
        levels[: self.factors] -= prices[: self.factors]
        return Point(prices, weights, levels)

    def prices_behind(self, weights: Floats) -> Floats:
        """The prices that come nearest to making these weights optimal."""
        levels, free = self._levels(weights), ~self.polytope.on_corners(weights)
        prices = np.append(levels[: self.factors], np.zeros(len(self.polytope.low)))
        at_top, at_bottom = np.abs(levels - self.high) < 1e-9, np.abs(levels - self.low) < 1e-9
        tight = self.factors + np.flatnonzero((at_top | at_bottom)[self.factors :])
        slopes = self._slopes(weights, free)
        fees = (self.fees[:, free] * slopes[len(self.rows) :]).sum(axis=0)
        pull = (self.gain - self.specific * weights)[free] - fees - prices @ slopes
        fitted = np.linalg.lstsq(slopes[tight].T, pull)[0]
        prices[tight] = fitted * np.where(fitted > 0, at_top[tight], at_bottom[tight])
        return prices

    def error(self, point: Point) -> float:
        """How far a level lies outside its limits, or from the limit that has a price."""
        low = np.where(point.prices > 0, self.high, self.low)
        high = np.where(point.prices < 0, self.low, self.high)
        return float(np.maximum(low - point.levels, point.levels - high).max())

    def newton_prices(self, point: Point, damping: float) -> Floats:
        """The best prices if no weight met or left a corner: a small programme, as a price bends at 0."""
        free, count = ~self.polytope.on_corners(point.weights), len(point.prices)
        slopes = self._slopes(point.weights, free) / np.sqrt(self.specific[free])
        budget.spend(1e5 + slopes.size * count / 20)
        hessian = slopes @ slopes.T
        hessian[np.diag_indices(count)] += damping * self.curvatures + (np.arange(count) < self.factors)
        # The unknowns are the changes, in units of the worst error, which keeps their precision as it falls.
        has_top, has_bottom = np.isfinite(self.high), np.isfinite(self.low)
        high = np.where(has_top, self.high, np.where(has_bottom, self.low, 0))
        low = np.where(has_bottom, self.low, high)
        roots = np.sqrt(hessian.diagonal())
        gain, fees = (point.levels - (high + low) / 2) / roots, (high - low) / 2 / roots
        unit = self.error(point) / roots.min()
        zero = -point.prices * roots / unit
        lower, upper = np.where(has_bottom, -np.inf, zero), np.where(has_top, np.inf, zero)
        endless = np.array([np.inf])
        changes = Polytope(
            lower, upper, np.empty((0, count)), zero[None], fees[None] / unit, -endless, endless
        )
        found = active_set.minimise(
            (hessian / np.outer(roots, roots))[None], gain[None] / unit, changes, 0 * zero[None]
        )
        change = found.answers[0]
        return np.where(change == zero, 0, point.prices + change * unit / roots)

    def towards(self, point: Point, goal: Floats) -> Point:
        """Near the best point on the way to `goal`. Slopes tell it: the dual's values would drown in rounding."""
        step = goal - point.prices
        above = np.maximum(goal, 0) - np.maximum(point.prices, 0)
        below = np.minimum(goal, 0) - np.minimum(point.prices, 0)

        def slope(levels: Floats) -> float:
            up, down = above != 0, below != 0
            return float(above[up] @ (levels - self.high)[up] + below[down] @ (levels - self.low)[down])

        first, trial = slope(point.levels), self.at(goal)
        near, near_slope, far, far_slope = 0.0, first, 1.0, slope(trial.levels)
        if first <= 0 or far_slope >= -0.01 * first:
            return trial
        for _ in range(MOST_TRIALS):
            length = near + (far - near) * min(max(near_slope / (near_slope - far_slope), 0.1), 0.9)
            trial = self.at(point.prices + length * step)
            found = slope(trial.levels)
            if -0.01 * first <= found <= 0.3 * first:
                break
            if found > 0:
                near, near_slope, far_slope = length, found, far_slope / 2
            else:
                far, far_slope, near_slope = length, found, near_slope / 2
        return trial

    def _levels(self, weights: Floats) -> Floats:
        return np.concatenate([self.rows @ weights, np.abs(weights - self.polytope.centres).sum(axis=1)])

    def _slopes(self, weights: Floats, free: Bools) -> Floats:
        signs = np.sign(weights - self.polytope.centres)
        return np.hstack([self.rows.T[free], signs.T[free]]).T
