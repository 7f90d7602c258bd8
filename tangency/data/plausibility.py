"""Checks that a history's numbers are what the request says they are. docs/histories.md lists the thresholds."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from tangency.arrays import Bools, Floats
from tangency.data.history import FLAT
from tangency.data.meaning import Meaning
from tangency.data.table import Table, listing
from tangency.errors import refusal
from tangency.notices import Notice

PERCENT_VOLATILITY = 2.0  # a year: above this, decimals look like percent; above half of it, they may be
DECIMAL_VOLATILITY = 0.01  # a year: below this, percent looks like decimals
CASH_VOLATILITY = 0.1  # of the median asset's
HIGHEST_RATE = 0.1  # a period: beside prices, a risk-free column above this holds prices too
HIGHEST_RETURN = 1e6
FEWEST_TO_JUDGE = 12  # values: a new listing's first few can look like anything


def check_returns(table: Table, history: Meaning, year: float) -> list[Notice]:
    """Refuse prices or percent figures sent as decimal returns; if the caller insisted, only warn."""
    notices, volatility = [], _typical(table.values, year)
    in_percent = volatility > PERCENT_VOLATILITY and history.unit != "percent"
    if names := _named(table.assets, _looks_like_prices(table)):
        message = (
            f"{listing(names)} look like prices: never negative, and high or slow to move. "
            "Set `kind` to `prices`, or to `returns` if they really are. Gross returns such as 1.01 need 1 subtracted."
        )
        # Among percent figures, one column that is always positive is an interest rate.
        is_rate = in_percent and history.unit is None and len(names) < len(table.assets) / 2
        if history.kind is None and not is_rate:
            raise refusal("looks_like_prices", message, "history.kind")
        notices.append(Notice(code="looks_like_prices", message=message, assets=names))
    if in_percent or (volatility > PERCENT_VOLATILITY / 2 and history.unit is None):
        message = (
            f"Read as decimals, the median asset's volatility is {volatility:,.0%} a year, so the values look like "
            "percent. Set `unit` to `percent`, or to `decimal` if they really are."
        )
        if in_percent and history.unit is None:
            raise refusal("looks_like_percent", message, "history.unit")
        notices.append(Notice(code="looks_like_percent", message=message))
    if 0 < volatility < DECIMAL_VOLATILITY and history.unit == "percent":
        message = (
            f"Read as percent, the median asset's volatility is only {volatility:.2%} a year. Check `unit`."
        )
        notices.append(Notice(code="looks_like_decimal", message=message))
    return notices


def check_magnitudes(table: Table) -> None:
    if (impossible := (table.values < -1) | (table.values > HIGHEST_RETURN)).any():
        row, column = np.argwhere(impossible)[0]
        message = (
            f"The return of {table.place(row, column)} is {table.values[row, column]:,.2%}, which no asset can "
            "earn. Correct it, or set `unit` to `percent` if that is what the values are."
        )
        raise refusal("impossible_return", message, "history.values")


def check_prices(table: Table) -> list[Notice]:
    if (impossible := table.values <= 0).any():
        row, column = np.argwhere(impossible)[0]
        remedy = (
            "Correct or empty it."
            if impossible.mean() < 0.1
            else "If these are returns, set `kind` to `returns`."
        )
        message = (
            f"The price of {table.place(row, column)} is {table.values[row, column]:g}, not above 0. {remedy}"
        )
        raise refusal("impossible_price", message, "history.values")
    jumpy = _deviations(np.diff(table.values, axis=0)) > 1.2 * _deviations(table.values)
    if len(table.values) >= 24 and jumpy.mean() > 0.5:
        message = "These prices jump about one level, as gross returns such as 1.01 do. Check `kind`."
        return [Notice(code="looks_like_returns", message=message)]
    return []


def split_notices(table: Table) -> list[Notice]:
    """Price moves that look like a split: a fall near a half or more, or a rise near double or more."""
    suspect = (table.values < -0.47) | (table.values > 0.9)
    if not suspect.any():
        return []
    moves = [
        f"{table.place(*cell)} ({table.values[tuple(cell)]:+.1%})" for cell in np.argwhere(suspect)[::-1][:9]
    ]
    message = f"These moves may be unadjusted splits, and were used as returns: {listing(moves)}. Use adjusted prices."
    return [Notice(code="possible_split", message=message, assets=_named(table.assets, suspect.any(axis=0)))]


def check_cash(table: Table, *, is_prices: bool) -> list[Notice]:
    """With no risk-free rate, interest would look like alpha and take the whole portfolio."""
    if names := _named(table.assets, _looks_like_cash(table)):
        message = (
            f"{listing(names)} looks like a risk-free rate. If the other columns are total returns, set "
            "`risk_free_column` to it. If they are excess returns already, `exclude` it. To hold it as an "
            "asset, set `risk_free_annual` (0 subtracts nothing)."
        )
        raise refusal("risk_free_unclear", message, "history.risk_free_column")
    message = (
        "No risk-free rate was given, so the price returns count as excess returns. Set `risk_free_annual`."
    )
    return [Notice(code="no_risk_free", message=message)] * is_prices


def cash_fund_returns(levels: Floats) -> Floats:
    """The returns of a risk-free column that is too high to hold returns. A yield looks alike, but also falls."""
    returns: Floats = levels[1:] / levels[:-1] - 1
    if (returns < -0.001).any() or not (returns > 0).any():
        message = (
            "The risk-free column holds neither returns per period nor a cash fund's rising price. If it is an annual "
            "yield, divide it by the periods in a year, or `exclude` it and set `risk_free_annual`."
        )
        raise refusal("implausible_risk_free", message, "history.risk_free_column")
    return returns


def check_risk_free(rates: Floats, year: float) -> list[Notice]:
    annual = float(rates.mean()) * year
    message = (
        f"The risk-free returns run from {rates.min():.2%} to {rates.max():.2%} a period, and average {annual:.1%} "
        "a year. They must be returns per period in the history's `unit`, not annual yields."
    )
    if not abs(annual) <= 1 or rates.min() < -0.02:
        raise refusal("implausible_risk_free", message, "history")
    return [Notice(code="high_risk_free", message=message)] * (annual > 0.15)


def twin_notices(assets: Sequence[str], returns: Floats) -> list[Notice]:
    # Equal columns have equal projections on any direction, so only neighbours in that order can be twins.
    projection = np.cos(np.arange(len(returns)) ** 1.5) @ returns
    order = projection.argsort(kind="stable")
    close = np.flatnonzero(np.diff(projection[order]) < 1e-9)
    pairs = [
        sorted((assets[one], assets[other]))
        for one, other in zip(order[close], order[close + 1], strict=True)
        if np.abs(returns[:, one] - returns[:, other]).max() < 1e-12 and np.ptp(returns[:, one]) > FLAT
    ]
    if not pairs:
        return []
    message = f"These assets have identical returns: {listing([' and '.join(pair) for pair in pairs])}."
    return [
        Notice(
            code="identical_assets", message=message, assets=sorted({name for pair in pairs for name in pair})
        )
    ]


def last_row_notices(assets: Sequence[str], priced: Bools) -> list[Notice]:
    missing = priced[-2] & ~priced[-1]
    if missing.sum() < priced[-2].sum() / 2 or not missing.any():
        return []
    message = (
        "The last row is mostly missing, so most assets look delisted. Complete it, or set `end` before it."
    )
    return [Notice(code="last_row_mostly_missing", message=message, assets=_named(assets, missing))]


def _looks_like_prices(table: Table) -> Bools:
    """Columns that are always positive, and either at a level that no return keeps or slow to move."""
    values = table.values
    positive: Bools = np.logical_and.reduce(~(values <= 0))
    if not positive.any():
        return positive
    counts, steps = np.isfinite(values).sum(axis=0), _deviations(np.diff(values, axis=0))
    level = np.nan_to_num(values).sum(axis=0) / counts
    slow = (counts >= FEWEST_TO_JUDGE) & (steps > FLAT * level) & (steps < 0.2 * level)
    positive &= (counts >= 6) & ((level > 0.25) | (slow & (positive.all() | ~_looks_like_cash(table))))
    return positive


def _looks_like_cash(table: Table) -> Bools:
    values, deviations = table.values, _deviations(table.values)
    counts, varies = np.isfinite(values).sum(axis=0), np.fmax.reduce(values) - np.fmin.reduce(values) > FLAT
    typical = _median(deviations[varies])
    # RF is also a bank's ticker, but a stock falls about as often as it rises.
    named = np.array([name.strip().upper() == "RF" for name in table.assets])
    named &= ((values < 0).sum(axis=0) < 0.2 * counts) | (deviations < typical / 3)
    cash: Bools = (named | (varies & (deviations < CASH_VOLATILITY * typical))) & (
        counts >= min(FEWEST_TO_JUDGE, len(values))
    )
    return cash


def _typical(values: Floats, year: float) -> float:
    """The median asset's volatility a year."""
    deviations = _deviations(values)
    return _median(deviations[deviations > FLAT]) * sqrt(year)


def _deviations(values: Floats) -> Floats:
    """Each column's standard deviation over the values that it has; NaN if it has none."""
    present = ~np.isnan(values)
    filled, counts = values if present.all() else np.where(present, values, 0), present.sum(axis=0)
    variances = np.einsum("ti,ti->i", filled, filled) / counts - (filled.sum(axis=0) / counts) ** 2
    deviations: Floats = np.sqrt(np.maximum(variances, 0))
    return deviations


def _median(values: Floats) -> float:
    return float(np.median(values)) if len(values) else 0.0


def _named(assets: Sequence[str], mask: ArrayLike) -> list[str]:
    return [assets[column] for column in np.flatnonzero(mask).tolist()]
