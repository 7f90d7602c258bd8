"""What a portfolio is chosen for. Returns are a year's, and so is the cost C that is taken from them.

Each `value` is to be minimised.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.optimise.affine import Affine
from tangency.optimise.measures import Measure, Variance
from tangency.optimise.programme import Programme


@dataclass(frozen=True, eq=False)
class MinRisk:
    """The least `measure`. It has no return to take costs from, and ignores them."""

    measure: Measure

    pays_costs: ClassVar[bool] = False

    def value(self, weights: Floats, cost: float) -> float:
        return self.measure.value(weights)

    def subset(self, columns: Ints) -> "MinRisk":
        return MinRisk(self.measure.subset(columns))

    def enter(self, programme: Programme, cost: Affine) -> None:
        self.measure.penalise(programme, 1.0)


@dataclass(frozen=True, eq=False)
class Utility:
    """The most `w'mu - price * measure - C`."""

    measure: Measure
    returns: Floats  # (N,)
    risk_aversion: float

    pays_costs: ClassVar[bool] = True

    @property
    def price(self) -> float:
        return self.risk_aversion / 2 if self.measure.squared else self.risk_aversion

    def value(self, weights: Floats, cost: float) -> float:
        return self.price * self.measure.value(weights) + cost - float(self.returns @ weights)

    def subset(self, columns: Ints) -> "Utility":
        return Utility(self.measure.subset(columns), self.returns[columns], self.risk_aversion)

    def enter(self, programme: Programme, cost: Affine) -> None:
        programme.objective += cost - Affine.of(self.returns)
        self.measure.penalise(programme, self.price)


@dataclass(frozen=True, eq=False)
class MaxReturn:
    """The most `w'mu - C`."""

    returns: Floats  # (N,)

    pays_costs: ClassVar[bool] = True

    def value(self, weights: Floats, cost: float) -> float:
        return cost - float(self.returns @ weights)

    def subset(self, columns: Ints) -> "MaxReturn":
        return MaxReturn(self.returns[columns])

    def enter(self, programme: Programme, cost: Affine) -> None:
        programme.objective += cost - Affine.of(self.returns)


@dataclass(frozen=True, eq=False)
class MaxRatio:
    """The most `(w'mu - hurdle - C) / size of the measure`.

    Unless it is given, the hurdle is 0; or, under a tracking error, the return of the reference, which makes
    this the information ratio.
    """

    measure: Measure
    returns: Floats  # (N,)
    hurdle: float | None = None

    pays_costs: ClassVar[bool] = True

    @property
    def origin(self) -> Floats:
        """The weights that have no risk."""
        reference = self.measure.reference if isinstance(self.measure, Variance) else None
        return np.zeros_like(self.returns) if reference is None else reference

    @property
    def to_beat(self) -> float:
        return float(self.returns @ self.origin) if self.hurdle is None else self.hurdle

    def value(self, weights: Floats, cost: float) -> float:
        gain, size = float(self.returns @ weights) - self.to_beat - cost, self.measure.size(weights)
        return -gain / size if size > 0 else -np.inf if gain > 0 else np.inf

    def subset(self, columns: Ints) -> "MaxRatio":
        return MaxRatio(self.measure.subset(columns), self.returns[columns], self.to_beat)

    def enter(self, programme: Programme, cost: Affine) -> None:
        gain = programme.in_units(Affine.of(self.returns) - cost - self.to_beat).total()
        programme.rows.append((gain * (1 / (np.abs(self.returns).mean() or 1.0)) - 1.0, False))
        if self.measure.squared:
            self.measure.penalise(programme, 1.0)
        else:  # a CVaR may be negative, but at 0 the ratio is endless already
            programme.objective += programme.positive_parts(self.measure.enter(programme)[0])


@dataclass(frozen=True, eq=False)
class RiskBudget:
    """The least `log(size of the measure) - budgets @ log(w)`, with budgets scaled to sum to 1.

    Where no limit binds, each asset's share of the risk is then its budget. It ignores costs.
    """

    measure: Measure
    budgets: Floats  # (N,), at least 0

    pays_costs: ClassVar[bool] = False

    def value(self, weights: Floats, cost: float) -> float:
        held, size = self.budgets > 0, self.measure.size(weights)
        if (weights[held] <= 0).any():
            return np.inf
        spread = float(self.budgets[held] @ np.log(weights[held]) / self.budgets.sum())
        return float(np.log(size)) - spread if size > 0 else -np.inf

    def subset(self, columns: Ints) -> "RiskBudget":
        return replace(self, measure=self.measure.subset(columns), budgets=self.budgets[columns])

    def enter(self, programme: Programme, cost: Affine) -> None:
        programme.logs = self.budgets / self.budgets.sum()
        typical = self.measure.size(programme.logs) or self.measure.scale  # any price gives the same ray
        self.measure.penalise(programme, 1 / (2 * typical**2) if self.measure.squared else 1 / abs(typical))


Objective = MinRisk | Utility | MaxReturn | MaxRatio | RiskBudget
