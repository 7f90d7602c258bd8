"""A risk-free rate that comes in a file of its own, with its own span, frequency and unit."""

from dataclasses import replace

import numpy as np

from tangency.arrays import Dates, Floats, Ints
from tangency.data.calendar import Calendar
from tangency.data.meaning import Meaning
from tangency.data.risk_free import risk_free_returns
from tangency.data.table import PERCENT_SIGNS, PRICE_COLUMN, Table
from tangency.days import ONE_DAY, last_days
from tangency.errors import refusal
from tangency.files import bars
from tangency.files.context import ReadContext, quoted_list
from tangency.notices import Notice

MARKET_FACTOR = "mktrf"  # French's files, and those like them, hold factors beside the rate
WEEKEND = 3  # days, with a holiday
PERCENT_VOLATILITY = 1.5  # a year: the market's is near 0.2, or 20 in percent


def split_rate(name: str, table: Table, context: ReadContext) -> tuple[Table, Table | None]:
    """The rate in a file's table, and the file's assets: those that the request names, or on request all."""
    meaning, purpose = context.meaning, context.options.risk_free_file
    others = [asset for asset in table.assets if asset != meaning.risk_free_column]
    unasked = [asset for asset in others if not context.is_named(asset)]
    market = next((asset for asset in others if bars.key(asset) == MARKET_FACTOR), None)
    if unasked and not (purpose or market or meaning.include):
        message = (
            f"Beside the risk-free rate, {name} holds {quoted_list(unasked)}. Set `risk_free_file=rate_only` to "
            "leave them out, or `risk_free_file=with_assets` if they are assets."
        )
        raise refusal("ambiguous_columns", message, "risk_free_file")
    held = others if purpose == "with_assets" else [asset for asset in others if asset not in unasked]
    # What the file shows of its numbers holds for the rate, and not for the other files' assets.
    notices = [replace(n, assets=[]) for n in table.notices if n.code not in (PERCENT_SIGNS, PRICE_COLUMN)]
    if len(held) < len(others):
        message = f"{name} gave the risk-free rate. These columns are not assets: {quoted_list(unasked)}."
        notices.append(Notice(code="rate_file", message=message))
    unit = table.meaning.unit
    if market and not unit and table.dates is not None and len(table.dates) > 2:
        deviation = np.nanstd(table.values[:, table.assets.index(market)])
        unit = (
            "percent"
            if deviation * (Calendar(table.dates).year or 12) ** 0.5 > PERCENT_VOLATILITY
            else "decimal"
        )
    shown = Meaning(
        risk_free_column=meaning.risk_free_column,
        risk_free_unit=unit,
        risk_free_kind="prices" if table.meaning.kind else None,
    )
    rate = replace(_columns(table, [meaning.risk_free_column or ""]), meaning=shown, notices=tuple(notices))
    return rate, _columns(table, held) if held else None


def _columns(table: Table, names: list[str]) -> Table:
    places = [table.assets.index(name) for name in names]
    raw = None if table.raw_closes is None else table.raw_closes[:, places]
    return replace(table, assets=tuple(names), values=table.values[:, places], raw_closes=raw)


def rate_on(dates: Dates, own: Dates, values: Floats, meaning: Meaning) -> Floats:
    """The rate for each of `dates`, from its `values` on its `own` dates; NaN where these do not reach.

    A return is compounded over longer periods, or spread over the days of shorter ones.
    """
    year, own_year = Calendar(dates).year, Calendar(own).year
    own, values = own[~np.isnan(values)], values[~np.isnan(values)]
    if not len(own):
        return np.full(len(dates), np.nan)
    is_level = meaning.risk_free_kind in ("yield", "prices")
    if not is_level or year == own_year:
        dates, own = _period_ends(dates, year), _period_ends(own, own_year)
    latest = np.searchsorted(own, dates, side="right") - 1
    is_matched = own[latest] == dates
    if year == own_year and is_matched[(dates >= own[0]) & (dates <= own[-1])].all():
        return np.where(is_matched, values[latest], np.nan)
    days, own_days = dates.astype(np.int64), own.astype(np.int64)
    if meaning.risk_free_kind == "prices":
        return np.interp(days, own_days, values, left=np.nan, right=np.nan)
    if is_level:
        return np.where(
            (latest >= 0) & (days - own_days[latest] <= _longest(own_year)), values[latest], np.nan
        )

    if own_year and year != own_year:
        _check_returns(values[(own >= dates[0]) & (own <= dates[-1])], own_year, meaning)
    scale = 0.01 if (meaning.risk_free_unit or meaning.unit) == "percent" else 1.0
    is_log = meaning.kind == "log_returns"
    growth = values * scale if is_log else np.log1p(np.maximum(values * scale, -0.5))
    # Growth so far and days covered so far, at the start and at the end of each of the rate's periods.
    edges = np.column_stack([_period_starts(own, own_year), own]).astype(np.int64)
    starts = np.append(_period_starts(dates, year)[0], dates[:-1]).astype(np.int64)

    if (own_year or 0) > (year or 0):  # each of the rate's periods belongs wholly to one of ours
        days, starts = _latest(days, own_days), _latest(starts, own_days)

    def accrued(amounts: Floats) -> Floats:
        so_far = np.cumulative_sum(amounts, include_initial=True).repeat(2)[1:-1]
        return np.interp(days, edges.ravel(), so_far) - np.interp(starts, edges.ravel(), so_far)

    covered, total = accrued(np.diff(edges)[:, 0].astype(float)), accrued(growth)
    total[(covered <= 0) | (days - starts - covered > WEEKEND)] = np.nan
    return (total if is_log else np.expm1(total)) / scale


def _check_returns(values: Floats, year: float, meaning: Meaning) -> None:
    """Refuse a yield or a price while it can be told for one: compounded or spread, it is neither."""
    if len(rows := np.arange(len(values))):
        with np.errstate(all="ignore"):
            as_returns = replace(meaning, kind=None) if meaning.kind == "prices" else meaning
            risk_free_returns(values, rows, rows, as_returns, year)


def _latest(days: Ints, others: Ints) -> Ints:
    """Each day, or the last of the `others` if that is only a weekend before it."""
    latest = others[np.maximum(np.searchsorted(others, days, side="right") - 1, 0)]
    return np.where((latest <= days) & (days - latest <= WEEKEND), latest, days)


def _period_ends(dates: Dates, year: float | None) -> Dates:
    """A month is the same month whichever of its days names it."""
    return last_days(dates.astype("datetime64[M]")) if year and year <= 12 else dates


def _period_starts(ends: Dates, year: float | None) -> Dates:
    """The end of the period before each; for the first, and after a gap, where that would have been."""
    usual = _period_ends(
        ends - ONE_DAY * (round(365.25 / (year or 365)) + (15 if year and year <= 12 else 0)), year
    )
    previous = np.append(usual[:1], ends[:-1])
    return np.where((ends - previous).astype(np.int64) <= _longest(year), previous, usual)


def _longest(year: float | None) -> float:
    """The most days in a period that follows no gap."""
    return max(1.6 * 365.25 / (year or 365), 7)
