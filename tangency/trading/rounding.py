"""From an account's ideal weights to orders in whole lots, within its limits after costs."""

from dataclasses import dataclass, field

import numpy as np

from tangency.arrays import Floats
from tangency.optimise.measures.slopes import slopes
from tangency.optimise.problem import TOLERANCE
from tangency.trading import lots
from tangency.trading.accounts import SHARE_DECIMALS, Account, Books
from tangency.trading.limits import NOISE, Miss, misses
from tangency.trading.problems import Holdings, Ideal

MOST_PASSES, FLOOR_PASSES = 16, 2
# An account is left alone unless some order of this share of it gains this multiple of its cost.
WORTHWHILE_ORDER, WORTHWHILE_GAIN = 1e-5, 1.1
# Staying invested counts for this much, beside a floor that was asked for.
INVESTING = 1e-3
TRADING_CAPS = ("max_turnover", "max_trade_by_asset")


@dataclass
class Room:
    """What one pass of the search may use."""

    value: float  # the account's, after costs: a guess, since they depend on the orders
    margin: float = 0.0  # limits are tightened by this share, in case the guess is wrong
    max_turnover: float | None = None
    reserve: float = 0.0  # cash that is set aside, since amounts are rounded to cents
    cuts: list[tuple[Floats, float]] = field(default_factory=list)  # `slopes @ w <= most`, for limits on risk


