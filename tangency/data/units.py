"""Checks that returns are in the unit that the request says. docs/histories.md lists the thresholds."""

import numpy as np

from tangency.arrays import Bools, Dates, Floats
from tangency.data.columns import Columns, median
from tangency.data.meaning import Meaning
from tangency.errors import InputError, refusal
from tangency.notices import Notice

FEWEST_TO_JUDGE = 12  # values: a new listing's first few can look like anything
WILD, TOO_WILD = 1.0, 2.0  # volatilities a year
QUIET, TOO_QUIET = 0.03, 0.01
OTHER_SCALE = 30  # times the usual size: the median move on the worst day of 1987 was some 25 times the usual
IF_QUIET = "If they are funds as quiet as that, name them in `accept`."


def check_decimals(returns: Columns, *, is_stated: bool) -> list[Notice]:
    """Refuse returns that were read as decimals and seem to be percent, in all columns or in some."""
    volatility, too_good, impossible = returns.volatility, _too_good(returns), _impossible(returns)
    if (ordinary := _ordinary(returns)).any() and impossible.mean() <= 0.5:
        ordinary &= ~too_good
        is_unlike = (
            (returns.annual_mean > 2)
            | (volatility > 2 * median(volatility[ordinary]))
            | (returns.negative_share < 0.2)
        )
        if (odd := _odd_ones(returns, too_good & is_unlike | impossible, ordinary)).any():
            raise _mixed(returns, odd)
    message, is_grave = _doubt_of_decimals(returns, too_good, impossible, is_stated=is_stated)
    if is_grave:
        raise refusal("looks_like_percent", message, "history.unit")
    return [Notice("looks_like_percent", message)] * bool(message)


def check_percent(sent: Columns) -> list[Notice]:
    """Refuse values that were said to be percent and seem to be decimals, in all columns or in some."""
    volatility = sent.volatility / 100
    quiet = (sent.count >= FEWEST_TO_JUDGE) & (volatility < QUIET) & (sent.lowest > -1)
    if not quiet.any():
        return []
    # Cash is as quiet, but seldom loses; and figures in percent often stop at two decimals.
    rounded = sent.has_decimals(2)
    quiet &= (sent.negative_share > 0.25) & ~rounded
    too_quiet, typical = quiet & (volatility < TOO_QUIET), median(volatility)
    if (lively := sent.lowest < -1).any():
        too_quiet &= volatility < median(volatility[lively]) / 30
        if not rounded[lively].all():
            follows = np.abs(_correlations(sent, too_quiet, lively)) > max(0.5, 3 / len(sent.values) ** 0.5)
            too_quiet[too_quiet] = follows | _ordinary(sent)[too_quiet]
        if too_quiet.any():
            message = (
                f"Beside columns in percent, these seem to be in decimals: {sent.listed(too_quiet)}. If so, leave "
                f"out `unit` and name the others in `percent_columns`. {IF_QUIET}"
            )
            raise refusal("mixed_units", message, "history.percent_columns")
        return []
    # Whoever was asked for the unit has now answered.
    if _doubt_of_decimals(sent, _too_good(sent), _impossible(sent), is_stated=False)[1]:
        return []
    message = (
        f"Read as percent, the median asset has a volatility of only {typical:.2%} a year, and often loses. "
        f"Read as decimals, it has {100 * typical:.0%}."
    )
    if too_quiet.mean() > 0.5 or (quiet.any() and _compounds(sent)):
        message += f" If that is right, set `unit` to `decimal`. {IF_QUIET}"
        raise refusal("looks_like_decimal", message, "history.unit")
    return [Notice("looks_like_decimal", f"{message} Check `unit`.")] * bool(
        (quiet & (sent.negative_share > 0.45)).mean() > 0.5
    )


