"""A strategy's targets, window after window."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.estimates.batches import Batch, RollingWindows
from tangency.flags import Flag
from tangency.strategies.optimal import Optimal
from tangency.strategies.positions import FeasibleSet, PositionLimits
from tangency.strategies.resampling import Resampled, Tally
from tangency.strategies.rules import Rule
from tangency.strategies.strategy import Instrument, Strategy, Targets, Universe, moved_into


class Rolling(NamedTuple):
    """A strategy on rolling windows: all that decides a track, so equal ones share theirs."""

    strategy: Strategy
    window: int
    limits: PositionLimits | None = None
    prior: "Rolling | None" = None  # whose targets imply its forecast

    @property
    def optimiser(self) -> Optimal | None:
        """The strategy itself, or what it resamples, if that is one."""
        strategy = self.strategy.base if isinstance(self.strategy, Resampled) else self.strategy
        return strategy if isinstance(strategy, Optimal) else None


class Track(NamedTuple):
    ends: Ints  # (E,), rising: each row is estimated from periods before its end, and held from it on
    weights: Floats  # (E, N); NaN where there is no target
    flags: Ints  # (E,)
    failed_draws: Floats  # (E,)
    unmoved: Floats  # (1, N): today's target before the limits moved it; no row in a track of the past
    priors: Floats | None = None  # (E, N): for a policy, the targets that imply its optimiser's forecast

    @staticmethod
    def blank(ends: Ints, assets: int, today: int) -> "Track":
        count, unmoved = len(ends), np.zeros((int(ends[-1] == today), assets))
        return Track(ends, np.zeros((count, assets)), np.zeros(count, np.int64), np.zeros(count), unmoved)

    def at(self, ends: Ints) -> "Track":
        """The latest row as of each of `ends`."""
        rows = self.ends.searchsorted(ends, side="right") - 1
        return Track(ends, self.weights[rows], self.flags[rows], self.failed_draws[rows], self.unmoved)

    def record(self, batch: Batch, targets: Targets, unmoved: Floats, limits: PositionLimits | None) -> None:
        if len(self.unmoved) and batch.places.stop == len(self.ends):
            if limits is not None:
                self.weights[-1] = self.unmoved[0] = limits.frozen[: self.weights.shape[1]]
            self.unmoved[:, batch.columns] = unmoved
        self.weights[batch.places, batch.columns] = targets.weights
        self.flags[batch.places], self.failed_draws[batch.places] = targets.flags, targets.failed_draws


def tracks(
    source: RollingWindows,
    factors: Bools,
    instruments: Sequence[Rolling],
    ends: Ints,
    priors: Mapping[Rolling, Track],
    tallies: Mapping[Rolling, Tally],
) -> list[Track]:
    """The tracks of instruments with one length of window. `tallies` holds any draws made beforehand."""
    history = source.history
    made = [Track.blank(ends, history.asset_count, history.periods) for _ in instruments]
    for batch in source.batches(instruments[0].window, ends):
        for one, track in zip(instruments, made, strict=True):
            if not len(batch.columns):
                track.flags[batch.places] = Flag.NO_ASSETS
                continue
            strategy, universe = one.strategy, universe_of(source, factors, one, batch, priors)
            assert isinstance(strategy, Instrument)
            if isinstance(strategy, Resampled) and one in tallies:
                drawn, rows = tallies[one], batch.places
                total = drawn.total[rows][:, batch.columns]
                targets = Tally(total, drawn.failed[rows], drawn.flags[rows]).average(strategy.draws)
            else:
                targets = strategy.targets(batch.windows, universe)
            moved, unmoved = targets, targets.weights
            if allowed := _solved_within(one, batch):
                moved = moved_into(allowed.per_unit, targets, batch.windows, strategy.floor)
                moved = moved._replace(weights=allowed.net * moved.weights, flags=moved.flags | allowed.flags)
                unmoved = allowed.net * unmoved
            elif one.limits is not None:
                moved = one.limits.moved(targets, strategy, batch.windows, batch.columns, batch.ends[0])
            track.record(batch, moved, unmoved, one.limits)
    return made


def within_limits(source: RollingWindows, rolling: Rolling, track: Track) -> Track:
    """The track with its weights moved into the limits, if there are any."""
    if rolling.limits is None:
        track.unmoved[:] = track.weights[-1]
        return track
    result = Track.blank(track.ends, source.history.asset_count, source.history.periods)
    result.flags[:] = track.flags
    for batch in source.batches(rolling.window, track.ends):
        if len(batch.columns):
            targets = Targets(track.weights[batch.places][:, batch.columns], track.flags[batch.places])
            moved = rolling.limits.moved(
                targets, rolling.strategy, batch.windows, batch.columns, batch.ends[0]
            )
            result.record(batch, moved, targets.weights, rolling.limits)
    return result


def universe_of(
    source: RollingWindows, factors: Bools, rolling: Rolling, batch: Batch, priors: Mapping[Rolling, Track]
) -> Universe:
    history, columns = source.history, batch.columns
    universe = Universe(
        periods_per_year=history.periods_per_year,
        factors=np.flatnonzero(factors[columns]),
        keys=history.keys[columns],
        columns=columns,
        ends=batch.ends,
    )
    if optimiser := rolling.optimiser:
        rows = priors[rolling.prior].at(batch.ends).weights if rolling.prior else [None] * len(batch.ends)
        estimates = [
            optimiser.estimates(batch, index, history.periods_per_year, row) for index, row in enumerate(rows)
        ]
        universe = replace(universe, estimates=estimates)
    if rolling.limits and (allowed := _solved_within(rolling, batch)):
        return replace(universe, region=allowed.per_unit, long_only=rolling.limits.long_only)
    return universe


def _solved_within(rolling: Rolling, batch: Batch) -> FeasibleSet | None:
    """What is allowed, for a strategy that is given it: one that is found at a net of 1, and then scaled."""
    strategy, limits = rolling.strategy, rolling.limits
    # A draw of any rule is fully invested. An optimiser's draws have their own net.
    is_drawn_rule = isinstance(strategy, Resampled) and isinstance(strategy.base, Rule)
    if limits is None or not (strategy.is_invested or is_drawn_rule):
        return None
    allowed = limits.allowed(batch.columns, batch.ends[0])
    return None if allowed.per_unit is None else allowed
