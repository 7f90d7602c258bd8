"""An account's `Problem`: its best weights, were every share divisible."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats
from tangency.estimates.risk import RiskModel
from tangency.optimise.constraints import Bounds, Distance, Linear, net_between, region_of
from tangency.optimise.costs import Costs
from tangency.optimise.measures import Variance
from tangency.optimise.objectives import Utility
from tangency.optimise.problem import TOLERANCE, Problem, Solution
from tangency.optimise.programme import NO_ANSWER
from tangency.optimise.region import Region
from tangency.optimise.solve import attempt, solve
from tangency.strategies.positions import reachable_net
from tangency.trading.accounts import Account, Market
from tangency.trading.limits import AccountLimits


@dataclass(frozen=True, eq=False)
class Target:
    """What every account follows, on the n assets with a measured risk."""

    weights: Floats  # (n,)
    risk: RiskModel  # a year's
    risk_aversion: float = 3.0
    holding_years: float = 1.0

    @cached_property
    def net(self) -> float:
        return round(float(self.weights.sum()), 12)

    @cached_property
    def hessian(self) -> Floats:
        return np.ascontiguousarray(self.risk_aversion * self.risk.dense())

    @cached_property
    def has_shorts(self) -> bool:
        return bool(self.weights.min() < 0)


class Terms(NamedTuple):
    """How the n assets trade."""

    costs: Costs
    least_rate: float
    lots: Floats  # (n,), in shares
    lot_values: Floats  # (n,)
    leftover: float  # the cash that rounding may leave


def terms_of(market: Market, limits: AccountLimits, target: Target) -> Terms:
    """Forcing the last cash to be spent adds tracking error, so a lot may be left: one of the dearest."""
    costs, lots = market.costs.subset(limits.columns), market.lots[limits.columns]
    values = lots * market.divisors[limits.columns]
    wanted = np.sort(np.append(values[target.weights != 0], 0))
    leftover = float(wanted[-1 - len(wanted) // 12]) + market.least_order
    return Terms(costs, float(costs.linear.min()), lots, values, leftover)


class Ideal(NamedTuple):
    problem: Problem
    weights: Floats  # (n,)
    max_turnover: float | None  # more than was asked, if the other limits need more
    idle: float = 0.0  # the share that limits on trading keep from being invested


class Holdings:
    """An account's n assets, and the limits on them, as shares of a value that it may have after costs."""

    def __init__(
        self, account: Account, limits: AccountLimits, target: Target, terms: Terms, left: Bools | None = None
    ) -> None:
        """`left` marks those of the n that stay as they are, besides the frozen."""
        self.account, self.limits, self.target, self.terms = account, limits, target, terms
        columns, others, market = limits.columns, limits.others, account.market
        self.amounts = account.amounts[columns]
        self.costs = terms.costs
        no_buy, no_sell = account.no_buy, account.no_sell
        if (is_small := account.is_dust).any():
            no_buy, no_sell = (
                no_buy | (is_small & (account.shares < 0)),
                no_sell | (is_small & (account.shares > 0)),
            )
        self.no_buy, self.no_sell = no_buy[columns], no_sell[columns]
        if left is not None:
            self.no_buy, self.no_sell = self.no_buy | left, self.no_sell | left
        # The other assets are kept if they must be, and otherwise sold.
        self.kept, self.closing = np.zeros(limits.assets), np.zeros(limits.assets)
        self.kept_value = self.closed_value = self.closing_cost = 0.0
        if len(others) and account.shares[others].any():
            stays = np.where(account.shares > 0, no_sell, no_buy)[others]
            self.kept[others], self.closing[others] = (
                account.amounts[others] * stays,
                -account.shares[others] * ~stays,
            )
            sales = self.closing * market.prices
            self.kept_value, self.closed_value = float(self.kept.sum()), -float(sales.sum())
            self.closing_cost = market.cost(sales, account.value)
        self.is_restricted = bool(self.kept_value or (self.no_buy | self.no_sell).any())
        # The first purchase is exempt, as is the sale of the other assets.
        self.max_turnover = (
            limits.max_turnover if limits.max_turnover is not None and account.shares.any() else None
        )

    def reach(self, value: float) -> tuple[Floats, Floats]:
        """The least and the most weights that its bans on trading allow."""
        held = self.amounts / value
        least = -np.inf if self.may_short else np.minimum(held, 0)
        return np.where(self.no_sell, held, least), np.where(self.no_buy, held, np.inf)

    def constraints(self, value: float) -> tuple[tuple[Linear, ...], Region]:
        if not self.is_restricted:
            return self.limits.plain
        return self.limits.around(self.kept / value, *self.reach(value))

    def nets(self, value: float) -> tuple[float, float, float, float]:
        """The least, the wanted and the most sum of the n weights; and the most, however little it may trade."""
        limits, kept = self.limits, self.kept_value / value
        least, most = limits.net or (self.target.net, self.target.net)
        affordable = 1 - self.account.min_cash / value
        ceiling = min(most, affordable) if limits.net else affordable
        most = min(most if limits.net else max(most, min(kept, affordable)) if most > 0 else most, affordable)
        least = min(least, most) if limits.net else most
        return least - kept, min(max(self.target.net, least), most) - kept, most - kept, ceiling - kept

    def aim(self, wanted: float) -> Floats:
        """The target, scaled to the net that the account can have."""
        target = self.target
        return target.weights * (wanted / target.net) if target.net * wanted > 0 else target.weights

    @cached_property
    def may_short(self) -> bool:
        """Without `long_only`, an account still opens no short that neither its target nor its limits ask for."""
        region = self.limits.plain[1]
        asked = (region.lower < 0) & np.isfinite(region.lower)
        return self.target.has_shorts or bool(
            asked.any() or region.upper.min() < 0 or region.high[1:].min(initial=0) < 0
        )

    def ideal(self) -> Ideal:
        """Minimise `risk_aversion/2 * (w - aim)'V(w - aim) + C`. Raises an `InputError` if the limits conflict."""
        limits, value = self.limits, self.account.value - self.closing_cost
        held, cap, (constraints, region) = self.amounts / value, self.max_turnover, self.constraints(value)
        if region.lower.min() < 0 and not (self.may_short or self.is_restricted):
            constraints += (Bounds("long_only", np.minimum(held, 0), np.full(len(held), np.inf)),)
        if limits.max_trade is not None:
            constraints += (Bounds("max_trade_by_asset", held - limits.max_trade, held + limits.max_trade),)
        least, wanted, most, ceiling = self.nets(value)
        problem = self._problem(constraints, held, cap, least, wanted, most)
        aim = self.aim(wanted)
        is_plain = not (limits.may_bind or self.is_restricted or self.target.has_shorts)
        if problem.costs is None and (
            (is_plain and wanted > 0 < self.target.net) or problem.violation(aim) <= TOLERANCE
        ):
            return Ideal(problem, aim, cap)
        # With costs, most weights of an invested account stay where they are.
        start = Solution(held if problem.costs and abs(held.sum() - wanted) < 0.1 else aim)
        if self.is_restricted or cap is not None or limits.max_trade is not None:
            with suppress(*NO_ANSWER):
                return Ideal(problem, attempt(problem, start).weights, cap)
            # Limits on trading may keep the net from where it should be. Those on positions override that on turnover.
            now = float(held.sum())
            highest = min(max(most, now), ceiling)
            room = net_between(min(0.0, now, least), highest, len(held))
            if (closest := region_of(room, constraints).closest(held)) is None:
                solve(self._problem(constraints, held, None, room.low[0], wanted, highest))
            elif cap is not None:
                cap = max(cap, float(np.abs(closest - held).sum()))
            net = reachable_net(wanted, room, constraints + _turnover(held, cap))
            nets = (least, most) if least < most and abs(net - wanted) <= TOLERANCE else (net, net)
            problem = self._problem(constraints, held, cap, nets[0], wanted, nets[1])
        return Ideal(problem, solve(problem, start).weights, cap, least - float(problem.net.low[0]))

    def _problem(
        self,
        constraints: tuple[Linear, ...],
        held: Floats,
        cap: float | None,
        least: float,
        wanted: float,
        most: float,
    ) -> Problem:
        limits, target = self.limits, self.target
        return Problem(
            Utility(Variance(target.risk, self.aim(wanted)), np.zeros(len(held)), target.risk_aversion),
            net_between(least, most, len(held)),
            constraints + _turnover(held, cap),
            limits.risk_limits,
            held,
            None if self.account.market.is_free else self.costs,
            target.holding_years,
            limits.max_assets and max(limits.max_assets - int(np.count_nonzero(self.kept)), 0),
            limits.min_position,
        )


def _turnover(held: Floats, cap: float | None) -> tuple[Distance, ...]:
    return () if cap is None else (Distance("max_turnover", held, cap),)
