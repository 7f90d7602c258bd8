"""Linear programmes, by HiGHS's simplex method, on only the rows and variables that turn out to matter.

Few of the periods are in a tail, and few of many assets are held. So rows come from the programme's
separators, and a variable that may rest at 0 joins only when its reduced cost is negative. Each round goes on
from the last one's basis, and the last round proves the answer optimal for the whole programme.

HiGHS is given the dual. There an excess, which is a variable of just one row, is only a bound on that row's
price. The basis then has a line for each asset, not for each period, and one pivot moves many periods into or out
of a tail.
"""

from typing import Any

import numpy as np
import scipy

from tangency import budget
from tangency.arrays import Floats, Ints
from tangency.optimise import highs, interior
from tangency.optimise.affine import Affine
from tangency.optimise.programme import InfeasibleError, Programme, SolverError, UnboundedError

TOLERANCE = 1e-10  # the least that HiGHS takes
BREACH = 1e-8
ASSETS_A_ROUND = 20
MOST_PIVOTS = 200_000
FEW_PIVOTS = 50
NUDGE = 1e-6  # a cost that sends idle variables to their floors: a point between vertices names no basis
DENSE = 0.2  # the share of entries from which dense products pay
MANY_ENTRIES = 50_000  # with fewer, pivots are cheap however many there are
OPTIONS: dict[str, Any] = {
    "solver": "simplex",
    "presolve": "off",  # it would discard the basis
    "simplex_scale_strategy": 0,  # programmes come scaled
    "primal_feasibility_tolerance": TOLERANCE,
    "dual_feasibility_tolerance": TOLERANCE,
    "small_matrix_value": 1e-12,
}


def minimise(programme: Programme) -> Floats:
    """The best values of all the variables, at a vertex."""
    dual = _Dual(programme)
    dual.add_variables((programme.likely(ASSETS_A_ROUND) & dual.waiting).nonzero()[0])
    while True:
        dual.add_rows()
        status = dual.run()
        if status == "kOptimal":
            point, entering = dual.solution()
            dual.add_variables(entering)
            if not programme.refine(point) and not len(entering):
                return _checked(programme, point)
        elif status == "kUnbounded":
            if not len(left_out := dual.waiting.nonzero()[0]):
                raise InfeasibleError
            dual.add_variables(left_out)
        elif status == "kInfeasible" and (direction := dual.direction()) is not None:
            if not programme.refine(direction):
                raise UnboundedError
        else:
            raise SolverError(f"HiGHS stopped with {status}.")


