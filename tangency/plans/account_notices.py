"""What deserves a look in one account's orders."""

from collections.abc import Iterator, Sequence

import numpy as np

from tangency.data.table import listing
from tangency.notices import Notice
from tangency.trading.accounts import Books
from tangency.trading.limits import BANS, NOISE, AccountLimits, Miss, misses
from tangency.trading.problems import Target
from tangency.trading.rebalancing import Outcome

# These bind in most accounts, and tell a reader nothing.
ROUTINE_LIMITS = ("long_only", BANS)


def of_account(
    outcome: Outcome, limits: AccountLimits, target: Target, names: Sequence[str]
) -> Iterator[Notice]:
    books, after = outcome.books, outcome.books.after
    yield from _other_holdings(books, limits, names)
    if after.value <= 0:
        return
    if (limits.may_bind or after.shares.min() < 0) and limits.whole_region.violation(after.weights) > NOISE:
        concerned = {*limits.columns.tolist(), *np.flatnonzero(after.shares).tolist()}
        for miss in misses(limits.constraints, after.weights):
            columns = [one for one in miss.columns if one in concerned or miss.field.endswith("by_asset")]
            if columns or not miss.columns:
                yield _unmet(miss, [names[column] for column in columns])
    for miss in outcome.missed:
        if miss.field in ("min_net", "min_position"):
            yield _unmet(miss, [names[limits.columns[column]] for column in miss.columns])
    if limits.max_turnover is not None and books.before.shares.any():
        turnover = np.abs(books.amounts[limits.columns]).sum() / after.value
        if turnover > limits.max_turnover + NOISE:
            message = f"The other limits need a turnover of {turnover:.2%}, which is above `max_turnover`."
            yield Notice("turnover_exceeded", message)
    if outcome.ideal is not None and outcome.ideal.idle > 1e-4:
        message = f"Limits on trading leave {outcome.ideal.idle:.2%} of the account uninvested."
        yield Notice("not_fully_invested", message)
    if outcome.has_more:
        message = (
            "Lot sizes, `min_order_value` and the limits keep these orders from going the whole way. "
            "Once they are filled, another rebalance will trade again."
        )
        yield Notice("more_to_trade", message)
    if min(target.net, limits.net[1] if limits.net else np.inf) > 1 + NOISE and after.min_cash >= 0:
        message = f"The target's net of {target.net:.1%} was scaled down. To borrow, set `min_cash` below 0."
        yield Notice("target_scaled", message)


def _other_holdings(books: Books, limits: AccountLimits, names: Sequence[str]) -> Iterator[Notice]:
    if not len(limits.others):
        return
    others = limits.others[books.before.shares[limits.others] != 0].tolist()
    if sold := [names[one] for one in others if not books.after.shares[one]]:
        message = (
            f"These holdings are outside the universe, and not `frozen`, so they are sold: {listing(sold)}."
        )
        yield Notice("excluded_holdings_sold", message, sold)
    if kept := [names[one] for one in others if books.after.shares[one]]:
        message = f"{listing(kept)} is kept with no usable history, so its risk is in no figure or limit."
        yield Notice("risk_not_measured", message, kept)


def _unmet(miss: Miss, assets: list[str]) -> Notice:
    field = miss.field.removeprefix("constraints.")
    subject = (
        f" for {listing(assets)}" if assets else "" if miss.name in (None, field) else f" for {miss.name!r}"
    )
    if miss.is_cap:
        cause = "What is over it is frozen, may not be traded, or is worth less than `min_order_value`."
        return Notice(
            "frozen_outside_limits", f"`{field}` is passed{subject}. {cause} Nothing was added.", assets
        )
    message = (
        f"`{field}` is not met{subject}: whole lots cannot reach it within the cash and the other limits."
    )
    return Notice("lower_limit_not_met", message, assets)
