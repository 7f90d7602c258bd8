"""A rule, what its function is given, and the steps that those functions share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pkgutil import resolve_name
from typing import Literal

import numpy as np

from tangency.arrays import Bools, Floats
from tangency.catalogue import RULES, Estimator
from tangency.estimates.refit import Covariance
from tangency.estimates.risk import RiskModel
from tangency.estimates.windows import Directions, Windows
from tangency.flags import Flag
from tangency.optimise.region import Region
from tangency.strategies.strategy import Instrument, Targets, Universe

# A sum is zero if it is this small beside the terms that make it.
CANCELLED = 1e-10


@dataclass(frozen=True)
class Rule(Instrument):
    """A rule's name and its options."""

    name: str
    covariance: Estimator = "sample"
    half_life: float | None = None
    factor_count: int | None = None
    risk_aversion: float = 3.0
    norm: Literal[1, 2] = 1
    correlation_shrinkage: float = 0.0
    lookback: int | None = None  # use only this many of a window's last periods

    @property
    def floor(self) -> float:
        return RULES[self.name].floor

    @property
    def is_invested(self) -> bool:
        return not RULES[self.name].normalised

    def can_invert(self, periods: int, assets: int) -> bool:
        """Whether its covariance can be inverted, and the inverse has a finite variance."""
        return self.covariance not in ("sample", "ewma") or periods > assets + 4

    def own_covariance(self, periods: int, assets: int) -> Covariance:
        # A sample covariance of too few periods would show portfolios with no risk.
        if "covariance" in RULES[self.name].options and self.can_invert(self.lookback or periods, assets):
            return Covariance(self.covariance, self.half_life, self.factor_count, self.lookback)
        return Covariance()

    def targets(self, windows: Windows, universe: Universe) -> Targets:
        inputs = Inputs(self, windows.recent(self.lookback), universe)
        with np.errstate(all="ignore"):  # what goes wrong in one window is flagged, and spares the others
            weights = _function(self.name)(inputs)
        return Targets(weights, inputs.flags).checked()


@cache
def _function(rule: str) -> Callable[["Inputs"], Floats]:
    """A rule's module is loaded when the rule is first used."""
    function: Callable[[Inputs], Floats] = resolve_name(f"{__package__}.{RULES[rule].function}")
    return function


class Inputs:
    """One rule at work on one batch. It collects each window's flags."""

    def __init__(self, rule: Rule, windows: Windows, universe: Universe) -> None:
        self.rule, self.windows, self.universe = rule, windows, universe
        self.periods, self.assets = windows.periods, windows.assets
        self.flags = np.zeros(windows.count, np.int64)

    def flag(self, flag: Flag, where: Bools | np.bool_ | bool = True) -> None:
        self.flags |= np.multiply(where, int(flag))

    @property
    def mean(self) -> Floats:
        return self.windows.mean

    @property
    def ones(self) -> Floats:
        return np.ones((self.windows.count, self.assets))

    @cached_property
    def risk(self) -> RiskModel:
        risk = self.windows.risk(self.rule.covariance, self.rule.half_life, self.rule.factor_count)
        self.flag(Flag.CONSTANT_ASSET, ~(risk.variances > 1e-24).all(axis=1))
        return risk

    @property
    def shrunk_risk(self) -> RiskModel:
        """With smaller correlations. A bet on the means magnifies their errors more than an estimator allows for."""
        risk, share = self.risk, self.rule.correlation_shrinkage
        return risk.shrunk(share) if share else risk

    @property
    def has_enough_periods(self) -> bool:
        return self.rule.can_invert(self.periods, self.assets)

    def directions(self, *, may_be_singular: bool = False) -> Directions:
        if not self.has_enough_periods:
            self.flag(Flag.TOO_FEW_PERIODS)
            return Directions(self.ones, self.ones, np.ones(self.windows.count, np.bool_))
        self.risk  # noqa: B018  (flags constant assets)
        directions = self.windows.directions(
            self.rule.covariance, self.rule.half_life, self.rule.factor_count
        )
        self.flag(Flag.SINGULAR, directions.singular & (not may_be_singular))
        return directions

    def normalised(self, weights: Floats) -> Floats:
        """Scaled to sum to +1 or -1, whichever keeps the sign."""
        total = np.abs(weights.sum(axis=1))
        self.flag(Flag.ZERO_SUM, total <= CANCELLED * np.abs(weights).sum(axis=1))
        scaled: Floats = weights / total[:, None]
        return scaled

    def region(self, floor: float = -np.inf) -> Region:
        """The user's region, cut by the rule's own lower bound unless that would leave nothing."""
        region = self.universe.region
        if region is None:
            return Region.box(self.assets, floor)
        region, dropped = region.at_least(floor)
        self.flag(Flag.OWN_LIMITS_DROPPED, dropped)
        return region
