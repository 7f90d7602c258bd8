"""The risk-free return of each period, from what a request gives."""

import re
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.data.columns import Columns, median
from tangency.data.history import CARRY_FORWARD, FLAT
from tangency.data.meaning import Meaning, Options
from tangency.data.plausibility import HIGHEST_INTEREST, YIELD_NAME
from tangency.data.table import listing
from tangency.data.units import FEWEST_TO_JUDGE
from tangency.errors import refusal
from tangency.notices import Notice

HIGHEST_RATE = 0.1  # a period: beside prices, a risk-free column above this may hold prices too
USUAL_INTEREST = 0.08  # a year: above this, a month's return may well be a low yield
PEAK_INTEREST = 0.2  # a year, in one period out of twenty
CASH_VOLATILITY = 0.007  # a year
UNEARNED = 0.005  # a year: what cash may earn above the risk-free rate
EXCESS_NAME = re.compile(r"(?i).+[-_ .]rf|mktrf")
FACTORS = {"smb", "hml", "rmw", "cma", "umd", "mom"}  # each is also a ticker, so one alone shows nothing
RATES = ("yield", "returns")
SCALES = {"decimal": 1.0, "percent": 0.01}


def risk_free_returns(column: Floats, firsts: Ints, lasts: Ints, options: Meaning, year: float) -> Floats:
    """The (T,) return of each period, whose rows in `column` run from `firsts` to `lasts`. NaN is missing."""
    kind, unit = options.risk_free_kind, options.risk_free_unit or options.unit or "decimal"
    used = column[firsts[0] : lasts[-1] + 1]
    if kind is None and options.kind == "prices" and np.nan_to_num(used).max() * SCALES[unit] > HIGHEST_RATE:
        steps = np.diff(np.log(used[used > 0]))
        kind = "prices" if (steps > -0.005).all() and (steps > 0).any() else None

    def read(kind: str, unit: str) -> Floats:
        values = column * SCALES[unit]
        if kind == "returns":
            logs = values if options.kind == "log_returns" else np.log1p(values)
            if (firsts == lasts).all():
                return np.expm1(logs[lasts]) if options.kind == "log_returns" else values[lasts]
            sums, counts = (
                np.cumulative_sum(part, include_initial=True)
                for part in (np.nan_to_num(logs), ~np.isnan(logs))
            )
            return np.where(
                counts[lasts + 1] > counts[firsts], np.expm1(sums[lasts + 1] - sums[firsts]), np.nan
            )
        # A period earns the yield that stood at its start. Bond markets keep holidays of their own.
        latest = np.maximum.accumulate(~np.isnan(column) * (rows := np.arange(len(column))))
        carried = np.where(rows - latest <= CARRY_FORWARD, values[latest], np.nan)
        opening = np.where(firsts > 0, carried[firsts - 1], np.nan)
        if kind == "prices":
            return np.asarray(carried[lasts] / opening - 1)
        return np.asarray((1 + np.where(np.isnan(opening), carried[lasts], opening)) ** (1 / year) - 1)

    rates = read(kind or "returns", unit)
    if np.isnan(used).all():
        return rates
    is_stated = None not in (options.risk_free_kind, options.risk_free_unit)
    name = options.risk_free_column or ""
    is_high = np.nanmean(rates) * year > USUAL_INTEREST and not _is_rf(name)
    may_be_yield = kind is None and (is_high or YIELD_NAME.fullmatch(name))
    may_be_decimal = unit == "percent" and not options.risk_free_unit and _is_too_low(rates, year)
    if _is_plausible(rates, year, is_stated=is_stated) and not (may_be_yield or may_be_decimal):
        return rates

    def readings(kinds: Iterable[str], units: Iterable[str]) -> list[str]:
        return [
            f"`risk_free_kind={other}` with `risk_free_unit={its}` gives {np.nanmean(found) * year:.2%}"
            for other, its in product(kinds, units)
            if _is_plausible(
                found := read(other, its), year, is_stated=(other, its) == (kind or "returns", unit)
            )
            and ((other, its) == (kind or "returns", unit) or not _is_too_low(found, year))
        ]

    # What was stated may be the file's word and not the caller's: a yield's download looks like a price file.
    fitting = readings(
        [options.risk_free_kind] if options.risk_free_kind else RATES,
        [options.risk_free_unit] if options.risk_free_unit else SCALES,
    ) or readings(RATES, SCALES)
    remedy = (
        f"Say what the values are: {'; '.join(fitting)}."
        if fitting
        else "If they are a cash fund's price, set `risk_free_kind=prices`. " * (kind != "prices")
        + "Correct any that are wrong, or `exclude` them and set `risk_free_annual`."
    )
    message = (
        f"Read as {kind or 'returns per period'} in {unit}, the risk-free values come to "
        f"{np.nanmean(rates) * year:,.2%} a year, and look like a yield or another unit. {remedy}"
    )
    raise refusal("implausible_risk_free", message, "history.risk_free_kind")


