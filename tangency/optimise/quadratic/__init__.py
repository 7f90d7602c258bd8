"""Our own solvers of `w'Vw/2 - g'w` plus fees, over a polytope."""

import numpy as np

from tangency import budget
from tangency.arrays import Floats
from tangency.estimates.risk import FactorRisk, RiskModel
from tangency.optimise.quadratic import active_set, dual, working_set
from tangency.optimise.quadratic.polytope import SLACK, Pinned, Polytope

__all__ = ["SLACK", "Pinned", "Polytope", "has_few_factors", "minimise"]

# Below this many assets, forming a factor model's matrix costs less than avoiding it.
MANY_ASSETS = 300
FEW_FACTORS = 0.15  # as a share of the assets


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
    budget.spend(risks.exposures.size)
    for model in np.flatnonzero((risks.variances > 0).all(axis=1)).tolist():
        own = slice(model * each, (model + 1) * each)
        pins = None if pinned is None else (pinned[0][own], pinned[1][own])
        if np.isfinite(gains[own]).all() and (pins is None or np.isfinite(pins[1]).all()):
            answers[own] = _with_factors(
                risks[model], gains[own], polytope, starts[model % len(starts)], pins
            )
    return answers


def has_few_factors(risk: RiskModel) -> bool:
    """Whether it is a large model whose dual is much the smaller problem."""
    size = risk.variances.shape[-1]
    return (
        isinstance(risk, FactorRisk)
        and size >= MANY_ASSETS
        and risk.exposures.shape[-1] <= FEW_FACTORS * size
    )


def _with_factors(
    risk: FactorRisk, gains: Floats, polytope: Polytope, start: Floats, pinned: Pinned | None
) -> Floats:
    answers = []
    # A step of the dual is of the size of the factors, and one of the active set of that of the free weights.
    is_spread = np.count_nonzero(~polytope.on_corners(start)) > 1.5 * risk.exposures.shape[1]
    if (is_spread or has_few_factors(risk)) and risk.has_specific_risk:
        for index, gain in enumerate(gains):
            own = polytope if pinned is None else polytope.with_row(pinned[0][index], pinned[1][index])
            if (found := dual.minimise(risk, gain, own, start)) is None:
                break
            answers.append(start := found)
    if (done := len(answers)) < len(gains):
        pins = None if pinned is None else (pinned[0][done:], pinned[1][done:])
        answers += list(working_set.minimise(risk, gains[done:], polytope, start, pins))
    return np.array(answers)
