"""The columns and rows that a request selects."""

from collections.abc import Iterable
from datetime import date

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.data.meaning import RISK_FREE_FIELDS, Meaning, Options
from tangency.data.names import unknown_names
from tangency.data.periods import first_rows, period_numbers
from tangency.data.table import Table
from tangency.errors import Fault, refusal
from tangency.notices import Notice


def meaning_faults(table: Table, meaning: Meaning) -> Iterable[Fault]:
    """Names in a meaning that are no columns of the table."""
    columns = {"*", *table.assets}
    named = {
        "risk_free_column": [meaning.risk_free_column] if meaning.risk_free_column else [],
        "percent_columns": meaning.percent_columns or [],
        "accept": [name.rpartition("@")[0] or name for name in meaning.accept or () if name not in columns],
        "split_ratios": [split.rpartition("@")[0] for split in meaning.split_ratios or ()],
    }
    for field, names in named.items():
        yield from unknown_names(names, table.assets, f"history.{field}")


def option_faults(table: Table, options: Options) -> Iterable[Fault]:
    yield from unknown_names(options.include or [], table.assets, "history.include")
    yield from unknown_names(options.exclude or [], table.assets, "history.exclude")
    yield from meaning_faults(table, options)
    if options.percent_columns and (options.unit == "percent" or options.kind == "prices"):
        message = (
            "`percent_columns` is for returns whose other columns are in decimals. Leave it out, or `unit`."
        )
        yield Fault("conflicting_fields", message, "history.percent_columns")
    if options.split_ratios and options.kind != "prices":
        yield Fault("conflicting_fields", "`split_ratios` needs prices.", "history.split_ratios")
    if (options.risk_free_kind or options.risk_free_unit) and not (
        options.risk_free_column or options.risk_free
    ):
        message = (
            "`risk_free_kind` and `risk_free_unit` describe `risk_free_column` or `risk_free`. Give one."
        )
        yield Fault("conflicting_fields", message, "history.risk_free_column")
    if sum(getattr(options, field) is not None for field in RISK_FREE_FIELDS) > 1:
        message = "Give only one of `risk_free_column`, `risk_free_annual` and `risk_free`."
        yield Fault("conflicting_fields", message, "history")
    if options.risk_free is not None and len(options.risk_free) != len(table.values):
        message = f"`risk_free` has {len(options.risk_free)} values for {len(table.values)} rows. Give one for each."
        yield Fault("ragged_rows", message, "history.risk_free")
    elif options.risk_free and not options.dates and any(n.code == "dates_sorted" for n in table.notices):
        message = (
            "The rows were sorted by date, so `risk_free` could be in either order. Use `risk_free_column`."
        )
        yield Fault("ambiguous_order", message, "history.risk_free")
    if table.dates is None and options.periods_per_year is None:
        message = "The history has no dates. Give `dates`, or `periods_per_year` (12, 52, 252 or 365)."
        yield Fault("unknown_frequency", message, "history.periods_per_year")
    if table.dates is None and (options.start or options.end or options.frequency):
        yield Fault(
            "missing_dates", "`start`, `end` and `frequency` need a history with `dates`.", "history.dates"
        )


def chosen_assets(table: Table, options: Options) -> tuple[str, ...]:
    wanted = set(table.assets if options.include is None else options.include)
    wanted -= {*(options.exclude or []), options.risk_free_column}
    if not wanted:
        raise refusal("empty_history", "No asset is left. Check `include` and `exclude`.", "history")
    return tuple(name for name in table.assets if name in wanted)


def chosen_rows(table: Table, options: Options, values: Floats) -> tuple[Ints, list[Notice]]:
    """The rows from `start` to `end` that hold any value, and for prices the one before them.

    With `frequency`, the period in which `start` lies is used whole, and a broken first one is not used.
    """
    filled, notices = np.logical_or.reduce(~np.isnan(values), axis=1), []
    wanted = np.ones(len(values), np.bool_)
    if table.dates is not None:
        wanted = (table.dates >= np.datetime64(options.start or date.min)) & (
            table.dates <= np.datetime64(options.end or date.max)
        )
        if options.frequency and wanted.any():
            periods = period_numbers(table.dates, options.frequency)
            wanted[: wanted.argmax()] = periods[: wanted.argmax()] == periods[wanted.argmax()]
    rows, is_prices = np.flatnonzero(wanted & filled), options.kind == "prices"
    if is_prices and len(rows):
        rows = np.append(np.flatnonzero(filled[: rows[0]])[-1:], rows)
    elif options.frequency and table.dates is not None and len(rows):
        counts = np.diff(first_rows(period_numbers(table.dates[rows], options.frequency)))
        if len(counts) > 1 and counts[0] < 0.75 * counts[1]:  # the data begins within a period
            wanted[: rows[counts[0]]], rows = False, rows[counts[0] :]
    if len(rows) < 2 + is_prices:
        message = "The history needs at least 2 periods of returns. Send more, or widen `start` and `end`."
        raise refusal("history_too_short", message, "history")
    if len(empty := np.flatnonzero(wanted & ~filled)):
        last = f"row {empty[-1] + 1}" if table.dates is None else table.dates[empty[-1]]
        message = f"{len(empty)} rows with no value at all were dropped; the latest is {last}."
        notices.append(Notice(code="empty_rows_dropped", message=message))
    return rows, notices
