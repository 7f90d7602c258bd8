"""How far limits must give way for some portfolio to meet them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tangency.arrays import Floats
from tangency.optimise import conic, simplex
from tangency.optimise.constraints import Bounds, Distance, Exposures
from tangency.optimise.formulation import impose
from tangency.optimise.problem import TOLERANCE, Limit, Problem, RiskLimit
from tangency.optimise.programme import InfeasibleError, Programme, SolverError

# Limits that miss each other by no more than this are taken to hold together.
NEAR_MISS = TOLERANCE / 2
# What a relaxed limit on risk gets beyond the least risk, as a share of one asset's: at the very least, only
# one portfolio is left, and an interior method cannot find it.
ROOM = 1e-4

AnyLimit = TypeVar("AnyLimit", bound=Limit)


def least_give(assets: int, firm: Sequence[Limit], soft: Sequence[Limit]) -> tuple[float, Floats]:
    """The least g by which the `soft` limits must all be passed for the `firm` ones to hold, and the weights."""
    bounds = [limit for limit in firm if isinstance(limit, Bounds)]
    lower = np.max([np.full(assets, -np.inf), *(one.lower for one in bounds)], axis=0)
    upper = np.min([np.full(assets, np.inf), *(one.upper for one in bounds)], axis=0)
    if (lower > upper).any():
        raise InfeasibleError
    programme = Programme(lower, upper, np.full(assets, 1 / assets))
    give = programme.variables(1, 0.0)
    programme.objective += give
    for limit in firm:
        if not isinstance(limit, Bounds):
            impose(limit, programme)
    for limit in soft:
        impose(limit, programme, give)
    point = None
    if programme.is_linear:
        with suppress(SolverError):
            point = simplex.minimise(programme)
    point = conic.minimise(programme) if point is None else point
    return float(point[assets]), np.clip(point[:assets], lower, upper)


def shortfall(assets: int, limits: Sequence[Limit]) -> tuple[float, Floats]:
    """How far the limits are from holding together, which is 0 if they do; and the weights that come closest."""
    bounds = [limit for limit in limits if isinstance(limit, Bounds)]
    risks = [limit for limit in limits if isinstance(limit, RiskLimit)]
    sums = [limit for limit in limits if isinstance(limit, Exposures | Distance)]
    try:
        gap, point = least_give(assets, bounds, sums)
    except InfeasibleError:
        gap, point = least_give(assets, [], [*bounds, *sums])
    if gap > NEAR_MISS or not risks:
        return gap, point
    # The linear limits are now firm, since an interior method stalls on an equation that can give way.
    linear: list[Limit] = [*bounds, *sums]
    return least_give(assets, [admitting(limit, point) for limit in linear] if gap > 0 else linear, risks)


def relaxed(problem: Problem) -> Problem:
    """The problem itself if its convex limits can hold. Otherwise they give way, as little as they can.

    The linear ones give way first, as in `Region.relaxed`: the net and bans on short sales never do. Then the
    limits on risk all rise by the same least amount that is still needed.
    """
    if problem.region.start is None:
        point = problem.region.relaxed().start
        if point is None:
            raise SolverError("The relaxed limits do not hold.")
        problem = replace(problem, constraints=tuple(admitting(one, point) for one in problem.constraints))
    if problem.risk_limits:
        _, point = least_give(problem.assets, (problem.net, *problem.constraints), problem.risk_limits)
        if any(limit.measure.size(point) > limit.most for limit in problem.risk_limits):
            limits = tuple(admitting(one, point, ROOM * one.measure.scale) for one in problem.risk_limits)
            problem = replace(problem, risk_limits=limits)
    return problem


def admitting(limit: AnyLimit, weights: Floats, margin: float = 0.0) -> AnyLimit:
    """The limit, moved if need be so that the weights are inside it by `margin`."""
    if isinstance(limit, Bounds):
        lower, upper = np.minimum(limit.lower, weights - margin), np.maximum(limit.upper, weights + margin)
        return replace(limit, lower=lower, upper=upper)
    if isinstance(limit, Exposures):
        levels = limit.loadings @ weights
        return replace(
            limit, low=np.minimum(limit.low, levels - margin), high=np.maximum(limit.high, levels + margin)
        )
    if isinstance(limit, Distance):
        return replace(limit, most=max(limit.most, float(np.abs(weights - limit.centre).sum()) + margin))
    assert isinstance(limit, RiskLimit)
    return replace(limit, most=max(limit.most, limit.measure.size(weights) + margin))
