"""The one portfolio problem: an objective, limits, holdings and costs, as data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.optimise.constraints import Exposures, Linear, region_of
from tangency.optimise.costs import Costs
from tangency.optimise.measures import Measure
from tangency.optimise.objectives import Objective
from tangency.optimise.region import Region

# No answer passes a limit by more than this.
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class RiskLimit:
    """`measure.size(w) <= most`: a volatility for a variance."""

    field: str
    measure: Measure
    most: float


Limit = Linear | RiskLimit


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise `value` over N weights, which are shares of capital."""

    objective: Objective
    net: Exposures
    constraints: tuple[Linear, ...] = ()
    risk_limits: tuple[RiskLimit, ...] = ()
    holdings: Floats | None = None  # (N,); without them, trades start from cash
    costs: Costs | None = None
    holding_years: float = 1.0
    max_assets: int | None = None
    min_position: float = 0.0
    sunk_cost: float = 0.0  # in a subset, the part of C that pays for selling the other assets

    @property
    def assets(self) -> int:
        return int(self.net.loadings.shape[1])

    @property
    def held(self) -> Floats:
        return np.zeros(self.assets) if self.holdings is None else self.holdings

    @property
    def nearest_net(self) -> float:
        """The allowed net nearest 1, at which a ratio and a risk budget are held."""
        return float(np.clip(1, self.net.low[0], self.net.high[0]))

    @property
    def is_convex(self) -> bool:
        return self.min_position == 0 and (self.max_assets is None or self.max_assets >= self.assets)

    @property
    def limits(self) -> tuple[Limit, ...]:
        return (self.net, *self.constraints, *self.risk_limits)

    @cached_property
    def region(self) -> Region:
        return region_of(self.net, self.constraints)

    @cached_property
    def least_sizes(self) -> Floats:
        """`min_position` for each asset. A frozen weight is exempt: it cannot be traded."""
        return np.where(self.region.lower == self.region.upper, 0.0, self.min_position)

    def cost(self, weights: Floats) -> float:
        """C: the cost of trading, spread over `holding_years`, and a year's borrowing and financing."""
        if self.costs is None:
            return self.sunk_cost
        trading = self.costs.trading(weights - self.held) / self.holding_years
        return float(trading + self.costs.carrying(weights)) + self.sunk_cost

    def value(self, weights: Floats) -> float:
        return self.objective.value(weights, self.cost(weights))

    def violation(self, weights: Floats) -> float:
        """By how much the weights pass their worst limit, in its own terms; 0 if they pass none."""
        gaps = [0.0, float(self.region.violation(weights))]
        gaps += [limit.measure.size(weights) - limit.most for limit in self.risk_limits]
        if not self.is_convex:
            gaps.append((self.least_sizes - np.abs(weights))[weights != 0].max(initial=0))
            gaps.append(
                int(np.count_nonzero(weights)) - (self.assets if self.max_assets is None else self.max_assets)
            )
        return float(np.max(gaps))

    def subset(self, columns: Ints) -> "Problem":
        """The problem of these assets, with the same values, while the others hold 0 (whatever their bounds)."""
        others, sold = np.zeros(self.assets), self.held.copy()
        sold[columns] = 0
        selling = 0.0 if self.costs is None else float(self.costs.trading(sold)) / self.holding_years
        return replace(
            self,
            objective=self.objective.subset(columns),
            net=self.net.restricted(columns, others),
            constraints=tuple(one.restricted(columns, others) for one in self.constraints),
            risk_limits=tuple(replace(one, measure=one.measure.subset(columns)) for one in self.risk_limits),
            holdings=None if self.holdings is None else self.holdings[columns],
            costs=None if self.costs is None else self.costs.subset(columns),
            sunk_cost=self.sunk_cost + selling,
        )


@dataclass(frozen=True, eq=False)
class Solution:
    """As the `start` of a like problem, only its weights count."""

    weights: Floats  # (N,)
    bound: float | None = None  # after a search for few names: no portfolio has a lower `value`
