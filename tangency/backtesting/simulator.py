"""Hold a track's weights through the periods that follow them, and measure the outcome."""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats, Ints, compiled
from tangency.data.history import History
from tangency.estimates.batches import RollingWindows
from tangency.flags import FAILURES
from tangency.strategies.policy import Policy, Trader
from tangency.strategies.tracks import Track


class Walk(NamedTuple):
    track: Track  # what was bought at each refit
    turnover: Floats  # (E,), with the first purchase as 0
    returns: Floats  # excess returns before costs, from the first refit to the end of the history

    def net_returns(self, cost: float) -> Floats:
        returns = self.returns.copy()
        returns[self.track.ends - self.track.ends[0]] -= cost * self.turnover
        return returns


def walk(history: History, track: Track) -> Walk:
    returns, turnover, _ = _hold(
        track.weights, track.ends, history.periods, history.returns, history.priced, history.risk_free
    )
    return Walk(track, turnover, returns)


def decided(windows: RollingWindows, policy: Policy, source: Track) -> Track:
    """The policy's weights at each end of its source's track, from the holdings that have drifted by then."""
    history, trader = windows.history, Trader(policy, source)
    for refit in policy.refits(windows, source):
        holdings, last = None, slice(refit.place - 1, refit.place)
        if policy.mandate.needs_holdings and refit.place:
            bought, end = trader.track, refit.estimates.end
            if bought.flags[last] & FAILURES:
                break
            holdings = _hold(
                bought.weights[last],
                bought.ends[last],
                end,
                history.returns,
                history.priced,
                history.risk_free,
            )[2]
        trader.trade(refit, holdings)
    return trader.track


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
    targets: Floats, ends: Ints, stop: int, returns: Floats, priced: Bools, risk_free: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each period's return, each refit's turnover, and the weights that have drifted by `stop`.

    An order for an asset with no price is filled at its next one, so no sale escapes the fall after a halt.
    """
    earned, turnover, weights = np.empty(stop - ends[0]), np.zeros(len(ends)), targets[0].copy()
    assets, place, unfilled = len(weights), 0, np.zeros(len(weights))
    for t in range(ends[0], stop):
        if place + 1 < len(ends) and ends[place + 1] == t:
            place += 1
            for i in range(assets):
                turnover[place] += abs(targets[place, i] - weights[i])
                unfilled[i] += 0.0 if priced[t - 1, i] else weights[i] - targets[place, i]
                weights[i] = targets[place, i]
        gain = 0.0
        for i in range(assets):
            gain += (weights[i] + unfilled[i] * priced[t, i]) * returns[t, i]
        earned[t - ends[0]], growth = gain, 1 + risk_free[t] + gain
        for i in range(assets):
            unfilled[i] = 0.0 if priced[t, i] or growth <= 0 else unfilled[i] / growth
            # With no capital left, shares of it have no meaning, so the record goes on from the target.
            weights[i] = (
                weights[i] * (1 + risk_free[t] + returns[t, i]) / growth if growth > 0 else targets[place, i]
            )
    return earned, turnover, weights
