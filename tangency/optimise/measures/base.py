"""What every measure of risk offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.optimise.affine import Affine
from tangency.optimise.programme import Programme


class Measure(ABC):
    """A convex function of N weights."""

    squared: ClassVar[bool] = False  # a variance: limits and ratios take its root

    @property
    @abstractmethod
    def label(self) -> str:
        """What messages call its `size`."""

    @property
    @abstractmethod
    def scale(self) -> float:
        """The rough `size` of one asset. Programmes count in this, so that their numbers are near 1."""

    @abstractmethod
    def value(self, weights: Floats) -> float:
        """The measure of (N,) weights."""

    @abstractmethod
    def subset(self, columns: Ints) -> Self:
        """The same measure of these assets, while the others hold nothing."""

    @abstractmethod
    def enter(self, programme: Programme) -> list[Affine]:
        """One function that can fall to `size / scale`; or, if `squared`, functions whose norm can."""

    def size(self, weights: Floats) -> float:
        """The value in the terms of a limit: a volatility, not a variance."""
        value = self.value(weights)
        return float(np.sqrt(value)) if self.squared else value

    def limit(self, programme: Programme, most: Affine) -> None:
        """Require `size <= most`."""
        parts, most = self.enter(programme), most * (1 / self.scale)
        if self.squared:
            programme.require_norm(most, parts)
        else:
            programme.require(most - parts[0])

    def penalise(self, programme: Programme, price: float) -> None:
        """Add `price * value` to the objective."""
        parts = [programme.in_units(part) for part in self.enter(programme)]
        if self.squared:
            programme.squares += [part * (price**0.5 * self.scale) for part in parts]
        else:
            programme.objective += parts[0].total(price * self.scale)


@dataclass(frozen=True, eq=False)
class ScenarioMeasure(Measure):
    scenarios: Floats  # (T, N) returns, oldest first

    @cached_property
    def scale(self) -> float:
        sample = self.scenarios[:: max(len(self.scenarios) // 32, 1)]
        return float(np.abs(sample).mean()) or 1.0

    def returns(self, weights: Floats) -> Floats:
        """The portfolio's (T,) returns."""
        held = weights.nonzero()[0]
        if 12 * len(held) < len(weights):  # reading the few columns is then quicker
            return self.scenarios[:, held] @ weights[held]
        return self.scenarios @ weights

    def subset(self, columns: Ints) -> Self:
        return replace(self, scenarios=self.scenarios[:, columns])
