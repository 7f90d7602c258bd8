"""The point of a region that the least trading reaches, by a linear programme."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tangency import budget
from tangency.arrays import Floats
from tangency.optimise import highs
from tangency.optimise.programme import SolverError
from tangency.optimise.quadratic import SLACK

if TYPE_CHECKING:
    from tangency.optimise.region import Region

MOST_PIVOTS = 2**31 - 1  # HiGHS's own default
OPTIONS: dict[str, Any] = {
    "primal_feasibility_tolerance": SLACK,
    "presolve": "off",
    "small_matrix_value": 1e-12,
    "simplex_strategy": 4,  # primal: the dual method often ends with no verdict on an empty region
}


def closest(region: "Region", centre: Floats) -> Floats | None:
    """For a `centre` within the bounds. None if the region is empty."""
    size, count = len(centre), len(region.centres)
    entries = 2 * np.count_nonzero(region.rows) + 7 * size * count
    budget.spend(5e5 + 2e3 * size * (2 + count) + 100 * entries)
    pivot = 1e4 + 5 * entries
    model = highs.model(OPTIONS | {"simplex_iteration_limit": budget.steps(pivot, MOST_PIVOTS)})

    # The variables are purchases, sales, and distances from each of the region's centres, asset by asset.
    places = np.arange(size * (2 + count), dtype=np.int32).reshape(-1, size)
    most = np.concatenate([region.upper - centre, centre - region.lower, np.full(size * count, np.inf)])
    highs.check(model.addVars(len(most), np.zeros(len(most)), most))
    highs.check(model.changeColsCost(2 * size, places[:2].ravel(), np.ones(2 * size)))
    taken, sums = region.rows @ centre, np.hstack([region.rows, -region.rows])
    _require(model, places[:2].ravel(), sums, region.low - taken, region.high - taken)
    for apart, gaps, radius in zip(places[2:], centre - region.centres, region.radii, strict=True):
        columns = np.column_stack([*places[:2], apart])
        for sign in (1, -1):
            _require(
                model, columns, np.tile([-sign, sign, 1.0], (size, 1)), sign * gaps, np.full(size, np.inf)
            )
        _require(model, apart, np.ones((1, size)), np.array([-np.inf]), np.array([radius]))

    status = highs.run(model)
    budget.spend(pivot * model.getInfo().simplex_iteration_count)
    if status == "kUnknown":
        highs.check(model.setOptionValue("solver", "ipm"))
        status = highs.run(model)
    if status in ("kInfeasible", "kUnboundedOrInfeasible"):  # no distance is below 0
        return None
    if status != "kOptimal":
        raise SolverError(f"HiGHS stopped with {status}.")
    bought, sold = np.reshape(model.getSolution().col_value[: 2 * size], (2, size))
    point: Floats = np.clip(centre + bought - sold, region.lower, region.upper)
    return point


def _require(model: Any, columns: NDArray[np.int32], values: Floats, low: Floats, high: Floats) -> None:
    """`low <= values @ x[columns] <= high`, for (R, k) values, whose rows may share their k columns."""
    rows, places = values.nonzero()
    starts, indices = (
        rows.searchsorted(np.arange(len(values))),
        np.broadcast_to(columns, values.shape)[rows, places],
    )
    highs.check(
        model.addRows(
            len(values), low, high, len(rows), starts.astype(np.int32), indices, values[rows, places]
        )
    )
