"""A strategy under its mandate: what decides the weights at each refit."""

from collections.abc import Iterator
from dataclasses import dataclass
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

    def refits(self, windows: RollingWindows, source: Track) -> Iterator[Refit]:
        """The estimates at each end of the source's track that has a target and assets to hold."""
        strategy, year = self.rolling.strategy, windows.history.periods_per_year
        forecast = Forecast(risk_aversion=self.mandate.risk_aversion)
        for batch in windows.batches(self.rolling.window, source.ends):
            columns, covariance = (
                batch.columns,
                strategy.own_covariance(self.rolling.window, len(batch.columns)),
            )
            for index, end in enumerate(batch.ends.tolist() if len(columns) else ()):
                place = batch.places.start + index
                if source.flags[place] & FAILURES:
                    continue
                target = source.weights[place, columns] if self.source else None
                if isinstance(strategy, Optimal):
                    estimates = strategy.estimates(batch.windows, index, columns, end, year, target)
                else:
                    estimates = Estimates(
                        batch.windows, index, columns, end, year, covariance, forecast, target
                    )
                yield Refit(place, estimates)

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
    """A policy's decisions in order, each of which starts from the one before. They are written into `track`."""

    def __init__(self, policy: Policy, source: Track) -> None:
        self.policy = policy
        is_prior = policy.source != policy.rolling  # what befell a prior is told of under its own name
        self.track = source._replace(
            weights=source.weights.copy(), flags=source.flags & FAILURES if is_prior else source.flags.copy()
        )
        self._last: tuple[Ints, Solution] | None = None

    def trade(self, refit: Refit, holdings: Floats | None = None) -> Decision | None:
        (place, estimates), track = refit, self.track
        if flag := self.policy.lacks(estimates):
            track.weights[place], track.flags[place] = np.nan, flag
            return None
        columns = estimates.columns
        start = self._last[1] if self._last and np.array_equal(self._last[0], columns) else None
        decision = self.policy.decide(estimates, holdings, start)
        kept = self.policy.mandate.positions.outside(columns, estimates.end)
        track.weights[place] = kept[: track.weights.shape[1]]
        track.weights[place, columns] = decision.weights
        track.flags[place] |= decision.flags
        if self.policy.source == self.policy.rolling and estimates.portfolio is not None:
            track.flags[place] |= Flag.MOVED * (
                np.abs(decision.weights - estimates.portfolio).max() > TOLERANCE
            )
        self._last = (columns, decision.solution)
        return decision
