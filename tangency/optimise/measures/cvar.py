"""Conditional value at risk."""

from dataclasses import dataclass

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.optimise.measures.tail import TailMeasure


@dataclass(frozen=True, eq=False)
class CVaR(TailMeasure):
    """The mean loss in the worst `1 - level` of the periods, for one period."""

    @property
    def label(self) -> str:
        return "CVaR"

    def losses(self, weights: Floats) -> tuple[Floats, Ints]:
        return -self.returns(weights), np.zeros(len(self.scenarios), np.int64)

    def slopes(self, periods: Ints, pieces: Ints) -> Floats:
        return -self.scenarios[periods]
