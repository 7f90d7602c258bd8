"""The work of finding several strategies' weights at their refits. Strategies share every instrument."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np

from api_schemas.strategies import AggregateSpec, ElasticNetSpec, InstrumentSpec, Spec
from tangency.arrays import Floats, Ints
from tangency.data.history import Availability, History
from tangency.flags import Flag
from tangency.plans import costs, recipes
from tangency.plans.work import SHORTEST_PART, Arrays, Work
from tangency.strategies.aggregation import FEWEST_ROWS, Aggregate, Record, combine, least_squares
from tangency.strategies.resampling import Resampled, Tally, tally
from tangency.strategies.tracks import Confinement, Desk, External, Lane, Track

# A window whose draws take longer than this is shared among workers.
HEAVY_WINDOW = 0.3


@dataclass(frozen=True, eq=False)
class Contender:
    """A strategy: one lane, or an aggregate of lanes by name."""

    name: str
    window: int
    lanes: dict[str, Lane]
    aggregate: Aggregate | None = None

    @property
    def lane(self) -> Lane:
        return self.lanes[self.name]

    @property
    def is_convex(self) -> bool:
        return self.aggregate is not None and self.aggregate.shrinkage is not None


def contenders_of(specs: Sequence[Spec], history: History, *, constrained: bool) -> list[Contender]:
    def lane(spec: InstrumentSpec, window: int, *, confined: bool, invested: bool = False) -> Lane:
        recipe = recipes.recipe_of(spec, window, history)
        if confined and constrained:
            return Lane(recipe, window, Confinement.MANDATE)
        needs_budget = invested and not recipes.always_invested(recipe)
        return Lane(recipe, window, Confinement.INVESTED if needs_budget else Confinement.FREE)

    contenders = []
    for spec in specs:
        assert spec.name and spec.window
        if isinstance(spec, AggregateSpec):
            convex = isinstance(spec, ElasticNetSpec) and spec.preset == "robust"
            members = [one for one in spec.instruments or [] if isinstance(one, InstrumentSpec)]
            lanes = {
                str(one.name): lane(one, spec.window, confined=convex, invested=convex) for one in members
            }
            contenders.append(Contender(spec.name, spec.window, lanes, recipes.aggregate_of(spec)))
        else:
            contenders.append(
                Contender(spec.name, spec.window, {spec.name: lane(spec, spec.window, confined=True)})
            )
    return contenders


def schedule(window: int, refit_every: int, periods: int, lane: Lane | None = None) -> Ints:
    """Refits before the end of the history, counted from the first full window, and at a model's own dates."""
    ends = np.arange(window, periods, refit_every)
    if lane is not None and isinstance(lane.recipe, External):
        ends = np.union1d(ends, lane.recipe.firsts)
        ends = ends[(ends >= max(window, lane.recipe.firsts[0])) & (ends < periods)]
    return ends


