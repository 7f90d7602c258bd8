"""Checks that a history's columns are the returns or prices of assets. docs/histories.md lists the thresholds."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tangency.arrays import Bools, Floats
from tangency.data import units
from tangency.data.columns import Columns, median
from tangency.data.history import FLAT
from tangency.data.meaning import Meaning
from tangency.data.table import Table, listing
from tangency.data.units import FEWEST_TO_JUDGE
from tangency.errors import InputError, refusal
from tangency.notices import Notice

HIGHEST_RETURN = 1e6
HIGHEST_INTEREST = 0.15  # a year
HIGHEST_YIELD = 25  # in percent
# As central banks and data vendors name their series of yields.
YIELD_NAME = re.compile(
    r"(?i)(dgs|dtb|gs|tb|t?bill|ust|us)_?\d+_?(m|mo|ms|y|yr|wk)?|\d+[ _-]?(mo|y|yr|year)|\^(irx|fvx|tnx|tyx)"
    r"|dff|fedfunds|effr|sofr|sonia|estr|.*(libor|euribor).*|(?!.*(high|div)).*\byield"
)


def check_returns(sent: Columns, meaning: Meaning, *, has_signs: bool) -> list[Notice]:
    """Refuse columns that hold no returns, or hold them in another unit. `has_signs` if the file showed percent."""
    if not (
        judged := ~sent.among(meaning.accept) & (sent.highest - sent.lowest > FLAT) | _is_level(sent, meaning)
    ).any():
        return []
    sent = sent if judged.all() else sent.only(judged)
    in_percent = meaning.unit == "percent"
    returns = replace(sent, values=sent.values / 100) if in_percent else sent
    prices, yields = _levels(returns, sent, meaning, in_percent=in_percent or has_signs)
    if prices.mean() >= 0.5 and not (sent.lowest < 0).mean() >= 0.5:
        raise _not_returns(sent, prices)
    whole = (sent.count >= 6) & sent.has_decimals(0) & ~yields
    if whole.all() or in_percent:  # percent figures may be typed without decimals
        few = [len(np.unique(column)) <= 4 for column in sent.values.T[whole]]
        whole[whole] = np.array(few, np.bool_) | (whole.mean() < 0.5)
    notices, rest = [], ~(prices | yields | whole)
    if rest.any() and not has_signs:
        others = sent if rest.all() else sent.only(rest)
        is_stated = meaning.unit is not None
        notices = (
            units.check_percent(others) if in_percent else units.check_decimals(others, is_stated=is_stated)
        )
    if whole.any():
        raise _not_assets(sent, whole, "hold only whole numbers, as a flag or a count does")
    if yields.any():
        raise _yields(sent, yields)
    if prices.any():
        message = (
            f"Beside returns, these columns hold levels, such as prices or yields: {sent.listed(prices)}. `exclude` "
            "them, or send their returns. If one is the risk-free yield, give it as `risk_free_column`."
        )
        raise refusal("looks_like_prices", message, "history.exclude")
    return notices


def check_magnitudes(table: Table) -> None:
    if (
        np.fmin.reduce(table.values, axis=None) < -1
        or np.fmax.reduce(table.values, axis=None) > HIGHEST_RETURN
    ):
        row, column = np.argwhere((table.values < -1) | (table.values > HIGHEST_RETURN))[0]
        message = (
            f"The return of {table.place(row, column)} is {table.values[row, column]:,.2%}, which no asset can "
            "earn. Correct or empty it, or `exclude` the column."
        )
        raise refusal("impossible_return", message, "history.values")


def check_prices(table: Table, year: float, meaning: Meaning) -> None:
    """Refuse columns that hold no prices."""
    prices = Columns(table.assets, table.values, year)
    if (impossible := prices.lowest <= 0).any():
        row, column = np.argwhere(table.values <= 0)[0]
        remedy = "Correct or empty it, or `exclude` the column if it holds no prices."
        if impossible.mean() > 0.5 and median(prices.negative_share) > 0.1:
            remedy = "If these are returns, set `kind` to `returns`."
        message = (
            f"The price of {table.place(row, column)} is {table.values[row, column]:g}, not above 0. {remedy}"
        )
        raise refusal("impossible_price", message, "history.values")
    judged = (
        ~prices.among(meaning.accept) & (prices.count >= FEWEST_TO_JUDGE) & (prices.highest > prices.lowest)
    )
    if (yields := judged & _named_as_yields(prices)).any():
        raise _yields(prices, yields)
    if (counts := judged & _counts(prices)).any():
        raise _not_assets(prices, counts, "behave as counts or sizes do, and not as prices")
    near_one = judged & (np.abs(prices.mean - 1) < 0.1) & (prices.count >= 24)
    if near_one.any():
        near_one[near_one] = prices.only(near_one).persistence < 0.3
    if (near_one & (prices.volatility > 0.02)).any():
        message = (
            f"These columns jump about 1, as gross returns such as 1.01 do: {prices.listed(near_one)}. "
            "Subtract 1 from them, and send them as returns."
        )
        raise refusal("looks_like_returns", message, "history.kind")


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
    return [
        Notice(
            "last_row_mostly_missing",
            message,
            [assets[column] for column in np.flatnonzero(missing).tolist()],
        )
    ]


def repeat_notices(table: Table) -> list[Notice]:
    """A last row that repeats the one before: a feed that has not moved on, or a holiday that was filled."""
    if len(table.values) < 2:
        return []
    before, last = table.values[-2:]
    shared = (np.abs(before) > 0) & (np.abs(last) > 0)
    if shared.sum() < 2 or (before == last)[shared].mean() < 0.9:
        return []
    row = "A new row" if table.dates is None else f"The row of {table.dates[-1]}"
    message = (
        f"{row} repeats the values of the one before. If it is stale, send it anew or set `end` before it."
    )
    return [Notice("repeated_row", message)]


def _is_level(sent: Columns, meaning: Meaning) -> Bools:
    """A constant column is left out by each window, unless it is too high for a return."""
    return (
        ~sent.among(meaning.accept)
        & (sent.lowest > 0.25)
        & (meaning.kind is None)
        & (meaning.unit != "percent")
    )


def _levels(returns: Columns, sent: Columns, meaning: Meaning, *, in_percent: bool) -> tuple[Bools, Bools]:
    """The columns that look like prices, and those that look like yields."""
    prices, yields = np.zeros((2, len(sent.names)), np.bool_)
    chosen = (returns.lowest > 0) | (np.abs(returns.mean) > returns.deviation / 2)
    if not (chosen := chosen & (returns.count >= 6)).any():
        return prices, yields
    some, as_sent = returns.only(chosen), sent.only(chosen)
    is_long, positive, steps = some.count >= FEWEST_TO_JUDGE, some.lowest > 0, some.steps.deviation
    # Interest is slow to move too, but is far less a year than a yield or a price that is taken for a period's return.
    slow = is_long & (steps > FLAT * some.mean) & ((steps < 0.2 * some.mean) | (some.persistence > 0.8))
    too_high = np.abs(some.annual_mean) > HIGHEST_INTEREST
    high = some.mean > (0.25 if meaning.kind is None else 0.8)
    is_tiny_price = (steps < 0.2 * some.mean) & ((returns.lowest > 0).all() | (some.volatility > 0.03))
    levels = (positive & (high | (slow & is_tiny_price))) | (slow & too_high)
    is_yield = _named_as_yields(as_sent) | (
        slow & (~positive | (in_percent & (as_sent.mean < HIGHEST_YIELD)))
    )
    levels |= slow & _named_as_yields(as_sent)
    prices[chosen], yields[chosen] = levels & ~is_yield, levels & is_yield
    return prices, yields


def _named_as_yields(columns: Columns) -> Bools:
    named = columns.highest < HIGHEST_YIELD
    named[named] = [bool(YIELD_NAME.fullmatch(name.strip())) for name in columns.named(named)]
    return named


def _counts(prices: Columns) -> Bools:
    """Volumes and the like, which jump about a level; and beside prices with decimals, flags and running numbers."""
    whole = prices.has_decimals(0)
    whole &= not whole.all()
    counts: Bools = (prices.mean > 1e9) & (np.fmin.reduce(prices.mean) < 1e5)
    sample = prices.values[-250:]
    steps = Columns(prices.names, sample[1:] / sample[:-1] - 1, prices.year)
    if (chosen := whole | (steps.deviation > 0.15)).any():
        some = prices.only(chosen)
        moves = Columns(some.names, np.diff(np.log(some.values), axis=0), prices.year)
        jumpy = (np.abs(moves.values) > 0.08).sum(axis=0) > 0.5 * moves.count
        reverts = moves.persistence < -np.maximum(0.25, 3 / np.sqrt(moves.count))
        running = (some.steps.highest == some.steps.lowest) | (some.highest <= 53)
        counts[chosen] |= (jumpy & (reverts | whole[chosen])) | (running & whole[chosen])
    return counts


def _not_returns(sent: Columns, prices: Bools) -> InputError:
    if (np.abs(sent.mean[prices] - 1) < 0.1).all() and median(sent.only(prices).persistence) < 0.3:
        remedy = "They jump about 1, as gross returns such as 1.01 do: no `kind` fits until you subtract 1."
    else:
        remedy = "If they are prices, set `kind` to `prices`."
        remedy += " If they are yields, send the returns of bonds instead." * bool(
            sent.highest.max() < HIGHEST_YIELD
        )
    message = f"These columns are too high or too steady for returns: {sent.listed(prices)}. {remedy}"
    return refusal("looks_like_prices", message, "history.kind")


def _yields(columns: Columns, yields: Bools) -> InputError:
    remedy = "`exclude` them, or give one as `risk_free_column`, with `risk_free_kind` set to `yield`."
    if yields.all():
        remedy = (
            "Send the returns or prices of bonds instead. Beside assets, a yield can be the `risk_free_column`, "
            "with `risk_free_kind` set to `yield`."
        )
    message = (
        f"These columns look like yields, not like what a holder earns: {columns.listed(yields)}. {remedy}"
    )
    return refusal(
        "looks_like_yields", message, "history.risk_free_kind" if yields.all() else "history.exclude"
    )


def _not_assets(columns: Columns, mask: Bools, why: str) -> InputError:
    return refusal(
        "not_an_asset", f"These columns {why}: {columns.listed(mask)}. `exclude` them.", "history.exclude"
    )
