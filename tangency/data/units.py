"""Checks that returns are in the unit that the request says. docs/histories.md lists the thresholds."""

import numpy as np

from tangency.arrays import Bools
from tangency.data.columns import Columns, median
from tangency.errors import InputError, refusal
from tangency.notices import Notice

FEWEST_TO_JUDGE = 12  # values: a new listing's first few can look like anything
WILD, TOO_WILD = 1.0, 2.0  # volatilities a year
QUIET, TOO_QUIET = 0.03, 0.01


def check_decimals(returns: Columns, *, is_stated: bool) -> list[Notice]:
    """Refuse returns that were read as decimals and seem to be percent, in all columns or in some."""
    volatility, mean, judged = returns.volatility, returns.annual_mean, returns.count >= FEWEST_TO_JUDGE
    # A quiet fund in percent has no impossible value, but it earns too much too steadily.
    too_good = judged & (mean > 0.8) & (returns.t_statistic > 2.5)
    if too_good.any():
        is_steady = (mean > 1) & (mean > 2.5 * volatility) & (returns.t_statistic > 5 + 40 / returns.count)
        too_good &= is_steady | returns.has_decimals(2)
    impossible = (returns.lowest < -1) & (volatility > WILD)
    ordinary = (volatility < 0.6) & (
        np.abs(mean) < 0.5 + 2 * volatility * np.sqrt(returns.year / returns.count)
    )
    typical = median(volatility)
    if ordinary.any() and impossible.mean() <= 0.5:
        ordinary &= ~too_good
        is_unlike = (
            (mean > 2) | (volatility > 2 * median(volatility[ordinary])) | (returns.negative_share < 0.2)
        )
        if (odd := _odd_ones(returns, too_good & is_unlike | impossible, ordinary)).any():
            raise _mixed(returns, odd)
    if typical <= WILD and too_good.mean() <= 0.5:
        return []
    read = f"Read as decimals, the median asset earns {median(mean):,.0%} a year with a volatility of {typical:,.0%}"
    if (impossible.any() and typical > TOO_WILD) or (
        too_good & (mean > 2) & (mean > 4 * volatility)
    ).mean() > 0.5:
        message = f"{read}, which no asset does. The values are percent: set `unit` to `percent`."
        raise refusal("looks_like_percent", message, "history.unit")
    if is_stated or _compounds(returns):
        return []
    message = (
        f"{read}, as only the wildest assets do. Read as percent, those figures are {median(mean) / 100:.1%} and "
        f"{typical / 100:.1%}, as for short bonds. Say which holds: `unit` is `decimal` or `percent`."
    )
    is_likely = (
        too_good
        | impossible
        | (judged & (returns.has_decimals(2) | ((mean > 1) & (returns.t_statistic > 2))))
    )
    if typical > TOO_WILD or is_likely.mean() > 0.5:
        raise refusal("looks_like_percent", message, "history.unit")
    return [Notice("looks_like_percent", message)]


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
            too_quiet[too_quiet] = np.abs(_correlations(sent, too_quiet, lively)) > max(
                0.5, 3 / len(sent.values) ** 0.5
            )
        if too_quiet.any():
            message = (
                f"Beside columns in percent, these seem to be in decimals: {sent.listed(too_quiet)}. Leave out "
                "`unit` and name the others in `percent_columns`, or `exclude` these."
            )
            raise refusal("mixed_units", message, "history.percent_columns")
        return []
    message = (
        f"Read as percent, the median asset has a volatility of only {typical:.2%} a year, and often loses. "
        f"Read as decimals, it has {100 * typical:.0%}."
    )
    if too_quiet.mean() > 0.5 or (quiet.any() and _compounds(sent)):
        raise refusal("looks_like_decimal", f"{message} Set `unit` to `decimal`.", "history.unit")
    return [Notice("looks_like_decimal", f"{message} Check `unit`.")] * bool(
        (quiet & (sent.negative_share > 0.45)).mean() > 0.5
    )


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
    plain = plain.copy()
    plain[plain] = (returns.values[:, plain] < -1).sum(axis=0) != 1
    return odd | plain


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
