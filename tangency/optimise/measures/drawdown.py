"""Drawdowns of summed returns, from a peak that starts at 0 (Chekhlov, Uryasev and Zabarankin)."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.optimise.affine import Affine
from tangency.optimise.measures.tail import TailMeasure
from tangency.optimise.programme import Programme

MANY_FREE = 50  # weights that may be short. They flatten the path, so that each round finds new peaks


@dataclass(frozen=True, eq=False)
class _Drawdown(TailMeasure):
    """A period's loss is its fall from an earlier peak, and each possible peak is a piece."""

    least_loss: ClassVar[float] = 0.0

    def losses(self, weights: Floats) -> tuple[Floats, Ints]:
        path = self._paths @ weights
        highs = np.maximum.accumulate(path)
        peaks = np.maximum.accumulate(np.where(path == highs, np.arange(len(path)), 0))
        return (highs - path)[1:], peaks[1:]

    def slopes(self, periods: Ints, pieces: Ints) -> Floats:
        return self._paths[pieces] - self._paths[periods + 1]

    def bound_losses(self, programme: Programme, threshold: Affine, excesses: Affine) -> None:
        """With many free weights, every period has a variable, which is at least the last one's fall plus its loss."""
        if programme.free < MANY_FREE:
            super().bound_losses(programme, threshold, excesses)
            return
        periods = np.arange(len(self.scenarios))
        falls = programme.variables(len(periods), 0.0)
        slack = Affine.of(self.scenarios / self.scale) + falls
        programme.require(slack[periods[:1]])
        programme.require(slack[periods[1:]] - falls[periods[:-1]])
        programme.require(excesses + threshold - falls)

    @cached_property
    def _paths(self) -> Floats:
        paths = np.zeros((len(self.scenarios) + 1, self.scenarios.shape[1]))
        np.cumsum(self.scenarios, axis=0, out=paths[1:])
        return paths


@dataclass(frozen=True, eq=False)
class CDaR(_Drawdown):
    """The mean drawdown in the worst `1 - level` of the periods."""

    @property
    def label(self) -> str:
        return "CDaR"


@dataclass(frozen=True, eq=False)
class MaxDrawdown(_Drawdown):
    """The worst drawdown."""

    level: float = field(default=1.0, init=False)

    @property
    def label(self) -> str:
        return "summed drawdown"

    def worth_adding(self, broken: Ints, pieces: Ints, free: int) -> Ints:
        _, troughs = np.unique(pieces[broken], return_index=True)  # the deepest after each peak
        return super().worth_adding(broken[np.sort(troughs)], pieces, free)
