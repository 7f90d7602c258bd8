"""The size of a portfolio whose objective, a ratio or a risk budget, leaves that open."""

import numpy as np

from tangency.arrays import Floats
from tangency.optimise.objectives import MaxRatio, RiskBudget
from tangency.optimise.problem import Problem
from tangency.optimise.programme import UnboundedError


def rescaled(problem: Problem, weights: Floats) -> Floats:
    """Of the multiples of the weights that the objective likes as well, the one whose net is nearest 1.

    Weights with no net to go by (a neutral book, or active weights) go as far as the limits allow.
    """
    if not isinstance(objective := problem.objective, MaxRatio | RiskBudget):
        return weights
    origin = objective.origin if isinstance(objective, MaxRatio) else np.zeros(problem.assets)
    step = weights - origin
    net, gross = step.sum(), np.abs(step).sum()
    if gross == 0:
        return weights
    is_neutral = abs(net) <= 1e-7 * gross
    if by_net := net > 0 and not is_neutral and not origin.any():
        wanted = float(problem.nearest_net / net)
    else:
        wanted = float(1e3 / gross)
        step = step - is_neutral * net * np.abs(step) / gross  # so that no rounding error grows with it
    if abs(wanted - 1) < 1e-4:
        return weights
    value, allowed = problem.value(origin + step), max(problem.violation(origin + step), 1e-11)

    def is_as_good(multiple: float) -> bool:
        scaled = origin + multiple * step
        return problem.violation(scaled) <= allowed and problem.value(scaled) <= value + 1e-10 * abs(value)

    if not is_as_good(1 + 1e-4 * np.sign(wanted - 1)):
        return weights
    if is_as_good(wanted):
        if not by_net:
            raise UnboundedError
        return origin + wanted * step
    good, bad = 1.0, wanted
    for _ in range(80):
        middle = (good + bad) / 2
        good, bad = (middle, bad) if is_as_good(middle) else (good, middle)
    return origin + good * step
