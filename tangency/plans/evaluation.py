"""The work of finding several strategies' tracks. They share every instrument and every prior."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.estimates.batches import RollingWindows
from tangency.plans import timing
from tangency.plans.work import SHORTEST_PART, Arrays, Work
from tangency.strategies.aggregation import Aggregate, Fits, weigh
from tangency.strategies.policy import Policy
from tangency.strategies.records import InstrumentRecord, Record, StreamRecord
from tangency.strategies.resampling import Resampled, Tally, tally
from tangency.strategies.tracks import Rolling, Track, tracks, universe_of

# A window whose draws take longer than this is shared among workers.
HEAVY_WINDOW = 0.3
STORED = ("weights", "flags", "failed_draws", "unmoved")  # of a track

# The ends before today at which a strategy with this window is refitted.
Schedule = Callable[[int], Ints]


def inputs_of(rolling: Rolling) -> list[Rolling]:
    """The strategies whose tracks it is made from."""
    if isinstance(rolling.strategy, Aggregate):
        return [instrument for _, instrument in rolling.strategy.instruments]
    return [rolling.prior] if rolling.prior else []


def first_end(rolling: Rolling, *, fitted: bool = False) -> int:
    """When it can first have a target. `robust` can start as a plain average, before it is `fitted`."""
    strategy, window = rolling.strategy, rolling.window
    if not isinstance(strategy, Aggregate):
        return max(window, strategy.first, first_end(rolling.prior, fitted=fitted) if rolling.prior else 0)
    if strategy.streams:
        return window
    begun = min(map(first_end, inputs_of(rolling)))
    return begun + strategy.min_history * (fitted or not strategy.is_convex or begun > window)


@dataclass(frozen=True, eq=False)
class Pending:
    """A track that is among the outputs of some work."""

    ends: Ints
    work: Work
    place: int = 0

    @property
    def track(self) -> Track:
        return Track(self.ends, *(self.work.output[f"{name}{self.place}"] for name in STORED))


def packed(track: Track, place: int = 0) -> Arrays:
    return {f"{name}{place}": getattr(track, name) for name in STORED}


@dataclass(frozen=True, eq=False)
class Upstream:
    """What one step of the evaluation may read. It holds only earlier work, so nothing refers to itself."""

    windows: RollingWindows
    factors: Bools
    pending: Mapping[Rolling, Pending]

    @cached_property
    def tracks(self) -> dict[Rolling, Track]:
        return {one: pending.track for one, pending in self.pending.items()}

    def source_of(self, policy: Policy, ends: Ints) -> Track:
        """The targets that a policy starts from; blank ones for an optimiser with no prior."""
        history = self.windows.history
        if policy.source is None:
            return Track.blank(ends, history.asset_count, history.periods)
        prior = policy.rolling.prior
        priors = self.tracks[prior].at(ends).weights if prior else None
        return self.tracks[policy.source].at(ends)._replace(priors=priors)


@dataclass(frozen=True, eq=False)
class Weighing:
    rolling: Rolling
    ends: Ints
    upstream: Upstream

    @cached_property
    def record(self) -> Record:
        instruments = [self.upstream.tracks[one] for one in inputs_of(self.rolling)]
        if not instruments:
            return StreamRecord(self.upstream.windows, self.rolling.window)
        return InstrumentRecord(instruments, self.upstream.windows.history.returns, self.rolling.window)

    def compute(self, items: slice) -> Arrays:
        track, fits = weigh(self.upstream.windows, self.rolling, self.record, self.ends[items], self.ends[-1])
        return packed(track) | fits._asdict()


class Evaluation:
    """Each of the `wanted` tracks at its ends, and whatever they are made from."""

    def __init__(
        self,
        windows: RollingWindows,
        factors: Bools,
        wanted: Sequence[tuple[Rolling, Ints]],
        schedule: Schedule,
        keep_draws: Rolling | None = None,
    ) -> None:
        self.windows, self.factors, self.keep_draws = windows, factors, keep_draws
        self.ends = _all_ends(wanted, schedule, windows.history.periods)
        self.pending: dict[Rolling, Pending] = {}
        self.stages: list[list[Work]] = []
        self._draws: dict[Rolling, Work] = {}
        self._weighings: dict[Rolling, Weighing] = {}
        while waiting := [one for one in self.ends if one not in self.pending]:
            self._add_stages([one for one in waiting if all(part in self.pending for part in inputs_of(one))])

    @cached_property
    def done(self) -> Upstream:
        """For what comes after it."""
        return Upstream(self.windows, self.factors, self.pending)

    @property
    def portfolios(self) -> int:
        """How many portfolios the work keeps."""
        kept = self.keep_draws and self.keep_draws.strategy
        draws = kept.draws if isinstance(kept, Resampled) else 0
        return draws + sum(work.count for work in self._draws.values()) + sum(map(len, self.ends.values()))

    def track(self, rolling: Rolling) -> Track:
        return self.pending[rolling].track

    def fits(self, aggregate: Rolling, ends: Ints) -> Fits:
        pending = self.pending[aggregate]
        *by_refit, scores = (pending.work.output[name] for name in Fits._fields)
        return Fits._make([*(array[pending.ends.searchsorted(ends)] for array in by_refit), scores])

    def record(self, aggregate: Rolling) -> Record:
        return self._weighings[aggregate].record

    def draws(self, resampled: Rolling) -> Floats:
        """Each draw's weights, if they were kept."""
        return self._draws[resampled].output["draws"]

    def _add_stages(self, ready: Sequence[Rolling]) -> None:
        """Heavy draws come first. Then instruments with the same windows go together, to share their moments."""
        history, groups, stage = self.windows.history, defaultdict(list), []
        parts = {part: self.pending[part] for one in ready for part in inputs_of(one)}
        upstream = Upstream(self.windows, self.factors, parts)
        draws = {one: work for one in ready if (work := self._draws_work(one, upstream))}
        for one in ready:
            if isinstance(one.strategy, Aggregate):
                ends = self.ends[one]
                self._weighings[one] = Weighing(one, ends, upstream)
                seconds = timing.weighing(one, one.strategy, ends.mean(), history.asset_count)
                stage.append(Work(len(ends), seconds, self._weighings[one].compute))
                self.pending[one] = Pending(ends, stage[-1])
            else:
                groups[one.window, self.ends[one].tobytes()].append(one)
        for group in groups.values():
            ends, seconds = self.ends[group[0]], timing.moments(group[0].window, history.asset_count)
            seconds += (not history.is_complete) * 2e-4 * len(group)
            seconds += sum(timing.window(one, history.asset_count) for one in group if one not in draws)
            stage.append(Work(len(ends), seconds, partial(_tracks, upstream, group, ends, draws)))
            self.pending |= {one: Pending(ends, stage[-1], place) for place, one in enumerate(group)}
        self._draws |= draws
        self.stages += [list(draws.values()), stage]

    def _draws_work(self, rolling: Rolling, upstream: Upstream) -> Work | None:
        resampled, ends, is_kept = rolling.strategy, self.ends[rolling], rolling == self.keep_draws
        if not isinstance(resampled, Resampled):
            return None
        each = timing.draw(resampled, rolling.window, self.windows.history.asset_count)
        if not is_kept and each * resampled.draws < HEAVY_WINDOW:
            return None
        size = min(resampled.draws, ceil(SHORTEST_PART / each))
        runs = [range(first, min(first + size, resampled.draws)) for first in range(0, resampled.draws, size)]

        def compute(items: slice) -> Arrays:
            wanted = [divmod(item, len(runs)) for item in range(items.start, items.stop)]
            pieces = [_draw(upstream, rolling, ends[place], runs[run], is_kept) for place, run in wanted]
            return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

        return Work(len(ends) * len(runs), size * each, compute)


