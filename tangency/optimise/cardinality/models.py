"""The quadratic model of a problem near a portfolio, on the names that are worth searching."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.estimates.risk import FactorRisk, RiskModel
from tangency.optimise.cardinality.springs import Model
from tangency.optimise.measures import Measure, Variance
from tangency.optimise.measures.base import ScenarioMeasure
from tangency.optimise.measures.slopes import slopes
from tangency.optimise.objectives import MaxRatio, MaxReturn, MinRisk, Utility
from tangency.optimise.problem import Problem

# A model covers at most this many held names, the smallest, and this many others. It is dense.
MOST_HELD, MOST_OTHERS = 120, 500
RIDGE = 1e-7


class Term(NamedTuple):
    price: float
    measure: Measure


@dataclass(frozen=True, eq=False)
class Expansion:
    """The objective and the priced risk limits to second order at `weights`, without the costs that bend."""

    weights: Floats  # (N,)
    gradient: Floats  # (N,)
    risks: list[tuple[float, RiskModel]]  # the Hessian is the sum of these multiples, and of `diagonal`
    diagonal: Floats  # (N,)
    trading: Floats  # (N,): the cost of a unit of trade
    borrow: float

    def hessian(self, columns: Ints) -> Floats:
        parts = (multiple * risk.subset(columns).dense() for multiple, risk in self.risks)
        return sum(parts, np.diag(self.diagonal[columns]))


def is_quadratic(problem: Problem) -> bool:
    """Whether the model is the problem itself, wherever it is taken."""
    objective, costs = problem.objective, problem.costs
    if problem.risk_limits or (objective.pays_costs and costs and (costs.impact.any() or costs.financing)):
        return False
    return isinstance(objective, MaxReturn) or (
        isinstance(objective, MinRisk | Utility) and isinstance(objective.measure, Variance)
    )


def expand(problem: Problem, weights: Floats, limit_prices: Floats, caution: float) -> Expansion:
    """`limit_prices` are the falls in value for a unit more of each limited measure.

    `caution` multiplies the curvatures that are guesses, which keeps the search nearer to `weights`.
    """
    objective, zeros = problem.objective, np.zeros(problem.assets)
    usual = np.abs(weights).sum() / max(np.count_nonzero(weights), 1) or 1.0
    gradient, diagonal, trading, borrow, unit = zeros.copy(), zeros.copy(), zeros, 0.0, 1.0
    match objective:
        case MinRisk():
            terms = [Term(1.0, objective.measure)]
        case Utility():
            terms = [Term(objective.price, objective.measure)]
        case MaxReturn():
            terms = []
        case MaxRatio():  # Dinkelbach: a better ratio is a positive `return - ratio * risk`
            unit = max(objective.measure.size(weights), 1e-6 * objective.measure.scale)
            terms = [_by_size(float(np.clip(-problem.value(weights), 1e-3, 1e6)), objective.measure, weights)]
    if isinstance(objective, Utility | MaxReturn | MaxRatio):
        gradient -= objective.returns
        if (costs := problem.costs) is not None:
            # Impact is matched, in value and slope at a usual trade, by a linear and a quadratic cost.
            impact, borrow = costs.impact / problem.holding_years, costs.borrow
            trading = costs.linear / problem.holding_years + impact * usual**0.5 / 2
            diagonal += impact / usual**0.5
            gradient += diagonal * (weights - problem.held) + costs.financing * (
                weights.sum() > costs.capital + 1e-9
            )
    limits = zip(limit_prices, problem.risk_limits, strict=True)
    risks = []
    for price, measure in [*terms, *(Term(price * unit, limit.measure) for price, limit in limits if price)]:
        multiple, risk = _curvature(measure, weights, caution)
        gradient += price * slopes(measure, weights, usual / 4)
        risks.append((price * multiple, risk))
    return Expansion(weights, gradient, risks, diagonal, trading, borrow)


def _by_size(price: float, measure: Measure, weights: Floats) -> Term:
    """The term with the slope of `price * size`."""
    size = max(measure.size(weights), 1e-6 * measure.scale)
    return Term(price / (2 * size) if measure.squared else price, measure)


def _curvature(measure: Measure, weights: Floats, caution: float) -> tuple[float, RiskModel]:
    """The Hessian, as a multiple of a covariance. Over scenarios, it is what it would be if returns were normal."""
    if isinstance(measure, Variance):
        return 2.0, measure.risk
    assert isinstance(measure, ScenarioMeasure)
    deviations = (measure.scenarios - measure.scenarios.mean(axis=0)) / len(measure.scenarios) ** 0.5
    risk = FactorRisk(deviations.T, np.zeros(len(weights)))
    variance = max(float(risk.variance(weights)), 1e-6 * measure.scale**2)
    return caution * (1 + measure.squared) * abs(measure.value(weights)) / variance, risk


def worth_searching(problem: Problem, near: Expansion, start: Floats, relaxed: Floats) -> Ints:
    """The smallest names of `start`, and the others that the convex answer or the gradient most favours."""
    region, held = problem.region, np.flatnonzero(start)
    others = np.flatnonzero((start == 0) & (region.lower < region.upper))
    if len(others) > MOST_OTHERS:
        rows = region.rows[:, held]
        reduced = near.gradient - np.linalg.lstsq(rows.T, near.gradient[held])[0] @ region.rows
        gains = np.maximum(-reduced * (region.upper > 0), reduced * (region.lower < 0))
        gains += np.where(problem.held != 0, near.trading, -near.trading)
        orders = (np.argsort(-merit[others], kind="stable") for merit in (gains, np.abs(relaxed)))
        by_gain, by_weight = (np.argsort(order) for order in orders)
        ranks = np.where(relaxed[others] != 0, np.minimum(by_gain, by_weight), by_gain)
        others = others[np.argsort(ranks, kind="stable")[:MOST_OTHERS]]
    sizes = np.where(region.lower[held] < region.upper[held], np.abs(start[held]), np.inf)
    return np.sort(np.concatenate([held[np.argsort(sizes, kind="stable")[:MOST_HELD]], others]))


def model_of(problem: Problem, near: Expansion, columns: Ints, others: Floats) -> Model:
    """The model of the assets in `columns`, while the rest hold `others`: (N,), and 0 in `columns`."""
    region, count = problem.region.restricted(columns, others), len(columns)
    hessian, gain = near.hessian(columns), near.diagonal * near.weights - near.gradient
    for multiple, risk in near.risks:
        gain += multiple * risk.times(near.weights - others)
    gain, trading = gain[columns] + near.borrow / 2, near.trading[columns]
    scale = max(hessian.diagonal().mean(), np.abs(gain).max(), trading.max(), near.borrow) or 1.0

    sizes = np.abs(region.rows).max(axis=1)
    sizes[sizes == 0] = 1
    zeros, ones = np.zeros(count), np.ones(count)
    # Each limit is (slopes, bends, centres, low, high, price).
    sums = zip(region.rows / sizes[:, None], region.low / sizes, region.high / sizes, strict=True)
    limits = [(row, zeros, zeros, low, high, 0.0) for row, low, high in sums]
    for centre, radius in zip(region.centres, region.radii, strict=True):
        limits.append((zeros, ones, centre, -np.inf, radius - np.abs(centre).sum(), 0.0))
    for bends, centre in ((trading, problem.held[columns]), (ones * near.borrow / 2, zeros)):
        if bends.any():
            limits.append((zeros, bends / scale, centre, -np.inf, np.inf, 1.0))
    return Model(
        hessian / scale + RIDGE * np.eye(count),
        gain / scale + RIDGE * near.weights[columns],
        region.lower,
        region.upper,
        problem.least_sizes[columns],
        *(np.array(part) for part in zip(*limits, strict=True)),
    )
