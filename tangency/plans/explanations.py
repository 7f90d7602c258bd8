"""Flags and data faults in words: why something failed, and what deserves a warning."""

from collections.abc import Mapping

import numpy as np

from api_schemas.results import Excluded
from tangency.arrays import Ints
from tangency.data.history import COVERAGE, Availability, History
from tangency.data.table import listing
from tangency.errors import Fault
from tangency.flags import FAILURES, Flag, first_failure
from tangency.notices import Notice
from tangency.plans.recipes import base_rule
from tangency.strategies.resampling import Resampled
from tangency.strategies.rules import RULES
from tangency.strategies.tracks import Desk, Lane, Track

FAILED = {
    Flag.NO_FACTORS: "it needs `factors`, the assets that it treats as factors",
    Flag.TOO_FEW_PERIODS: "it needs {need}, and it has {periods} periods for {assets} assets. {shrink}",
    Flag.CONSTANT_ASSET: "an asset's returns are constant in the periods that it uses. Use more periods",
    Flag.SINGULAR: "the covariance is singular: an asset is a mix of others, or too few periods differ. {shrink}",
    Flag.ZERO_SUM: "its weights sum to zero, so they cannot be scaled to a budget. Use `utility` or `kwz`",
    Flag.NOT_STARTED: "it has fewer than `min_history` periods of past weights",
    Flag.CONSTANT_RETURNS: "its past returns are constant",
    Flag.NO_INSTRUMENTS: "none of its instruments can be computed in every window",
    Flag.NO_SOLUTION: "its optimisation has no finite answer. {shrink}",
}
WARNED = {
    Flag.CASH: "no asset is worth holding long, so the rule holds cash",
    Flag.NO_POSITIVE_MEAN: "no allowed portfolio has a positive mean, so minimum variance stands in",
    Flag.OWN_LIMITS_DROPPED: "the rule's own lower bound conflicts with the constraints, and was dropped",
    Flag.LIMITS_RELAXED: "the assets with data could not meet the constraints, which gave way as little as possible",
    Flag.TURNED_LONG: "the rule's answer was net short, and the constraints turned it long",
    Flag.NO_USABLE_FIT: "no fit was usable, so equal weights stand in",
    Flag.MODEL_TRIMMED: "weights on assets that were left out for their data were set to 0",
    Flag.NO_ASSETS: "no asset had enough data, so nothing was held",
    Flag.TURNOVER_EXCEEDED: "being fully invested within the other limits took more trading than `max_turnover`",
}
LACKING = {
    Availability.TOO_LITTLE_DATA: f"it has values, stale prices aside, for under {COVERAGE:.0%} of the window",
    Availability.NO_LATEST_VALUE: "it has no value for the last period",
    Availability.CONSTANT: "its latest returns are constant, as those of cash or a stale price are",
}


def failure(name: str, flags: int, lane: Lane | None, history: History, end: int) -> Fault:
    flag, rule = first_failure(flags), lane and base_rule(lane.recipe)
    facts = {"shrink": "Set its `covariance` to `ledoit-wolf`"}
    if lane and rule:
        if "covariance" not in RULES[rule.name].options:
            facts["shrink"] = "Use fewer assets, or a rule that takes a shrunk `covariance`, such as `kwz`"
        assets = (
            lane.recipe.size(history.asset_count)
            if isinstance(lane.recipe, Resampled)
            else history.asset_count
        )
        need = (*RULES[rule.name].needs, "more than N + 4 periods")[0]
        facts |= {"need": need, "periods": str(rule.lookback or lane.window), "assets": f"N = {assets:.0f}"}
    draws = "most of its draws failed, because " if flags & Flag.DRAWS_FAILED else ""
    where = "" if flag is Flag.NO_FACTORS else f" in the window to {history.when(end - 1)}"
    message = f"`{name}` cannot be computed{where}: {draws}{FAILED[flag].format(**facts)}."
    return Fault(str(flag.name).lower(), message, "factors" if flag is Flag.NO_FACTORS else None)


def track_failure(name: str, track: Track, lane: Lane | None, history: History) -> Fault | None:
    failed = np.flatnonzero(track.flags & FAILURES)
    return (
        failure(name, track.flags[failed[0]], lane, history, track.ends[failed[0]]) if len(failed) else None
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
            notices.append(Notice(code=str(flag.name).lower(), message=message))
    return notices


def draw_notices(name: str, lane: Lane, track: Track) -> list[Notice]:
    recipe, notices = lane.recipe, []
    if not isinstance(recipe, Resampled):
        return []
    if failed := int(np.ceil(track.failed_draws.sum() - 1e-9)):
        made = recipe.draws * len(track.ends)
        message = (
            f"For {name}, {failed} of {made} draws failed and the rest were averaged. A redrawn sample has fewer "
            "distinct periods than the history, so its covariance is singular sooner: try a shrunk `covariance`."
        )
        notices.append(Notice(code="draws_failed", message=message))
    if (base := RULES[recipe.base.name]).normalised and base.floor < 0:
        message = (
            f"`{recipe.base.name}` divides by a sum that can be near zero, so the average in {name} does not "
            "settle as the draws grow. Resample `utility` instead."
        )
        notices.append(Notice(code="unstable_average", message=message))
    return notices


def exclusions(availability: Ints, history: History) -> list[Excluded]:
    names = history.named(availability != Availability.USABLE)
    return [
        Excluded(asset=name, reason=LACKING[Availability(availability[history.columns[name]])])
        for name in names
    ]


def data_notices(desk: Desk, history: History, window: int, ends: Ints) -> list[Notice]:
    """What was left out or filled in the windows before `ends`."""
    history, notices = desk.history, []
    availability = history.availability(window, ends, desk.frozen)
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
