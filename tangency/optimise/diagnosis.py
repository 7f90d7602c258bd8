"""Why limits cannot hold, in the request's terms; and which limits shaped an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats
from tangency.errors import Fault, InputError
from tangency.optimise.constraints import Bounds, Distance, Exposures
from tangency.optimise.feasibility import NEAR_MISS, least_give, relaxed, shortfall
from tangency.optimise.problem import TOLERANCE, Limit, Problem, RiskLimit
from tangency.optimise.programme import InfeasibleError, SolverError

__all__ = ["Binding", "Conflict", "ConflictingLimitsError", "binding", "relaxed"]

# A limit binds if the weights are this close to it.
BINDS = 1e-7


class Binding(NamedTuple):
    field: str
    name: str | None = None  # of a group or an exposure
    column: int | None = None  # of an asset


@dataclass(frozen=True)
class Conflict:
    """One of the limits that cannot hold together."""

    field: str
    name: str | None
    nearest: float | None  # a value that works; for bounds that differ by asset, how much to widen them
    remedy: str | None


class ConflictingLimitsError(InputError):
    """Limits that cannot hold together, though they would without any one of them."""

    conflicts: tuple[Conflict, ...] = ()


def binding(problem: Problem, weights: Floats) -> list[Binding]:
    """The limits that the weights sit on. A net that has one allowed value is not among them."""
    found: list[Binding] = []
    for limit in problem.limits:
        match limit:
            case Bounds():
                columns = np.flatnonzero(
                    np.minimum(weights - limit.lower, limit.upper - weights) <= TOLERANCE
                )
                found += [Binding(limit.field, column=column) for column in columns.tolist()]
            case Exposures() if limit is not problem.net or limit.low[0] < limit.high[0]:
                levels, sizes = limit.loadings @ weights, np.abs(limit.loadings).max(axis=1)
                rows = np.flatnonzero(np.minimum(levels - limit.low, limit.high - levels) <= BINDS * sizes)
                found += [Binding(limit.field, _name(limit, row)) for row in rows.tolist()]
            case Distance() if np.abs(weights - limit.centre).sum() >= limit.most - BINDS:
                found.append(Binding(limit.field))
            case RiskLimit() if limit.measure.size(weights) >= limit.most - 10 * BINDS * limit.measure.scale:
                found.append(Binding(limit.field))
    sizes = np.abs(weights)
    if problem.max_assets is not None and problem.assets > np.count_nonzero(sizes) >= problem.max_assets:
        found.append(Binding("max_assets"))
    smallest = np.flatnonzero(
        (sizes > 0) & (sizes <= problem.min_position + TOLERANCE) & (problem.min_position > 0)
    )
    return found + [Binding("min_position", column=column) for column in smallest.tolist()]


def conflict(problem: Problem) -> ConflictingLimitsError:
    """For a problem whose limits cannot hold: a least set that conflicts, and how to settle it."""
    limits = list(_one_by_one(problem))
    culprits = _least_conflict(problem.assets, [], limits)
    conflicts = [_settled_by(problem.assets, one, limits) for one in culprits]
    further = not any(one.remedy for one in conflicts)
    if further:
        conflicts = [_settled_by(problem.assets, one, culprits) for one in culprits]
    names = list(dict.fromkeys(_title(one) for one in culprits))
    message = f"{names[0]} cannot hold."
    if len(names) > 1:
        message = f"These limits cannot hold together: {', '.join(names[:-1])} and {names[-1]}."
    if remedies := [one.remedy for one in conflicts if one.remedy]:
        message += f" With the others as they are, {'; or '.join(remedies)}."
        message += " More limits conflict besides these." if further else ""
    error = ConflictingLimitsError(Fault("infeasible_constraints", message, conflicts[0].field))
    error.conflicts = tuple(conflicts)
    return error


def _one_by_one(problem: Problem) -> Iterator[Limit]:
    """Each group and exposure apart; first the limits that a user would soonest change."""
    yield from problem.risk_limits
    for kind in (Distance, Exposures, Bounds):
        for limit in problem.constraints:
            if isinstance(limit, kind):
                yield from _rows(limit) if isinstance(limit, Exposures) else [limit]
    yield problem.net


def _rows(limit: Exposures) -> Iterator[Exposures]:
    columns = np.broadcast_arrays(limit.low, limit.high, limit.offsets, limit.units)
    for row, name in enumerate(limit.names):
        yield Exposures(limit.field, (name,), *(each[row : row + 1] for each in (limit.loadings, *columns)))


def _least_conflict(assets: int, given: list[Limit], limits: list[Limit]) -> list[Limit]:
    """A least part of `limits` that conflicts with `given`, by halving (Junker's QuickXplain)."""
    if len(limits) == 1:
        return limits
    early, late = limits[: len(limits) // 2], limits[len(limits) // 2 :]
    if shortfall(assets, given + late)[0] > NEAR_MISS:
        return _least_conflict(assets, given, late)
    early = _least_conflict(assets, given + late, early)
    if shortfall(assets, given + early)[0] > NEAR_MISS:
        return early
    return early + _least_conflict(assets, given + early, late)


def _settled_by(assets: int, limit: Limit, among: Sequence[Limit]) -> Conflict:
    """The nearest value of `limit` at which all of `among` hold, if there is one."""
    name, title = _name(limit, 0) if isinstance(limit, Exposures) else None, _title(limit)
    if isinstance(limit, Bounds) and not limit.lower.any() and np.isinf(limit.upper).all():
        return Conflict(limit.field, name, None, None)  # a ban on short sales has no value to move
    try:
        give, weights = least_give(assets, [one for one in among if one is not limit], [limit])
    except (InfeasibleError, SolverError):
        return Conflict(limit.field, name, None, None)
    unit = 1.0
    match limit:
        case RiskLimit():
            least = _rounded(limit.measure.size(weights), up=True)
            remedy = f"the least {limit.measure.label} here is {100 * least:.3g}%"
            return Conflict(limit.field, name, least, f"{remedy}, so {title} must be at least {least:g}")
        case Distance():
            level, up = limit.most + give + limit.offset, True
        case Exposures():
            up = bool(limit.loadings[0] @ weights > limit.high[0])
            level, unit = float((limit.loadings @ weights + limit.offsets)[0]), float(np.max(limit.units))
            title = title if limit.field != "net" else "max_net" if up else "min_net"
        case Bounds():
            lows, highs = (np.unique(side[np.isfinite(side)]) for side in (limit.lower, limit.upper))
            if len(lows) + len(highs) > 1:
                wider = _rounded(give, up=True)
                return Conflict(limit.field, name, wider, f"{title} must be wider by {wider:g}")
            level, up = (highs[0] + give, True) if len(highs) else (lows[0] - give, False)
    nearest = float(f"{_rounded(level, up=up) * unit:.3g}")
    return Conflict(
        limit.field, name, nearest, f"{title} must allow as {'much' if up else 'little'} as {nearest:g}"
    )


def _rounded(value: float, *, up: bool) -> float:
    """To three digits, on the side that works. A solver's noise does not push 0.125 to 0.126."""
    context = Context(prec=3, rounding=ROUND_CEILING if up else ROUND_FLOOR)
    return float(context.create_decimal(f"{value:.10f}")) + 0.0


def _name(limit: Exposures, row: int) -> str | None:
    name = limit.names[row]
    return None if name == limit.field.rpartition(".")[2] else name


def _title(limit: Limit) -> str:
    field = limit.field.removeprefix("constraints.")
    if not isinstance(limit, Exposures):
        return field
    if field == "net":
        low, high = (float(((side + limit.offsets) * limit.units)[0]) for side in (limit.low, limit.high))
        return f"the sum of weights ({low:g})" if low == high else f"the sum of weights ({low:g} to {high:g})"
    return field if (name := _name(limit, 0)) is None else f"{field} {name!r}"
