"""From a request's constraints to a mandate, or to the conflict among them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from api_schemas.constraints import Constraints
from tangency.arrays import Floats, Ints
from tangency.data.cleaning import unknown_names
from tangency.data.history import History
from tangency.data.table import listing
from tangency.errors import Fault
from tangency.optimise.region import SLACK, Region
from tangency.strategies.mandate import Mandate

UNCONSTRAINED = Constraints()
# Weights that add up to more than this are percent or money.
HIGHEST_TOTAL = 10


def constraint_faults(constraints: Constraints | None, history: History) -> Iterable[Fault]:
    """Misspelt names, and limits in percent. A limit may name an asset that the request left out."""
    if constraints is None:
        return
    named = {
        "min_weight_by_asset": constraints.min_weight_by_asset,
        "max_weight_by_asset": constraints.max_weight_by_asset,
        **{f"groups[{place}].assets": group.assets for place, group in enumerate(constraints.groups)},
    }
    for field, names in named.items():
        yield from unknown_names(names, [*history.assets, *history.unselected], f"constraints.{field}")
    if left_out := [
        name
        for name, least in constraints.min_weight_by_asset.items()
        if least > 0 and name in history.unselected
    ]:
        message = (
            f"{listing(left_out)} has a least weight above 0, but the request leaves it out of the history."
        )
        yield Fault("infeasible_constraints", message, "constraints.min_weight_by_asset")
    caps = [
        constraints.max_weight,
        *constraints.max_weight_by_asset.values(),
        *(group.max for group in constraints.groups),
    ]
    if constraints.long_only and (highest := max(cap or 0 for cap in caps)) >= 2:
        message = (
            f"A cap of {highest:g} is {_percent(highest)} of capital, and limits nothing. Write 5% as 0.05."
        )
        yield Fault("implausible_weights", message, "constraints")


def implausible_total(total: float, field: str) -> list[Fault]:
    message = f"The weights of `{field}` add up to {total:,.6g}. Give shares of capital, such as 0.05 for 5%."
    return [Fault("implausible_weights", message, field)] * (abs(total) > HIGHEST_TOTAL)


def mandate_of(
    constraints: Constraints | None,
    history: History,
    holdings: dict[str, float] | None = None,
    frozen: Sequence[str] = (),
) -> Mandate | None:
    constraints = constraints or UNCONSTRAINED
    if constraints == UNCONSTRAINED and not frozen:
        return None
    lower = history.vector(constraints.min_weight_by_asset, _or(constraints.min_weight, -np.inf))
    region = Region(
        lower=np.maximum(lower, 0.0) if constraints.long_only else lower,
        upper=history.vector(constraints.max_weight_by_asset, _or(constraints.max_weight, np.inf)),
        rows=np.array([np.ones(len(lower)), *(history.mask(group.assets) for group in constraints.groups)]),
        low=np.array([1.0, *(_or(group.min, -np.inf) for group in constraints.groups)]),
        high=np.array([1.0, *(_or(group.max, np.inf) for group in constraints.groups)]),
        centres=np.empty((0, len(lower))),
        radii=np.empty(0),
    )
    if constraints.max_gross is not None:
        region = region.within(np.zeros(len(lower)), constraints.max_gross)
    return Mandate(region, history.mask(frozen), history.vector(holdings or {}), constraints.max_turnover)


def conflicts(
    mandate: Mandate, constraints: Constraints | None, history: History, usable: Ints
) -> list[Fault]:
    """Why no portfolio of the `usable` assets meets the constraints; nothing if one does."""
    constraints = constraints or UNCONSTRAINED
    fixed, absent = mandate.frozen_holdings, ~np.isin(np.arange(len(history.assets)), usable)
    region, reasons = mandate.region, []
    required = mandate.frozen | (
        absent & history.mask(constraints.min_weight_by_asset | constraints.max_weight_by_asset)
    )
    for column in np.flatnonzero(
        required & ((fixed < region.lower - SLACK) | (fixed > region.upper + SLACK))
    )[:5]:
        state = f"frozen at {_percent(fixed[column])}" if mandate.frozen[column] else "left out for its data"
        limits = f"{_percent(region.lower[column])} to {_percent(region.upper[column])}"
        reasons.append(f"{history.names[column]!r} is {state}, outside its limits of {limits}")
    if not reasons and mandate.at(usable, is_today=True)[1]:
        pinned = mandate.frozen | absent
        whole = replace(
            region, lower=np.where(pinned, fixed, region.lower), upper=np.where(pinned, fixed, region.upper)
        )
        labels = [f"the group {group.name!r}" for group in constraints.groups]
        reasons = list(_plain_conflicts(whole, ["the portfolio", *labels], history)) or [
            _joint_conflict(whole, labels)
        ]
    if reasons and mandate.frozen.any():
        reasons[-1] += " (a frozen weight is both a floor and a cap)"
    message = f"No portfolio meets the constraints: {'; '.join(reasons[:5])}. Loosen one of these limits."
    return [Fault("infeasible_constraints", message, "constraints")] if reasons else []


def _plain_conflicts(region: Region, labels: Sequence[str], history: History) -> Iterable[str]:
    if crossed := history.named(region.lower > region.upper):
        yield f"the least weight is above the greatest for {listing(crossed)}"
        return
    for label, row, low, high in zip(labels, region.rows > 0, region.low, region.high, strict=True):
        least, most = region.lower[row].sum(), region.upper[row].sum()
        if low > high:
            yield f"{label} has a `min` of {_percent(low)}, above its `max` of {_percent(high)}"
        elif most < low - SLACK:
            yield f"the caps of {row.sum()} assets add up to {_percent(most)}, but {label} needs {_percent(low)}"
        elif least > high + SLACK:
            yield f"the floors of {row.sum()} assets add up to {_percent(least)}, but {label} allows {_percent(high)}"


def _joint_conflict(region: Region, labels: Sequence[str]) -> str:
    """Name the limits that would have to give way."""
    point = replace(region, centres=region.centres[:0], radii=region.radii[:0]).start
    if point is not None:
        return f"`max_gross` is {region.radii[0]:g}, but the other limits need {np.abs(point).sum():.4g}"
    loose, needs = region.relaxed(), []
    for label, low, high, least, most in zip(
        labels, region.low[1:], region.high[1:], loose.low[1:], loose.high[1:], strict=True
    ):
        if least < low - SLACK:
            needs.append(f"{label} to fall to {_percent(least)} (its `min` is {_percent(low)})")
        if most > high + SLACK:
            needs.append(f"{label} to reach {_percent(most)} (its `max` is {_percent(high)})")
    if ((loose.lower < region.lower - SLACK) | (loose.upper > region.upper + SLACK)).any():
        needs.append("wider limits on single assets")
    return f"the limits conflict together, and a sum of 100% would need {listing(needs)}"


def _or(value: float | None, default: float) -> float:
    return default if value is None else value


def _percent(share: float | Floats) -> str:
    return f"{share * 100:.6g}%"
