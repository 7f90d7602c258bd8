"""The active set on a few of many assets, for models of any rank whose matrix is too large to be worth forming.

The others rest on corners. Those that would gain by moving, at the prices found, join, until none would.
"""

import numpy as np

from tangency import budget
from tangency.arrays import Floats
from tangency.estimates.risk import FactorRisk
from tangency.linalg import diagonals
from tangency.optimise.quadratic import active_set
from tangency.optimise.quadratic.polytope import Pinned, Polytope

FEWEST_JOINING = 128
# Among more members than this, those that have come to rest leave. Each does so only once, so the rounds end.
CROWD = 300


def minimise(
    risk: FactorRisk, gains: Floats, polytope: Polytope, start: Floats, pinned: Pinned | None
) -> Floats:
    """The (P, N) minimisers of `w'Vw/2 - g'w` plus fees, for one V and P gains; NaN where there is none."""
    size, factors = risk.exposures.shape
    resting = start = np.clip(start, polytope.lower, polytope.upper)
    members, has_left = np.flatnonzero(~polytope.on_corners(start)), np.zeros(size, np.bool_)
    if not len(members):
        members = np.array([0])
    loadings = risk.subset(members).loadings
    matrix, answers, waiting = loadings @ loadings.T, np.empty(gains.shape), np.arange(len(gains))
    while True:
        budget.spend(1e5 + risk.exposures.size * (2 + len(waiting) / 10) + len(members) ** 2 * factors / 40)
        others, own = resting.copy(), gains[waiting]
        others[members] = 0
        rows = None if pinned is None else pinned[0][waiting]
        pins = (
            None if pinned is None or rows is None else (rows[:, members], pinned[1][waiting] - rows @ others)
        )
        pulls = own - risk.times(others) if others.any() else own
        diagonals(matrix)[:], restricted = risk.variances[members], polytope.restricted(members, others)
        found = active_set.minimise(matrix[None], pulls[:, members], restricted, start[None, members], pins)
        weights = np.tile(others, (len(waiting), 1))
        weights[:, members] = found.weights
        answers[waiting] = np.where(found.solved[:, None], weights, np.nan)
        pulls = (
            pulls - found.weights @ loadings * risk.factor_variance**0.5 @ risk.exposures.T
        )  # but for the members
        scale = np.abs(own).max(axis=1) + np.abs(weights) @ risk.variances
        prices = found.prices
        if rows is not None:
            pulls, prices = pulls - prices[:, :1] * rows, prices[:, 1:]
        benefits = _benefits(polytope, resting, pulls, prices) / scale[:, None].clip(min=1e-100)
        benefits[:, members] = -np.inf
        keenest = benefits.max(axis=1)
        if not (unsettled := keenest > active_set.NOISE).any():
            return answers
        # Each problem's keenest assets go first. Some that nearly gain join too, which often saves a round.
        keenness = (benefits[unsettled] / keenest[unsettled, None]).max(axis=0)
        waiting, weights, start = waiting[unsettled], weights[unsettled], weights[unsettled][0]
        if len(members) > CROWD and found.solved.all():
            leaving = (polytope.on_corners(start) & (weights == start).all(axis=0) & ~has_left)[members]
            has_left[members[leaving]], resting, stay = True, start, np.flatnonzero(~leaving)
            members, loadings, matrix = members[stay], loadings[stay], matrix[np.ix_(stay, stay)]
        count = min(2 * int((keenness > 0).sum()), max(FEWEST_JOINING, len(members)), size)
        joining = keenness.argpartition(-count)[-count:]
        joining = joining[keenness[joining] > -np.inf]
        if not len(joining):  # the prices were not finite
            answers[waiting] = np.nan
            return answers
        loadings = np.concatenate([loadings, risk.subset(joining).loadings])
        across = loadings[len(members) :] @ loadings.T
        matrix = np.block([[matrix, across[:, : len(members)].T], [across]])
        members = np.append(members, joining)


def _benefits(polytope: Polytope, resting: Floats, pulls: Floats, prices: Floats) -> Floats:
    """(P, N): how fast each objective would drop as a resting weight moved the better way."""
    rise = pulls - prices[:, : len(polytope.rows)] @ polytope.rows
    fall = -rise
    for centre, fees, price in zip(
        polytope.centres, polytope.fees, prices.T[len(polytope.rows) :], strict=True
    ):
        rise -= (fees + price[:, None]) * np.where(resting >= centre, 1, -1)
        fall -= (fees + price[:, None]) * np.where(resting <= centre, 1, -1)
    rise[:, resting >= polytope.upper] = fall[:, resting <= polytope.lower] = -np.inf
    benefits: Floats = np.maximum(rise, fall)
    return benefits
