"""Our own solvers of `w'Vw/2 - g'w` plus fees, over a polytope."""

import numpy as np

from tangency import budget
from tangency.arrays import Floats
from tangency.estimates.risk import FactorRisk, RiskModel
from tangency.optimise.quadratic import active_set, dual, working_set
from tangency.optimise.quadratic.polytope import SLACK, Pinned, Polytope

__all__ = ["SLACK", "Pinned", "Polytope", "minimise"]

# Below this many assets, forming a factor model's matrix costs less than avoiding it.
MANY_ASSETS = 300
# Up to this share of the assets, factors and limits are few enough for the dual to be the smaller problem.
FEW_PRICES = 0.15


def minimise(
    risks: RiskModel, gains: Floats, polytope: Polytope, starts: Floats, pinned: Pinned | None = None
) -> Floats:
    """The (B * P, N) minimisers, for a batch of B models with P gains each; NaN where none was found.

    `starts` is one point, or one for each model, and may lie outside the polytope.
    """
    starts, (models, size) = np.atleast_2d(starts), risks.variances.shape
    if not isinstance(risks, FactorRisk) or size < MANY_ASSETS:
        return active_set.minimise(risks.dense(), gains, polytope, starts, pinned).answers
    answers, each = np.full(gains.shape, np.nan), len(gains) // models
    budget.spend(risks.loadings.size)
    for model in np.flatnonzero((risks.variances > 0).all(axis=1)).tolist():
        own = slice(model * each, (model + 1) * each)
        pins = None if pinned is None else (pinned[0][own], pinned[1][own])
        if np.isfinite(gains[own]).all() and (pins is None or np.isfinite(pins[1]).all()):
            answers[own] = _with_factors(
                risks[model], gains[own], polytope, starts[model % len(starts)], pins
            )
    return answers


def _with_factors(
    risk: FactorRisk, gains: Floats, polytope: Polytope, start: Floats, pinned: Pinned | None
) -> Floats:
    (size, factors), answers = risk.loadings.shape, []
    if factors + len(polytope.low) <= FEW_PRICES * size and (risk.specific > 1e-6 * risk.variances).all():
        for index, gain in enumerate(gains):
            own = polytope if pinned is None else polytope.with_row(pinned[0][index], pinned[1][index])
            if (found := dual.minimise(risk, gain, own, start)) is None:
                break
            answers.append(start := found)
    if (done := len(answers)) < len(gains):
        pins = None if pinned is None else (pinned[0][done:], pinned[1][done:])
        answers += list(working_set.minimise(risk, gains[done:], polytope, start, pins))
    return np.array(answers)
