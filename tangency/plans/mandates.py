"""From a request's constraints, benchmark and costs to a mandate.

A new constraint is a field of the schema, and a line in `RISK_LIMITS` or in `_exposures`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from api_schemas.constraints import Constraints, Exposure, Group
from api_schemas.requests import CostSettings
from tangency.arrays import Floats
from tangency.catalogue import RiskMeasureName
from tangency.data.history import History
from tangency.estimates.refit import Estimates
from tangency.optimise.constraints import Bounds, Distance, Exposures, Linear
from tangency.optimise.costs import Costs
from tangency.optimise.problem import RiskLimit
from tangency.strategies.mandate import LimitRule, Mandate
from tangency.strategies.optimal import MEASURES
from tangency.strategies.positions import PositionLimits

UNCONSTRAINED = Constraints()
RISK_LIMITS: dict[str, RiskMeasureName] = {
    "max_volatility": "variance",
    "max_tracking_error": "tracking-error",
    "max_cvar": "cvar",
    "max_summed_drawdown": "max-drawdown",
}


@dataclass(frozen=True, eq=False)
class Assets:
    """The M assets of a mandate: the history's, and then any that are held but have no history."""

    history: History
    legacy: Sequence[str] = ()

    @staticmethod
    def held(history: History, holdings: Mapping[str, float] | None) -> "Assets":
        return Assets(history, [name for name in holdings or () if name not in history.columns])

    @cached_property
    def names(self) -> list[str]:
        return [*self.history.names, *self.legacy]

    def vector(self, values: dict[str, float], default: float = 0.0) -> Floats:
        vector = self.history.vector(values, default)
        return (
            np.append(vector, [values.get(name, default) for name in self.legacy]) if self.legacy else vector
        )

    def loadings(self, limit: Group | Exposure) -> Floats:
        return self.vector(dict.fromkeys(limit.assets, 1.0) if isinstance(limit, Group) else limit.loadings)

    def by_name(self, values: Floats) -> dict[str, float]:
        count = self.history.asset_count
        return self.history.by_name(values) | dict(
            zip(self.legacy, (values[count:] + 0.0).tolist(), strict=True)
        )


def mandate_of(
    constraints: Constraints | None,
    assets: Assets,
    benchmark: dict[str, float] | None = None,
    frozen: dict[str, float] | None = None,
    costs: CostSettings | None = None,
) -> Mandate:
    """`frozen` are the holdings that stay as they are."""
    limits = constraints or UNCONSTRAINED
    past, pinned = tuple(_positions(limits, assets)), assets.vector(frozen or {}, np.nan)
    mandate = Mandate(
        positions=PositionLimits(
            today=assets.history.periods,
            frozen=assets.vector(frozen or {}),
            past=past,
            present=_around_frozen(past, pinned) if frozen else past,
            net=net_range(limits),
        ),
        constrained=bool(
            frozen or vars(limits) | {"cvar_level": UNCONSTRAINED.cvar_level} != vars(UNCONSTRAINED)
        ),
        risk_limits=tuple(_limits_on_risk(limits)),
        exposures=tuple(_exposures(limits, assets, pinned)),
        max_assets=limits.max_assets,
        min_position=limits.min_position or 0.0,
        max_turnover=limits.max_turnover,
        max_trade=assets.vector(limits.max_trade_by_asset, np.inf) if limits.max_trade_by_asset else None,
        benchmark=None if benchmark is None else assets.vector(benchmark),
    )
    if costs is None:
        return mandate
    prices = {"holding_years": costs.holding_years, "risk_aversion": costs.risk_aversion}
    return replace(mandate, costs=costs_of(costs, assets), **prices)  # type: ignore[arg-type]


def costs_of(settings: CostSettings, assets: Assets) -> Costs | None:
    flat = settings.cost_bps or settings.borrow_bps or settings.financing_bps
    if not (flat or settings.cost_bps_by_asset or settings.impact_by_asset):
        return None
    costs = Costs(
        linear=assets.vector(settings.cost_bps_by_asset, settings.cost_bps) / 1e4,
        impact=assets.vector(settings.impact_by_asset),
        borrow=settings.borrow_bps / 1e4,
        financing=settings.financing_bps / 1e4,
    )
    return costs if costs.linear.any() or costs.impact.any() or costs.borrow or costs.financing else None


def net_range(limits: Constraints) -> tuple[float, float] | None:
    """An unset side is 1, or the other side if they would cross."""
    least, most = limits.min_net, limits.max_net
    if least is None and most is None:
        return None
    return _or(least, min(1.0, _or(most, 1.0))), _or(most, max(1.0, _or(least, 1.0)))


