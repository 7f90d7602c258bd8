"""A strategy under its mandate: what decides the weights at each refit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.estimates.batches import RollingWindows
from tangency.estimates.forecast import Forecast
from tangency.estimates.refit import Estimates
from tangency.flags import FAILURES, Flag
from tangency.optimise.problem import TOLERANCE, Solution
from tangency.strategies.mandate import Decision, Mandate
from tangency.strategies.optimal import Optimal
from tangency.strategies.tracks import Rolling, Track


class Refit(NamedTuple):
    place: int  # among the ends that were asked for
    estimates: Estimates


@dataclass(frozen=True, eq=False)
class Policy:
    name: str
    rolling: Rolling
    mandate: Mandate

    @property
    def source(self) -> Rolling | None:
        """Whose targets it starts from: its own, which it follows, or the prior of an optimiser's forecast."""
        return self.rolling.prior if isinstance(self.rolling.strategy, Optimal) else self.rolling

    @property
    def solves(self) -> bool:
        """Whether its weights may differ from its source's."""
        return self.source != self.rolling or self.mandate.limits_portfolio or self.mandate.needs_holdings

    @cached_property
    def unhindered(self) -> "Policy":
        """As it would decide if trading were free and had no limit."""
        old, rolling = self.mandate.costs, self.rolling
        has_carry = old and (old.borrow or old.financing)
        costs = replace(old, linear=0 * old.linear, impact=0 * old.impact) if old and has_carry else None
        mandate = replace(self.mandate, max_turnover=None, max_trade=None, costs=costs)
        if isinstance(rolling.strategy, Optimal):
            rolling = rolling._replace(strategy=replace(rolling.strategy, mandate=mandate))
        return Policy(self.name, rolling, mandate)

    def refits(self, windows: RollingWindows, source: Track) -> Iterator[Refit]:
        """The estimates at each end of the source's track that has a target and assets to hold."""
        strategy, year = self.rolling.strategy, windows.history.periods_per_year
        forecast, optimiser = Forecast(risk_aversion=self.mandate.risk_aversion), self.rolling.optimiser
        # Each covariance should still be in the processor's cache when its turn comes.
        for batch in windows.batches(self.rolling.window, source.ends, smaller=8):
            columns = batch.columns
            covariance = strategy.own_covariance(self.rolling.window, len(columns))
            for index, end in enumerate(batch.ends.tolist() if len(columns) else ()):
                place = batch.places.start + index
                if source.flags[place] & FAILURES:
                    continue
                target = source.weights[place, columns]
                if optimiser is None:
                    yield Refit(
                        place,
                        Estimates(batch.windows, index, columns, end, year, covariance, forecast, target),
                    )
                    continue
                own = optimiser.estimates(
                    batch, index, year, None if source.priors is None else source.priors[place]
                )
                yield Refit(place, own if optimiser is strategy else own.following(target))

    def lacks(self, estimates: Estimates) -> int:
        """The flag that says why there can be no decision, or 0."""
        strategy = self.rolling.strategy
        return strategy.lacks(estimates) if isinstance(strategy, Optimal) else 0

    def decide(
        self, estimates: Estimates, holdings: Floats | None, start: Solution | None = None
    ) -> Decision:
        """The weights of the window's assets, from (M,) holdings."""
        strategy = self.rolling.strategy
        if isinstance(strategy, Optimal):
            return strategy.decide(estimates, holdings, start)
        assert estimates.portfolio is not None
        return self.mandate.follow(estimates.portfolio, estimates, holdings, start, strategy.floor)


class Trader:
    """A policy's decisions in order, which are written into `track`.

    The solver starts from the holdings, most of which a costly trade leaves alone; else from the last decision.
    """

    def __init__(self, policy: Policy, source: Track) -> None:
        self.policy = policy
        is_prior = policy.source != policy.rolling  # what befell a prior is told of under its own name
        self.track = source._replace(
            weights=source.weights.copy(), flags=source.flags & FAILURES if is_prior else source.flags.copy()
        )
        self._last: Floats | None = None

    def aim(self, refit: Refit, holdings: Floats) -> Floats:
        """The (N,) weights that it would buy if trading were free and had no limit; NaN if there are none."""
        free, estimates, weights = self.policy.unhindered, refit.estimates, np.zeros(len(holdings))
        if free.lacks(estimates):
            return weights + np.nan
        start = _start(holdings, estimates.columns)
        weights[estimates.columns] = (
            free.decide(estimates, None, start).weights if free.solves else estimates.portfolio
        )
        return weights

    def trade(self, refit: Refit, holdings: Floats | None = None) -> Decision | None:
        (place, estimates), track = refit, self.track
        if flag := self.policy.lacks(estimates):
            track.weights[place], track.flags[place] = np.nan, flag
            return None
        columns = estimates.columns
        start = _start(self._last if holdings is None else holdings, columns)
        decision = self.policy.decide(estimates, holdings, start)
        kept = self.policy.mandate.positions.outside(columns, estimates.end)
        track.weights[place] = kept[: track.weights.shape[1]]
        track.weights[place, columns] = decision.weights
        track.flags[place] |= decision.flags
        if self.policy.source == self.policy.rolling and estimates.portfolio is not None:
            track.flags[place] |= Flag.MOVED * (
                np.abs(decision.weights - estimates.portfolio).max() > TOLERANCE
            )
        self._last = track.weights[place]
        return decision


def _start(weights: Floats | None, columns: Ints) -> Solution | None:
    return Solution(own) if weights is not None and (own := weights[columns]).any() else None
