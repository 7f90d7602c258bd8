"""Risk budgets of variance by Newton's method, where no limit binds."""

import numpy as np

from tangency import budget
from tangency.arrays import Floats
from tangency.estimates.risk import FactorRisk
from tangency.optimise.measures import Variance
from tangency.optimise.objectives import RiskBudget
from tangency.optimise.problem import Problem

MOST_STEPS = 60


def exact_budgets(problem: Problem, start: Floats | None) -> Floats | None:
    """The weights whose shares of variance are the budgets, at the allowed net nearest 1 (Spinu, 2013).

    They are a multiple of the y with the least `y'Vy / 2 - budgets @ log(y)`.
    """
    objective = problem.objective
    if not isinstance(objective, RiskBudget) or not isinstance(objective.measure, Variance):
        return None
    risk, shares = objective.measure.risk, objective.budgets / objective.budgets.sum()
    net = problem.nearest_net
    if not (net > 0 and (shares > 0).all() and (risk.variances > 0).all()):
        return None
    point = start if start is not None and (start > 0).all() else np.sqrt(shares / risk.variances)
    point = point / (np.sqrt(risk.variance(point)) or 1.0)
    rank = risk.loadings.shape[1] if isinstance(risk, FactorRisk) else problem.assets
    for _ in range(MOST_STEPS):
        budget.spend(5e4 + problem.assets * rank * (5 + rank / 20))
        gaps = shares - point * risk.times(point)
        if np.abs(gaps / shares).max() < 1e-11:
            weights: Floats = point * (net / point.sum())
            return weights
        step = risk.plus_diagonal(shares / point**2)[None].solve((gaps / point)[None, None])[0][0, 0]
        point = np.maximum(point + step, point / 4)
    return None
