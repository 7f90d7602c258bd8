"""The fast path for problems whose only risks are variances.

Each answer lies on one path: the minimisers of `|w - reference|^2 / 2 - appetite * (w'returns - C)`, with the
norm of the covariance. Utility names its appetite. A limit on risk, or the best ratio, is a search for it.
"""

from collections.abc import Callable

import numpy as np

from tangency.arrays import Floats
from tangency.estimates.risk import FactorRisk, RiskModel
from tangency.optimise import quadratic
from tangency.optimise.measures import Variance
from tangency.optimise.objectives import MaxRatio, MaxReturn, MinRisk, Utility
from tangency.optimise.problem import Problem, RiskLimit
from tangency.optimise.quadratic import Polytope

MOST_TRIALS = 50
SEARCH_PRECISION = 1e-9  # as a share of the variance
# Impact is modelled about the root of a trade's size, which is at least this, and is found to a hundredth of it.
LEAST_ROOT = 1e-4


class UncertifiedError(Exception):
    """The general solver must decide."""


def minimise(problem: Problem, start: Floats | None) -> Floats | None:
    """The best weights; or None if the problem is of another kind, or no answer could be certified."""
    try:
        return _minimise(problem, start)
    except UncertifiedError:
        return None


def _minimise(problem: Problem, start: Floats | None) -> Floats | None:
    """The best weights under at most one limit on risk are the best of all, if they meet the other limits."""
    objective, limits = problem.objective, problem.risk_limits
    if isinstance(objective, MaxReturn):
        for limit in limits:
            if isinstance(limit.measure, Variance):
                weights = Path(problem, limit.measure, objective.returns, start).at_limit(limit.most, np.inf)
                if _broken(limits, weights) is None:
                    return weights
        return None
    measure = objective.measure
    if not isinstance(objective, MinRisk | Utility | MaxRatio) or not isinstance(measure, Variance):
        return None
    returns = np.zeros(problem.assets) if isinstance(objective, MinRisk) else objective.returns
    path = Path(problem, measure, returns, start)
    if isinstance(objective, MaxRatio):
        appetite = path.best_ratio(objective.to_beat)
    elif isinstance(objective, Utility) and objective.risk_aversion <= 0:
        return None
    else:
        path.go(appetite := 1 / objective.risk_aversion if isinstance(objective, Utility) else 1.0)
    if (broken := _broken(limits, path.weights)) is None:
        return path.weights
    if not isinstance(broken.measure, Variance) or broken.measure.risk is not measure.risk:
        return None
    # Seen from the limit's reference, the pull of the objective's own is one more return.
    pull = measure.risk.times(_reference(measure) - _reference(broken.measure))
    if isinstance(objective, MaxRatio) and (pull.any() or measure.floor != broken.measure.floor):
        return None
    return Path(problem, broken.measure, returns + pull / appetite, path.weights).at_limit(
        broken.most, appetite
    )


