"""A convex problem, written as a programme."""

import numpy as np

from tangency.arrays import Floats
from tangency.optimise.affine import Affine
from tangency.optimise.constraints import Bounds, Distance, Exposures
from tangency.optimise.objectives import MaxRatio, RiskBudget
from tangency.optimise.problem import Limit, Problem, RiskLimit
from tangency.optimise.programme import Programme

NOTHING = Affine.fixed(0.0)


def formulate(problem: Problem, lower: Floats, upper: Floats, guess: Floats) -> Programme:
    """The programme of `problem`, with these bounds in the place of its own."""
    programme = Programme(lower, upper, guess, scaled=isinstance(problem.objective, MaxRatio | RiskBudget))
    for limit in problem.limits:
        if not isinstance(limit, Bounds):
            impose(limit, programme)
    problem.objective.enter(programme, _cost(problem, programme) if problem.objective.pays_costs else NOTHING)
    return programme


def impose(limit: Limit, programme: Programme, give: Affine | None = None) -> None:
    """Require the limit, which may be passed by `give`."""
    match limit:
        case Bounds():
            _between(programme, programme.weights, limit.lower, limit.upper, give)
        case Exposures():
            _between(programme, Affine.of(limit.loadings), limit.low, limit.high, give)
        case Distance():
            distance = programme.distance(limit.centre, np.ones(programme.assets))
            programme.require((give or NOTHING) + limit.most - distance)
        case RiskLimit():
            limit.measure.limit(programme, (give or NOTHING) + limit.most)


def _between(programme: Programme, levels: Affine, low: Floats, high: Floats, give: Affine | None) -> None:
    pinned = (low == high) & (give is None)
    sides = [(1.0, low, pinned, True), (1.0, low, ~pinned, False), (-1.0, high, ~pinned, False)]
    for sign, bound, chosen, equal in sides:
        if len(rows := np.flatnonzero(chosen & np.isfinite(bound))):
            room = (levels[rows] - bound[rows]) * sign
            programme.require((room + give if give else room) * (1 / room.largest()), equal=equal)


def _cost(problem: Problem, programme: Programme) -> Affine:
    """At least C."""
    cost, costs, assets = Affine.fixed(problem.sunk_cost), problem.costs, problem.assets
    if costs is None:
        return cost
    cost += programme.distance(problem.held, costs.linear / problem.holding_years)
    cost += programme.shortfall(np.zeros(assets), np.full(assets, costs.borrow))
    if costs.financing and problem.net.high[0] > costs.capital:
        cost += programme.positive_parts(Affine.of(np.ones(assets)) - costs.capital).total(costs.financing)
    if count := len(moving := np.flatnonzero(costs.impact)):
        # `power >= |trade| ** 1.5`, in units of a usual trade. Two second-order cones solve to more digits than a
        # power cone does.
        usual = assets**-0.5 / 2
        trades = (programme.weights - problem.held)[moving] * (1 / usual)
        sizes, roots, powers = (programme.variables(count) for _ in range(3))
        programme.require(sizes - trades)
        programme.require(sizes + trades)
        programme.require_product(sizes, Affine.fixed(np.ones(count)), roots)
        programme.require_product(powers, roots, sizes)
        cost += powers.total(costs.impact[moving] * usual**1.5 / problem.holding_years)
    return cost
