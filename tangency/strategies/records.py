"""The past returns by which an aggregate judges its instruments."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.data.history import Availability
from tangency.estimates.batches import RollingWindows
from tangency.flags import FAILURES, Flag
from tangency.strategies.tracks import Track

FEWEST_ROWS = 3


class Record(ABC):
    returns: Floats  # (T, K); 0 where there is none
    failed_at: Floats  # (K,): the end at which each first had no weights, or infinity

    @abstractmethod
    def before(self, end: int, min_history: int) -> tuple[Ints, Floats]:
        """Why each instrument is left out at `end` (0 if it is not), and the others' returns until then."""

    @abstractmethod
    def mixed(self, ends: Ints, coefficients: Floats) -> Floats:
        """The (E, N) weights of (E, K) coefficients."""


class InstrumentRecord(Record):
    """The instruments' past: the return of each in each period, with its last weights bought anew."""

    def __init__(self, tracks: Sequence[Track], returns: Floats, window: int) -> None:
        self.tracks, self.window = tracks, window
        self.firsts = np.array([track.ends[0] for track in tracks])
        self.returns = np.zeros((len(returns), len(tracks)), order="F")
        self.failed_at, self.failure = np.full(len(tracks), np.inf), np.zeros(len(tracks), np.int64)
        for column, track in enumerate(tracks):
            held = np.diff(track.ends, append=len(returns))
            weights = track.weights.repeat(held, axis=0)
            self.returns[track.ends[0] :, column] = np.vecdot(weights, returns[track.ends[0] :])
            if len(failures := np.flatnonzero(track.flags & FAILURES)):
                self.failed_at[column], self.failure[column] = (
                    track.ends[failures[0]],
                    track.flags[failures[0]],
                )

    def before(self, end: int, min_history: int) -> tuple[Ints, Floats]:
        # A model that starts late joins once it has enough of a past; the others' past is then cut to match.
        too_young = (self.firsts > self.window) & (end - self.firsts < min_history)
        reasons = np.where(self.failed_at <= end, self.failure, too_young * int(Flag.NOT_STARTED))
        past = self.returns[self.firsts[reasons == 0].max(initial=self.window) : end]
        if len(past) >= FEWEST_ROWS and (doubtful := np.abs(past[0] - past[-1]) < 1e-12).any():
            doubtful &= (reasons == 0) & (np.ptp(past, axis=0) < 1e-12)
            reasons[doubtful] = Flag.CONSTANT_RETURNS
        return reasons, past[:, reasons == 0] if reasons.any() else past

    def mixed(self, ends: Ints, coefficients: Floats) -> Floats:
        total = np.zeros((len(ends), self.tracks[0].weights.shape[1]))
        for track, multiples in zip(self.tracks, coefficients.T, strict=True):
            used = multiples != 0
            total[used] += multiples[used, None] * track.at(ends[used]).weights
        return total


class StreamRecord(Record):
    """The assets' own past. Each takes part while a window can use it."""

    def __init__(self, source: RollingWindows, window: int) -> None:
        self.source, self.window, self.returns = source, window, source.history.returns
        self.failed_at = np.full(source.history.asset_count, np.inf)

    def before(self, end: int, min_history: int) -> tuple[Ints, Floats]:
        """A stream with no return earns the mean of the others, so that it is judged only on its own periods.

        To cut the past to what all have in common would lose decades to each newcomer.
        """
        usable = self.source.availability(self.window, np.array([end]))[0] == Availability.USABLE
        known = self.source.history.known[:end, usable]
        rows = known.any(axis=1)
        past, known = self.returns[:end, usable][rows], known[rows]
        means = past.mean(axis=1, keepdims=True, where=known)
        return ~usable * int(Flag.NOT_STARTED), np.where(known, past, means)

    def mixed(self, ends: Ints, coefficients: Floats) -> Floats:
        return coefficients
