"""From a table as it was sent to a clean history of excess returns."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from weakref import WeakKeyDictionary

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.data import periods, plausibility, risk_free, selection, splits, units
from tangency.data.calendar import Calendar
from tangency.data.columns import Columns
from tangency.data.history import CARRY_FORWARD, History, Quote, Summary
from tangency.data.meaning import Options
from tangency.data.names import unknown_names
from tangency.data.shifts import check_shifts
from tangency.data.slow_assets import check_slow_assets
from tangency.data.table import Table
from tangency.errors import refusal, refuse_if_any
from tangency.notices import Notice

__all__ = ["clean", "unknown_names"]

LISTED_RATE = ""  # the column that `risk_free` becomes; no asset has this name

# A stored table is asked the same question again and again, so each remembers its last cleaning.
_LAST_CLEANED: WeakKeyDictionary[Table, tuple[object, History]] = WeakKeyDictionary()


def clean(table: Table, options: object, aside: Iterable[str] = ()) -> History:
    """The history that `options` select: an `Options`, or any object with its fields.

    Those of `aside` that are unselected columns get excess returns too, to serve as benchmarks.
    """
    asked, last = (Options.of(options), frozenset(aside)), _LAST_CLEANED.get(table)
    if last is None or last[0] != asked:
        with np.errstate(all="ignore"):  # absurd values are refused by name, further on
            last = _LAST_CLEANED[table] = (
                asked,
                _clean(table, asked[0].with_defaults(table.meaning), asked[1]),
            )
    return last[1]


def _clean(sent: Table, options: Options, aside: frozenset[str]) -> History:
    refuse_if_any(selection.option_faults(sent, options))
    is_prices, assets = options.kind == "prices", selection.chosen_assets(sent, options)
    unselected = frozenset(sent.assets) - {*assets}
    table = periods.aligned(_with_listed_rate(sent, options), is_prices=is_prices)
    chosen = table.columns(sorted(assets))
    rows, notices = selection.chosen_rows(table, options, chosen.values)
    ends = _period_ends(table, rows, options)
    calendar = None if table.dates is None else Calendar(table.dates[rows])
    rows_a_year = calendar.rough_year(options.periods_per_year) if calendar else options.periods_per_year or 1
    returns, known, priced, remarks = _returns(chosen, rows, ends, options, rows_a_year)

    if calendar and options.frequency:
        calendar = Calendar(calendar.dates[ends])
    dates = calendar.dates[is_prices:] if calendar else None
    columns = Columns(chosen.assets, returns, rows_a_year)
    check_slow_assets(columns, dates, options)
    check_shifts(columns, chosen.values, options)
    year = columns.year = calendar.settled_year(options.periods_per_year) if calendar else rows_a_year
    if calendar:
        remarks += calendar.gap_notices() + calendar.partial_notices()
        if is_prices and (long := calendar.missing > CARRY_FORWARD).any():
            known = known & ~long[:, None]  # as after a long gap in one asset's prices

    rates = _rates(table, rows[ends], rows[0], options, year)
    if rates.any():
        risk_free.check_subtraction(assets, options)
    taken_off = rates * (options.kind != "excess_returns")
    remarks += risk_free.check_cash(columns, taken_off, options)
    excess = returns - taken_off[:, None]
    if not known.all():
        excess[np.isnan(excess)] = 0
    remarks += risk_free.rate_notices(options) + plausibility.twin_notices(chosen.assets, excess)
    remarks += plausibility.last_row_notices(chosen.assets, priced)
    remarks += plausibility.repeat_notices(chosen.rows(rows[-2:]))

    others = {}
    for name in sorted(aside & unselected):
        as_asset = options if name != options.risk_free_column else replace(options, accept=["*"])
        own, *_, doubts = _returns(table.columns([name]), rows, ends, as_asset, rows_a_year)
        others[name], remarks = own[:, 0] - taken_off, remarks + doubts

    start, end = (None, None) if dates is None else dates[[0, -1]].tolist()
    summary = Summary(
        dataset=options.dataset,
        assets=len(assets),
        periods=len(excess),
        start=start,
        end=end,
        periods_per_year=year,
        kind=options.kind or "returns",
        unit=options.unit or "decimal",
        is_excess=options.has_rate or options.kind == "excess_returns",
    )
    return History(
        assets,
        dates,
        excess,
        known,
        priced,
        rates,
        year,
        summary,
        (*table.notices, *notices, *remarks),
        unselected,
        _last_prices(sent, options.end) if is_prices else {},
        others,
    )


def _with_listed_rate(table: Table, options: Options) -> Table:
    if options.risk_free is None:
        return table
    rates = np.array(options.risk_free)[np.array(options.dates).argsort() if options.dates else slice(None)]
    values = np.column_stack([table.values, rates])
    return replace(table, assets=(*table.assets, LISTED_RATE), values=values, raw_closes=None)


def _period_ends(table: Table, rows: Ints, options: Options) -> Ints:
    """The place among `rows` at which each period ends."""
    if not options.frequency or table.dates is None:
        return np.arange(len(rows))
    firsts = periods.first_rows(periods.period_numbers(table.dates[rows], options.frequency))
    if len(firsts) < 2 + (options.kind == "prices"):
        message = (
            f"The history has fewer than 2 {options.frequency} returns. Send more, or change `frequency`."
        )
        raise refusal("history_too_short", message, "history.frequency")
    return periods.last_rows(firsts, len(rows))


def _returns(
    table: Table, rows: Ints, ends: Ints, options: Options, year: float
) -> tuple[Floats, Bools, Bools, list[Notice]]:
    """Each period's checked, decimal returns, with `History.known` and `History.priced`."""
    firsts = np.append(0, ends[:-1] + 1)
    wanted = slice(None) if len(rows) == len(table.values) else rows
    if options.kind == "prices":
        plausibility.check_prices(table.rows(wanted), year, options)
        table = splits.with_stated_splits(table, options)
        moves = splits.large_moves(table, year, options, slice(rows[0], rows[-1] + 1))
        table, notices = splits.adjusted(table, moves, options)
        table = table.rows(wanted)
        prices = periods.last_values(table.values, firsts) if options.frequency else table.values
        returns, known, priced = _price_returns(prices)
        dates = None if table.dates is None else table.dates[ends[1:]]
        plausibility.check_magnitudes(Table(table.assets, dates, returns))
        return returns, known, priced, notices
    table = table.rows(wanted)
    sent = Columns(table.assets, table.values, year)
    if options.percent_columns:
        sent = replace(sent, values=sent.values * np.where(sent.among(options.percent_columns), 0.01, 1))
    units.check_one_scale(sent, table.dates, options)
    notices = plausibility.check_returns(sent, options, has_signs=table.settled_by_file("unit"))
    returns = sent.values * 0.01 if options.unit == "percent" else sent.values
    returns = np.expm1(returns) if options.kind == "log_returns" else returns
    plausibility.check_magnitudes(replace(table, values=returns))
    returns = periods.compounded(returns, firsts) if options.frequency else returns
    known = ~np.isnan(returns)
    return returns, known, known, notices