def _is_plausible(rates: Floats, year: float, *, is_stated: bool) -> bool:
    """A caller who states both the kind and the unit may have the rates of a country with high inflation."""
    if not len(annual := rates[~np.isnan(rates)] * year) or annual.min() < -0.02 * year:
        return False
    if is_stated:
        return bool(abs(annual.mean()) <= 1)
    return bool(-0.03 < annual.mean() <= HIGHEST_INTEREST and np.quantile(annual, 0.95) <= PEAK_INTEREST)


def _is_too_low(rates: Floats, year: float) -> bool:
    """Whether the rate never passed 0.07% a year, over longer than any bills have paid so little."""
    annual = np.abs(rates[~np.isnan(rates)]) * year
    return bool(0 < annual.max() < 0.0007 or (len(annual) > 8 * year and 0 < annual.max() < 0.002))


def check_subtraction(assets: tuple[str, ...], options: Options) -> None:
    """A column such as `Mkt-RF` says that the rate has been taken off already."""
    names = _excess_names(assets)
    if names and options.kind in (None, "returns") and not {"*", *names} & set(options.accept or ()):
        message = (
            f"These are excess returns, so the rate would be taken off twice: {listing(names)}. Set `kind` to "
            "`excess_returns`"
            + ("." if len(names) == len(assets) else " if all columns are; else `exclude` these.")
        )
        raise refusal("risk_free_twice", message, "history.kind")


def check_cash(returns: Columns, risk_free: Floats, options: Options) -> list[Notice]:
    """Interest that is not taken off would look like skill, and take the whole portfolio."""
    if not (cash := _cash(returns) & ~returns.among(options.accept)).any():
        return []
    names = returns.named(cash)
    if options.has_rate or options.kind == "excess_returns":
        # One rate for all years cannot match what bills paid; a series can, but for a fund's small margin.
        margin = UNEARNED * (4 if options.risk_free_column or options.risk_free else 1)
        earned = returns.annual_mean[cash] - risk_free.mean() * returns.year
        names = [name for name, gain in zip(names, earned, strict=True) if gain > margin or _is_rf(name)]
    if not names:
        message = (
            f"{returns.listed(cash)} is as quiet as cash, so a strategy that seeks low risk will hold little else. "
            "`exclude` it, and keep cash with `max_net`; or name it in `accept`."
        )
        return [Notice("cash_among_assets", message, returns.named(cash))]
    remedy = f"Set `risk_free_column` to {names[0]}" + ", in place of the rate given" * options.has_rate
    if options.kind == "excess_returns":
        remedy += ". Unless the other columns have had the rate taken off, also set `kind` to `returns`."
    elif {*_excess_names(returns.names), *names} == {*returns.names}:
        remedy += ", and `kind` to `excess_returns`, since the other columns are those."
    elif options.kind == "prices":
        remedy += "."
    else:
        remedy += ". If all other columns are excess returns already, also set `kind` to `excess_returns`."
    message = (
        f"{listing(names)} looks like cash or a risk-free rate. As an asset, its interest would pass for a return "
        f"without risk, and take the whole portfolio. {remedy}"
    )
    raise refusal("risk_free_unclear", message, "history.risk_free_column")


def rate_notices(options: Options) -> list[Notice]:
    if options.has_rate or options.kind == "excess_returns":
        return []
    message = (
        "No risk-free rate was given, so the returns count as excess returns. If they are total returns, Sharpe "
        "ratios are too high, and most of all for quiet assets. Set `risk_free_column` or `risk_free_annual`"
    )
    return [
        Notice(
            "no_risk_free",
            message + ("." if options.kind == "prices" else "; or `kind` to `excess_returns`, if they are."),
        )
    ]


def _excess_names(assets: Sequence[str]) -> list[str]:
    names = [name for name in assets if EXCESS_NAME.fullmatch(name) or name.strip().lower() in FACTORS]
    return names if len(names) > 1 else [name for name in names if EXCESS_NAME.fullmatch(name)]


def _is_rf(name: str) -> bool:
    return name.strip().upper() == "RF"


def _cash(returns: Columns) -> Bools:
    volatility = returns.volatility
    varies = returns.highest - returns.lowest > FLAT
    typical = median(volatility[varies])
    named = returns.among([name for name in returns.names if _is_rf(name)])
    is_enough = returns.count >= min(FEWEST_TO_JUDGE, len(returns.values))
    cash: Bools = is_enough & (named | (varies & (volatility < typical / 5) & (returns.count >= 6)))
    if cash.any():
        some = returns.only(cash)
        # Interest drifts, where a bond fund's returns jump. RF is also a bank's ticker, but a stock often falls.
        is_interest = (some.persistence > 0.7) & (some.negative_share < 0.35)
        is_rate = named[cash] & ((some.negative_share < 0.2) | (some.volatility < typical / 3))
        cash[cash] = is_interest | is_rate | (some.volatility < min(CASH_VOLATILITY, typical / 10))
    return cash
