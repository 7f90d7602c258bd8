"""All that a request asks of a portfolio besides its strategy, and the problem that it makes at a refit."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.errors import refusal
from tangency.estimates.refit import Estimates
from tangency.flags import Flag
from tangency.optimise import diagnosis
from tangency.optimise.cardinality import NoNamesError, eased
from tangency.optimise.constraints import Bounds, Distance, Exposures, Linear, region_of
from tangency.optimise.costs import Costs
from tangency.optimise.measures import Variance
from tangency.optimise.objectives import Objective, Utility
from tangency.optimise.problem import TOLERANCE, Problem, RiskLimit, Solution
from tangency.optimise.programme import NO_ANSWER, InfeasibleError, SolverError, UnboundedError
from tangency.optimise.solve import attempt, solve
from tangency.strategies.positions import PositionLimits, reachable_net

# From a window's estimates and the (M,) benchmark: a limit on the risk of the window's assets, or on all M weights.
LimitRule = Callable[[Estimates, Floats], RiskLimit | Linear]


class Decision(NamedTuple):
    problem: Problem  # over the window's assets
    solution: Solution
    flags: int = 0
    target: Floats | None = None  # what an optimiser chose, where the solution only follows that

    @property
    def weights(self) -> Floats:
        return self.solution.weights


@dataclass(frozen=True, eq=False)
class Mandate:
    """Its arrays cover the same M assets as its `positions`."""

    positions: PositionLimits
    constrained: bool = False  # with any constraint, a built-in strategy is fully invested
    risk_limits: tuple[LimitRule, ...] = ()
    exposures: tuple[LimitRule, ...] = ()  # every other limit that does not shape the target
    max_assets: int | None = None
    min_position: float = 0.0
    max_turnover: float | None = None
    max_trade: Floats | None = None
    benchmark: Floats | None = None
    costs: Costs | None = None
    holding_years: float = 1.0
    risk_aversion: float = 3.0  # the price of straying from a target

    @property
    def needs_holdings(self) -> bool:
        return self.max_turnover is not None or self.max_trade is not None or self.costs is not None

    @property
    def limits_portfolio(self) -> bool:
        """Whether it may move a target that is within the limits on positions, whatever is held."""
        return bool(self.risk_limits or self.exposures or self.max_assets or self.min_position)

    def for_instruments(self) -> "Mandate":
        """Without what only the final weights can meet: trading and the number of names."""
        return replace(self, max_assets=None, min_position=0.0, max_turnover=None, max_trade=None, costs=None)

    def for_draws(self) -> "Mandate":
        """Only the net, a ban on short sales, and what bounds an optimiser's risk. No draw is today's."""
        old, everywhere = self.positions, np.zeros(len(self.positions.frozen))
        ban = (Bounds("constraints.long_only", everywhere, everywhere + np.inf),) * old.long_only
        gross = tuple(one for one in old.past if isinstance(one, Distance))
        positions = PositionLimits(-1, everywhere, ban + gross, net=old.net)
        return Mandate(positions, self.constrained, self.risk_limits, benchmark=self.benchmark)

    def benchmark_on(self, columns: Ints) -> Floats:
        """The (M,) benchmark. The weights of assets that a window cannot use go to the rest, in proportion."""
        weights = np.zeros_like(self.positions.frozen)
        if self.benchmark is not None:
            weights[columns] = self.benchmark[columns]
            if (weights != self.benchmark).any() and weights.sum() * self.benchmark.sum() > 0:
                weights *= self.benchmark.sum() / weights.sum()
        return weights

    def follow(
        self,
        target: Floats,
        estimates: Estimates,
        holdings: Floats | None = None,
        start: Solution | None = None,
        floor: float = -np.inf,
    ) -> Decision:
        """Minimise `risk_aversion/2 * (w - target)'V(w - target) + C`, for an (n,) target and (M,) holdings.

        The weights stay above `floor` unless that would leave nothing.
        """
        columns = estimates.columns
        objective = Utility(Variance(estimates.risk, target), np.zeros(len(target)), self.risk_aversion)
        net = float(target.sum() + self.positions.outside(columns, estimates.end).sum())
        if self.max_turnover is not None and not self.limits_portfolio and self.costs is None:
            floor = 0.0  # saving turnover is no reason to open a short position
        is_long = target.min() >= 0 and (holdings is None or holdings[columns].min() >= 0)
        floors = [floor] if floor > -np.inf and is_long and not self.positions.long_only else []
        for lowest in [*floors, -np.inf]:
            problem, flags = self.problem(objective, estimates, net, holdings, floor=lowest)
            if self.costs is None and problem.violation(target) <= TOLERANCE:
                return Decision(problem, Solution(target), flags)
            if lowest > -np.inf:
                with suppress(InfeasibleError, SolverError):
                    return Decision(problem, attempt(problem, start), flags)
        return self.solved(problem, flags, estimates.end, start)

    def solved(self, problem: Problem, flags: int, end: int, start: Solution | None = None) -> Decision:
        """If the limits conflict, today is refused, and in the past they give way as little as they can."""
        try:
            if end != self.positions.today:  # a diagnosis would be wasted
                with suppress(UnboundedError, SolverError):
                    return Decision(problem, attempt(problem, start), flags)
            return Decision(problem, solve(problem, start), flags)
        except (InfeasibleError, diagnosis.ConflictingLimitsError):
            if end == self.positions.today:
                raise
        problem, flags = diagnosis.relaxed(problem), flags | Flag.LIMITS_RELAXED
        with suppress(*NO_ANSWER):  # `solve` says why
            while not problem.is_convex:
                with suppress(NoNamesError):
                    return Decision(problem, attempt(problem, start), flags)
                problem = eased(problem)
        return Decision(problem, solve(problem, start), flags)

    def problem(
        self,
        objective: Objective,
        estimates: Estimates,
        net: float,
        holdings: Floats | None = None,
        *,
        floor: float = -np.inf,
        pin_net: bool = False,
    ) -> tuple[Problem, int]:
        """The problem of the window's assets, and its flags. `net` is what the strategy would sum to.

        With limits on the net, the problem may use all their room, unless `pin_net` asks for the nearest to `net`.
        """
        columns, end, positions = estimates.columns, estimates.end, self.positions
        others, constraints = positions.outside(columns, end), positions.on(columns, end)
        held = np.zeros(len(columns)) if holdings is None else holdings[columns]
        if floor > -np.inf:
            constraints += (Bounds("strategy", np.full(len(held), floor), np.full(len(held), np.inf)),)
        if self.max_trade is not None:
            most = self.max_trade[columns]
            constraints += (Bounds("constraints.max_trade_by_asset", held - most, held + most),)
        # Assets that the window cannot use are sold outside the cap, and the first purchase is exempt.
        cap = self.max_turnover if holdings is not None and holdings.any() else None
        budget, cap = self._net_and_cap(net, cap, constraints, held, estimates, pin_net)
        flags = Flag.TURNOVER_EXCEEDED * (cap is not None and cap > (self.max_turnover or 0) + TOLERANCE)
        constraints += _turnover(held, cap)

        if self.max_assets and self.max_assets <= np.count_nonzero(others):
            message = "`max_assets` counts the frozen holdings too, and they leave no room for another name."
            raise refusal("infeasible_constraints", message, "constraints.max_assets")
        benchmark = self.benchmark_on(columns)
        made = [make(estimates, benchmark) for make in (*self.risk_limits, *self.exposures)]
        constraints += tuple(
            one.restricted(columns, others) for one in made if not isinstance(one, RiskLimit)
        )
        problem = Problem(
            objective=objective,
            net=budget,
            constraints=constraints,
            risk_limits=tuple(one for one in made if isinstance(one, RiskLimit)),
            holdings=None if holdings is None else held,
            costs=self.costs and replace(self.costs.subset(columns), capital=1 - float(others.sum())),
            holding_years=self.holding_years,
            max_assets=self.max_assets and self.max_assets - int(np.count_nonzero(others)),
            min_position=self.min_position,
        )
        return problem, flags

    def _net_and_cap(
        self,
        net: float,
        cap: float | None,
        constraints: tuple[Linear, ...],
        held: Floats,
        estimates: Estimates,
        pin_net: bool,
    ) -> tuple[Exposures, float | None]:
        """The limits on the net and on turnover.

        Buying with cash is trading too, so a net that the request did not limit moves from that of the holdings
        only as far as trading may. If the limits on positions need more turnover than the cap, they get it.
        """
        positions, place = self.positions, (estimates.columns, estimates.end)
        wanted = positions.nearest_net(net)
        pinned = positions.net_between(wanted, wanted, *place)
        now = float(held.sum() + np.sum(pinned.offsets))
        least, most = positions.net or sorted((now, wanted))
        room, may_roam = positions.net_between(least, most, *place), positions.net is not None and not pin_net
        if cap is None and (may_roam or (positions.net is None and self.max_trade is None)):
            return room if may_roam else pinned, cap

        needed = np.inf if may_roam else _least_turnover(pinned, constraints, held)
        if needed < np.inf and (cap is None or needed <= cap):
            return pinned, cap
        has_room = may_roam or most - least > TOLERANCE
        needed = _least_turnover(room, constraints, held) if has_room else needed
        if cap is not None and cap < needed < np.inf and least - TOLERANCE <= now <= most + TOLERANCE:
            cap = needed
        if has_room and not may_roam:
            wanted = reachable_net(wanted, room, constraints + _turnover(held, cap))
            # The other limits may not let it get that far.
            span = (
                sorted((now, wanted)) if positions.net is None and self.limits_portfolio else (wanted, wanted)
            )
            return positions.net_between(span[0], span[1], *place), cap
        return room if may_roam else pinned, cap


def _turnover(held: Floats, cap: float | None) -> tuple[Distance, ...]:
    return () if cap is None else (Distance("constraints.max_turnover", held, cap),)


def _least_turnover(net: Exposures, constraints: tuple[Linear, ...], held: Floats) -> float:
    closest = region_of(net, constraints).closest(held)
    return np.inf if closest is None else float(np.abs(closest - held).sum())
