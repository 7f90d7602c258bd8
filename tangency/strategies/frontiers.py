"""An optimiser's efficient frontier on a window, and on draws from it (Michaud 1998)."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.estimates.refit import Estimates
from tangency.estimates.risk import RiskModel
from tangency.estimates.windows import Windows, batch_size
from tangency.optimise import frontier
from tangency.optimise.measures import Measure
from tangency.optimise.objectives import MinRisk
from tangency.optimise.programme import NO_ANSWER
from tangency.optimise.region import Region
from tangency.optimise.solve import attempt, solve
from tangency.strategies.optimal import Optimal
from tangency.strategies.policy import Policy
from tangency.strategies.resampling import Resamples, Sampler


@dataclass(frozen=True, eq=False)
class Frontier:
    policy: Policy
    estimates: Estimates
    points: int

    @staticmethod
    def is_quadratic(policy: Policy) -> bool:
        """Whether it is of variance within limits on positions alone, which whole batches can share."""
        strategy, mandate = policy.rolling.strategy, policy.mandate
        is_plain = not mandate.limits_portfolio and mandate.positions.net is None
        return is_plain and isinstance(strategy, Optimal) and strategy.measure == "variance"

    @cached_property
    def measure(self) -> Measure:
        return self._optimal.measure_of(self.estimates)

    def portfolios(self) -> Floats:
        """(points, n) portfolios, evenly spaced in expected return from the least risk to the highest return."""
        estimates = self.estimates
        if self.is_quadratic(self.policy):
            first: Floats = self._quadratic(estimates.returns[None], estimates.risk[None])[0]
            return first
        problem = self.policy.mandate.problem(MinRisk(self.measure), estimates, 1.0)[0]
        return frontier.trace(problem, estimates.returns, self.points, solve)

    def draws(self, sampler: Sampler, numbers: Ints) -> Floats:
        """The (D, points, n) frontiers of these draws; NaN where there is none.

        A draw's expected returns are the forecast's, plus the error of its own means.
        """
        resamples = Resamples(sampler, self.estimates.scenarios)
        step = batch_size(resamples.assets * (resamples.assets + resamples.periods // 8))
        batches = (
            resamples.windows(numbers[first : first + step], np.arange(resamples.assets))
            for first in range(0, len(numbers), step)
        )
        return np.concatenate([self._drawn(windows) for windows in batches])

    def within_limits(self, averages: Floats) -> Floats:
        """The draws' (points, n) averages, moved to meet the limits that averaging does not keep."""
        if self.is_quadratic(self.policy):
            return np.clip(averages, self._region().lower, self._region().upper)
        return np.array([self.policy.mandate.follow(weights, self.estimates).weights for weights in averages])

    @property
    def _optimal(self) -> Optimal:
        assert isinstance(self.policy.rolling.strategy, Optimal)
        return self.policy.rolling.strategy

    def _region(self) -> Region:
        return self.policy.mandate.positions.allowed(self.estimates.columns, self.estimates.end).region

    def _quadratic(self, returns: Floats, risks: RiskModel) -> Floats:
        portfolios = frontier.frontiers(returns, risks, self._region(), self.points)
        portfolios[~self._region().contains(portfolios)] = np.nan
        return portfolios

    def _drawn(self, windows: Windows) -> Floats:
        whole, how = self.estimates, self.estimates.covariance
        if self.is_quadratic(self.policy) and how.own is None:
            returns = whole.returns + whole.periods_per_year * (
                windows.mean - whole.windows.mean[whole.index]
            )
            return self._quadratic(returns, windows.risk(how.estimator, None, how.factor_count))
        portfolios = np.full((windows.count, self.points, windows.assets), np.nan)
        mandate = self.policy.mandate.for_instruments()
        for index in range(windows.count):
            estimates = whole.drawn(windows, index, np.arange(windows.assets))
            if not self._optimal.lacks(estimates):
                problem = mandate.problem(MinRisk(self._optimal.measure_of(estimates)), estimates, 1.0)[0]
                with suppress(*NO_ANSWER):
                    portfolios[index] = frontier.trace(problem, estimates.returns, self.points, attempt)
        return portfolios
