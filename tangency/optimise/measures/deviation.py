"""Measures of how far returns fall below their mean."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tangency.arrays import Floats
from tangency.optimise.affine import Affine
from tangency.optimise.measures.base import ScenarioMeasure
from tangency.optimise.programme import Programme


@dataclass(frozen=True, eq=False)
class Semivariance(ScenarioMeasure):
    """`periods_per_year * sum(max(mean - r, 0) ** 2) / (T - 1)`, of the portfolio's returns r."""

    periods_per_year: float

    squared: ClassVar[bool] = True

    @property
    def label(self) -> str:
        return "semideviation"

    def value(self, weights: Floats) -> float:
        returns = self.returns(weights)
        shortfalls = np.maximum(returns.mean() - returns, 0)
        return float(shortfalls @ shortfalls) * self.share

    def enter(self, programme: Programme) -> list[Affine]:
        # A square is least at 0 by itself, and a bound there would slow an interior method.
        shortfalls = programme.variables(len(self.scenarios))
        programme.require(shortfalls - _below_mean(self))
        return [shortfalls * self.share**0.5]

    @property
    def share(self) -> float:
        """What each period's squared shortfall counts for."""
        return self.periods_per_year / (len(self.scenarios) - 1)


@dataclass(frozen=True, eq=False)
class MeanAbsoluteDeviation(ScenarioMeasure):
    """`mean(|r - mean|)`, of the portfolio's returns r, for one period."""

    @property
    def label(self) -> str:
        return "mean absolute deviation"

    def value(self, weights: Floats) -> float:
        returns = self.returns(weights)
        return float(np.abs(returns - returns.mean()).mean())

    def enter(self, programme: Programme) -> list[Affine]:
        # Deviations sum to 0, so those below the mean are half of the whole.
        return [programme.positive_parts(_below_mean(self)).total(2 / len(self.scenarios))]


def _below_mean(measure: ScenarioMeasure) -> Affine:
    return Affine.of((measure.scenarios.mean(axis=0) - measure.scenarios) / measure.scale)
