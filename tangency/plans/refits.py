"""When a request refits, and which assets may be held then."""

from collections.abc import Iterator

import numpy as np

from api_schemas.requests import Membership, RefitSettings
from tangency.arrays import Dates, Ints
from tangency.catalogue import CalendarEnd
from tangency.data.history import History
from tangency.data.table import listing
from tangency.errors import Fault
from tangency.estimates.forecast import DatedRows
from tangency.limits import Limits
from tangency.notices import Notice
from tangency.plans.constraints import misspelt
from tangency.plans.own_estimates import dated_faults, dated_rows

MONTHS = {"month-end": 1, "quarter-end": 3, "year-end": 12}
A_MONDAY = np.datetime64("1970-01-05")


def refit_faults(request: RefitSettings, history: History, limits: Limits) -> Iterator[Fault]:
    if request.refit_on and request.refit_every:
        yield Fault("conflicting_fields", "Give `refit_on` or `refit_every`, not both.", "refit_on")
    if request.refit_on and history.dates is None:
        yield Fault(
            "missing_dates", "`refit_on` needs a history with `dates`. Use `refit_every`.", "refit_on"
        )
    if (table := request.membership) is None:
        return
    yield from dated_faults("membership", table.assets, table.dates, table.values, history)
    yield from limits.excess("max_cells", len(table.dates) * history.asset_count, "cells of membership")
    if history.columns.keys().isdisjoint(table.assets):
        message = f"`membership` names none of the history's assets, which are {listing(history.assets)}."
        yield Fault("unknown_asset", message, "membership.assets")
    else:
        known, remedy = [*history.assets, *history.unselected], "If it is another asset, name that one too."
        yield from misspelt(set(table.assets), known, "membership.assets", remedy)


def refit_ends(settings: RefitSettings, history: History, window: int) -> Ints:
    """The ends before today, from the first full window on."""
    if settings.refit_on is None:
        return np.arange(window, history.periods, settings.refit_every)
    assert history.dates is not None
    ends = np.flatnonzero(np.diff(_calendar_numbers(history.dates, settings.refit_on))) + 1
    return ends[ends >= window]


def members_of(table: Membership | None, history: History) -> DatedRows | None:
    return None if table is None else dated_rows(table.assets, table.dates, table.values, history)


def membership_notices(table: Membership | None, history: History, benchmark: str | None) -> Iterator[Notice]:
    if table is None:
        return
    named, known = {*table.assets, benchmark}, {*history.assets, *history.unselected}
    if unnamed := [name for name in history.assets if name not in named]:
        message = f"`membership` does not name {listing(unnamed)}, so they never count as members."
        yield Notice("membership_incomplete", message, unnamed)
    ever = np.any(table.values, axis=0)
    if absent := [name for name, was in zip(table.assets, ever, strict=True) if was and name not in known]:
        message = (
            f"The history lacks members, which so could not be held: {listing(absent)}. "
            "If they are the ones that failed, the past looks better than it was."
        )
        yield Notice("members_without_history", message, absent)


def _calendar_numbers(dates: Dates, unit: CalendarEnd) -> Ints:
    """A number for each date's week, which ends on Sunday, or for its month, quarter or year."""
    if unit == "week-end":
        return (dates - A_MONDAY).astype(np.int64) // 7
    return dates.astype("datetime64[M]").astype(np.int64) // MONTHS[unit]
