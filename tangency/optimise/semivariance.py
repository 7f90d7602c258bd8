"""The fast path for a semivariance, which is a variance once it is known which periods are below the mean."""

from dataclasses import replace

import numpy as np

from tangency import budget
from tangency.arrays import Floats
from tangency.estimates.risk import DenseRisk, FactorRisk, RiskModel
from tangency.optimise import mean_variance
from tangency.optimise.measures import Semivariance, Variance
from tangency.optimise.objectives import MaxRatio, MinRisk, Utility
from tangency.optimise.problem import Problem

MOST_STEPS = 25
STEPS = 0.5 ** np.arange(8)[:, None]


def minimise(problem: Problem, start: Floats | None) -> Floats | None:
    """Newton's method: the best weights for the periods that the last weights had below the mean.

    If those are again the periods below, the variance has the semivariance's value and slopes, so its optimum is ours.
    """
    objective = problem.objective
    if not isinstance(objective, MinRisk | Utility | MaxRatio) or not isinstance(
        objective.measure, Semivariance
    ):
        return None
    measure, weights, point = objective.measure, start, None
    deviations = (measure.scenarios - measure.scenarios.mean(axis=0)) * measure.share**0.5
    below = deviations @ (np.ones(problem.assets) if start is None else start) < 0
    for _ in range(MOST_STEPS):
        model = replace(objective, measure=Variance(_second_moments(deviations[below])))
        if (weights := mean_variance.minimise(replace(problem, objective=model), weights)) is None:
            return None
        if (below == (deviations @ weights < 0)).all():
            return weights
        # Whole steps can go round in circles.
        point = weights if point is None else min(point + STEPS * (weights - point), key=problem.value)
        below = deviations @ point < 0
    return None


def _second_moments(rows: Floats) -> RiskModel:
    periods, assets = rows.shape
    budget.spend(rows.size * (5 + (periods >= assets) * assets / 20))
    return DenseRisk(rows.T @ rows) if periods >= assets else FactorRisk(rows.T, np.zeros(assets))
