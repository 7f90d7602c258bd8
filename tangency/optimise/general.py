"""Any convex problem, as a linear or a conic programme."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tangency.arrays import Floats
from tangency.optimise import conic, simplex
from tangency.optimise.formulation import formulate
from tangency.optimise.objectives import MaxRatio, RiskBudget
from tangency.optimise.problem import TOLERANCE, Problem
from tangency.optimise.programme import HUGE, NO_ANSWER, InfeasibleError, SolverError, UnboundedError
from tangency.optimise.scale import rescaled
from tangency.optimise.settling import settle, settled

# How far from its corner an interior method may leave a weight, from the worst case to the usual one.
REACHES = (1e-5, 1e-7, 1e-9, 1e-12)


def minimise(problem: Problem, guess: Floats | None) -> Floats:
    lower, upper = problem.region.lower, problem.region.upper
    if isinstance(problem.objective, RiskBudget):
        lower, budgets = np.maximum(lower, 0), np.where(upper > 0, problem.objective.budgets, 0)
        problem = replace(problem, objective=replace(problem.objective, budgets=budgets))
        if not budgets.any():
            raise InfeasibleError
    if (lower > upper).any():
        raise InfeasibleError
    guess = np.full(problem.assets, 1 / problem.assets) if guess is None else guess
    programme = formulate(problem, lower, upper, guess)
    if programme.is_linear:
        with suppress(SolverError):
            if (weights := settled(problem, _weights(problem, simplex.minimise(programme)))) is not None:
                return weights
    return _without_dust(problem, _weights(problem, conic.minimise(programme)), lower, upper)


def _without_dust(problem: Problem, found: Floats, lower: Floats, upper: Floats) -> Floats:
    """An interior method's answer, with as many weights on their corners as costs nothing."""
    value = problem.value(found)
    worst = value + 1e-8 * abs(value) + 1e-14
    fallback, tried = None, -1
    for reach in REACHES:
        weights, cornered = settle(problem, found, reach)
        spoiled = problem.violation(weights) > TOLERANCE / 10 or problem.value(weights) > worst
        if spoiled and cornered.sum() != tried:
            # A binding limit on risk has felt the move, so the other weights are chosen again.
            tried, pinned = cornered.sum(), np.where(cornered, weights, [lower, upper])
            with suppress(*NO_ANSWER):
                programme = formulate(problem, pinned[0], pinned[1], found)
                again = _weights(problem, conic.minimise(programme))
                weights = settle(problem, np.where(cornered, weights, again), min(reach, TOLERANCE))[0]
        if problem.violation(weights) <= TOLERANCE:
            if problem.value(weights) <= worst:
                return weights
            # `found` may owe its better value to a slight breach.
            fallback = weights if reach <= TOLERANCE and fallback is None else fallback
    if fallback is None:
        raise SolverError("The solver's weights break a limit.")
    return fallback


def _weights(problem: Problem, point: Floats) -> Floats:
    weights = point[: problem.assets]
    if not isinstance(objective := problem.objective, MaxRatio | RiskBudget):
        return weights
    if (unit := point[problem.assets]) * HUGE <= np.abs(weights).max():
        raise UnboundedError
    weights = rescaled(problem, weights / unit)
    if objective.measure.size(weights) <= 1e-8 * objective.measure.scale:
        raise UnboundedError
    return weights
