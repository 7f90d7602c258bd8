"""Accounts, what they trade at, and their books. Arrays cover M assets: the history's, and then any others held."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tangency.arrays import Bools, Floats
from tangency.optimise.costs import Costs

# Quantities and balances are rounded to so many decimals, which only clears the noise of binary arithmetic.
SHARE_DECIMALS, MONEY_DECIMALS = 10, 8
SMALLEST_ORDER = 0.005


def in_cents(amounts: Floats) -> Floats:
    """As a broker's confirmation has them: to the nearest cent, and a half away from zero."""
    cents = np.floor(np.abs(amounts) * 100 * (1 + 1e-15) + 0.5)  # 1.005 is a little less in binary
    return np.asarray(np.copysign(cents, amounts) / 100 + 0.0)


@dataclass(frozen=True, eq=False)
class Market:
    prices: Floats  # (M,): 0 for an asset with no price, which is neither held nor traded
    lot_sizes: Floats  # (M,), in shares; 0 allows fractions
    costs: Costs
    min_order_value: float = 0.0

    @cached_property
    def lots(self) -> Floats:
        """Shares in a lot. Fractions go to six decimals, and further where that would be over 0.001 in money."""
        fine = np.clip(10 ** np.floor(-3 - np.log10(self.divisors)), 10.0**-SHARE_DECIMALS, 1e-6)
        return np.where(self.lot_sizes > 0, self.lot_sizes, fine)

    @cached_property
    def divisors(self) -> Floats:
        return np.where(self.prices > 0, self.prices, 1.0)

    @cached_property
    def least_order(self) -> float:
        return max(self.min_order_value, SMALLEST_ORDER)

    @cached_property
    def has_impact(self) -> bool:
        return bool(self.costs.impact.any())

    @cached_property
    def is_free(self) -> bool:
        return not (self.has_impact or self.costs.linear.any() or self.costs.borrow or self.costs.financing)

    def cost(self, amounts: Floats, value: float) -> float:
        """What it costs to trade these (M,) amounts of money, for an account of this value."""
        if self.has_impact and value > 0:
            return float(self.costs.trading(amounts / value)) * value
        return float(self.costs.linear @ np.abs(amounts))


@dataclass(frozen=True, eq=False)
class Account:
    market: Market
    cash: float
    shares: Floats  # (M,)
    no_buy: Bools  # (M,): a frozen asset is in both
    no_sell: Bools  # (M,)
    min_cash: float = 0.0

    @cached_property
    def amounts(self) -> Floats:
        return self.shares * self.market.prices

    @cached_property
    def value(self) -> float:
        return float(self.amounts.sum()) + self.cash

    @cached_property
    def weights(self) -> Floats:
        return self.amounts / self.value if self.value > 0 else np.zeros_like(self.amounts)

    @property
    def is_dust(self) -> Bools:
        """(M,): a position worth less than the least order cannot be closed."""
        return np.asarray((np.abs(self.amounts) < self.market.least_order) & (self.shares != 0))

    def traded(self, quantities: Floats) -> "Books":
        """The books of buying these (M,) numbers of shares; a negative one is sold."""
        market = self.market
        amounts = in_cents(quantities * market.prices)
        cost = float(in_cents(np.array(market.cost(amounts, self.value))))
        # Cash that was sent with a fraction of a cent keeps it.
        whole = round(self.cash, 2)
        cash = round(whole - float(amounts.sum()) - cost, 2) + 0.0
        if fraction := round(self.cash - whole, MONEY_DECIMALS):
            cash = round(cash + fraction, MONEY_DECIMALS)
        if 0 < self.min_cash - cash <= 1e-7 + 1e-12 * self.value:  # noise, where the cash is spent exactly
            cash = self.min_cash
        shares = self.shares + quantities
        shares = np.where(quantities == 0, shares, shares.round(SHARE_DECIMALS)) + 0.0
        return Books(
            self,
            quantities,
            amounts,
            cost,
            Account(market, cash, shares, self.no_buy, self.no_sell, self.min_cash),
        )


@dataclass(frozen=True, eq=False)
class Books:
    """Positions plus orders give the new positions, and cash pays for orders and costs."""

    before: Account
    quantities: Floats  # (M,)
    amounts: Floats  # (M,), in money
    cost: float
    after: Account