def check_one_scale(sent: Columns, dates: Dates | None, meaning: Meaning) -> None:
    """Refuse returns whose first rows and last rows are in different units, as when two sources are stacked."""
    rows = -(-FEWEST_TO_JUDGE // len(sent.names))
    first, last = _size(sent.values[:rows]), _size(sent.values[-rows:])
    if not max(first, last) > OTHER_SCALE / 3 * min(first, last) > 0:
        return
    # Interest does change so much, but seldom loses.
    if not (judged := (sent.negative_share > 0.2) & ~sent.among(meaning.accept)).any():
        return
    values = sent.values[:, judged] / sent.deviation[judged]
    logs = np.log(np.where(values == 0, np.nan, np.abs(values)))
    counts, sums = (np.nansum(part, axis=1).cumsum() for part in (np.isfinite(logs), logs))
    before, after = counts[:-1], counts[-1] - counts[:-1]
    step = sums[:-1] / before - (sums[-1] - sums[:-1]) / after
    # A few calm days prove nothing, however many assets share them.
    calm_rows = np.where(step < 0, np.arange(1, len(values)), np.arange(len(values) - 1, 0, -1))
    is_enough = (np.minimum(before, after) >= FEWEST_TO_JUDGE) & (calm_rows >= FEWEST_TO_JUDGE / 2)
    if not is_enough.any():
        return
    change = int(np.where(is_enough, step**2 * before * after, 0).argmax()) + 1
    ratio = _size(values[change:]) / _size(values[:change])
    if (times := max(ratio, 1 / ratio)) > OTHER_SCALE:
        message = (
            f"From {f'row {change + 1}' if dates is None else dates[change]} on, the values are {times:,.0f} times "
            f"{'larger' if ratio > 1 else 'smaller'} than before, as when percent and decimals are stacked. Send "
            "them in one unit, or set `start` or `end` to use one part. If they are right, set `accept` to `*`."
        )
        raise refusal("scale_changed", message, "history.values")


def _size(values: Floats) -> float:
    sizes = np.abs(values).ravel()
    return median(sizes[sizes > 0])


def _doubt_of_decimals(
    returns: Columns, too_good: Bools, impossible: Bools, *, is_stated: bool
) -> tuple[str, bool]:
    """Why a whole table seems to be in percent, if it does, and whether that is enough to refuse it."""
    mean, typical = returns.annual_mean, median(returns.volatility)
    if typical <= WILD and too_good.mean() <= 0.5:
        return "", False
    read = f"Read as decimals, the median asset earns {median(mean):,.0%} a year with a volatility of {typical:,.0%}"
    if (impossible.any() and typical > TOO_WILD) or (
        too_good & (mean > 2) & (mean > 4 * returns.volatility)
    ).mean() > 0.5:
        return f"{read}, which no asset does. The values are percent: set `unit` to `percent`.", True
    if is_stated or _compounds(returns):
        return "", False
    message = (
        f"{read}, as only the wildest assets do. Read as percent, those figures are {median(mean) / 100:.1%} and "
        f"{typical / 100:.1%}, as for short bonds. Say which holds: `unit` is `decimal` or `percent`."
    )
    is_odd = returns.has_decimals(2) | ((mean > 1) & (returns.t_statistic > 2))
    is_likely = too_good | impossible | (is_odd & (returns.count >= FEWEST_TO_JUDGE))
    return message, bool(typical > TOO_WILD or is_likely.mean() > 0.5)


def _too_good(returns: Columns) -> Bools:
    """A quiet fund in percent has no impossible value, but it earns too much too steadily, or for too long."""
    mean = returns.annual_mean
    too_good: Bools = (returns.count >= FEWEST_TO_JUDGE) & (mean > 0.8) & (returns.t_statistic > 2.5)
    if too_good.any():
        is_steady = (
            (mean > 1) & (mean > 2.5 * returns.volatility) & (returns.t_statistic > 5 + 40 / returns.count)
        )
        is_lasting = (too_good & (returns.mean * returns.count > 3)).mean() > 0.5
        too_good &= is_steady | is_lasting | returns.has_decimals(2)
    return too_good


def _impossible(returns: Columns) -> Bools:
    return (returns.lowest < -1) & (returns.volatility > WILD)


def _ordinary(returns: Columns) -> Bools:
    """Which columns are believable as decimals."""
    noise = returns.volatility * np.sqrt(returns.year / returns.count)
    return (returns.volatility < 0.6) & (np.abs(returns.annual_mean) < 0.5 + 2 * noise)


def _odd_ones(returns: Columns, plain: Bools, ordinary: Bools) -> Bools:
    """The columns in percent beside `ordinary` ones in decimals: those that plainly are, and likely ones."""
    if not ordinary.any():
        return ordinary
    volatility = returns.volatility
    odd = (returns.count >= FEWEST_TO_JUDGE) & (volatility > 3 * median(volatility[ordinary]))
    if odd.any():
        rounded = returns.has_decimals(2)
        likely = rounded & ~rounded[ordinary].any() & (volatility > 0.3)
        rich = odd & (volatility > WILD) & (returns.annual_mean > 1.5) & (returns.t_statistic > 3)
        rich[rich] = returns.only(rich).skewness < 0.3
        odd &= likely | rich
    # One value below -1 is a wrong cell, not a unit.
    if plain.any():
        odd[plain] |= (returns.values[:, plain] < -1).sum(axis=0) != 1
    return odd


def _mixed(returns: Columns, odd: Bools) -> InputError:
    first = int(odd.argmax())
    message = (
        f"Beside columns in decimals, these seem to be in percent: {returns.listed(odd)}. As decimals, "
        f"{returns.names[first]} earns {returns.annual_mean[first]:,.0%} a year with a volatility of "
        f"{returns.volatility[first]:,.0%}. If they are returns in percent, name them in `percent_columns`; "
        "if they are no returns, `exclude` them."
    )
    return refusal("mixed_units", message, "history.percent_columns")


def _compounds(returns: Columns) -> bool:
    """Whether these are wild decimal returns: those lean to the right, and their logarithms do not."""
    if median(returns.deviation) < 0.04 or returns.lowest.min() <= -1 or returns.has_decimals(2).all():
        return False
    lean, logs = returns.skewness.mean(), Columns(returns.names, np.log1p(returns.values), returns.year)
    is_clear = lean > 3 * np.sqrt(6 / returns.count.sum())
    return bool(is_clear and abs(logs.skewness.mean()) < lean / 2 and median(returns.negative_share) > 0.4)


def _correlations(returns: Columns, chosen: Bools, others: Bools) -> np.ndarray:
    """Of each chosen column with the mean of the others."""
    scores = np.nan_to_num((returns.values - returns.mean) / returns.deviation)
    market = scores[:, others].mean(axis=1)
    correlations: np.ndarray = market @ scores[:, chosen] / market.std() / len(market)
    return correlations