class Evaluation:
    """Weights for today if `first` is None; otherwise at each refit that is held from period `first` on."""

    def __init__(
        self,
        desk: Desk,
        contenders: Sequence[Contender],
        refit_every: int,
        first: int | None = None,
        *,
        keep_draws: bool = False,
    ) -> None:
        self.desk, self.history, self.is_backtest, self.keep_draws = (
            desk,
            desk.history,
            first is not None,
            keep_draws,
        )
        today = np.array([self.history.periods])
        self.ends: dict[Contender, Ints] = {}
        self.lane_ends: dict[Lane, Ints] = {}
        for contender in contenders:
            ends = today
            if first is not None:
                own = None if contender.aggregate else contender.lane
                ends = schedule(contender.window, refit_every, self.history.periods, own)
                ends = ends[ends.searchsorted(first, side="right") - 1 :]
            self.ends[contender] = ends
            for lane in contender.lanes.values():
                needed = ends
                if contender.aggregate:
                    past = schedule(lane.window, refit_every, self.history.periods, lane)
                    needed = past if self.is_backtest and len(past) else np.append(past, today)
                self.lane_ends[lane] = (
                    np.union1d(self.lane_ends[lane], needed) if lane in self.lane_ends else needed
                )

        self._draws = {lane: work for lane in self.lane_ends if (work := self._draws_work(lane))}
        groups: dict[tuple[int, bytes], list[Lane]] = defaultdict(list)
        for lane, ends in self.lane_ends.items():
            groups[lane.window, ends.tobytes()].append(lane)
        tracks = [(lanes, self._tracks_work(lanes)) for lanes in groups.values()]
        self._tracks = {lane: (work, place) for lanes, work in tracks for place, lane in enumerate(lanes)}
        self._refits = {one: self._refits_work(one, one.aggregate) for one in contenders if one.aggregate}
        self._records: dict[Contender, Record] = {}
        self.stages = [list(self._draws.values()), [work for _, work in tracks], list(self._refits.values())]

    @property
    def portfolios(self) -> int:
        """How many portfolios the work keeps."""
        draws = sum(lane.recipe.draws for lane in self._draws if isinstance(lane.recipe, Resampled))
        return (
            draws * self.keep_draws
            + sum(work.count for work in self._draws.values())
            + sum(map(len, self.lane_ends.values()))
        )

    def track(self, contender: Contender) -> Track:
        if contender.aggregate is None:
            return self.lane_track(contender.lane).at(self.ends[contender])
        return Track(self.ends[contender], *(self.refits(contender)[name] for name in Track._fields[1:]))

    def lane_track(self, lane: Lane) -> Track:
        work, place = self._tracks[lane]
        return Track(self.lane_ends[lane], *(work.output[f"{name}{place}"] for name in Track._fields[1:]))

    def refits(self, contender: Contender) -> Arrays:
        """An aggregate's coefficients, reasons for leaving instruments out, and tuning, at each refit."""
        return self._refits[contender].output

    def draws(self, lane: Lane) -> Floats:
        """Each draw's weights, if they were kept."""
        return self._draws[lane].output["draws"]

    def record(self, contender: Contender) -> Record:
        if contender not in self._records:
            lanes = contender.lanes.values()
            built_in = np.array([not isinstance(lane.recipe, External) for lane in lanes])
            tracks = [self.lane_track(lane) for lane in lanes]
            self._records[contender] = Record(tracks, built_in, self.history.returns, contender.window)
        return self._records[contender]

    def _draws_work(self, lane: Lane) -> Work | None:
        recipe, ends = lane.recipe, self.lane_ends[lane]
        if not isinstance(recipe, Resampled):
            return None
        each = costs.draw(recipe, lane.window, self.history.asset_count)
        if not self.keep_draws and each * recipe.draws < HEAVY_WINDOW:
            return None
        size = min(recipe.draws, ceil(SHORTEST_PART / each))
        runs = [range(first, min(first + size, recipe.draws)) for first in range(0, recipe.draws, size)]

        def compute(items: slice) -> Arrays:
            wanted = [divmod(item, len(runs)) for item in range(items.start, items.stop)]
            pieces = [self._draw(lane, ends[place], runs[run]) for place, run in wanted]
            return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

        return Work(len(ends) * len(runs), size * each, compute)

    def _draw(self, lane: Lane, end: int, draws: range) -> Arrays:
        assert isinstance(lane.recipe, Resampled)
        batch, total = (
            next(self.desk.batches(lane.window, np.array([end]))),
            np.zeros((1, self.history.asset_count)),
        )
        if not len(batch.columns):
            return {"total": total, "failed": np.zeros(1), "flags": np.zeros(1, np.int64)}
        universe = self.desk.universe(batch, lane.confinement)[0]
        kept = np.zeros((len(draws), len(batch.columns))) if self.keep_draws else None
        made = tally(lane.recipe, batch.windows, universe, self.history.keys[batch.columns], draws, kept)
        total[:, batch.columns] = made.total
        return made._replace(total=total)._asdict() | ({} if kept is None else {"draws": kept})

    def _tally(self, lane: Lane, items: slice) -> Tally:
        output, count = self._draws[lane].output, len(self.lane_ends[lane])
        total, failed, flags = (
            output[name].reshape(count, -1, *output[name].shape[1:])[items] for name in Tally._fields
        )
        return Tally(total.sum(axis=1), failed.sum(axis=1), np.bitwise_or.reduce(flags, axis=1))

    def _tracks_work(self, lanes: Sequence[Lane]) -> Work:
        ends, assets = self.lane_ends[lanes[0]], self.history.asset_count

        def compute(items: slice) -> Arrays:
            tallies = {lane: self._tally(lane, items) for lane in lanes if lane in self._draws}
            tracks = enumerate(self.desk.tracks(lanes, ends[items], tallies))
            return {
                f"{name}{place}": getattr(track, name)
                for place, track in tracks
                for name in Track._fields[1:]
            }

        seconds = costs.moments(lanes[0].window, assets) + (not self.history.is_complete) * 2e-4 * len(lanes)
        seconds += sum(costs.lane(lane, self.desk) for lane in lanes if lane not in self._draws)
        return Work(len(ends), seconds, compute)

    def _refits_work(self, contender: Contender, aggregate: Aggregate) -> Work:
        ends = self.ends[contender]
        seconds = costs.refit(aggregate, ends.mean() - contender.window, len(contender.lanes))
        if self.desk.mandate and not contender.is_convex:
            seconds += costs.moving(self.desk, contender.window)
        return Work(len(ends), seconds, partial(self._weigh, contender, aggregate))

    def _weigh(self, contender: Contender, aggregate: Aggregate, items: slice) -> Arrays:
        ends, record = self.ends[contender][items], self.record(contender)
        coefficients, unpenalised = np.zeros((2, len(ends), len(record.tracks)))
        left_out, tuning = np.zeros(coefficients.shape, np.int64), np.full((len(ends), 5), np.nan)
        track, extra = Track.blank(ends, self.history.asset_count), {}
        for place, end in enumerate(ends):
            left_out[place], past = record.before(end, aggregate.min_history)
            used = left_out[place] == 0
            coefficients[place, used], track.flags[place], tuned, share = combine(
                aggregate, past, record.built_in[used]
            )
            tuning[place, :2] = len(past), share
            if tuned:
                tuning[place, 2:] = tuned.alpha, tuned.penalty, tuned.score
                extra = {} if self.is_backtest else {"scores": tuned.scores}
            if self.is_backtest and past.shape[1] and len(past) >= FEWEST_ROWS:
                unpenalised[place, used] = least_squares(past)
        track.weights[:] = record.mixed(ends, coefficients)
        if contender.is_convex:  # only rounding is divided out: a lone asset gets exactly 1
            track.weights[:] /= track.weights.sum(axis=1, keepdims=True).clip(0.5)
        if (unfitted := track.flags == Flag.NO_USABLE_FIT).any():
            usable = (
                self.history.availability(contender.window, ends[unfitted], self.desk.frozen)
                == Availability.USABLE
            )
            track.weights[unfitted] = usable / np.maximum(usable.sum(axis=1, keepdims=True), 1)
        track = self.desk.confined(track, contender.window)
        details = {
            "coefficients": coefficients,
            "unpenalised": unpenalised,
            "left_out": left_out,
            "tuning": tuning,
        }
        return track._asdict() | details | extra
