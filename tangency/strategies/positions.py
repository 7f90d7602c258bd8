"""Limits on positions: the constraints that shape every target, whichever assets a window can use."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.estimates.windows import Windows
from tangency.flags import FAILURES, Flag
from tangency.optimise.constraints import Exposures, Linear, net_between, region_of
from tangency.optimise.objectives import MaxReturn
from tangency.optimise.problem import Problem
from tangency.optimise.programme import InfeasibleError
from tangency.optimise.region import Region
from tangency.optimise.solve import attempt, solve
from tangency.strategies.strategy import Strategy, Targets, moved_into

REGIONS_KEPT = 16


class FeasibleSet(NamedTuple):
    """The portfolios of one net exposure."""

    net: float  # of the window's assets: the whole net, less what is frozen outside them
    region: Region
    per_unit: Region | None  # the same, scaled to a net of 1; None if the net is not positive
    flags: int


@dataclass(frozen=True, eq=False)
class PositionLimits:
    """They cover M assets: the history's, and then any that are held but have no history."""

    today: int  # the end of today's window
    frozen: Floats  # (M,): the holdings that stay as they are today, and 0 for the other assets
    past: tuple[Linear, ...] = ()
    present: tuple[Linear, ...] = ()  # today's, with the frozen holdings pinned
    net: tuple[float, float] | None = None  # the least and the most, if the request gave either
    _allowed: dict[tuple[bool, bytes, float], FeasibleSet] = field(default_factory=dict, init=False)

    @cached_property
    def long_only(self) -> bool:
        return bool((region_of(net_between(0, 0, len(self.frozen)), self.past).lower >= 0).all())

    def nearest_net(self, net: float = 1.0) -> float:
        return net if self.net is None else min(max(net, self.net[0]), self.net[1])

    def outside(self, columns: Ints, end: int) -> Floats:
        """The (M,) holdings that a window cannot use, and keeps."""
        others = self.frozen * (end == self.today)
        others[columns] = 0
        return others

    def on(self, columns: Ints, end: int) -> tuple[Linear, ...]:
        constraints, others = self.present if end == self.today else self.past, self.outside(columns, end)
        if len(columns) == len(others) and (columns[1:] > columns[:-1]).all():
            return constraints
        return tuple(one.restricted(columns, others) for one in constraints)

    def net_between(self, least: float, most: float, columns: Ints, end: int) -> Exposures:
        if end != self.today:  # nothing was frozen
            return net_between(least, most, len(columns))
        return net_between(least, most, len(self.frozen)).restricted(columns, self.outside(columns, end))

    def allowed(self, columns: Ints, end: int, net: float = 1.0) -> FeasibleSet:
        """The portfolios of the allowed net that is nearest to `net`.

        If there are none, today is refused, and in the past the limits give way as little as they can.
        """
        key = (end == self.today, columns.tobytes(), self.nearest_net(net))
        if key not in self._allowed:
            if len(self._allowed) > REGIONS_KEPT:
                self._allowed.clear()
            self._allowed[key] = self._find(columns, end, key[2])
        return self._allowed[key]

    def moved(
        self, targets: Targets, strategy: Strategy, windows: Windows, columns: Ints, end: int
    ) -> Targets:
        """Each target at the allowed net nearest its own, and then at the nearest point within the limits."""
        own = np.where(targets.flags & FAILURES, 1.0, targets.weights.sum(axis=1))
        kept = float(self.outside(columns, end).sum())
        whole = own + kept * strategy.is_within_limits
        nets = np.ones(len(own)) if self.net is None and not strategy.keeps_net else whole.round(12)
        nets = nets if self.net is None else nets.clip(*self.net)
        weights, flags = targets.weights.copy(), targets.flags.copy()
        for net in np.unique(nets):
            allowed, rows = self.allowed(columns, end, float(net)), nets == net
            if self.net is not None or kept:
                scaled = rows & (own * allowed.net > 1e-12) & (np.abs(own - allowed.net) > 1e-11)
                weights[scaled] *= allowed.net / own[scaled, None]
                flags[scaled] |= Flag.MOVED
            # The other rows pass as failures, so that the batch's covariances serve every net.
            some = Targets(weights, np.where(rows, flags | allowed.flags, Flag.NO_SOLUTION))
            some = moved_into(allowed.region, some, windows, strategy.floor)
            weights[rows], flags[rows] = some.weights[rows], some.flags[rows]
        return targets._replace(weights=weights, flags=flags)

    def _find(self, columns: Ints, end: int, net: float) -> FeasibleSet:
        constraints = self.on(columns, end)
        region = region_of(self.net_between(net, net, columns, end), constraints)
        if region.start is None and self.net is not None:
            net = reachable_net(net, self.net_between(*self.net, columns, end), constraints)
            region = region_of(self.net_between(net, net, columns, end), constraints)
        if is_empty := region.start is None:
            if end == self.today:  # the solver names the conflict
                limits = self.net_between(*self.net or (net, net), columns, end)
                solve(Problem(MaxReturn(np.zeros(len(columns))), limits, constraints))
            if net < 0 and self.long_only:  # neither of these gives way
                return self._find(columns, end, 0.0)._replace(flags=Flag.LIMITS_RELAXED)
            kept = region.rows.any(axis=1)  # a group with no member left cannot give way, so it goes
            region = replace(region, rows=region.rows[kept], low=region.low[kept], high=region.high[kept])
        region, net = region.relaxed(), float(region.low[0])
        per_unit = region if net == 1 else region.scaled(1 / net) if net > 0 else None
        return FeasibleSet(net, region, per_unit, Flag.LIMITS_RELAXED * is_empty)


def reachable_net(wanted: float, net: Exposures, constraints: tuple[Linear, ...]) -> float:
    """The net within `net` that is nearest to `wanted` and meets the constraints; `wanted` if there is none."""
    taken, ones = float(np.sum(net.offsets)), net.loadings[0]
    for sign, side in ((1, {"high": np.array([wanted - taken])}), (-1, {"low": np.array([wanted - taken])})):
        try:
            found = attempt(Problem(MaxReturn(sign * ones), replace(net, **side), constraints))  # type: ignore[arg-type]
        except InfeasibleError:
            continue
        return float(found.weights.sum()) + taken
    return wanted
