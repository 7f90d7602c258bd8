"""What trading and holding cost, as shares of capital. The optimiser and the simulator share these prices."""

from dataclasses import dataclass, replace

import numpy as np

from tangency.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Costs:
    linear: Floats  # (N,): trading d of capital costs `linear * |d| + impact * |d|^1.5`
    impact: Floats  # (N,)
    borrow: float = 0.0  # a year, on short positions
    financing: float = 0.0  # a year, on borrowed cash
    capital: float = (
        1.0  # the net above which cash is borrowed: less than 1 beside holdings that are not traded
    )

    def trading(self, trades: Floats) -> Floats:
        """The cost of (..., N) changes in weight."""
        linear, impact = self.trading_by_kind(trades)
        return linear + impact

    def trading_by_kind(self, trades: Floats) -> tuple[Floats, Floats]:
        size = np.abs(trades)
        return size @ self.linear, (size * np.sqrt(size)) @ self.impact

    def carrying(self, weights: Floats) -> Floats:
        """A year's cost of holding (..., N) weights."""
        borrow, financing = self.carrying_by_kind(np.maximum(-weights, 0).sum(axis=-1), weights.sum(axis=-1))
        return borrow + financing

    def carrying_by_kind(self, short: Floats, net: Floats) -> tuple[Floats, Floats]:
        """From the size of the short positions, and the sum of all weights."""
        return self.borrow * short, self.financing * np.maximum(net - self.capital, 0)

    def subset(self, columns: Ints) -> "Costs":
        return replace(self, linear=self.linear[columns], impact=self.impact[columns])
