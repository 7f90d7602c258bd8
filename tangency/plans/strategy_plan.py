"""What the plans for weights, instruments and backtests have in common."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from api_schemas.results import Skipped
from api_schemas.strategies import ExternalSpec, Spec
from tangency.arrays import Ints
from tangency.data.history import COVERAGE, Availability, History
from tangency.data.table import listing
from tangency.errors import Fault, InputError, refuse_if_any
from tangency.flags import FAILURES
from tangency.notices import Notice
from tangency.plans import explanations
from tangency.plans.evaluation import Contender, Evaluation, contenders_of
from tangency.plans.mandates import conflicts, mandate_of
from tangency.plans.work import Plan, Work
from tangency.strategies.mandate import Mandate
from tangency.strategies.tracks import Desk, Track


class StrategyPlan(Plan):
    @property
    def specs(self) -> Sequence[Spec]:
        specs: Sequence[Spec] = self.settings.strategies
        return specs

    def mandate(self) -> Mandate | None:
        return mandate_of(self.settings.constraints, self.history)

    @cached_property
    def desk(self) -> Desk:
        return Desk(self.history, self.history.mask(self.settings.factors or []), self.mandate())

    @cached_property
    def contenders(self) -> list[Contender]:
        return contenders_of(self.specs, self.history, constrained=self.desk.mandate is not None)

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation(self.desk, self.contenders, self.settings.refit_every)

    def stages(self) -> list[list[Work]]:
        return self.evaluation.stages

    @property
    def closing_seconds(self) -> float:
        return sum(len(one.lanes) for one in self.contenders) * (2e-4 + 1e-6 * len(self.history.assets))

    @property
    def numbers(self) -> int:
        return self.evaluation.portfolios * len(self.history.assets)

    def outcomes(self, required: Iterable[str]) -> tuple[dict[Contender, Track], list[Skipped]]:
        """The tracks that exist, and why the others do not. At least one of those `required` must exist."""
        tracks, faults = {}, {}
        for contender in self.contenders:
            track, lane = self.evaluation.track(contender), None if contender.aggregate else contender.lane
            if fault := explanations.track_failure(contender.name, track, lane, self.history):
                faults[contender.name] = [fault, *self.left_out(contender).values()]
            else:
                tracks[contender] = track
        if set(required) <= set(faults):
            raise InputError(*(fault for name in required for fault in faults[name]))
        return tracks, [Skipped(name=name, reason=found[0].message) for name, found in faults.items()]

    def left_out(self, contender: Contender) -> dict[str, Fault]:
        """Why each instrument that an aggregate left out, at any of its refits, was left out."""
        if contender.aggregate is None:
            return {}
        reasons, record = self.evaluation.refits(contender)["left_out"], self.evaluation.record(contender)
        faults = {}
        for column, (name, lane) in enumerate(contender.lanes.items()):
            if len(places := np.flatnonzero(reasons[:, column])):
                end = int(min(record.failed_at[column], self.evaluation.ends[contender][places[0]]))
                faults[name] = explanations.failure(name, reasons[places[0], column], lane, self.history, end)
        return faults

    def notices(self, tracks: Mapping[Contender, Track], skipped: Sequence[Skipped]) -> list[Notice]:
        """The warnings that any result on these strategies carries."""
        notices, flagged = list(self.history.notices), {one.name: track for one, track in tracks.items()}
        for window, ends in {one.window: track.ends for one, track in tracks.items()}.items():
            notices += explanations.data_notices(self.desk, self.history, window, ends)
        for contender, track in tracks.items():
            for name, lane in contender.lanes.items():
                own = self.evaluation.lane_track(lane) if contender.aggregate else track
                notices += explanations.draw_notices(name, lane, own)
                if contender.aggregate and own.flags.any():
                    latest = own.at(track.ends)
                    flags = np.where(latest.flags & FAILURES, 0, latest.flags)
                    flagged.setdefault(f"{name} in {contender.name}", latest._replace(flags=flags))
            for fault in self.left_out(contender).values():
                notices.append(
                    Notice(code="instrument_left_out", message=f"In {contender.name}, {fault.message}")
                )
        notices += [Notice(code="strategy_skipped", message=one.reason) for one in skipped]
        notices += explanations.flag_notices(flagged, self.history) + list(self._external_notices())
        return list({notice.message: notice for notice in notices}.values())

    def _external_notices(self) -> Iterable[Notice]:
        members = (one for spec in self.specs for one in getattr(spec, "instruments", [spec]))
        for model in (one for one in members if isinstance(one, ExternalSpec)):
            assert self.history.dates is not None
            dates, last = np.sort(np.array(model.dates, "datetime64[D]")), self.history.dates[-1]
            if late := (dates > last).sum():
                message = f"{late} rows of {model.name} are dated after the history's end, {last}, and were not used."
                yield Notice(code="external_rows_unused", message=message)
            if (last - dates[-1]).astype(int) > np.diff(dates).astype(int).max(initial=31):
                message = f"The last row of {model.name} is from {dates[-1]}, and was held ever since."
                yield Notice(code="external_stale", message=message)


def availability_today(desk: Desk, window: int) -> Ints:
    today: Ints = desk.history.availability(window, np.array([desk.history.periods]), desk.frozen)[0]
    return today


def check_today(desk: Desk, windows: Iterable[int], settings: Any, history: History) -> None:
    """Refuse a request that has no asset to hold today, or whose constraints cannot hold today."""
    for window in set(windows):
        availability = availability_today(desk, window)
        usable = np.flatnonzero(availability == Availability.USABLE)
        if not len(usable):
            lacks = "; ".join(
                f"{one.asset!r}: {one.reason}" for one in explanations.exclusions(availability, history)[:3]
            )
            message = (
                f"No asset can be used ({lacks}). An asset needs {COVERAGE:.0%} of the last {window} periods, "
                "and the very last. Set a shorter `window`, or `start` and `end`."
            )
            raise InputError(Fault("no_usable_assets", message, "history"))
        if availability.any():
            _check_calendars(history, window, availability)
        if desk.mandate:
            refuse_if_any(conflicts(desk.mandate, settings.constraints, history, usable))


def _check_calendars(history: History, window: int, availability: Ints) -> None:
    """Listings and delistings may leave most assets out. Holes alone must not."""
    known, span = history.known[-window:], max(1, window // 20)
    patchy = (
        (availability == Availability.TOO_LITTLE_DATA) & known[:span].any(axis=0) & known[-span:].any(axis=0)
    )
    if patchy.sum() > (availability == Availability.USABLE).sum():
        message = (
            f"Most assets lack over {1 - COVERAGE:.0%} of the window ({listing(history.named(patchy))}), as when "
            "markets with different calendars share a table. Set `frequency` to `weekly`, or send prices, "
            "which are carried over holes; or `exclude` one kind."
        )
        raise InputError(Fault("mixed_calendars", message, "history"))
