"""From a table as it was sent to a clean history of excess returns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from tangency.arrays import Bools, Dates, Floats, Ints
from tangency.data import plausibility
from tangency.data.calendar import calendar_notices, periods_per_year
from tangency.data.history import CARRY_FORWARD, History, Quote, Summary
from tangency.data.meaning import RISK_FREE_FIELDS, Options
from tangency.data.table import Table
from tangency.errors import Fault, refusal, refuse_if_any
from tangency.notices import Notice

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


def unknown_names(names: Iterable[str], known: Sequence[str], field: str) -> list[Fault]:
    faults, members = [], set(known)
    for name in [name for name in dict.fromkeys(names) if name not in members][:10]:
        message = f"`{field}` names {name!r}, which is not an asset of the history."
        faults.append(Fault("unknown_asset", message, field, hint=partial(_nearest_name, name, known)))
    return faults


def _nearest_name(name: str, known: Sequence[str]) -> str:
    folded = {other.casefold(): other for other in known}
    return f"The nearest name is {folded[get_close_matches(name.casefold(), folded, n=1, cutoff=0)[0]]!r}."


def _clean(table: Table, history: Options, aside: frozenset[str]) -> History:
    refuse_if_any(_option_faults(table, history))
    is_prices, scale = history.kind == "prices", 0.01 if history.unit == "percent" else 1.0
    assets = _chosen_assets(table, history)
    place = {name: column for column, name in enumerate(table.assets)}
    values = table.values.take([place[name] for name in sorted(assets)], axis=1)
    rows, notices = _chosen_rows(table, history, values)
    dates = None if table.dates is None else table.dates[rows]
    chosen = Table(tuple(sorted(assets)), dates, values if len(rows) == len(values) else values[rows])
    year = history.periods_per_year or _inferred_year(table.dates if len(rows) < 3 else dates)

    if is_prices:
        notices += plausibility.check_prices(chosen)
        returns, known, priced = _price_returns(chosen.values)
        chosen = Table(chosen.assets, None if dates is None else dates[1:], returns)
        notices += plausibility.split_notices(chosen)
    else:
        chosen = replace(chosen, values=chosen.values * scale)
        notices += plausibility.check_returns(chosen, history, year)
        returns = np.expm1(chosen.values) if history.kind == "log_returns" else chosen.values
        known = priced = ~np.isnan(returns)
    plausibility.check_magnitudes(replace(chosen, values=returns))

    risk_free = _risk_free(table, history, rows, scale, year)
    if risk_free is None:
        notices += plausibility.check_cash(replace(chosen, values=returns), is_prices=is_prices)
        risk_free = np.zeros(len(returns))
    else:
        notices += plausibility.check_risk_free(risk_free, year)
    excess = returns - risk_free[:, None]
    excess[np.isnan(excess)] = 0
    notices += plausibility.twin_notices(chosen.assets, excess) + plausibility.last_row_notices(
        chosen.assets, priced
    )
    if dates is not None:
        notices += calendar_notices(dates, year)

    unselected, others = frozenset(table.assets) - {*assets}, {}
    for name in sorted(aside & unselected):
        column = table.values[rows, place[name], None]
        own = _price_returns(column)[0] if is_prices else column * scale
        others[name] = (np.expm1(own) if history.kind == "log_returns" else own)[:, 0] - risk_free

    start, end = (None, None) if chosen.dates is None else chosen.dates[[0, -1]].tolist()
    summary = Summary(
        dataset=history.dataset,
        assets=len(assets),
        periods=len(excess),
        start=start,
        end=end,
        periods_per_year=year,
        kind=history.kind or "returns",
        unit=history.unit or "decimal",
    )
    return History(
        assets,
        chosen.dates,
        excess,
        known,
        priced,
        risk_free,
        year,
        summary,
        (*table.notices, *notices),
        unselected,
        _last_prices(table, history.end) if is_prices else {},
        others,
    )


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


def _option_faults(table: Table, history: Options) -> Iterable[Fault]:
    yield from unknown_names(history.include or [], table.assets, "history.include")
    yield from unknown_names(history.exclude or [], table.assets, "history.exclude")
    if history.risk_free_column:
        yield from unknown_names([history.risk_free_column], table.assets, "history.risk_free_column")
    if sum(getattr(history, field) is not None for field in RISK_FREE_FIELDS) > 1:
        message = "Give only one of `risk_free_column`, `risk_free_annual` and `risk_free`."
        yield Fault("conflicting_fields", message, "history")
    if history.risk_free is not None and len(history.risk_free) != len(table.values):
        message = f"`risk_free` has {len(history.risk_free)} values for {len(table.values)} rows. Give one for each."
        yield Fault("ragged_rows", message, "history.risk_free")
    elif history.risk_free and not history.dates and any(n.code == "dates_sorted" for n in table.notices):
        message = (
            "The rows were sorted by date, so `risk_free` could be in either order. Use `risk_free_column`."
        )
        yield Fault("ambiguous_order", message, "history.risk_free")
    if table.dates is None and history.periods_per_year is None:
        message = "The history has no dates. Give `dates`, or `periods_per_year` (12, 52, 252 or 365)."
        yield Fault("unknown_frequency", message, "history.periods_per_year")
    if table.dates is None and (history.start or history.end):
        yield Fault("missing_dates", "`start` and `end` need a history with `dates`.", "history.dates")


def _chosen_assets(table: Table, history: Options) -> tuple[str, ...]:
    wanted = set(table.assets if history.include is None else history.include)
    wanted -= {*(history.exclude or []), history.risk_free_column}
    if not wanted:
        raise refusal("empty_history", "No asset is left. Check `include` and `exclude`.", "history")
    return tuple(name for name in table.assets if name in wanted)


def _chosen_rows(table: Table, history: Options, values: Floats) -> tuple[Ints, list[Notice]]:
    """The rows from `start` to `end` that hold any value, and for prices the one before them."""
    filled, notices = np.logical_or.reduce(~np.isnan(values), axis=1), []
    wanted = np.ones(len(values), np.bool_)
    if table.dates is not None:
        wanted = (table.dates >= np.datetime64(history.start or date.min)) & (
            table.dates <= np.datetime64(history.end or date.max)
        )
    rows, is_prices = np.flatnonzero(wanted & filled), history.kind == "prices"
    if is_prices and len(rows):
        rows = np.append(np.flatnonzero(filled[: rows[0]])[-1:], rows)
    if len(rows) < 2 + is_prices:
        message = "The history needs at least 2 periods of returns. Send more, or widen `start` and `end`."
        raise refusal("history_too_short", message, "history")
    if len(empty := np.flatnonzero(wanted & ~filled)):
        last = f"row {empty[-1] + 1}" if table.dates is None else table.dates[empty[-1]]
        message = f"{len(empty)} rows with no value at all were dropped; the latest is {last}."
        notices.append(Notice(code="empty_rows_dropped", message=message))
    return rows, notices


def _inferred_year(dates: Dates | None) -> float:
    year = None if dates is None else periods_per_year(dates)
    if year is None:
        message = (
            "The dates are not evenly daily, weekly, monthly, quarterly or yearly. Give `periods_per_year`."
        )
        raise refusal("unknown_frequency", message, "history.periods_per_year")
    return year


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


def _risk_free(table: Table, history: Options, rows: Ints, scale: float, year: float) -> Floats | None:
    """The risk-free return of each period of returns, or None if the request gives none."""
    is_prices = history.kind == "prices"
    if history.risk_free_annual is not None:
        return np.full(len(rows) - is_prices, (1 + history.risk_free_annual) ** (1 / year) - 1)
    rates: Floats
    if history.risk_free is not None:
        rates = np.array(history.risk_free)[
            np.array(history.dates).argsort() if history.dates else slice(None)
        ][rows]
    elif history.risk_free_column is not None:
        rates = table.values[rows, table.assets.index(history.risk_free_column)]
        if is_prices and np.nan_to_num(rates).max() * scale > plausibility.HIGHEST_RATE:
            rates, scale = np.append(np.nan, plausibility.cash_fund_returns(rates)), 1.0
    else:
        return None
    rates = rates[is_prices:] * scale
    if history.kind == "log_returns":
        rates = np.expm1(rates)
    if np.isnan(rates).any():
        row = rows[is_prices:][np.isnan(rates).argmax()]
        place = table.place(row, table.assets.index(history.risk_free_column or ""))
        message = f"The risk-free column has no value for {place}. Fill it, or set `start` or `end`."
        raise refusal("missing_risk_free", message, "history.risk_free_column")
    return rates
