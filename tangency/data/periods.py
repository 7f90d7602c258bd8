"""One row for each period, when assets are priced on different days."""

from dataclasses import replace

import numpy as np

from tangency.arrays import Dates, Floats, Ints
from tangency.data.calendar import RUN, days_between
from tangency.data.table import Table
from tangency.days import ONE_DAY
from tangency.notices import Notice

MONTHS = {"monthly": 1, "quarterly": 3, "yearly": 12}
# The working days by which two ends of one period usually differ at most, and the days that it may last.
ENDS = {"monthly": (3, 27, 375), "weekly": (1, 6, 16)}


def period_numbers(dates: Dates, frequency: str) -> Ints:
    """The calendar period of each date. Weeks end on Sunday; among weekdays, a weekend belongs to Monday."""
    if frequency == "weekdays":
        return np.busday_offset(dates, 0, roll="forward").astype(np.int64)
    if frequency == "weekly":
        return (dates.astype(np.int64) + 3) // 7
    return dates.astype("M8[M]").astype(np.int64) // MONTHS[frequency]


def first_rows(numbers: Ints) -> Ints:
    """Where each run of equal numbers begins."""
    return np.flatnonzero(np.append(True, numbers[1:] != numbers[:-1]))


def last_rows(firsts: Ints, count: int) -> Ints:
    return np.append(firsts[1:] - 1, count - 1)


def last_values(values: Floats, firsts: Ints) -> Floats:
    """Each column's last value in each group of rows, or NaN."""
    rows = np.arange(len(values), dtype=np.int32)[:, None]
    latest = np.maximum.reduceat(~np.isnan(values) * rows, firsts)
    return np.take_along_axis(values, np.maximum(latest, firsts[:, None]), axis=0)


def compounded(returns: Floats, firsts: Ints) -> Floats:
    """Each column's return over each group of rows. A day without a value adds nothing; a group without is NaN."""
    missing = np.isnan(returns)
    growth = np.multiply.reduceat(np.where(missing, 1, 1 + returns), firsts)
    return np.where(np.logical_and.reduceat(missing, firsts), np.nan, growth - 1)


def aligned(table: Table, *, is_prices: bool) -> Table:
    """The table with one row for a month or week that has several ends, such as a Friday and a Sunday."""
    if table.dates is None or (firsts := _near_ends(table.dates)) is None:
        return table
    values = table.values
    moved = np.where(values == 0, np.nan, values)  # a join may have filled the other day with 0
    if not is_prices:
        own = ~np.isnan(moved) & (values != np.roll(values, 1, axis=0))
        if np.add.reduceat(own, firsts, dtype=np.int64).max() > 1:
            return table
    merged = last_values(moved, firsts)
    message = (
        f"{len(values) - len(firsts)} rows were joined to the next, which ends the same month or week a few "
        "days later."
    )
    return replace(
        table,
        dates=table.dates[last_rows(firsts, len(values))],
        values=np.where(np.isnan(merged), last_values(values, firsts), merged),
        raw_closes=None if table.raw_closes is None else last_values(table.raw_closes, firsts),
        notices=(*table.notices, Notice("period_ends_joined", message)),
    )


def _near_ends(dates: Dates) -> Ints | None:
    """The first row of each period, if some periods have several rows and all of those are close together."""
    if len(dates) < RUN or days_between(dates).mean() < 2:
        return None
    working = np.busday_count(dates[0], dates + ONE_DAY)
    for frequency, (near, shortest, longest) in ENDS.items():
        joins = (np.diff(period_numbers(dates, frequency)) == 0) & (np.diff(working) <= 2 * near)
        firsts = np.flatnonzero(np.append(True, ~joins))
        lasts = last_rows(firsts, len(dates))
        spans = (working[lasts] - working[firsts])[lasts > firsts]
        is_close = len(spans) and np.median(spans) <= near and spans.max() <= 2 * near
        if is_close and len(firsts) >= RUN and shortest <= np.median(days_between(dates[lasts])) <= longest:
            return firsts
    return None
