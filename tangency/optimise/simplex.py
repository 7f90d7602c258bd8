"""Linear programmes, by HiGHS's simplex method, on only the rows and columns that turn out to matter.

Few of the periods are in a tail, and few of many assets are held. So rows come from the programme's
separators, and a variable that may rest at 0 joins only when its reduced cost is negative. Each round goes on
from the last one's basis, and the last round proves the answer optimal for the whole programme.
"""

from typing import Any

import numpy as np

from tangency import budget
from tangency.arrays import Floats, Ints
from tangency.optimise.affine import Affine
from tangency.optimise.programme import InfeasibleError, Programme, SolverError, UnboundedError

TOLERANCE = 1e-10  # the least that HiGHS takes
COLUMNS_A_ROUND = 20
MOST_PIVOTS = 200_000
OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "threads": 1,
    "solver": "simplex",
    "presolve": "off",  # it would discard the basis
    "simplex_scale_strategy": 0,  # programmes come scaled
    "primal_feasibility_tolerance": TOLERANCE,
    "dual_feasibility_tolerance": TOLERANCE,
    "small_matrix_value": 1e-12,
}


def minimise(programme: Programme) -> Floats:
    """The best values of all the variables, at a vertex."""
    model = _Model(programme)
    model.add_columns(model.first_columns())
    while True:
        model.add_rows()
        status = model.run()
        if status == "kOptimal":
            solution = model.highs.getSolution()
            point = model.spread(solution.col_value)
            entering = model.worth_adding(np.array(solution.row_dual))
            model.add_columns(entering)
            if not programme.refine(point) and not len(entering):
                return point
        elif status == "kInfeasible":
            if not len(left_out := np.flatnonzero(model.places < 0)):
                raise InfeasibleError
            model.add_columns(left_out)
        elif status == "kUnbounded" and (ray := model.highs.getPrimalRay())[1]:
            if not programme.refine(model.spread(ray[2] / np.abs(ray[2]).max())):
                raise UnboundedError
        else:
            raise SolverError(f"HiGHS stopped with {status}.")


class _Model:
    """The part of a programme that HiGHS has been given."""

    def __init__(self, programme: Programme) -> None:
        import highspy

        self.programme = programme
        self.highs: Any = highspy._core._Highs()
        for name, value in OPTIONS.items():
            self.highs.setOptionValue(name, value)
        self.costs = programme.slopes()
        self.costs /= np.abs(self.costs).max() or 1.0
        self.columns = np.empty(0, np.int64)  # the variable in each of HiGHS's columns
        self.places = np.full(len(self.costs), -1)  # each variable's column, or -1
        self.blocks: list[Affine] = []

    def first_columns(self) -> Ints:
        """The variables that cannot rest at 0, and the weights that look best."""
        programme, assets = self.programme, self.programme.assets
        chosen = programme.lower != 0
        held = programme.guess != 0
        if not held.all():
            chosen[:assets] |= held
        merits = -self.costs[:assets]
        for rows, _ in programme.rows:
            if rows.dense.shape[1] == assets and len(rows) > 1:
                merits = merits + rows.dense.mean(axis=0) * 1e-3
        order = np.argsort(-merits, kind="stable")
        enough = np.searchsorted(np.cumsum(np.maximum(programme.most[order], 0)), 1.5)
        chosen[order[: max(enough, COLUMNS_A_ROUND if held.all() else 1)]] = True
        return np.flatnonzero(chosen)

    def add_columns(self, variables: Ints) -> None:
        if not (count := len(variables)):
            return
        matrix, first = np.zeros((count, sum(map(len, self.blocks)))), 0
        for block in self.blocks:
            inside = np.searchsorted(variables, block.dense.shape[1])
            matrix[:inside, first : first + len(block)] = block.dense[:, variables[:inside]].T
            first += len(block)
        lower, upper = self.programme.lower[variables], self.programme.upper[variables]
        entries = _compressed(matrix, np.arange(first))
        self._check(self.highs.addCols(count, self.costs[variables], lower, upper, *entries))
        self.places[variables] = len(self.columns) + np.arange(count)
        self.columns = np.concatenate([self.columns, variables])

    def add_rows(self) -> None:
        for block, equal in self.programme.rows[len(self.blocks) :]:
            if block.picks:  # these are never priced, so they join with their rows
                picked = np.concatenate([variables for variables, _ in block.picks])
                self.add_columns(np.unique(picked[self.places[picked] < 0]))
            inside = np.flatnonzero(self.columns < block.dense.shape[1])
            values = np.empty((len(block), len(inside) + len(block.picks)))
            places = np.empty(values.shape, np.int32)
            values[:, : len(inside)], places[:, : len(inside)] = block.dense[:, self.columns[inside]], inside
            for index, (variables, factors) in enumerate(block.picks, len(inside)):
                values[:, index], places[:, index] = factors, self.places[variables]
            low = -block.constant
            high = low if equal else np.full(len(block), np.inf)
            self._check(self.highs.addRows(len(block), low, high, *_compressed(values, places)))
            self.blocks.append(block)

    def run(self) -> str:
        entries = self.highs.getNumNz()
        budget.spend(3e5 + 100 * entries)
        pivot = 1e4 + 3 * entries
        self.highs.setOptionValue("simplex_iteration_limit", budget.steps(pivot, MOST_PIVOTS))
        if self.highs.run().name == "kError":
            # A process has one pool of threads, which another user of HiGHS may have sized. The method is serial.
            self.highs.setOptionValue("threads", 0)
            self.highs.run()
        budget.spend(pivot * max(self.highs.getInfoValue("simplex_iteration_count")[1], 0))
        return str(self.highs.getModelStatus().name)

    def spread(self, values: Any) -> Floats:
        point = np.zeros(len(self.costs))
        point[self.columns] = values
        return point

    def worth_adding(self, duals: Floats) -> Ints:
        """The variables left out whose reduced costs are most negative, in order."""
        reduced, first = self.costs.copy(), 0
        for block in self.blocks:
            reduced[: block.dense.shape[1]] -= duals[first : first + len(block)] @ block.dense
            first += len(block)
        gaining = np.flatnonzero((reduced < -TOLERANCE) & (self.places < 0) & (self.programme.upper > 0))
        most = max(COLUMNS_A_ROUND, np.count_nonzero(self.places[: self.programme.assets] >= 0) // 2)
        return np.sort(gaining[np.argsort(reduced[gaining], kind="stable")[:most]])

    @staticmethod
    def _check(status: Any) -> None:
        if status.name == "kError":
            raise SolverError("HiGHS refused the programme.")


def _compressed(values: Floats, places: Any) -> tuple[int, Any, Any, Floats]:
    """The count, the start of each line, the places and the values of the entries that are not 0."""
    kept = values != 0
    counts = kept.sum(axis=1)
    starts = (np.cumsum(counts) - counts).astype(np.int32)
    return (
        int(counts.sum()),
        starts,
        np.broadcast_to(places, values.shape)[kept].astype(np.int32),
        values[kept],
    )
