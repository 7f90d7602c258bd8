"""The weights of a rule, a resampled rule or an external model, window after window."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.data.history import History
from tangency.estimates.batches import Batch, batches
from tangency.flags import Flag
from tangency.optimise.region import Region
from tangency.strategies.mandate import Mandate
from tangency.strategies.resampling import Resampled, Tally, tally
from tangency.strategies.rules import RULES, Estimate, Rule, Universe, apply_rule, moved_into


@dataclass(frozen=True, eq=False)
class External:
    firsts: Ints  # rising: the first period in which each row may be held
    weights: Floats  # (rows, N)


Recipe = Rule | Resampled | External


class Confinement(Enum):
    FREE = auto()
    INVESTED = auto()  # the weights sum to 1
    MANDATE = auto()


class Lane(NamedTuple):
    """All that decides a track, so strategies with the same lane share one."""

    recipe: Recipe
    window: int
    confinement: Confinement


class Track(NamedTuple):
    ends: Ints  # (E,), rising: each row is estimated from periods before its end, and held from it on
    weights: Floats  # (E, N); NaN where the estimate failed
    flags: Ints  # (E,)
    failed_draws: Floats  # (E,)

    @staticmethod
    def blank(ends: Ints, assets: int) -> "Track":
        count = len(ends)
        return Track(ends, np.zeros((count, assets)), np.zeros(count, np.int64), np.zeros(count))

    def at(self, ends: Ints) -> "Track":
        """The latest row as of each of `ends`."""
        rows = self.ends.searchsorted(ends, side="right") - 1
        return Track(ends, self.weights[rows], self.flags[rows], self.failed_draws[rows])


@dataclass(frozen=True, eq=False)
class Desk:
    """A history, with what the request says of its assets."""

    history: History
    factors: Bools  # (N,)
    mandate: Mandate | None = None

    @property
    def frozen(self) -> Bools:
        return np.zeros_like(self.factors) if self.mandate is None else self.mandate.frozen

    def batches(self, window: int, ends: Ints) -> Iterator[Batch]:
        return batches(self.history, window, ends, self.frozen)

    def universe(self, batch: Batch, confinement: Confinement) -> tuple[Universe, int]:
        """What a rule must know of a batch, and the flags that its region brings."""
        factors, year = np.flatnonzero(self.factors[batch.columns]), self.history.periods_per_year
        if confinement is Confinement.FREE:
            return Universe(year, factors), 0
        if confinement is Confinement.INVESTED:
            return Universe(year, factors, Region.box(len(batch.columns))), 0
        assert self.mandate is not None
        region, relaxed = self.mandate.at(batch.columns, is_today=self._is_today(batch))
        return Universe(year, factors, region, self.mandate.long_only), Flag.LIMITS_RELAXED * relaxed

    def tracks(self, lanes: Sequence[Lane], ends: Ints, tallies: Mapping[Lane, Tally]) -> list[Track]:
        """Estimate lanes of one window length. `tallies` holds any draws that were made beforehand."""
        tracks = [Track.blank(ends, self.history.asset_count) for _ in lanes]
        for batch in self.batches(lanes[0].window, ends):
            for lane, track in zip(lanes, tracks, strict=True):
                if not len(batch.columns):
                    track.flags[batch.places] = Flag.NO_ASSETS
                    continue
                universe, flags = self.universe(batch, lane.confinement)
                if isinstance(lane.recipe, Rule):
                    estimate = apply_rule(lane.recipe, batch.windows, universe)
                elif isinstance(lane.recipe, External):
                    estimate = moved_into(universe.region, _looked_up(lane.recipe, batch), batch.windows)
                else:
                    drawn = self._tally(lane, batch, universe, tallies)
                    track.failed_draws[batch.places] = drawn.failed
                    floor = RULES[lane.recipe.base.name].floor
                    estimate = moved_into(
                        universe.region, drawn.average(lane.recipe.draws), batch.windows, floor
                    )
                self._record(track, batch, estimate, flags, lane.confinement)
        return tracks

    def confined(self, track: Track, window: int) -> Track:
        """The track with its weights moved into the mandate, if there is one."""
        if self.mandate is None:
            return track
        result = Track.blank(track.ends, self.history.asset_count)._replace(flags=track.flags.copy())
        for batch in self.batches(window, track.ends):
            if len(batch.columns):
                universe, flags = self.universe(batch, Confinement.MANDATE)
                estimate = Estimate(track.weights[batch.places][:, batch.columns], track.flags[batch.places])
                estimate = moved_into(universe.region, estimate, batch.windows)
                self._record(result, batch, estimate, flags, Confinement.MANDATE)
        return result

    def within_turnover(self, target: Floats, holdings: Floats, window: int, end: int) -> tuple[Floats, int]:
        """The portfolio nearest to `target` that the cap lets `holdings` reach, and its flags.

        Assets that the window cannot use are sold outside the cap, and the first purchase is exempt.
        """
        cap = self.mandate.max_turnover if self.mandate else None
        if cap is None or not holdings.any() or np.abs(target - holdings).sum() <= cap:
            return target, 0
        batch = next(self.batches(window, np.array([end])))
        held, wanted = holdings[batch.columns], target[batch.columns]
        if np.abs(wanted - held).sum() <= cap:
            return target, 0
        region = self.universe(batch, Confinement.MANDATE)[0].region
        assert region is not None
        if min(wanted.min(), held.min()) >= 0:  # saving turnover is no reason to open a short position
            region = region.at_least(0.0)[0]
        start = region.closest(held)
        assert start is not None
        least = float(np.abs(start - held).sum())
        capped, risk = region.within(held, max(cap, least)), batch.windows.risk("ledoit-wolf")
        weights = target.copy()
        weights[batch.columns] = capped.minimise(risk, risk.times(wanted), start)[0]
        if not capped.contains(weights[batch.columns]):
            raise ArithmeticError("The weights do not meet the turnover cap and the other constraints.")
        return weights, Flag.TURNOVER_EXCEEDED * (least > cap + 1e-9)

    def _tally(self, lane: Lane, batch: Batch, universe: Universe, tallies: Mapping[Lane, Tally]) -> Tally:
        assert isinstance(lane.recipe, Resampled)
        if (made := tallies.get(lane)) is None:
            keys = self.history.keys[batch.columns]
            return tally(lane.recipe, batch.windows, universe, keys, range(lane.recipe.draws))
        places = batch.places
        return Tally(made.total[places][:, batch.columns], made.failed[places], made.flags[places])

    def _record(
        self, track: Track, batch: Batch, estimate: Estimate, flags: int, confinement: Confinement
    ) -> None:
        if self.mandate and confinement is Confinement.MANDATE and self._is_today(batch):
            track.weights[batch.places] = self.mandate.frozen_holdings
        track.weights[batch.places, batch.columns] = estimate.weights
        track.flags[batch.places] = estimate.flags | flags

    def _is_today(self, batch: Batch) -> bool:
        return bool(batch.ends[0] == self.history.periods)


def _looked_up(model: External, batch: Batch) -> Estimate:
    rows = model.firsts.searchsorted(batch.ends, side="right") - 1
    weights = model.weights[rows]
    trimmed = np.delete(weights, batch.columns, axis=1).any(axis=1)
    return Estimate(
        weights[:, batch.columns], np.where(rows < 0, Flag.NOT_STARTED, trimmed * Flag.MODEL_TRIMMED)
    )