class _Dual:
    """The dual of a part of `min c'x` over `A x + b >= 0` and `lower <= x <= upper`.

    With x measured from a bound, it is `min b'y + (upper - lower)'t` over `A'y - t <= c` and `y, t >= 0`.
    So HiGHS has a line for each of our variables, and a column for each of our rows and upper bounds.
    """

    def __init__(self, programme: Programme) -> None:
        self.programme, self.model = programme, highs.model(OPTIONS)
        lower, upper = programme.lower, programme.upper
        self.costs = programme.slopes()
        self.costs /= np.abs(self.costs).max() or 1.0
        self.origin = np.where(lower > -np.inf, lower, np.where(upper < np.inf, upper, 0))
        self.variables = np.empty(0, np.int64)  # of each line
        self.lines = np.full(len(lower), -1)  # of each variable that has one
        self.blocks: list[tuple[Affine, int]] = []  # with the column of the first row
        self.width = 0
        # Only variables in dense rows are priced. Others get a line when a second row picks them.
        self.waiting = np.zeros(len(lower), np.bool_)
        self.waiting[: programme.assets] = True
        for rows, _ in programme.rows:
            if rows.dense.shape[1] > programme.assets:
                self.waiting[: rows.dense.shape[1]] |= rows.dense.any(axis=0)
        self.waiting |= (lower != 0) | (self.costs < 0)
        self.waiting &= lower < upper
        self.unused = ~self.waiting & (lower < upper)
        self.owners = np.full(len(lower), -1)  # the column that each excess bounds

    def add_variables(self, variables: Ints) -> None:
        """Give lines to variables, in rising order, that no row has picked but as its excess."""
        if not (count := len(variables)):
            return
        matrix = np.zeros((count, self.width))
        for block, first in self.blocks:
            inside = variables.searchsorted(block.dense.shape[1])
            matrix[:inside, first : first + len(block)] = block.dense[:, variables[:inside]].T
        if len(excesses := (self.owners[variables] >= 0).nonzero()[0]):
            columns = self.owners[variables[excesses]].astype(np.int32)
            matrix[excesses, columns], self.owners[variables] = 1, -1
            bounds = np.zeros(len(columns)), np.full(len(columns), np.inf)
            highs.check(self.model.changeColsBounds(len(columns), columns, *bounds))
        lower, upper = self.programme.lower[variables], self.programme.upper[variables]
        costs, floored, capped = self.costs[variables], lower > -np.inf, upper < np.inf
        low, high = np.where(floored, -np.inf, costs), np.where(capped & ~floored, np.inf, costs)
        highs.check(self.model.addRows(count, low, high, *_compressed(matrix)))
        lines = self.lines[variables] = len(self.variables) + np.arange(count)
        self.variables = np.concatenate([self.variables, variables])
        self.waiting[variables] = self.unused[variables] = False
        if count := len(boxed := (floored & capped).nonzero()[0]):
            entries = _compressed(np.full((count, 1), -1.0), lines[boxed, None])
            self._add_columns((upper - lower)[boxed], np.zeros(count), np.full(count, np.inf), entries)

    def add_rows(self) -> None:
        for block, equal in self.programme.rows[len(self.blocks) :]:
            count, width = block.dense.shape
            high, excess = np.full(count, np.inf), np.full(count, -1)
            uses = np.bincount(np.array([variables for variables, _ in block.picks], np.int64).ravel())
            for variables, factors in block.picks:
                if len(lineless := (self.lines[variables] < 0).nonzero()[0]):
                    picked = variables[lineless]
                    lone = (
                        self.unused[picked] & (factors[lineless] == 1) & (excess[lineless] < 0) & (not equal)
                    )
                    lone &= uses[picked] == 1
                    excess[lineless[lone]], high[lineless[lone]] = picked[lone], self.costs[picked[lone]]
                    self.unused[picked] = False
                    if len(others := picked[~lone & (self.programme.lower < self.programme.upper)[picked]]):
                        self.add_variables(np.unique(others))
            rows = (excess >= 0).nonzero()[0]
            self.owners[excess[rows]] = self.width + rows
            inside = (self.variables < width).nonzero()[0]
            values = np.empty((count, len(inside) + len(block.picks)))
            lines = np.empty(values.shape, np.int32)
            values[:, : len(inside)], lines[:, : len(inside)] = block.dense[:, self.variables[inside]], inside
            levels = (
                block.constant + block.dense @ self.origin[:width] if self.origin.any() else block.constant
            )
            for index, (variables, factors) in enumerate(block.picks, len(inside)):
                lines[:, index] = self.lines[variables]
                values[:, index] = factors * (lines[:, index] >= 0)
                levels = levels + factors * self.origin[variables]
            self.blocks.append((block, self.width))
            self._add_columns(
                levels, np.full(count, -np.inf if equal else 0.0), high, _compressed(values, lines)
            )

    def _add_columns(self, costs: Floats, low: Floats, high: Floats, entries: tuple[Any, ...]) -> None:
        highs.check(self.model.addCols(len(costs), costs, low, high, *entries))
        self.width += len(costs)

    def run(self) -> str:
        """Pivots go on from the last basis. Once they have cost a good part of an interior solve, that is made."""
        entries = self.model.getNumNz()
        assets = int(np.count_nonzero(self.variables < self.programme.assets))
        if entries >= max(MANY_ENTRIES, DENSE * assets * self.width):
            fresh = interior.USUAL_STEPS * interior.step_operations(assets, len(self.variables), self.width)
            if (
                status := self._pivot(int(fresh / 8 / _pivot_operations(entries)) + FEW_PIVOTS)
            ) != "kIterationLimit":
                return status
            self._leap()
        return self._pivot(MOST_PIVOTS)

    def _leap(self) -> None:
        """To the basis that an interior method points to, if it finds one."""
        from highspy import HighsBasis, HighsBasisStatus

        dual, lines = self.model.getLp(), len(self.variables)
        entries = dual.a_matrix_
        layout = scipy.sparse.csc_array if entries.format_.name == "kColwise" else scipy.sparse.csr_array
        matrix = layout((entries.value_, entries.index_, entries.start_), (lines, self.width))
        firmness = interior.firmness(
            scipy.sparse.hstack([matrix, -scipy.sparse.eye_array(lines)], format="csr"),
            np.r_[dual.col_cost_, np.zeros(lines)],
            np.r_[dual.col_lower_, dual.row_lower_],
            np.r_[dual.col_upper_, dual.row_upper_ + NUDGE * np.isinf(dual.row_lower_)],
        )
        if firmness is not None:
            places = np.array([HighsBasisStatus.kLower, HighsBasisStatus.kUpper])[1 * (firmness < 0)]
            places[np.abs(firmness).argsort(kind="stable")[:lines]] = HighsBasisStatus.kBasic
            basis = HighsBasis()
            basis.col_status, basis.row_status = places[: self.width], places[self.width :]
            highs.check(self.model.setBasis(basis))

    def _pivot(self, most: int) -> str:
        entries = self.model.getNumNz()
        budget.spend(3e5 + 100 * entries)
        pivot = _pivot_operations(entries)
        self.model.setOptionValue("simplex_iteration_limit", budget.steps(pivot, most))
        status = highs.run(self.model)
        budget.spend(pivot * max(self.model.getInfo().simplex_iteration_count, 0))
        return status

    def solution(self) -> tuple[Floats, Ints]:
        """The values of all our variables; and, in rising order, those left out that would help most."""
        solution, point = self.model.getSolution(), self.origin.copy()
        point[self.variables] -= solution.row_dual
        excesses = (self.owners >= 0).nonzero()[0]
        point[excesses] = np.maximum(-np.array(solution.col_dual)[self.owners[excesses]], 0)
        prices, reduced = np.array(solution.col_value), self.costs.copy()
        for block, first in self.blocks:
            reduced[: block.dense.shape[1]] -= prices[first : first + len(block)] @ block.dense
        gaining = ((reduced < -TOLERANCE) & self.waiting).nonzero()[0]
        most = max(ASSETS_A_ROUND, np.count_nonzero(self.variables < self.programme.assets) // 2)
        return point, np.sort(gaining[reduced[gaining].argsort(kind="stable")[:most]])

    def direction(self) -> Floats | None:
        """Along which our objective falls without end, over the rows so far."""
        _, found, ray = self.model.getDualRay()
        if not found:
            return None
        direction = np.zeros(len(self.costs))
        direction[self.variables] = -ray / np.abs(ray).max()
        excesses = (self.owners >= 0).nonzero()[0]
        levels = np.zeros(self.width)
        for block, first in self.blocks:
            levels[first : first + len(block)] = block.at(direction) - block.constant
        direction[excesses] = np.maximum(-levels[self.owners[excesses]], 0)
        return direction if self.costs @ direction < 0 else None


def _checked(programme: Programme, point: Floats) -> Floats:
    """HiGHS saw only the dual. A point that breaks one of our own rows may understate a risk, and not be the best."""
    for block, equal in programme.rows:
        levels = block.at(point)
        if not (np.abs(levels) if equal else -levels).max() <= BREACH * max(np.abs(point).max(), 1):
            raise SolverError("HiGHS's answer breaks a row.")
    return point


def _pivot_operations(entries: int) -> float:
    return 1e4 + 3 * entries


def _compressed(values: Floats, places: Any = None) -> tuple[int, Any, Any, Floats]:
    """The count, the start of each line, the places and the values of the entries that are not 0."""
    kept = values != 0
    lines, columns = kept.nonzero()
    starts = lines.searchsorted(np.arange(len(values))).astype(np.int32)
    return len(lines), starts, (columns if places is None else places[kept]).astype(np.int32), values[kept]