def _positions(limits: Constraints, assets: Assets) -> Iterator[Linear]:
    """The constraints that shape a target. A limit by asset stands in place of the general one."""
    free = np.full(len(assets.names), np.inf)
    if limits.long_only:
        yield Bounds("constraints.long_only", np.zeros(len(free)), free)
    for field, general, by_asset, sign in (
        ("constraints.min_weight", limits.min_weight, limits.min_weight_by_asset, -1),
        ("constraints.max_weight", limits.max_weight, limits.max_weight_by_asset, 1),
    ):
        sides = {f"{field}_by_asset": assets.vector(by_asset, sign * np.inf)} if by_asset else {}
        if general is not None:
            sides[field] = assets.vector(dict.fromkeys(by_asset, sign * np.inf), general)
        for name, side in sides.items():
            yield Bounds(name, -free, side) if sign > 0 else Bounds(name, side, free)
    if absolute := [group for group in limits.groups if not group.relative]:
        yield _sums("constraints.groups", absolute, assets)
    if limits.max_gross is not None:
        yield Distance("constraints.max_gross", np.zeros(len(free)), limits.max_gross)


def _limits_on_risk(limits: Constraints) -> Iterator[LimitRule]:
    def limit(field: str, estimates: Estimates, benchmark: Floats) -> RiskLimit:
        measure = MEASURES[RISK_LIMITS[field]](estimates, benchmark[estimates.columns], limits.cvar_level)
        return RiskLimit(f"constraints.{field}", measure, getattr(limits, field))

    return (partial(limit, field) for field in risk_limits(limits))


def risk_limits(limits: Constraints) -> dict[str, RiskMeasureName]:
    """Those that are set, each with its measure."""
    return {field: measure for field, measure in RISK_LIMITS.items() if getattr(limits, field) is not None}


def _exposures(limits: Constraints, assets: Assets, pinned: Floats) -> Iterator[LimitRule]:
    if relative := [group for group in limits.groups if group.relative]:
        yield partial(_from_benchmark, _sums("constraints.groups", relative, assets), np.ones(len(relative)))
    if limits.exposures:
        is_relative = np.array([exposure.relative for exposure in limits.exposures])
        yield partial(_from_benchmark, _sums("constraints.exposures", limits.exposures, assets), is_relative)
    if limits.max_active_weight is not None:
        most = np.where(np.isnan(pinned), limits.max_active_weight, np.inf)
        yield lambda _, benchmark: Bounds("constraints.max_active_weight", benchmark - most, benchmark + most)
    if limits.min_return is not None:
        yield partial(_least_return, limits.min_return)


def _sums(field: str, limits: Sequence[Group | Exposure], assets: Assets) -> Exposures:
    return Exposures(
        field,
        names=tuple(one.name for one in limits),
        loadings=np.array([assets.loadings(one) for one in limits]),
        low=np.array([_or(one.min, -np.inf) for one in limits]),
        high=np.array([_or(one.max, np.inf) for one in limits]),
    ).near_one()


def _from_benchmark(sums: Exposures, is_relative: Floats, _: Estimates, benchmark: Floats) -> Exposures:
    levels = is_relative * (sums.loadings @ benchmark)
    return replace(sums, low=sums.low + levels, high=sums.high + levels, offsets=-levels)


def _least_return(least: float, estimates: Estimates, benchmark: Floats) -> Exposures:
    returns = np.zeros((1, len(benchmark)))
    returns[0, estimates.columns] = estimates.returns
    return Exposures(
        "constraints.min_return", ("min_return",), returns, np.array([least]), np.array([np.inf])
    )


def _around_frozen(constraints: Sequence[Linear], pinned: Floats) -> tuple[Linear, ...]:
    """A frozen position stays even outside its limits. Nothing is then added to a group that it overfills."""
    is_free, held, result = np.isnan(pinned), np.nan_to_num(pinned), list[Linear]()
    can_short = np.all([one.lower < 0 for one in constraints if isinstance(one, Bounds)], axis=0) & is_free
    for one in constraints:
        if isinstance(one, Bounds):
            one = Bounds(
                one.field, np.where(is_free, one.lower, -np.inf), np.where(is_free, one.upper, np.inf)
            )
        elif isinstance(one, Exposures):
            is_stuck = (one.loadings @ can_short == 0) & (one.loadings @ ~is_free > 0)
            one = replace(one, high=np.where(is_stuck, np.maximum(one.high, one.loadings @ held), one.high))
        result.append(one)
    return (*result, Bounds("frozen", np.where(is_free, -np.inf, held), np.where(is_free, np.inf, held)))


def _or(value: float | None, default: float) -> float:
    return default if value is None else value
