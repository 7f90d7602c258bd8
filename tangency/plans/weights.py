"""One strategy's weights for today, with their risk, their trades and the limits that bind."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from api_schemas import results
from api_schemas.requests import WeightsRequest, WeightsSettings
from api_schemas.strategies import OptimalSpec, ResampledSpec, Spec
from tangency.arrays import Floats
from tangency.data.history import Availability, History
from tangency.data.names import unknown_names
from tangency.data.table import listing
from tangency.errors import Fault, refuse_if_any
from tangency.estimates.refit import Estimates
from tangency.flags import Flag
from tangency.limits import Limits
from tangency.notices import Notice, by_gravity
from tangency.optimise.constraints import region_of
from tangency.optimise.problem import TOLERANCE
from tangency.plans import details, explanations, risk_report
from tangency.plans.constraints import implausible_total, lookalike_notices, misspelt, required
from tangency.plans.mandates import Assets, mandate_of
from tangency.plans.resolution import Resolver
from tangency.plans.today import TodayPlan
from tangency.strategies.mandate import Decision, Mandate
from tangency.strategies.policy import Policy
from tangency.strategies.tracks import Rolling, Track


class WeightsPlan(TodayPlan):
    kind, settings_model = "weights", WeightsSettings

    @staticmethod
    def checked(request: WeightsRequest, history: History, limits: Limits) -> "WeightsPlan":
        resolver = Resolver(
            request, history, limits, rolling=False, named="strategy" in request.model_fields_set
        )
        strategy, holdings = resolver.alone(request.strategy, "strategy"), request.current_weights or {}
        known = {*history.assets, *history.unselected}
        resolver.check_constraints([strategy], holdings)
        traded = [name for name in holdings if name in known or name not in request.frozen]
        resolver.faults += misspelt(
            traded, known, "current_weights", "If it is another asset, freeze or rename it."
        )
        resolver.faults += _idle_risk_aversion(request, strategy)
        resolver.faults += implausible_total(holdings.values(), "current_weights")
        for field in ("frozen", "cost_bps_by_asset", "impact_by_asset"):
            resolver.faults += unknown_names(
                getattr(request, field), [*history.assets, *history.unselected, *holdings], field
            )
        if unheld := [name for name in request.frozen if name in known and name not in holdings]:
            message = f"{listing(unheld)} is `frozen`, so `current_weights` must give its weight, even if that is 0."
            resolver.fault("frozen_without_weight", message, "current_weights")
        plan = WeightsPlan(
            resolver.settings(WeightsSettings, strategy=strategy, window=strategy.window), history
        )
        refuse_if_any(plan.holding_faults())
        return plan

    @property
    def specs(self) -> Sequence[Spec]:
        return [self.settings.strategy]

    @property
    def policy(self) -> Policy:
        return self.policies[0]

    @property
    def frozen(self) -> Collection[str]:
        return set(self.settings.frozen)

    @cached_property
    def assets(self) -> Assets:
        return Assets.held(self.history, self.settings.current_weights)

    @cached_property
    def holdings(self) -> Floats | None:
        current = self.settings.current_weights
        return None if current is None else self.assets.vector(current)

    @property
    def holds_anything(self) -> bool:
        return self.holdings is not None and bool(self.holdings.any())

    @cached_property
    def mandate(self) -> Mandate:
        settings = self.settings
        frozen = {name: settings.current_weights[name] for name in settings.frozen}
        return mandate_of(self.constraints, self.assets, settings.benchmark_weights, frozen, settings)

    @property
    def keep_draws(self) -> Rolling | None:
        return self.policy.source if isinstance(self.settings.strategy, ResampledSpec) else None

    def holding_faults(self) -> Iterable[Fault]:
        """A fault in the data must never become an order to sell."""
        limits, current = self.constraints, self.settings.current_weights
        for name in set(self.assets.legacy).difference(self.frozen):
            if name in required(limits) or limits.max_trade_by_asset.get(name, np.inf) < abs(current[name]):
                message = f"{name!r} has no history, so it would be sold whole, against its limits. Add it to `frozen`."
                yield Fault("infeasible_constraints", message, "frozen")
        if self.holdings is None or not self.history.periods:
            return
        availability = self.windows.availability_today(self.policy.rolling.window)
        availability[(availability == Availability.USABLE) & ~self.history.priced[-1]] = (
            Availability.NO_LATEST_VALUE
        )
        at_risk = (self.holdings[: self.history.asset_count] != 0) & ~self.windows.excused
        at_risk &= availability != Availability.NOT_A_MEMBER
        for one in explanations.exclusions(availability * at_risk, self.history):
            message = (
                f"{one.asset!r} is held, but cannot be traded on this data: {one.reason}. Mend its data, or "
                "add it to `frozen` to keep it, or to `history.exclude` to sell it."
            )
            yield Fault("held_asset_lacks_data", message, "current_weights")

    def result(self) -> results.WeightsResult:
        policy, history = self.policy, self.history
        track, estimates, decision = self.choose(policy, self.holdings)
        self.outcomes({policy: track}, [policy.name])
        assert estimates is not None
        weights = np.append(track.weights[0], self.mandate.positions.frozen[history.asset_count :])
        target = self._target(track, estimates, decision)
        tracks = {policy: track._replace(flags=track.flags & ~Flag.MOVED | Flag.MOVED * (target is not None))}
        fields, notices = details.of_strategy(self, policy)
        notices = [
            *self.notices(tracks),
            *self.exposure_notices(tracks),
            *notices,
            *self._holding_notices(estimates),
        ]
        portfolio = details.portfolio(weights, self.assets)
        for name in set(self.assets.legacy).difference(self.frozen):  # sold, and so only among the trades
            del portfolio["weights"][name]
        return results.WeightsResult(
            **by_gravity(notices),
            history=history.summary,
            name=policy.name,
            as_of=history.date(-1),
            target=target,
            excluded=explanations.exclusions(self.windows.availability_today(policy.rolling.window), history),
            settings=self.settings,
            **portfolio,
            **fields,
            **self._trades(weights),
            **self._risk_and_return(weights, estimates),
            **self._limits(estimates, decision),
        )

    def _target(self, track: Track, estimates: Estimates, decision: Decision | None) -> results.Target | None:
        columns, wanted = estimates.columns, track.weights[0].copy()
        if self.policy.source == self.policy.rolling:
            wanted[columns] = track.unmoved[0, columns]
        elif decision and decision.target is not None:
            wanted[columns] = decision.target
        if np.abs(gaps := (track.weights[0] - wanted)[columns]).max() <= TOLERANCE:
            return None
        return results.Target(
            weights=self.history.by_name(wanted), tracking_error_annual=estimates.risk.variance(gaps) ** 0.5
        )

    def _trades(self, weights: Floats) -> dict[str, Any]:
        costs, trades = self.mandate.costs, weights if self.holdings is None else weights - self.holdings
        fields = {"cost": costs.trading(trades)} if costs else {}
        if self.holdings is None:
            return fields
        return fields | {"trades": self.assets.by_name(trades), "turnover": np.abs(trades).sum()}

    def _risk_and_return(self, weights: Floats, estimates: Estimates) -> dict[str, Any]:
        spec, limits = self.settings.strategy, self.constraints
        spec = spec.base if isinstance(spec, ResampledSpec) else spec
        optimal = spec if isinstance(spec, OptimalSpec) else None
        level = optimal.level if optimal and limits.max_cvar is None and optimal.level != 0.95 else None
        model = optimal.risk_model if optimal else None
        risk = risk_report.portfolio_risk(
            weights, estimates, self.assets, limits, self.mandate.benchmark, level, model
        )
        if not ((optimal and optimal.forecast) or limits.min_return is not None):
            return {"risk": risk}
        names, order = (
            self.history.names,
            {column: place for place, column in enumerate(estimates.columns.tolist())},
        )
        usable = [(names[column], order[column]) for column in self.history.order.tolist() if column in order]
        prior, returns = estimates.prior_returns.tolist(), estimates.returns.tolist()
        risk.expected_return_annual = float(estimates.returns @ weights[estimates.columns])
        return {
            "risk": risk,
            "prior_returns": {name: prior[place] for name, place in usable},
            "expected_returns": {name: returns[place] for name, place in usable},
        }

    def _limits(self, estimates: Estimates, decision: Decision | None) -> dict[str, Any]:
        if decision is None:
            return {}
        problem, names = (
            decision.problem,
            [self.history.names[column] for column in estimates.columns.tolist()],
        )
        fields: dict[str, Any] = {"binding": risk_report.binding(problem, decision.weights, names)}
        if not problem.is_convex:
            value, bound = problem.value(decision.weights), decision.solution.bound
            bound = value if bound is None else min(bound, value)
            fields["search"] = results.Search(value=value, bound=bound, gap=value - bound)
        return fields

    def _holding_notices(self, estimates: Estimates) -> Iterator[Notice]:
        current, positions = self.settings.current_weights or {}, self.mandate.positions
        if sold := [name for name in self.assets.legacy if current[name] and name not in self.frozen]:
            message = (
                f"These holdings are not in the history, and not `frozen`, so they are sold: {listing(sold)}."
            )
            yield Notice("excluded_holdings_sold", message, sold)
        yield from lookalike_notices([*self.history.columns.keys() & current.keys(), *sold], self.history)
        if not self.frozen:
            return
        names, outside = np.array(self.assets.names), positions.outside(estimates.columns, estimates.end)
        if unmeasured := names[outside != 0].tolist():
            message = (
                f"{listing(unmeasured)} is kept with no usable history, so its risk is in no figure or limit."
            )
            yield Notice("risk_not_measured", message, unmeasured)
        region = region_of(positions.net_between(0, 0, np.arange(len(names)), 0), positions.past)
        beyond = (positions.frozen > region.upper + TOLERANCE) | (positions.frozen < region.lower - TOLERANCE)
        beyond |= region.rows[1:][region.rows[1:] @ positions.frozen > region.high[1:] + TOLERANCE].any(
            axis=0
        )
        if stuck := [name for name in names[beyond].tolist() if name in self.frozen]:
            yield Notice(
                "frozen_outside_limits",
                f"{listing(stuck)} is `frozen`, so it stays outside its limits.",
                stuck,
            )


def _idle_risk_aversion(request: WeightsRequest, strategy: Spec) -> Iterator[Fault]:
    """The request's own prices straying from a target. Beside a strategy that has one, it is easily misplaced."""
    base = strategy.base if isinstance(strategy, ResampledSpec) else strategy
    has_costs = request.cost_bps or request.cost_bps_by_asset or request.impact_by_asset
    is_used = not isinstance(strategy, OptimalSpec) and (
        has_costs or request.borrow_bps or request.financing_bps
    )
    if request.risk_aversion not in (3, own := getattr(base, "risk_aversion", None)) and own and not is_used:
        message = (
            "The request's `risk_aversion` only weighs costs against a target. Give it inside the strategy."
        )
        yield Fault("option_not_applicable", message, "risk_aversion")