class Rounding(Holdings):
    def is_settled(self, *, is_checked: bool = False) -> bool:
        """Whether it meets its limits, which `is_checked` vouches for, and no order or pair is worth its cost."""
        limits, value = self.limits, self.account.value
        if limits.risk_limits or limits.max_assets or limits.min_position or self.closed_value:
            return False  # the search does not see these
        held = self.amounts / value
        if self.account.market.is_free and ((held != 0) & (self.target.weights == 0) & ~self.no_sell).any():
            return False
        model = self._model(Room(value, max_turnover=self.max_turnover), None)
        model = model._replace(
            years=model.years / WORTHWHILE_GAIN, least_order=max(model.least_order, WORTHWHILE_ORDER)
        )
        if np.abs(lots.descend(model, held, first_gain=True) - held).max() > lots.NOISE:
            return False
        return self._is_invested(float(held.sum()), value) and (
            is_checked or self.meets_all(self.unchanged())
        )

    def unchanged(self) -> Books:
        return self.account.traded(np.zeros(self.limits.assets))

    def meets_all(self, books: Books) -> bool:
        """Whether the books meet every limit, and leave no more cash than rounding may."""
        return self.is_invested(books.after) and not self.misses(books, self.max_turnover)

    def is_invested(self, after: Account) -> bool:
        return self._is_invested(float(after.weights[self.limits.columns].sum()), after.value)

    def _is_invested(self, net: float, value: float) -> bool:
        # A little more than the search allows, whose floor gives way to its guess of the costs.
        (least, _, most, _), slack = self.nets(value), 1.1 * self._slack(value) + self._cents(value) + NOISE
        return least - slack <= net <= most + slack

    def rounded(self, ideal: Ideal) -> tuple[Books, list[Miss]]:
        """The best orders found, and the limits that they miss. A cap is among those only if every pass failed."""
        account, market, columns = self.account, self.account.market, self.limits.columns
        stays = ideal.weights == ideal.problem.held
        value, trades = account.value - self.closing_cost, self.closing * market.prices
        for _ in range(1 if market.is_free else 2):  # costs lower the value, and so the orders
            trades[columns] = np.where(stays, 0, ideal.weights * value - self.amounts)
            value = max(account.value - market.cost(trades, account.value), 1e-9 * account.value)
        room, amounts = Room(value, max_turnover=ideal.max_turnover), self.amounts + trades[columns]
        found: list[tuple[Books, list[Miss]]] = []  # those that meet every cap
        for turn in range(MOST_PASSES):
            model = self._model(room, ideal)
            books = self._books(lots.descend(model, amounts / room.value), room.value)
            missed = self.misses(books, room.max_turnover)
            if not any(miss.is_cap for miss in missed):
                found.append((books, missed))
            if not missed or len(found) > FLOOR_PASSES or books.after.value <= 0:
                break
            error = abs(books.after.value - room.value)
            if any(miss.field in TRADING_CAPS for miss in missed):  # these count the rounded amounts
                error += 4 * float(np.abs(books.amounts - books.quantities * market.prices).sum())
            room.margin = 2 * (room.margin + error / room.value)
            room.reserve = 2 * room.reserve + max(account.min_cash - books.after.cash, 0)
            room.value = books.after.value
            if found and room.margin > NOISE and turn < MOST_PASSES // 2:
                continue  # the floors may have been missed only by the guess
            if found:
                break
            cuts = self._cuts(books.after.weights[columns], 1.5**turn)
            room.cuts += cuts
            is_stuck = max(room.margin, room.reserve) <= NOISE  # the next pass would be this one again
            if (
                room.max_turnover is not None
                and not cuts
                and (is_stuck or turn >= 2 * (ideal.max_turnover == self.max_turnover))
            ):
                lot = float(np.maximum(model.lots, model.least_order)[~stays].max(initial=0))
                room.max_turnover += lot * 2**turn / 2 + 2 * (room.margin + room.reserve / room.value)
            elif not cuts and (turn >= 4 or is_stuck):
                break
        return min(found, key=lambda one: len(one[1]), default=(books, missed))

    def objective(self, after: Account, cost: float = 0.0) -> float:
        """What orders are chosen by, given the account that they leave and their cost."""
        value, target = after.value, self.target
        weights, (least, wanted, most, _) = after.weights[self.limits.columns], self.nets(value)
        gaps, trading = weights - self.aim(wanted), cost / value / target.holding_years
        carrying = self.costs.borrow * np.maximum(-weights, 0).sum() - self._idle(least, most) * weights.sum()
        return float(gaps @ target.hessian @ gaps / 2 + trading + carrying)

    def lost(self, books: Books, ideal: Ideal) -> float:
        """How much worse these books are than the ideal weights."""
        least, _, most, _ = self.nets(books.after.value)
        best = ideal.problem.value(ideal.weights) - self._idle(least, most) * float(ideal.weights.sum())
        return max(self.objective(books.after, books.cost) - best, 0.0)

    def negligible_gain(self) -> float:
        """What the rounding of amounts alone may gain, or an order too small to be worth placing."""
        value, target = self.account.value, self.target
        gradient = target.hessian @ (self.amounts / value - self.aim(self.nets(value)[1]))
        slope = np.abs(gradient).max() + self.costs.linear.max() / target.holding_years
        return float(slope * max(self._cents(value), WORTHWHILE_ORDER))

    def misses(self, books: Books, max_turnover: float | None) -> list[Miss]:
        """The limits that these books miss, as shares of the value after costs. Columns are among the n."""
        limits, after = self.limits, books.after
        if after.cash < after.min_cash or after.value <= 0:
            return [Miss("min_cash", True)]
        weights, net = after.weights[limits.columns], 1 - after.cash / after.value
        constraints, region = self.constraints(after.value)
        found = (
            list(misses(constraints, weights)) if limits.may_bind or (weights < region.lower).any() else []
        )
        found += [
            Miss(one.field, True)
            for one in limits.risk_limits
            if one.measure.size(weights) > one.most + NOISE
        ]
        trades = np.abs(books.amounts[limits.columns]) / after.value
        caps = {
            "max_net": limits.net and net > limits.net[1] + NOISE,
            "max_turnover": max_turnover is not None and trades.sum() > max_turnover + NOISE,
            "max_trade_by_asset": limits.max_trade is not None and (trades > limits.max_trade + NOISE).any(),
            "max_assets": limits.max_assets and np.count_nonzero(after.shares) > limits.max_assets,
        }
        found += [Miss(name, True) for name, is_passed in caps.items() if is_passed]
        if limits.min_net is not None and net < limits.min_net - NOISE:
            found.append(Miss("min_net", False))
        if limits.min_position:
            small = (
                (weights != 0)
                & (np.abs(weights) < limits.min_position - NOISE)
                & ~(after.no_buy & after.no_sell)[limits.columns]
            )
            found += [Miss("min_position", False, columns=np.flatnonzero(small).tolist())] * bool(small.any())
        return found

    def _books(self, weights: Floats, value: float) -> Books:
        columns, quantities = self.limits.columns, self.closing.copy()
        sizes = self.terms.lots
        counts = ((weights * value - self.amounts) / self.terms.lot_values).round()
        quantities[columns] = np.where(
            weights == 0, -self.account.shares[columns], (counts * sizes).round(SHARE_DECIMALS)
        )
        return self.account.traded(quantities)

    def _slack(self, value: float) -> float:
        return max(self.terms.leftover / value, WORTHWHILE_ORDER)

    def _cents(self, value: float) -> float:
        """The most, in practice, that rounding every order to a cent moves the cash and what is kept for it."""
        return float(0.03 * len(self.amounts) ** 0.5 / value)

    def _idle(self, least: float, most: float) -> float:
        """An account with a set net is to be invested whatever that costs, so leaving cash idle saves nothing."""
        return self.terms.least_rate / self.target.holding_years if least >= most else 0.0

    def _cuts(self, weights: Floats, overshoot: float) -> list[tuple[Floats, float]]:
        """For each limit on risk that is passed, its tangent here, moved inwards."""
        cuts = []
        for limit in self.limits.risk_limits:
            if (size := limit.measure.size(weights)) > limit.most + NOISE:
                row = slopes(limit.measure, weights, 1e-6) / (2 * size if limit.measure.squared else 1)
                cuts.append((row, float(row @ weights) - overshoot * (size - limit.most) - TOLERANCE))
        return cuts

    def _model(self, room: Room, ideal: Ideal | None) -> lots.Lots:
        account, limits, target, value, margin = (
            self.account,
            self.limits,
            self.target,
            room.value,
            room.margin,
        )
        held, region, market = self.amounts / value, self.constraints(value)[1], self.account.market
        sizes = self.terms.lot_values / value
        lower, upper, floors = self._bounds(room, ideal, held, region.lower, region.upper)

        least, wanted, most, ceiling = self.nets(value)
        idle, slack = self._idle(least, most), self._slack(value)
        is_floor = limits.min_net is not None and least < most
        if ideal is not None:  # limits on trading may have kept it from its net
            net = float(np.clip(ideal.weights.sum(), ideal.problem.net.low[0], ideal.problem.net.high[0]))
            least, most = min(least, net), max(most, net)
            if ideal.idle > TOLERANCE:  # or each rebalance would sell one more lot that it cannot buy back
                least = max(least, min(float(held.sum()), net) + slack * (not is_floor))
        unborrowed = max(most, 1 - self.kept_value / value)  # rounding is no reason to borrow
        rows, low, high = region.rows, region.low.copy(), region.high.copy()
        low[0], high[0] = (
            least - slack * (not is_floor),
            min(most + slack, ceiling if limits.net else np.inf, unborrowed),
        )
        if len(rows) > 1 or room.cuts:
            # No lots meet a limit with no width, and it would be folly to come as near to it as they can.
            low[1:] -= (low == high)[1:] * (np.abs(rows[1:]) * sizes).max(axis=1)
            rows = np.vstack([rows, *(row for row, _ in room.cuts)])
            low, high = (
                np.append(low, [-np.inf] * len(room.cuts)),
                np.append(high, [most for _, most in room.cuts]),
            )
            scales = np.abs(rows).max(axis=1).clip(min=1e-300)
            # In another order, the kernel would be compiled again while a request waits.
            rows, low, high = np.ascontiguousarray(rows / scales[:, None]), low / scales, high / scales
        turnover = np.inf if room.max_turnover is None else room.max_turnover
        low, high = (
            np.concatenate([[-np.inf] * lots.ROWS, low]),
            np.concatenate([[0, region.radii.min(initial=np.inf), turnover], high]),
        )
        invested = low[lots.ROWS]
        if margin:
            low, high = low * (1 + margin * np.sign(low)), high * (1 - margin * np.sign(high))
        if not is_floor:  # it gives way, since the search is slow where no weights meet its limits
            low[lots.ROWS] = invested - margin * abs(invested) - room.reserve / value
        spare = account.cash - account.min_cash - room.reserve
        high[lots.SPENT] = (spare + self.closed_value - self.closing_cost) / value
        urgency = np.ones(len(low))
        urgency[lots.ROWS] = 1.0 if is_floor else INVESTING
        return lots.Lots(
            target.hessian, self.aim(wanted), held, sizes, lower, upper, floors, self.costs.linear,
            self.costs.impact * (value / account.value) ** 0.5, rows, low, high, urgency, float(target.holding_years),
            float(self.costs.borrow), idle, market.least_order / value, limits.min_position * (1 + margin),
        )  # fmt: skip

    def _bounds(
        self, room: Room, ideal: Ideal | None, held: Floats, lower: Floats, upper: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The bounds that are never passed, and the floors. Rounding brings in no name or side of its own."""
        limits, wanted = self.limits, self.target.weights
        if room.margin:
            lower, upper = (
                lower * (1 + room.margin * np.sign(lower)),
                upper * (1 - room.margin * np.sign(upper)),
            )
        floors = np.where(lower > 0, lower, -np.inf)
        if ideal is None:
            wanted = np.where(wanted == 0, held, wanted)
        else:
            wanted = np.where(ideal.weights == 0, wanted * ideal.problem.is_convex, ideal.weights)
        lower, upper = np.minimum(lower, 0), upper.copy()
        lower[wanted >= 0], upper[(wanted <= 0) & (upper > 0)] = 0, 0
        if self.is_restricted:
            least, most = self.reach(room.value)
            lower, upper, floors = (
                np.clip(lower, least, most),
                np.clip(upper, least, most),
                np.minimum(floors, most),
            )
        if limits.max_trade is not None:
            furthest = limits.max_trade * (1 - room.margin)
            lower, upper = (np.clip(side, held - furthest, held + furthest) for side in (lower, upper))
        return lower, upper, floors
