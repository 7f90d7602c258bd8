"""The mean of the worst losses, whose rows enter a programme only as they are needed."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.optimise.affine import Affine
from tangency.optimise.measures.base import ScenarioMeasure
from tangency.optimise.programme import Programme

# A row that is broken by less than this, in units of the measure's scale, is not worth adding.
NEGLIGIBLE = 1e-11


@dataclass(frozen=True, eq=False)
class TailMeasure(ScenarioMeasure):
    """`min over a of  a + sum(max(loss - a, 0)) / tail` (Rockafellar and Uryasev), for T losses.

    Each period's loss is the largest of some linear functions of the weights, its pieces.
    """

    level: float

    least_loss: ClassVar[float] = -np.inf  # a floor keeps a programme bounded while it has few rows

    @property
    def tail(self) -> float:
        """How many of the worst periods are averaged; the last may count in part."""
        return max((1 - self.level) * len(self.scenarios), 1.0)

    @abstractmethod
    def losses(self, weights: Floats) -> tuple[Floats, Ints]:
        """Each period's loss, and a number for the piece that gives it."""

    @abstractmethod
    def slopes(self, periods: Ints, pieces: Ints) -> Floats:
        """These pieces as (M, N) rows."""

    def value(self, weights: Floats) -> float:
        losses, _ = self.losses(weights)
        place = max(len(losses) - int(self.tail) - 1, 0)
        threshold = np.partition(losses, place)[place]
        return float(threshold + np.maximum(losses - threshold, 0).sum() / self.tail)

    def enter(self, programme: Programme) -> list[Affine]:
        periods = len(self.scenarios)
        threshold = programme.variables(1, self.least_loss)
        excesses = programme.variables(periods, 0.0) if self.tail > 1 else Affine.fixed(np.zeros(periods))
        self.bound_losses(programme, threshold, excesses)
        return [threshold.total() + excesses.total(1 / self.tail)]

    def bound_losses(self, programme: Programme, threshold: Affine, excesses: Affine) -> None:
        """Require `threshold + excess >= loss` of every period."""
        cuts = _Cuts(self, threshold, excesses, set())
        losses, pieces = self.losses(programme.guess)
        cuts.add(programme, losses, pieces, np.arange(len(losses)))
        programme.separators.append(cuts.separate)

    def worth_adding(self, broken: Ints, pieces: Ints, free: int) -> Ints:
        """Which of the periods whose rows are broken, the worst first, to add in one round.

        Each of the `free` weights, which may be short, can hedge one row, so fewer rows than those settle nothing.
        """
        return broken[: int(1.5 * self.tail) + 20 + 3 * free]


@dataclass(frozen=True, eq=False)
class _Cuts:
    """The rows `threshold + excess >= piece` that a programme has so far."""

    measure: TailMeasure
    threshold: Affine
    excesses: Affine
    added: set[int]

    def separate(self, programme: Programme, point: Floats) -> None:
        losses, pieces = self.measure.losses(point[: programme.assets])
        gaps = losses / self.measure.scale - self.threshold.at(point) - self.excesses.at(point)
        self.add(programme, gaps, pieces, np.flatnonzero(gaps > NEGLIGIBLE))

    def add(self, programme: Programme, gaps: Floats, pieces: Ints, broken: Ints) -> None:
        keys = pieces * len(gaps) + np.arange(len(gaps))
        if self.added:
            broken = broken[[key not in self.added for key in keys[broken].tolist()]]
        if len(broken):
            worst = broken[np.argsort(-gaps[broken], kind="stable")]
            periods = self.measure.worth_adding(worst, pieces, programme.free)
            self.added.update(keys[periods].tolist())
            gains = Affine.of(self.measure.slopes(periods, pieces[periods]) / -self.measure.scale)
            programme.require(gains + self.threshold + self.excesses[periods])
