"""The one simulator: trade to a target, hold it while prices move, and pay for both."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats, Ints, compiled
from tangency.data.history import History
from tangency.estimates.batches import RollingWindows
from tangency.flags import FAILURES
from tangency.optimise.costs import Costs
from tangency.strategies.policy import Policy, Trader
from tangency.strategies.tracks import Track

NO_BAND = -1.0  # which even a gap of 0 exceeds


class Paid(NamedTuple):
    """Each period's costs, as shares of capital."""

    trading: Floats
    impact: Floats
    borrow: Floats
    financing: Floats


class Walk(NamedTuple):
    """What E trades led to, in S periods that end with the history."""

    starts: Ints  # (E,): the first period held after each
    weights: Floats  # (E, N), after each
    turnover: Floats  # (E,), with the first purchase as 0
    trade_costs: Floats  # (E,)
    returns: Floats  # (S,): excess returns after costs
    gross: Floats  # (S,): before them
    traded: Floats  # (S,): the turnover that each period pays for
    owed: Floats  # (S,): the short positions and the borrowed cash, as each period begins
    paid: Paid

    @staticmethod
    def untraded(returns: Floats, first: int) -> "Walk":
        """Of an index, whose (S,) returns come at no cost."""
        one, none = np.zeros(1), np.zeros(len(returns))
        return Walk(
            np.array([first]), np.ones((1, 1)), one, one, returns, returns, none, none, Paid(*[none] * 4)
        )


class Book(NamedTuple):
    """All that a policy's next decision needs of those before it. Each part is (N,)."""

    holdings: Floats  # at the next trade
    unfilled: Floats  # what is still held beyond those, for want of a price


@dataclass(frozen=True, eq=False)
class Simulator:
    """A target from the periods before `end` is held from period `end + lag`.

    Costs are paid out of every position alike, so they move no weight. The first purchase is free.
    """

    history: History
    costs: Costs
    lag: int = 0
    band: float | None = None  # it trades only if some weight is further than this from its target

    def walk(self, policy: Policy, track: Track, first: int) -> Walk:
        """Hold the policy's track, and keep the record from period `first`, which its first trade must cover."""
        starts, periods, opening = track.ends + self.lag, self.history.periods, track.weights[0]
        band = NO_BAND if self.band is None or policy.mandate.needs_holdings else self.band  # see `decide`
        weights, sizes, by_period = self._hold(
            track.weights, starts, periods, band, opening.copy(), 0 * opening
        )
        gross, short, net = by_period[:, first - starts[0] :]
        by_trade = np.stack([sizes.sum(axis=1), *self.costs.trading_by_kind(sizes)])
        when_paid = np.zeros((len(by_trade), periods - first))
        when_paid[:, starts[1:] - first] = by_trade[:, 1:]
        traded, *trading = when_paid
        carrying = (cost / self.history.periods_per_year for cost in self.costs.carrying_by_kind(short, net))
        owed = sum(replace(self.costs, borrow=1.0, financing=1.0).carrying_by_kind(short, net), 0 * net)
        paid = Paid(*trading, *carrying)
        return Walk(
            starts,
            weights,
            by_trade[0],
            by_trade[1] + by_trade[2],
            gross - sum(paid),
            gross,
            traded,
            owed,
            paid,
        )

    def decide(
        self, windows: RollingWindows, policy: Policy, source: Track, until: int, book: Book | None
    ) -> tuple[Track, Book]:
        """The weights after each refit of the source's track, for a policy that looks at its holdings.

        It goes on from `book`, or from cash, and gives the book as it stands for the refit at the end `until`.
        """
        holdings, unfilled = np.array(book) if book else np.zeros((2, self.history.asset_count))
        trader, refits = Trader(policy, source), policy.refits(windows, source)
        track, refit = trader.track, next(refits, None)
        times = np.append(source.ends, until) + self.lag
        for place in range(len(source.ends)):
            is_first = book is None and not place
            if np.isnan(holdings[0]):  # an earlier refit failed
                break
            if refit and refit.place == place:
                if is_first or self.band is None or self._strays(holdings, trader.aim(refit, holdings)):
                    trader.trade(refit, None if is_first else holdings)
                else:
                    track.weights[place] = holdings
                refit = next(refits, None)
            if is_first or track.flags[place] & FAILURES:
                holdings[:] = np.nan if track.flags[place] & FAILURES else track.weights[place]
            here = slice(place, place + 1)
            self._hold(track.weights[here], times[here], times[place + 1], NO_BAND, holdings, unfilled)
        return track, Book(holdings, unfilled)

    def _strays(self, holdings: Floats, target: Floats) -> bool:
        return not (np.abs(target - holdings) <= (self.band or 0)).all()

    def _hold(
        self, targets: Floats, starts: Ints, stop: int, band: float, holdings: Floats, unfilled: Floats
    ) -> tuple[Floats, Floats, Floats]:
        history = self.history
        return _hold(
            targets,
            starts,
            stop,
            band,
            holdings,
            unfilled,
            history.returns,
            history.priced,
            history.risk_free,
        )


def log_wealth(returns: Floats, risk_free: Floats) -> Floats:
    """The log of what 1 has grown to after each period. After a total loss, wealth stays at 0."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(1 + risk_free + returns, 0)).cumsum()


def drawdowns(logs: Floats) -> Floats:
    """The fall from the highest wealth so far, the starting wealth included."""
    falls: Floats = -np.expm1(logs - np.maximum.accumulate(np.maximum(logs, 0)))
    return falls


@compiled
def _hold(
    targets: Floats,
    starts: Ints,
    stop: int,
    band: float,
    weights: Floats,
    unfilled: Floats,
    returns: Floats,
    priced: Bools,
    risk_free: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Carry `weights` and `unfilled` from the first start to `stop`, in place.

    Gives the weights after each trade, its sizes, and each period's return, short positions and net.
    An order for an asset with no price is filled at its next one, so no sale escapes the fall after a halt.
    """
    bought, sizes, by_period = (
        np.empty(targets.shape),
        np.zeros(targets.shape),
        np.empty((3, stop - starts[0])),
    )
    assets, place = len(weights), -1
    for t in range(starts[0], stop):
        if place + 1 < len(starts) and starts[place + 1] == t:
            place, strays = place + 1, False
            for i in range(assets):
                strays |= abs(targets[place, i] - weights[i]) > band
            for i in range(assets):
                bought[place, i] = targets[place, i] if strays else weights[i]
                sizes[place, i] = abs(bought[place, i] - weights[i])
                unfilled[i] += 0.0 if priced[t - 1, i] else weights[i] - bought[place, i]
                weights[i] = bought[place, i]
        gain = short = net = 0.0
        for i in range(assets):
            gain += (weights[i] + unfilled[i] * priced[t, i]) * returns[t, i]
            short, net = short + max(-weights[i], 0.0), net + weights[i]
        row, growth = t - starts[0], 1 + risk_free[t] + gain
        by_period[0, row], by_period[1, row], by_period[2, row] = gain, short, net
        for i in range(assets):
            unfilled[i] = 0.0 if priced[t, i] or growth <= 0 else unfilled[i] / growth
            # With no capital left, shares of it have no meaning, so the record goes on from the last trade.
            weights[i] = (
                weights[i] * (1 + risk_free[t] + returns[t, i]) / growth if growth > 0 else bought[place, i]
            )
    return bought, sizes, by_period
