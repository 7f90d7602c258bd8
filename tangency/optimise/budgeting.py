"""Risk budgets of variance by Newton's method."""

import numpy as np

from tangency import budget
from tangency.arrays import Floats
from tangency.estimates.risk import FactorRisk, RiskModel
from tangency.optimise import quadratic
from tangency.optimise.measures import Variance
from tangency.optimise.objectives import RiskBudget
from tangency.optimise.problem import Problem

MOST_STEPS = 60


def exact_budgets(problem: Problem, start: Floats | None) -> Floats | None:
    """The weights whose shares of variance are the budgets, at the allowed net nearest 1 (Spinu, 2013).

    They are a multiple of the y with the least `y'Vy / 2 - budgets @ log(y)`.
    """
    if (terms := _terms(problem)) is None:
        return None
    risk, shares = terms
    point = start if start is not None and (start > 0).all() else np.sqrt(shares / risk.variances)
    point = point / (np.sqrt(risk.variance(point)) or 1.0)
    rank = risk.exposures.shape[1] if isinstance(risk, FactorRisk) else problem.assets
    for _ in range(MOST_STEPS):
        budget.spend(5e4 + problem.assets * rank * (5 + rank / 20))
        gaps = shares - point * risk.times(point)
        if np.abs(gaps / shares).max() < 1e-11:
            weights: Floats = point * (problem.nearest_net / point.sum())
            return weights
        step = risk.plus_diagonal(shares / point**2)[None].solve((gaps / point)[None, None])[0][0, 0]
        point = np.maximum(point + step, point / 4)
    return None


def limited_budgets(problem: Problem, start: Floats | None) -> Floats | None:
    """The best weights within the linear limits, if the net is fixed.

    They have the least `w'Vw / 2 - variance * budgets @ log(w)`, where `variance` is their own. Each step replaces
    the logarithms by their parabolas at the last weights.
    """
    if (terms := _terms(problem)) is None or problem.net.low[0] < problem.net.high[0]:
        return None
    risk, shares = terms
    centre = start if start is not None and (start > 0).all() else shares * problem.nearest_net
    for _ in range(MOST_STEPS):
        pulls = risk.variance(centre) * shares / centre
        model = risk.plus_diagonal(pulls / centre)[None]
        weights: Floats = quadratic.minimise(model, 2 * pulls[None], problem.region.polytope, centre)[0]
        if np.abs(weights / centre - 1).max() < 1e-10:
            return weights
        centre = np.maximum(weights, centre / 4)
        if not (centre / shares).min() > 1e-6:  # a step failed, or the limits leave some asset almost nothing
            return None
    return None


def _terms(problem: Problem) -> tuple[RiskModel, Floats] | None:
    """The covariance and the shares, if every asset has a positive budget of a variance."""
    objective = problem.objective
    if not isinstance(objective, RiskBudget) or not isinstance(objective.measure, Variance):
        return None
    risk, shares = objective.measure.risk, objective.budgets / objective.budgets.sum()
    is_plain = problem.nearest_net > 0 and (shares > 0).all() and (risk.variances > 0).all()
    return (risk, shares) if is_plain else None
