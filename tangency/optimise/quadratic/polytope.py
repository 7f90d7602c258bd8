"""The limits and fees of a quadratic programme, as the arrays that kernels take."""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats, Ints

# A limit holds if it is passed by no more than this.
SLACK = 1e-10

# One more limit for each problem of a batch, `row @ w = level`, as (B, N) rows and (B,) levels.
Pinned = tuple[Floats, Floats]


class Polytope(NamedTuple):
    """`lower <= w <= upper`, and limits on `rows @ w` and on `sum |w - centre|` for each centre.

    Lying away from a centre may also have a fee, of `fees @ |w - centre|`.
    """

    lower: Floats  # (N,)
    upper: Floats  # (N,)
    rows: Floats  # (M, N), with entries of order 1
    centres: Floats  # (C, N)
    fees: Floats  # (C, N)
    low: Floats  # (M + C,), the rows' limits and then the centres'
    high: Floats  # (M + C,)

    def on_corners(self, weights: Floats) -> Bools:
        """Which of (N,) weights are at a bound or a centre."""
        found: Bools = (
            (weights <= self.lower) | (weights >= self.upper) | (weights == self.centres).any(axis=0)
        )
        return found

    def with_row(self, row: Floats, level: float) -> "Polytope":
        """With `row @ w = level`, in first place."""
        rows = np.concatenate([row[None], self.rows])
        return self._replace(rows=rows, low=np.append(level, self.low), high=np.append(level, self.high))

    def with_fees(self, centre: Floats, fees: Floats) -> "Polytope":
        """With one more centre, in last place, that has no limit."""
        centres, fees = np.concatenate([self.centres, centre[None]]), np.concatenate([self.fees, fees[None]])
        low, high = np.concatenate([self.low, [-np.inf]]), np.concatenate([self.high, [np.inf]])
        return Polytope(self.lower, self.upper, self.rows, centres, fees, low, high)

    def restricted(self, columns: Ints, others: Floats) -> "Polytope":
        """The polytope of the assets in `columns`, while the rest hold `others`: (N,), and 0 in `columns`."""
        apart = np.abs(others - self.centres)
        apart[:, columns] = 0
        taken = np.concatenate([self.rows @ others, apart.sum(axis=1)])
        lower, upper, rows, centres, fees = (array.take(columns, axis=-1) for array in self[:5])
        return Polytope(lower, upper, rows, centres, fees, self.low - taken, self.high - taken)
