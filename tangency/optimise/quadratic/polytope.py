"""The limits and fees of a quadratic programme, as the arrays that kernels take."""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats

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

    def with_row(self, row: Floats, low: float, high: float) -> "Polytope":
        """With one more row, in first place."""
        rows = np.concatenate([row[None], self.rows])
        return self._replace(rows=rows, low=np.append(low, self.low), high=np.append(high, self.high))