def _all_ends(wanted: Sequence[tuple[Rolling, Ints]], schedule: Schedule, today: int) -> dict[Rolling, Ints]:
    """A prior is needed when its optimiser is. An instrument is also needed at every refit of the past."""
    found: dict[Rolling, Ints] = {}
    queue = list(wanted)
    for rolling, ends in queue:
        found[rolling] = np.union1d(found[rolling], ends) if rolling in found else ends
        for part in inputs_of(rolling):
            needed = ends
            if isinstance(rolling.strategy, Aggregate):
                past = schedule(part.window)
                needed = np.unique(np.concatenate([past, part.strategy.refits(past, today), ends]))
                needed = needed[needed >= min(first_end(part), today)]
            queue.append((part, needed if len(needed) else np.array([today])))
    return found


def _tracks(
    upstream: Upstream, group: Sequence[Rolling], ends: Ints, draws: Mapping[Rolling, Work], items: slice
) -> Arrays:
    tallies = {one: _tally(draws[one].output, len(ends), items) for one in group if one in draws}
    made = tracks(upstream.windows, upstream.factors, group, ends[items], upstream.tracks, tallies)
    return {name: array for place, track in enumerate(made) for name, array in packed(track, place).items()}


def _draw(upstream: Upstream, rolling: Rolling, end: int, draws: range, is_kept: bool) -> Arrays:
    assert isinstance(rolling.strategy, Resampled)
    batch = next(upstream.windows.batches(rolling.window, np.array([end])))
    total = np.zeros((1, upstream.windows.history.asset_count))
    if not len(batch.columns):
        return {"total": total, "failed": np.zeros(1), "flags": np.zeros(1, np.int64)}
    universe = universe_of(upstream.windows, upstream.factors, rolling, batch, upstream.tracks)
    kept = np.zeros((len(draws), len(batch.columns))) if is_kept else None
    made = tally(rolling.strategy, batch.windows, universe, draws, kept)
    total[:, batch.columns] = made.total
    return made._replace(total=total)._asdict() | ({} if kept is None else {"draws": kept})


def _tally(output: Arrays, windows: int, items: slice) -> Tally:
    total, failed, flags = (
        output[name].reshape(windows, -1, *output[name].shape[1:])[items] for name in Tally._fields
    )
    return Tally(total.sum(axis=1), failed.sum(axis=1), np.bitwise_or.reduce(flags, axis=1))