class Path:
    """One problem's minimisers by appetite. Each starts from the last, which `weights` holds."""

    def __init__(self, problem: Problem, measure: Variance, returns: Floats, start: Floats | None) -> None:
        self.problem, self.measure, self.returns = problem, measure, returns
        self.risk, self.polytope = measure.risk[None], problem.region.polytope
        if not problem.region.is_bounded and _may_be_singular(self.risk):
            raise UncertifiedError  # there may be no best portfolio
        if quadratic.has_few_factors(self.risk) and _may_be_singular(self.risk):
            raise UncertifiedError  # the dual needs specific risk, and the general solver keeps the factors apart
        self.pull = 0.0 if measure.reference is None else measure.risk.times(measure.reference)
        self.costs = costs = problem.costs if problem.objective.pays_costs else None
        self.weights = problem.held if start is None else start
        self.rewards = returns  # with the linear part of C
        if costs is not None:
            if costs.borrow and (self.polytope.lower < 0).any():  # a short position is (|w| - w) / 2
                self.rewards = returns + costs.borrow / 2
                self.polytope = self.polytope.with_fees(0 * returns, np.full(len(returns), costs.borrow / 2))
            self.polytope = self.polytope.with_fees(problem.held, costs.linear / problem.holding_years)

    def go(self, appetite: float) -> None:
        """Financing bends at a net of 1. If the best weights borrow while it is free, they pay it or stop there."""
        polytope = self.polytope._replace(fees=appetite * self.polytope.fees)
        gain = self.pull + appetite * self.rewards
        self._with_impact(gain, polytope, appetite)
        if self.costs and self.costs.financing and self.weights.sum() > self.costs.capital + quadratic.SLACK:
            low = np.append(max(polytope.low[0], self.costs.capital), polytope.low[1:])
            self._with_impact(gain - appetite * self.costs.financing, polytope._replace(low=low), appetite)

    def at_limit(self, most: float, ceiling: float) -> Floats:
        """The weights whose risk is `most`. While no weight meets a corner, variance is linear in appetite squared."""
        if most <= 1e-12 * self.measure.scale:
            raise UncertifiedError

        def excess(square: float) -> float:
            self.go(square**0.5)
            return self.measure.value(self.weights) / most**2 - 1

        _find_root(excess, min(self._appetite_for(most), ceiling) ** 2, ceiling**2, growth=100)
        return self.weights

    def best_ratio(self, hurdle: float) -> float:
        """Go to the appetite that equals variance over gain, and return it. Their gap is piecewise linear."""
        self.go(0.0)
        least = self.measure.value(self.weights)
        if least <= 1e-12 * self.measure.scale**2:  # then a whole stretch of the path has the best ratio
            raise UncertifiedError

        def excess(appetite: float) -> float:
            self.go(appetite)
            gain = float(self.returns @ self.weights) - hurdle - self.problem.cost(self.weights)
            return (appetite * gain - self.measure.value(self.weights)) / least

        return _find_root(excess, self._appetite_for(least**0.5), np.inf, growth=10)

    def _appetite_for(self, size: float) -> float:
        """A first guess: this risk over the Sharpe ratio that the returns would give without correlations."""
        ratio = float(np.linalg.norm(self.returns)) / self.measure.scale
        return size / (ratio or 1.0)

    def _with_impact(self, gain: Floats, polytope: Polytope, appetite: float) -> None:
        """The slope of `|d|^1.5` is `1.5 sqrt|d|`. Heron's step for that root makes it a fee plus a curvature."""
        if self.costs is None or not appetite or not self.costs.impact.any():
            self._solve(self.risk, gain, polytope)
            return
        held, slope = self.problem.held, 0.75 * appetite * self.costs.impact / self.problem.holding_years
        trades = np.abs(self.weights - held)
        roots = np.sqrt(trades if trades.any() else np.full(len(held), 1 / len(held))).clip(min=LEAST_ROOT)
        for _ in range(MOST_TRIALS):
            fees = np.vstack([polytope.fees[:-1], polytope.fees[-1] + slope * roots])
            curvature = slope / roots
            self._solve(
                self.risk.plus_diagonal(curvature), gain + curvature * held, polytope._replace(fees=fees)
            )
            trades, before = np.abs(self.weights - held), roots
            roots = np.where(trades > 0, (roots + trades / roots) / 2, 0).clip(min=LEAST_ROOT)
            if np.abs(roots - before)[slope > 0].max() <= LEAST_ROOT / 100:
                return
        raise UncertifiedError

    def _solve(self, risk: RiskModel, gain: Floats, polytope: Polytope) -> None:
        self.weights = quadratic.minimise(risk, gain[None], polytope, self.weights)[0]
        if np.isnan(self.weights[0]):
            raise UncertifiedError


def _find_root(excess: Callable[[float], float], guess: float, ceiling: float, growth: float) -> float:
    """Where a function that is negative near 0 turns positive, by secants kept inside a bracket.

    The root is the last point tried.
    """
    low, high, trial, before = 0.0, ceiling, guess, None
    for count in range(MOST_TRIALS):
        value = excess(trial)
        if abs(value) <= SEARCH_PRECISION:
            return trial
        low, high = (trial, high) if value < 0 else (low, trial)
        if (high == np.inf and trial > 1e10 * guess) or high < 1e-14 * guess:
            break
        last, last_value = before or (0.0, -1.0)
        secant = trial - value * (trial - last) / (value - last_value) if value != last_value else np.inf
        before, least, most = (trial, value), max(low, trial / growth), min(high, trial * growth)
        if least < secant < most and count % 8 < 7:
            trial = secant
        elif low == 0 or most < high:
            trial = least if value > 0 else most
        else:
            trial = (low * high) ** 0.5
    raise UncertifiedError


def _broken(limits: tuple[RiskLimit, ...], weights: Floats) -> RiskLimit | None:
    return next(
        (one for one in limits if one.measure.size(weights) > one.most * (1 + SEARCH_PRECISION)), None
    )


def _reference(measure: Variance) -> Floats:
    return np.zeros_like(measure.risk.variances) if measure.reference is None else measure.reference


def _may_be_singular(risks: RiskModel) -> bool:
    if isinstance(risks, FactorRisk):
        return not risks.has_specific_risk
    return bool(risks.solve(risks.variances[:, None])[1][0])
