"""The convex set of allowed portfolios: the one mechanism behind every constraint."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.estimates.risk import RiskModel
from tangency.optimise import quadratic
from tangency.optimise.closest import closest
from tangency.optimise.quadratic import SLACK, Pinned, Polytope

__all__ = ["SLACK", "Region"]

MANY_GROUPS = 30


@dataclass(frozen=True, eq=False)
class Region:
    """Bounds on weights, on sums of weights (the budget first, then groups) and on distances.

    A distance is `sum |w - centre|`: gross exposure is the distance from 0, and turnover from the holdings.
    """

    lower: Floats  # (N,)
    upper: Floats  # (N,)
    rows: Floats  # (M, N)
    low: Floats  # (M,)
    high: Floats  # (M,)
    centres: Floats  # (C, N)
    radii: Floats  # (C,)
    _floored: dict[float, "Region | None"] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    @lru_cache(maxsize=64)
    def box(assets: int, lower: float = -np.inf, least: float = 1.0, most: float = 1.0) -> "Region":
        """Weights of at least `lower` that sum to between `least` and `most`."""
        return Region(
            lower=np.full(assets, lower),
            upper=np.full(assets, np.inf),
            rows=np.ones((1, assets)),
            low=np.array([least]),
            high=np.array([most]),
            centres=np.empty((0, assets)),
            radii=np.empty(0),
        )

    def at_least(self, floor: float) -> tuple["Region", bool]:
        """With `floor` under every weight that is free to move; or, if that leaves nothing, as it is and True."""
        if floor not in self._floored:
            lower = np.where(self.lower == self.upper, self.lower, np.maximum(self.lower, floor))
            self._floored[floor] = None if (lower == self.lower).all() else replace(self, lower=lower)
        floored = self._floored[floor] or self
        if self.start is None or (floored.lower > floored.upper).any():
            return self, True
        return (floored, False) if floored.contains(self.start) or floored.start is not None else (self, True)

    def within(self, centre: Floats, radius: float) -> "Region":
        return replace(self, centres=np.vstack([self.centres, centre]), radii=np.append(self.radii, radius))

    def restricted(self, columns: Ints, others: Floats) -> "Region":
        """The region of the assets in `columns`, while the rest hold `others` (N,)."""
        outside = np.ones(len(others), np.bool_)
        outside[columns] = False
        taken = self.rows[:, outside] @ others[outside]
        return Region(
            lower=self.lower[columns],
            upper=self.upper[columns],
            rows=self.rows[:, columns],
            low=self.low - taken,
            high=self.high - taken,
            centres=self.centres[:, columns],
            radii=self.radii - np.abs(others - self.centres)[:, outside].sum(axis=1),
        )

    def scaled(self, multiple: float) -> "Region":
        """Every portfolio of the region, times a positive `multiple`."""
        limits = {
            name: multiple * getattr(self, name)
            for name in ("lower", "upper", "low", "high", "centres", "radii")
        }
        return Region(rows=self.rows, **limits)

    def is_box(self, lower: float) -> bool:
        """Whether this is just a budget of 1 and one lower bound."""
        plain = len(self.rows) == 1 and not len(self.radii) and self.low[0] == self.high[0] == 1
        return bool(plain and (self.lower == lower).all() and (self.upper == np.inf).all())

    @property
    def is_bounded(self) -> bool:
        return bool(len(self.radii) or np.isfinite(self.lower).all() or np.isfinite(self.upper).all())

    def violation(self, weights: Floats) -> Floats:
        """By how much each portfolio of (..., N) passes its worst limit."""
        sums = weights @ self.rows.T
        distances = np.abs(weights[..., None, :] - self.centres).sum(axis=-1)
        gaps = [
            self.lower - weights,
            weights - self.upper,
            self.low - sums,
            sums - self.high,
            distances - self.radii,
        ]
        worst: Floats = np.concatenate(gaps, axis=-1).max(axis=-1)
        return worst

    def contains(self, weights: Floats) -> Bools:
        return self.violation(weights) <= SLACK

    @cached_property
    def start(self) -> Floats | None:
        """A point of the region, or None if it is empty. It mostly has few weights off their corners."""
        if self._even is not None and self.contains(self._even):
            return self._even
        return self.closest(np.zeros_like(self.lower))

    @cached_property
    def _even(self) -> Floats | None:
        """Equal weights, if groups are so many that it is quicker to come from inside than from corner to corner."""
        if len(self.rows) < max(MANY_GROUPS, len(self.lower) / 4):
            return None
        weight = min(max(1.0, self.low[0]), self.high[0]) / len(self.lower)
        return np.full(len(self.lower), weight).clip(self.lower, self.upper)

    def closest(self, centre: Floats) -> Floats | None:
        """The point of the region that the least trading reaches from `centre`, or None if it is empty."""
        if (self.lower > self.upper).any():
            return None
        # Clipping, and then filling the budget asset by asset, is optimal whenever it is feasible.
        point = np.clip(centre, self.lower, self.upper)
        gap = np.clip(point.sum(), self.low[0], self.high[0]) - point.sum()
        room = np.minimum(self.upper - point if gap > 0 else point - self.lower, abs(gap))
        point += np.sign(gap) * np.clip(abs(gap) - (np.cumsum(room) - room), 0, room)
        point = np.clip(point, self.lower, self.upper)
        return point if self.contains(point) else closest(self, np.clip(centre, self.lower, self.upper))

    def relaxed(self) -> "Region":
        """This region if it has a point. Otherwise its limits give way, as little and as evenly as they can."""
        if self.start is not None:
            return self
        from tangency.optimise.least_outside import least_outside  # slow to import, and seldom needed

        point = least_outside(self)
        sums = self.rows @ point
        return replace(
            self,
            lower=np.minimum(self.lower, point),
            upper=np.maximum(self.upper, point),
            low=np.r_[self.low[0], np.minimum(self.low, sums)[1:]],
            high=np.r_[self.high[0], np.maximum(self.high, sums)[1:]],
            radii=np.maximum(self.radii, np.abs(point - self.centres).sum(axis=1)),
        )

    def minimise(
        self,
        risks: RiskModel,
        gains: Floats,
        starts: Floats | None = None,
        pinned: Pinned | None = None,
    ) -> Floats:
        """Minimise `w'Vw/2 - g'w` over the region, for B models V with P gains g each, as (B * P, N).

        `starts` is one point or one for each model, and may lie outside. A problem that fails gets NaN.
        """
        if starts is None:
            starts = self.start if self._even is None else self._even
        assert starts is not None, "the region is empty"
        return quadratic.minimise(risks, gains, self.polytope, starts, pinned)

    def nearest(self, weights: Floats, risks: RiskModel) -> Floats:
        """The point of the region nearest in tracking error to each portfolio."""
        return self.minimise(risks, risks.times(weights))

    @cached_property
    def polytope(self) -> Polytope:
        units = np.abs(self.rows).max(axis=1, initial=0.0)
        units[units == 0] = 1
        low = np.concatenate([self.low / units, np.full(len(self.radii), -np.inf)])
        high = np.concatenate([self.high / units, self.radii])
        arrays = (
            self.lower,
            self.upper,
            self.rows / units[:, None],
            self.centres,
            0 * self.centres,
            low,
            high,
        )
        return Polytope(*(np.array(array, np.float64, order="C") for array in arrays))
