"""The active set on a few of many assets, for models of any rank whose matrix is too large to be worth forming.

The others rest on corners. Those that would gain by moving, at the prices found, join, until none would.
"""

import numpy as np

from tangency import budget
from tangency.arrays import Floats
from tangency.estimates.risk import FactorRisk
from tangency.optimise.quadratic import active_set
from tangency.optimise.quadratic.polytope import Pinned, Polytope

FEWEST_JOINING = 128


def minimise(
    risk: FactorRisk, gains: Floats, polytope: Polytope, start: Floats, pinned: Pinned | None
) -> Floats:
    """The (P, N) minimisers of `w'Vw/2 - g'w` plus fees, for one V and P gains; NaN where there is none."""
    size, factors = risk.loadings.shape
    start = np.clip(start, polytope.lower, polytope.upper)
    resting = np.clip(polytope.centres[-1] if len(polytope.centres) else 0, polytope.lower, polytope.upper)
    members = np.flatnonzero(start != resting)
    if not len(members):
        members = np.array([0])
    matrix = risk.subset(members).dense()
    while True:
        budget.spend(1e5 + risk.loadings.size * (2 + len(gains) / 10) + len(members) ** 2 * factors / 40)
        others = resting.copy()
        others[members] = 0
        pins = None if pinned is None else (pinned[0][:, members], pinned[1] - pinned[0] @ others)
        pulls = gains - risk.times(others) if others.any() else gains
        found = active_set.minimise(
            matrix[None], pulls[:, members], polytope.restricted(members, others), start[None, members], pins
        )
        weights = np.tile(others, (len(gains), 1))
        weights[:, members] = found.weights
        loadings = risk.loadings[members]
        pulls = pulls - found.weights @ loadings @ risk.loadings.T  # right for all but the members
        scale = np.abs(gains).max(axis=1) + np.abs(weights) @ risk.variances
        prices = found.prices
        if pinned is not None:
            pulls, prices = pulls - prices[:, :1] * pinned[0], prices[:, 1:]
        benefits = _benefits(polytope, resting, pulls, prices) / scale[:, None].clip(min=1e-300)
        benefits[:, members] = 0
        # Each problem's keenest assets go first.
        keenest = benefits.max(axis=1, keepdims=True).clip(min=active_set.NOISE)
        keenness = np.where(benefits > active_set.NOISE, benefits / keenest, 0).max(axis=0)
        count = min(np.count_nonzero(keenness), max(FEWEST_JOINING, len(members)))
        if count == 0:
            return np.where(found.solved[:, None], weights, np.nan)
        joining = keenness.argpartition(size - count)[size - count :]
        across = risk.loadings[joining] @ loadings.T
        matrix = np.block([[matrix, across.T], [across, risk.subset(joining).dense()]])
        members, start = np.append(members, joining), weights[0]


def _benefits(polytope: Polytope, resting: Floats, pulls: Floats, prices: Floats) -> Floats:
    """(P, N): how fast each objective would drop as a resting weight moved the better way."""
    rise = pulls - prices[:, : len(polytope.rows)] @ polytope.rows
    fall = -rise
    for centre, fees, price in zip(
        polytope.centres, polytope.fees, prices.T[len(polytope.rows) :], strict=True
    ):
        rise -= (fees + price[:, None]) * np.where(resting >= centre, 1, -1)
        fall -= (fees + price[:, None]) * np.where(resting <= centre, 1, -1)
    benefits: Floats = np.maximum(rise * (resting < polytope.upper), fall * (resting > polytope.lower))
    return benefits
