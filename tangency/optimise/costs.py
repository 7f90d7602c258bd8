"""What trading and holding cost, as shares of capital. The optimiser and the simulator share these prices."""

from dataclasses import dataclass

import numpy as np

from tangency.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Costs:
    linear: Floats  # (N,): trading d of capital costs `linear * |d| + impact * |d|^1.5`
    impact: Floats  # (N,)
    borrow: float = 0.0  # a year, on short positions
    financing: float = 0.0  # a year, on borrowed cash

    def trading(self, trades: Floats) -> Floats:
        """The cost of (..., N) changes in weight."""
        size = np.abs(trades)
        cost: Floats = size @ self.linear + size**1.5 @ self.impact
        return cost

    def carrying(self, weights: Floats) -> Floats:
        """A year's cost of holding (..., N) weights."""
        short, borrowed = np.maximum(-weights, 0).sum(axis=-1), np.maximum(weights.sum(axis=-1) - 1, 0)
        cost: Floats = self.borrow * short + self.financing * borrowed
        return cost

    def subset(self, columns: Ints) -> "Costs":
        return Costs(self.linear[columns], self.impact[columns], self.borrow, self.financing)