def _rates(table: Table, lasts: Ints, first: int, options: Options, year: float) -> Floats:
    """The risk-free return of each period of returns. `lasts` are the rows at which the periods end."""
    is_prices = options.kind == "prices"
    if options.risk_free is None and options.risk_free_column is None:
        return np.full(len(lasts) - is_prices, (1 + (options.risk_free_annual or 0)) ** (1 / year) - 1)
    firsts = (np.append(first, lasts[:-1] + 1) if options.frequency else lasts)[is_prices:]
    column, lasts = table.assets.index(options.risk_free_column or LISTED_RATE), lasts[is_prices:]
    if options.risk_free_column in (options.percent_columns or ()):
        options = replace(options, risk_free_unit="percent")
    rates = risk_free.risk_free_returns(table.values[:, column], firsts, lasts, options, year)
    if np.isnan(rates).any():
        place = table.place(lasts[np.isnan(rates).argmax()], column)
        message = f"The risk-free column has no value for {place}. Fill it, or set `start` or `end`."
        raise refusal("missing_risk_free", message, "history.risk_free_column")
    return rates


def _last_prices(table: Table, end: date | None) -> dict[str, Quote]:
    if end and table.dates is not None:
        table = table.rows(slice(np.searchsorted(table.dates, np.datetime64(end), "right")))
    columns, rows = np.arange(len(table.assets)), np.full(len(table.assets), len(table.values) - 1)
    ended = np.isnan(table.values[-1])
    rows[ended] -= np.isnan(table.values[::-1, ended]).argmin(axis=0)
    prices = table.values[rows, columns]
    if table.raw_closes is not None:
        prices = np.where((raw := table.raw_closes[rows, columns]) > 0, raw, prices)
    days = [None] * len(rows) if table.dates is None else table.dates[rows].tolist()
    quotes = zip(table.assets, prices.tolist(), days, strict=True)
    return {name: Quote(price, day) for name, price, day in quotes if price > 0}


def _price_returns(prices: Floats) -> tuple[Floats, Bools, Bools]:
    """Returns, whether each is fit for estimation, and whether its period has a price.

    A price stands for a few periods. After a longer gap a holder still earns the whole move, in the period
    of the next price, but that return is not one period's.
    """
    present = ~np.isnan(prices)
    if present.all():
        return prices[1:] / prices[:-1] - 1, present[1:], present[1:]
    rows = np.arange(len(prices), dtype=np.int32)[:, None]
    latest = np.maximum.accumulate(present * rows, axis=0)
    carried = np.take_along_axis(prices, latest, axis=0)
    returns, fresh = carried[1:] / carried[:-1] - 1, rows - latest <= CARRY_FORWARD
    returns[~fresh[1:]] = np.nan
    exists = ~np.isnan(returns)
    return returns, exists & fresh[:-1], exists & present[1:]
