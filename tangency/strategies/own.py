"""The caller's own weights."""

from dataclasses import dataclass

import numpy as np

from tangency.arrays import Ints
from tangency.estimates.forecast import DatedRows
from tangency.estimates.windows import Windows
from tangency.flags import Flag
from tangency.strategies.strategy import Instrument, Targets, Universe


@dataclass(frozen=True, eq=False)
class Fixed(Instrument):
    """The same weights at every refit."""

    weights: DatedRows

    @property
    def keeps_net(self) -> bool:
        return True

    @property
    def first(self) -> int:
        return int(self.weights.firsts[0])

    def targets(self, windows: Windows, universe: Universe) -> Targets:
        weights, columns = self.weights.at(universe.ends), universe.columns
        trimmed = np.delete(weights, columns, axis=1).any(axis=1) * Flag.MODEL_TRIMMED
        return Targets(weights[:, columns], np.where(universe.ends < self.first, Flag.NOT_STARTED, trimmed))


class External(Fixed):
    """Weights by date. After its first purchase, it trades on its own dates alone."""

    def refits(self, schedule: Ints, periods: int) -> Ints:
        ends = np.unique(np.maximum(self.weights.firsts, schedule[0] if len(schedule) else periods))
        return ends[ends < periods]
