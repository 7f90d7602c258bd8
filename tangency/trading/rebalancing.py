"""One account's orders. They depend on nothing but the account, its limits and the target."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats
from tangency.errors import InputError, refusal
from tangency.trading.accounts import SHARE_DECIMALS, Account, Books
from tangency.trading.limits import AccountLimits, Miss
from tangency.trading.problems import Holdings, Ideal, Target, Terms
from tangency.trading.rounding import WORTHWHILE_GAIN, WORTHWHILE_ORDER, Rounding

MOST_REPEATS = 6


class Outcome(NamedTuple):
    books: Books
    ideal: Ideal | None = None  # None if the account was left alone without solving for one
    missed: tuple[Miss, ...] = ()  # lower limits that whole lots cannot meet; columns are among the n
    has_more: bool = False  # sent again it would trade, but no one set of orders leads there


def rebalance(account: Account, limits: AccountLimits, target: Target, terms: Terms) -> Outcome:
    """The orders with the least `risk_aversion/2 * tracking error^2 + cost / holding_years` that the search finds.

    They meet every cap, as a share of the value after costs, or an `InputError` says why none do.
    The result is rebalanced in turn, and any further orders join the first, so that sending it again gives none.
    """
    has_nothing = account.value <= max(account.min_cash, 0)
    if has_nothing or account.cash < account.min_cash:
        emptied = _emptied(account, may_short=target.has_shorts and not has_nothing)
        if has_nothing or emptied.after.value <= 0:
            return Outcome(emptied)
    first = _rounding(account, limits, target, terms)
    if first.is_settled():
        return Outcome(first.unchanged())
    outcome = _once(first)
    for repeat in range(MOST_REPEATS + 1):
        books, ideal, missed, _ = outcome
        if ideal is None or not books.quantities.any() or _is_held_back(first, ideal):
            return outcome
        further = _further(_rounding(books.after, limits, target, terms), is_checked=not missed)
        if further is None:
            return outcome
        if repeat == MOST_REPEATS:
            break
        quantities = (books.quantities + further).round(SHARE_DECIMALS)
        is_closed = books.after.shares + further == 0
        joined = account.traded(np.where(is_closed, -account.shares, quantities))
        misses = first.misses(joined, ideal.max_turnover)
        # The nearest orders that are allowed may lead elsewhere.
        if not _are_orders(joined) or _are_worse(misses, missed):
            joined, misses = first.rounded(ideal._replace(weights=joined.after.weights[limits.columns]))
        if _are_worse(misses, missed) or np.array_equal(joined.quantities, books.quantities):
            break
        outcome = Outcome(joined, ideal, tuple(misses))
    return outcome._replace(has_more=True)


def _rounding(account: Account, limits: AccountLimits, target: Target, terms: Terms) -> Rounding:
    """Dust that would be sold if it could be is left alone, and not built up to `min_position`."""
    left = None
    if limits.min_position and (is_dust := account.is_dust[limits.columns]).any():
        unbound = replace(account, market=replace(account.market, min_order_value=0.0))
        with suppress(InputError):
            left = is_dust & (Holdings(unbound, limits, target, terms).ideal().weights == 0)
    return Rounding(account, limits, target, terms, left)


def _further(again: Rounding, *, is_checked: bool) -> Floats | None:
    """The (M,) shares that a result would trade if it were sent again, if any."""
    if is_checked and again.is_settled(is_checked=True):
        return None
    try:
        quantities = _once(again).books.quantities
    except InputError:
        return None
    return quantities if quantities.any() else None


def _are_worse(misses: Sequence[Miss], earlier: Sequence[Miss]) -> bool:
    return len(misses) > len(earlier) or any(miss.is_cap for miss in misses)


def _once(rounding: Rounding) -> Outcome:
    ideal = rounding.ideal()
    books, missed = rounding.rounded(ideal)
    caps = [miss for miss in missed if miss.is_cap]
    if not rounding.closed_value and rounding.account.cash >= rounding.account.min_cash:
        # Orders must gain more than righting a gap of half the least order would.
        gap = max(WORTHWHILE_ORDER, rounding.account.market.min_order_value / 2 / rounding.account.value)
        curvatures = rounding.target.hessian.diagonal()[books.quantities[rounding.limits.columns] != 0]
        noise = float(curvatures.max(initial=0)) * gap**2 / 2 + rounding.negligible_gain()
        gain = rounding.objective(rounding.account) - rounding.objective(
            books.after, WORTHWHILE_GAIN * books.cost
        )
        if rounding.limits.risk_limits or rounding.limits.min_position:
            # Under these each search ends on other lots, and luck in that is no reason to trade.
            noise += rounding.lost(books, ideal)
        if (caps or gain <= noise) and _meets_as_much(rounding, ideal, books, missed):
            still = rounding.unchanged()
            return Outcome(still, ideal, tuple(rounding.misses(still, None)))
    if caps:
        raise _no_lots(caps[0])
    return Outcome(books, ideal, tuple(missed))


def _meets_as_much(rounding: Rounding, ideal: Ideal, books: Books, missed: list[Miss]) -> bool:
    """Whether doing nothing meets the limits as well as these orders do, and holds nothing that they would close."""
    still = rounding.unchanged()
    closed = (books.after.shares == 0) & (still.after.shares != 0)
    if (closed[rounding.limits.columns] & (rounding.target.weights == 0) & (ideal.weights == 0)).any():
        return False
    if rounding.meets_all(still):
        return True
    own = rounding.misses(still, None)
    if any(miss.is_cap for miss in own):
        return False
    invests_no_more = books.after.cash >= still.after.cash - WORTHWHILE_ORDER * still.after.value
    return any(miss.is_cap for miss in missed) or (
        own == missed
        and (invests_no_more or rounding.is_invested(still.after))
        and not rounding.meets_all(books)
    )


def _is_held_back(rounding: Rounding, ideal: Ideal) -> bool:
    """Whether an impact cost or a cap on trading may leave more to do another day."""
    if not (rounding.limits.may_bind or rounding.account.market.has_impact):
        return False
    trades, most = np.abs(ideal.weights - ideal.problem.held), rounding.limits.max_trade
    return bool(
        rounding.account.market.has_impact
        or (ideal.max_turnover is not None and trades.sum() >= ideal.max_turnover - 1e-7)
        or (most is not None and (trades >= most - 1e-7)[most > 0].any())
    )


def _are_orders(books: Books) -> bool:
    """Two orders may add up to one that is too small, or to an odd lot."""
    market, traded = books.before.market, books.quantities != 0
    counts = books.quantities / market.lots
    is_whole = (np.abs(counts - counts.round()) < 1e-6) | (books.after.shares == 0) | (market.lot_sizes == 0)
    return bool((is_whole & (np.abs(books.amounts) >= market.least_order))[traded].all())


def _emptied(account: Account, *, may_short: bool) -> Books:
    """The books of closing every position that may be closed, unless even that leaves too little cash."""
    stays = np.where(account.shares > 0, account.no_sell, account.no_buy) | account.is_dust
    books = account.traded(np.where(stays, 0, -account.shares))
    if books.after.cash < account.min_cash and not (may_short and books.after.value > 0):
        message = (
            f"Selling all that may be sold leaves {books.after.cash:,.2f} of cash, and it must end at "
            f"{account.min_cash:,.2f} or more. Withdraw less, or lower `min_cash`."
        )
        if account.is_dust.any():
            message += " A position worth less than `min_order_value` cannot be sold."
        raise refusal("insufficient_cash", message, "cash")
    return books


def _no_lots(miss: Miss) -> InputError:
    field = miss.field.removeprefix("constraints.")
    title = f"`{field}`" if miss.name is None else f"`{field}` {miss.name!r}"
    message = (
        f"No orders in whole lots were found that meet {title} with the other limits. "
        "Loosen it, or allow smaller lots or orders."
    )
    return refusal("no_whole_lots", message, miss.field)
