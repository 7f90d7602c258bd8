"""A history's rolling windows, in batches that can use the same assets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Ints
from tangency.data.history import Availability, History
from tangency.estimates.forecast import DatedRows
from tangency.estimates.windows import Windows, batch_size


class Batch(NamedTuple):
    """Consecutive windows with the same usable assets."""

    places: slice  # among the ends that were asked for
    ends: Ints
    columns: Ints
    windows: Windows


@dataclass(frozen=True, eq=False)
class RollingWindows:
    """A window's `end` is the first period after it, so today's is the number of periods."""

    history: History
    excused: Bools  # (N,): these may lack today's value, or membership
    members: DatedRows | None = None  # 1 for a member. The first row also stands for the time before it
    # Every step asks for today's, by the length of its window.
    _batches_today: dict[int, Batch] = field(default_factory=dict, init=False)
    _availability_today: dict[int, Ints] = field(default_factory=dict, init=False)

    def availability(self, window: int, ends: Ints) -> Ints:
        """The (E, N) `Availability` in the window before each end."""
        if len(ends) != 1 or ends[0] != self.history.periods:
            return self._availability(window, ends)
        if window not in self._availability_today:
            self._availability_today[window] = self._availability(window, ends)
        return self._availability_today[window].copy()

    def _availability(self, window: int, ends: Ints) -> Ints:
        if not self.history.periods:  # the caller brought the estimates
            return np.zeros((len(ends), self.history.asset_count), np.int64)
        availability = self.history.availability(window, ends, self.excused)
        if self.members is not None:
            availability[self.outsiders(ends)] = Availability.NOT_A_MEMBER
        return availability

    def outsiders(self, ends: Ints) -> Bools:
        """The (E, N) assets that are not in the universe."""
        if self.members is None:
            return np.zeros((len(ends), self.history.asset_count), np.bool_)
        outside: Bools = self.members.at(np.maximum(ends, self.members.firsts[0])) == 0
        outside[ends == self.history.periods] &= ~self.excused
        return outside

    def availability_today(self, window: int) -> Ints:
        today: Ints = self.availability(window, np.array([self.history.periods]))[0]
        return today

    def batches(self, window: int, ends: Ints, smaller: int = 1) -> Iterator[Batch]:
        """The windows before `ends`, in batches so many times `smaller` than usual. Today's is one of its own."""
        past = int(ends.searchsorted(self.history.periods))
        if past:
            yield from self._batches(window, ends[:past], smaller)
        if past < len(ends):
            yield self.today(window)._replace(places=slice(past, past + 1))

    def today(self, window: int) -> Batch:
        if window not in self._batches_today:
            self._batches_today[window] = next(self._batches(window, np.array([self.history.periods])))
        return self._batches_today[window]

    def _batches(self, window: int, ends: Ints, smaller: int = 1) -> Iterator[Batch]:
        history, usable = self.history, self.availability(window, ends) == Availability.USABLE
        changes = np.flatnonzero((usable[1:] != usable[:-1]).any(axis=1)) + 1
        for first, stop in pairwise([0, *changes, len(ends)]):
            columns, rows = np.flatnonzero(usable[first]), slice(ends[first] - window, ends[stop - 1])
            holes = not history.is_complete and not history.known[rows, columns].all()
            step = batch_size(smaller * (len(columns) ** 2 + window * (len(columns) if holes else 1)))
            for start in range(first, stop, step):
                places = slice(start, min(start + step, stop))
                if holes:
                    filled = [history.filled(slice(end - window, end), columns) for end in ends[places]]
                    windows = Windows.stacked(np.stack(filled))
                else:
                    windows = Windows.rolling(history.by_asset, ends[places], window, columns)
                yield Batch(places, ends[places], columns, windows)
