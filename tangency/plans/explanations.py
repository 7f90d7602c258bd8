"""Flags and data faults in words: why something failed, and what deserves a warning."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from api_schemas.constraints import Constraints
from api_schemas.results import Excluded
from api_schemas.strategies import ExternalSpec, OptimalSpec, Spec
from tangency.arrays import Ints
from tangency.catalogue import RULES
from tangency.data.history import COVERAGE, Availability, History
from tangency.data.table import listing
from tangency.errors import Fault
from tangency.estimates.batches import RollingWindows
from tangency.flags import FAILURES, Flag, first_failure
from tangency.notices import Notice
from tangency.strategies.resampling import Resampled
from tangency.strategies.rules import Rule
from tangency.strategies.tracks import Rolling, Track

FAILED = {
    Flag.NO_FACTORS: "it needs `factors`, the assets that it treats as factors",
    Flag.TOO_FEW_PERIODS: "it needs {need}, and it has {periods} periods for {assets} assets. {shrink}",
    Flag.CONSTANT_ASSET: "an asset's returns are constant in the periods that it uses. Use more periods",
    Flag.SINGULAR: "the covariance is singular: an asset is a mix of others, or too few periods differ. {shrink}",
    Flag.ZERO_SUM: "its weights sum to zero, so they cannot be scaled to a budget. Use `utility` or `kwz`",
    Flag.NOT_STARTED: "it has fewer than `min_history` periods of past weights",
    Flag.CONSTANT_RETURNS: "its past returns are constant",
    Flag.NO_INSTRUMENTS: "none of its instruments can be computed in every window",
    Flag.NO_FORECAST: "its forecast lacks an asset that it could hold, or its prior cannot be computed",
    Flag.NO_SOLUTION: "its optimisation has no finite answer. {shrink}",
}
WARNED = {
    Flag.CASH: "no asset is worth holding long, so the rule holds cash",
    Flag.NO_POSITIVE_MEAN: "no allowed portfolio has a positive mean, so the least risky stands in",
    Flag.OWN_LIMITS_DROPPED: "the rule's own lower bound conflicts with the constraints, and was dropped",
    Flag.LIMITS_RELAXED: "the constraints could not all hold, and gave way as little as possible",
    Flag.TURNED_LONG: "the rule's answer was net short, and the constraints turned it long",
    Flag.NO_USABLE_FIT: "no fit was usable, so equal weights stand in",
    Flag.MODEL_TRIMMED: "weights on assets that were left out, for their data or by `membership`, were set to 0",
    Flag.NO_ASSETS: "no asset had enough data, so nothing was held",
    Flag.TURNOVER_EXCEEDED: "the limits on positions took more trading than `max_turnover`",
    Flag.MOVED: "the constraints moved the weights from the strategy's own",
}
LACKING = {
    Availability.TOO_LITTLE_DATA: f"it has values, stale prices aside, for under {COVERAGE:.0%} of the window",
    Availability.NO_LATEST_VALUE: "it has no value for the last period",
    Availability.CONSTANT: "its latest returns are constant, as those of cash or a stale price are",
    Availability.NOT_A_MEMBER: "it is not in `membership`",
}


def failure(name: str, flags: int, rolling: Rolling, history: History, end: int) -> Fault:
    flag, strategy = first_failure(flags), rolling.strategy
    rule = strategy.base if isinstance(strategy, Resampled) else strategy
    facts = {"shrink": "Set its `covariance` to `ledoit-wolf`"}
    if isinstance(rule, Rule):
        if "covariance" not in RULES[rule.name].options:
            facts["shrink"] = "Use fewer assets, or a rule that takes a shrunk `covariance`, such as `kwz`"
        assets = (
            strategy.size(history.asset_count) if isinstance(strategy, Resampled) else history.asset_count
        )
        need = (*RULES[rule.name].needs, "more than N + 4 periods")[0]
        facts |= {
            "need": need,
            "periods": str(rule.lookback or rolling.window),
            "assets": f"N = {assets:.0f}",
        }
    draws = "most of its draws failed, because " if flags & Flag.DRAWS_FAILED else ""
    where = "" if flag is Flag.NO_FACTORS else f" in the window to {history.when(end - 1)}"
    message = f"`{name}` cannot be computed{where}: {draws}{FAILED[flag].format(**facts)}."
    return Fault(str(flag.name).lower(), message, "factors" if flag is Flag.NO_FACTORS else None)


def track_failure(name: str, track: Track, rolling: Rolling, history: History) -> Fault | None:
    failed = np.flatnonzero(track.flags & FAILURES)
    return (
        failure(name, track.flags[failed[0]], rolling, history, track.ends[failed[0]])
        if len(failed)
        else None
    )


def flag_notices(tracks: Mapping[str, Track], history: History) -> list[Notice]:
    raised = {name: int(np.bitwise_or.reduce(track.flags)) for name, track in tracks.items()}
    notices = []
    for flag, words in WARNED.items() if any(raised.values()) else ():
        if names := [name for name, flags in raised.items() if flags & flag]:
            ends = np.unique(
                np.concatenate([tracks[name].ends[tracks[name].flags & flag != 0] for name in names])
            )
            times = f" at {len(ends)} refits, first" if len(ends) > 1 else ""
            message = f"For {listing(names)},{times} as of {history.when(ends[0] - 1)}: {words}."
            notices.append(Notice("target_moved" if flag is Flag.MOVED else str(flag.name).lower(), message))
    return notices


def draw_notices(name: str, rolling: Rolling, track: Track) -> list[Notice]:
    resampled, notices = rolling.strategy, []
    if not isinstance(resampled, Resampled):
        return []
    if failed := int(np.ceil(track.failed_draws.sum() - 1e-9)):
        made = resampled.draws * len(track.ends)
        message = (
            f"For {name}, {failed} of {made} draws failed and the rest were averaged. A redrawn sample has fewer "
            "distinct periods than the history, so its covariance is singular sooner: try a shrunk `covariance`."
        )
        notices.append(Notice(code="draws_failed", message=message))
    if isinstance(base := resampled.base, Rule) and not base.is_invested and base.floor < 0:
        message = (
            f"`{base.name}` divides by a sum that can be near zero, so the average in {name} does not "
            "settle as the draws grow. Resample `utility` instead."
        )
        notices.append(Notice(code="unstable_average", message=message))
    return notices


def dated_notices(specs: Sequence[Spec], history: History) -> Iterator[Notice]:
    """Of the caller's rows and views whose dates do not suit the history's."""
    if (last := history.date(-1)) is None:
        return
    for spec in (one for outer in specs for one in within(outer)):
        forecast = spec.forecast if isinstance(spec, OptimalSpec) else None
        name = f"the forecast of {spec.name}" if forecast and spec.name else spec.name or "the forecast"
        if days := spec.dates if isinstance(spec, ExternalSpec) else forecast and forecast.dates:
            dates, end = np.sort(np.array(days, "datetime64[D]")), np.datetime64(last)
            if late := (dates > end).sum():
                message = (
                    f"{late} rows of {name} are dated after the history's end, {last}, and were not used."
                )
                yield Notice("external_rows_unused", message)
            if (end - dates[-1]).astype(int) > np.diff(dates).astype(int).max(initial=31):
                yield Notice(
                    "external_stale", f"The last row of {name} is from {dates[-1]}, and has stood ever since."
                )
        for place, view in enumerate(forecast.views if forecast else ()):
            if view.since and view.since > last:
                message = f"`views[{place}]` of {name} is from {view.since}, after the history's end, and was not used."
                yield Notice("view_not_in_force", message)
            elif view.until and view.until < last:
                yield Notice("view_expired", f"`views[{place}]` of {name} was not used after {view.until}.")


def unused_forecasts(specs: Sequence[Spec], constraints: Constraints) -> Iterator[Notice]:
    for spec in specs if constraints.min_return is None else ():
        if isinstance(spec, OptimalSpec) and spec.objective in ("min-risk", "risk-budget") and spec.forecast:
            message = (
                f"The objective `{spec.objective}` takes no account of returns, so the forecast and its views moved "
                "no weight. For them to count, set `objective` to `utility`, or give `min_return`."
            )
            yield Notice("forecast_unused", message)


def within(spec: object) -> Iterator[Spec]:
    """A strategy, and all that it is made of."""
    if isinstance(spec, Spec):
        yield spec
        prior = spec.forecast.prior if isinstance(spec, OptimalSpec) and spec.forecast else None
        for part in (*(getattr(spec, "listed", ())), getattr(spec, "base", None), prior):
            yield from within(part)


def exclusions(availability: Ints, history: History) -> list[Excluded]:
    names = history.named(availability != Availability.USABLE)
    return [
        Excluded(asset=name, reason=LACKING[Availability(availability[history.columns[name]])])
        for name in names
    ]


def data_notices(windows: RollingWindows, window: int, ends: Ints) -> list[Notice]:
    """What was left out or filled in the windows before `ends`."""
    history, availability, notices = windows.history, windows.availability(window, ends), []
    when = "" if len(ends) == 1 else " at some refits"
    for lack, words in LACKING.items() if availability.any() else ():
        if names := history.named((availability == lack).any(axis=0)):
            message = f"Left out{when}, each because {words}: {listing(names)}."
            notices.append(Notice(code=lack.name.lower(), message=message, assets=names))
    if history.is_complete:
        return notices
    used = availability == Availability.USABLE
    for code, holes, words in (
        ("prices_carried_forward", history.known & ~history.priced, "Missing prices were carried forward"),
        (
            "returns_filled",
            ~history.known,
            "For estimation, missing returns were filled from the other assets",
        ),
    ):
        counts = np.cumulative_sum(holes, axis=0, dtype=np.int32, include_initial=True)
        if names := history.named((used & (counts[ends] > counts[ends - window])).any(axis=0)):
            notices.append(Notice(code=code, message=f"{words}: {listing(names)}.", assets=names))
    return notices
