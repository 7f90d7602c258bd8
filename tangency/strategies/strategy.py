"""What every strategy is: a value that gives targets."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.estimates.refit import Covariance, Estimates
from tangency.estimates.windows import Windows
from tangency.flags import FAILURES, Flag
from tangency.optimise.region import Region


class Targets(NamedTuple):
    weights: Floats  # (B, N); NaN where a flag says that there are none
    flags: Ints  # (B,)
    failed_draws: Floats | float = 0.0

    def checked(self) -> "Targets":
        """With a flag wherever the weights are not finite, and no weights wherever a flag is a failure."""
        flags = self.flags | ~np.isfinite(self.weights).all(axis=1) * int(Flag.NO_SOLUTION)
        self.weights[flags & FAILURES != 0] = np.nan
        return self._replace(flags=flags)


def _none() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Universe:
    """What is known of a batch's N assets besides their returns."""

    periods_per_year: float = 12
    factors: Ints = field(default_factory=_none)  # positions among the assets
    region: Region | None = None
    long_only: bool = False
    keys: Ints = field(default_factory=_none)  # (N,): a hash of each name
    columns: Ints = field(default_factory=_none)  # (N,), in the history
    ends: Ints = field(default_factory=_none)  # (B,)
    estimates: Sequence[
        Estimates
    ] = ()  # for an optimiser: of each window, or of the one that it was drawn from
    places: Ints | None = None  # (B, N): for draws, their assets' places in that window

    def drawn(self, windows: Ints, assets: Ints) -> "Universe":
        """For D draws, each from one of the `windows`, on (D, size) `assets`.

        A draw obeys only the budget and the ban on short sales; the other limits are for the average.
        """
        floor = 0.0 if self.long_only else -np.inf
        return replace(
            self,
            region=None if self.region is None else Region.box(assets.shape[1], floor),
            estimates=[self.estimates[window] for window in windows] if self.estimates else (),
            places=np.broadcast_to(assets, (len(windows), assets.shape[1])),
        )


class Strategy:
    """What constraints and schedules must know of a strategy."""

    @property
    def floor(self) -> float:
        """It never holds less, so constraints move it no lower either."""
        return -np.inf

    @property
    def is_invested(self) -> bool:
        """Whether its weights sum to 1 by themselves."""
        return False

    @property
    def keeps_net(self) -> bool:
        """Whether its net exposure is the caller's own choice, which constraints leave alone."""
        return False

    @property
    def is_within_limits(self) -> bool:
        """Whether its targets already meet the limits on positions, and leave room for what is frozen."""
        return False

    @property
    def first(self) -> int:
        """The first period for which it has what it needs of the caller."""
        return 0

    def refits(self, schedule: Ints, periods: int) -> Ints:
        """The ends at which it trades, given those of the request's `schedule`."""
        return schedule[schedule >= self.first]

    def own_covariance(self, periods: int, assets: int) -> Covariance:
        """What its risk is measured by, in a window of this shape."""
        return Covariance()


class Instrument(Strategy, ABC):
    """A strategy that needs only the window before it, and so can be part of an aggregate."""

    @abstractmethod
    def targets(self, windows: Windows, universe: Universe) -> Targets:
        """Its weights for each window. One that optimises does so inside the universe's region."""

    def targets_within(self, windows: Windows, universe: Universe) -> Targets:
        return moved_into(universe.region, self.targets(windows, universe), windows, self.floor)


def moved_into(region: Region | None, targets: Targets, windows: Windows, floor: float = -np.inf) -> Targets:
    """Move the targets that lie outside the region to its nearest point in tracking error.

    They stay above `floor` unless that would leave nothing.
    """
    if region is None:
        return targets
    outside = ~region.contains(targets.weights) & (targets.flags & FAILURES == 0)
    weights, flags = np.clip(targets.weights, region.lower, region.upper), targets.flags.copy()
    if outside.any():
        strays = targets.weights[outside]
        turned = (strays.sum(axis=1) < -1e-9) & (region.low[0] > 0)
        region, dropped = region.at_least(floor)
        flags[outside] |= Flag.MOVED | turned * int(Flag.TURNED_LONG) | dropped * int(Flag.OWN_LIMITS_DROPPED)
        weights[outside] = region.nearest(strays, windows.risk("ledoit-wolf")[outside])
        weights[outside & ~region.contains(weights)] = np.nan
    return targets._replace(weights=weights, flags=flags).checked()
