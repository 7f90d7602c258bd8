"""A conic programme in the making: what measures, limits and objectives write, and the solvers read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats
from tangency.optimise.affine import Affine


class InfeasibleError(Exception):
    """No weights meet the limits. `diagnosis` says why."""


class UnboundedError(Exception):
    """The objective improves without end."""


class SolverError(ArithmeticError):
    """A solver stopped without an answer that can be trusted."""


NO_ANSWER = (InfeasibleError, UnboundedError, SolverError)
# A variable this large is on its way to infinity.
HUGE = 1e5


class Cones(NamedTuple):
    """`a >= |(b, c, ...)|` over all the rows of `parts`; or, with `each`, across the parts for each row."""

    parts: list[Affine]
    each: bool = False


class Programme:
    """Minimise `objective + sum(squares ** 2) - logs @ log(w)` over variables whose first N are the weights w.

    A `scaled` programme is for ratios (Charnes and Cooper): its variables are the true ones times a free
    positive `unit`, which takes the place of 1 in every constant.
    """

    def __init__(self, lower: Floats, upper: Floats, guess: Floats, *, scaled: bool = False) -> None:
        self.assets, self.least, self.most = len(lower), lower, upper  # of the true weights
        self.guess = guess  # weights near the answer, to choose the first rows and columns by
        self.lower, self.upper = lower, upper  # of every variable
        self.weights = Affine.picking(np.arange(self.assets))
        self.objective = Affine.fixed(0.0)
        self.squares: list[Affine] = []
        self.logs: Floats | None = None  # (N,), which sum to 1
        self.rows: list[tuple[Affine, bool]] = []  # at least 0; or, with True, just 0
        self.cones: list[Cones] = []
        # Each adds the rows, left out so far, that a point (or a direction) of all the variables breaks.
        self.separators: list[Callable[[Programme, Floats], None]] = []
        self.unit: Affine | None = None
        if scaled:
            self.lower, self.upper = np.where(lower < 0, -np.inf, 0), np.where(upper > 0, np.inf, 0)
            self.unit = self.variables(1, 0.0)
            pinned = lower == upper
            for sign, bound, at, equal in (
                (1, lower, ~pinned, False),
                (-1, upper, ~pinned, False),
                (1, lower, pinned, True),
            ):
                columns = np.flatnonzero(at & np.isfinite(bound) & (bound != 0))
                self.require((self.weights - bound)[columns] * sign, equal=equal)

    @property
    def is_linear(self) -> bool:
        return not self.squares and not self.cones and self.logs is None

    @property
    def free(self) -> int:
        """How many weights may be short, and so do not rest at 0."""
        return int(np.count_nonzero(self.least < 0))

    def variables(self, count: int, lower: float = -np.inf) -> Affine:
        """New variables, which are free or at least 0."""
        first = len(self.lower)
        self.lower = np.concatenate([self.lower, np.full(count, lower)])
        self.upper = np.concatenate([self.upper, np.full(count, np.inf)])
        return Affine.picking(np.arange(first, first + count))

    def in_units(self, functions: Affine) -> Affine:
        if self.unit is None or not functions.constant.any():
            return functions
        units = self.unit[np.zeros(len(functions), np.int64)] * functions.constant
        return functions - functions.constant + units

    def require(self, functions: Affine, *, equal: bool = False) -> None:
        """`functions >= 0`, or `== 0`."""
        if len(functions):
            self.rows.append((self.in_units(functions), equal))

    def require_norm(self, most: Affine, parts: list[Affine], *, each: bool = False) -> None:
        self.cones.append(Cones([self.in_units(part) for part in (most, *parts)], each))

    def require_product(self, first: Affine, second: Affine, root: Affine) -> None:
        """`first * second >= root ** 2`, row by row."""
        self.require_norm(first + second, [first - second, root * 2.0], each=True)

    def positive_parts(self, functions: Affine) -> Affine:
        """Variables that are at least `max(functions, 0)`."""
        parts = self.variables(len(functions), 0.0)
        self.require(parts - functions)
        return parts

    def shortfall(self, centre: Floats, prices: Floats) -> Affine:
        """At least `prices @ max(centre - w, 0)`. A weight whose bounds settle its side needs no variable."""
        below = np.where(self.most <= centre, prices, 0)
        total = Affine(np.array([below @ centre]), -below[None])
        either = np.flatnonzero((self.least < centre) & (centre < self.most) & (prices > 0))
        if len(either):
            total += self.positive_parts(-self.weights[either] + centre[either]).total(prices[either])
        return total

    def distance(self, centre: Floats, prices: Floats) -> Affine:
        """At least `prices @ |w - centre|`."""
        return Affine.of(prices) - float(prices @ centre) + self.shortfall(centre, 2 * prices)

    def slopes(self) -> Floats:
        """The objective's coefficient on every variable."""
        row = self.objective.total().dense[0]
        return np.concatenate([row, np.zeros(len(self.lower) - len(row))])

    def likely(self, count: int) -> Bools:
        """The variables to begin with: those that cannot rest at 0, and about `count` weights that look best."""
        chosen: Bools = self.lower != 0
        held = self.guess != 0
        if not held.all():
            chosen[: self.assets] |= held
            count //= 4
        merits = -self.slopes()[: self.assets]
        merits /= np.abs(merits).max() or 1.0
        for rows, _ in self.rows:
            if rows.dense.shape[1] == self.assets and len(rows) > 1:
                merits += rows.dense.sum(axis=0) * (1e-3 / len(rows))
        order = (-merits).argsort(kind="stable")
        enough = int(np.maximum(self.most[order], 0).cumsum().searchsorted(1.5))  # to be fully invested
        chosen[order[: max(enough, count)]] = True
        return chosen

    def refine(self, point: Floats) -> bool:
        """Add rows that were left out and that `point` breaks, and say whether there were any."""
        before = len(self.rows)
        for separate in self.separators:
            separate(self, point)
        return len(self.rows) > before
