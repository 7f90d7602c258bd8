"""The sample frontier, the resampled frontier, and whether a portfolio is as good as a point on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from api_schemas import results
from api_schemas.requests import FrontierRequest, FrontierSettings
from api_schemas.strategies import ForecastSpec, OptimalSpec, Risk, Spec
from tangency.arrays import Floats
from tangency.data.history import History
from tangency.data.names import unknown_names
from tangency.data.table import listing
from tangency.errors import refusal
from tangency.limits import Limits
from tangency.notices import Notice, by_gravity
from tangency.optimise import frontier
from tangency.plans import explanations, timing
from tangency.plans.constraints import implausible_total
from tangency.plans.evaluation import Upstream
from tangency.plans.feasibility import check_today
from tangency.plans.mandates import UNCONSTRAINED
from tangency.plans.resolution import Resolver
from tangency.plans.strategies import sampler_of
from tangency.plans.strategy_plan import StrategyPlan
from tangency.plans.work import Arrays, Work
from tangency.strategies.frontiers import Frontier
from tangency.strategies.policy import Policy
from tangency.strategies.resampling import Sampler


class FrontierPlan(StrategyPlan):
    kind, settings_model = "frontiers", FrontierSettings

    @staticmethod
    def checked(request: FrontierRequest, history: History, limits: Limits) -> "FrontierPlan":
        resolver, constraints = (
            Resolver(request, history, limits, rolling=False),
            request.constraints or UNCONSTRAINED,
        )
        if (
            constraints.max_gross is None and constraints.min_weight is None
        ):  # else the highest return has no end
            resolver.constraints = constraints.model_copy(update={"min_weight": 0.0})
        if request.risk_model and request.covariance != "sample":
            resolver.fault(
                "option_not_applicable", "Give `covariance` or `risk_model`, not both.", "covariance"
            )
        spec, sampling = resolver.strategy(_as_strategy(request), ""), resolver.sampling(request, "")
        assert isinstance(spec, OptimalSpec)
        resolver.check_constraints()
        resolver.faults += unknown_names(request.portfolio or {}, history.assets, "portfolio")
        resolver.faults += implausible_total((request.portfolio or {}).values(), "portfolio")
        if request.covariance == "ewma":
            message = (
                "`ewma` depends on the order of periods, so it cannot be resampled. Use another `covariance`."
            )
            resolver.fault("option_not_applicable", message, "covariance")
        for field in ("max_turnover", "max_trade_by_asset"):
            if getattr(constraints, field) not in (None, {}):
                message = f"A frontier has no holdings to measure `{field}` from. Remove it."
                resolver.fault("option_not_applicable", message, f"constraints.{field}")
        if request.portfolio and not history.periods:
            resolver.fault("missing_history", "Testing a `portfolio` needs a history to resample.", "history")
        resolved = {
            "sampler": sampling.sampler,
            "draws": sampling.draws,
            "forecast": request.forecast and spec.forecast,
        }
        return FrontierPlan(resolver.settings(FrontierSettings, window=spec.window, **resolved), history)

    def check(self) -> None:
        check_today(self.windows, self.policy, self.constraints)
        lacking = self.windows.availability_today(self.policy.rolling.window) != 0
        if unusable := self.history.named((self.portfolio != 0) & lacking):
            message = f"`portfolio` holds {listing(unusable)}, which lack the data to be on the frontier."
            raise refusal("held_asset_lacks_data", message, "portfolio")

    @property
    def specs(self) -> Sequence[Spec]:
        return [_as_strategy(self.settings).model_copy(update={"window": self.settings.window})]

    @property
    def policy(self) -> Policy:
        return self.policies[0]

    @cached_property
    def portfolio(self) -> Floats:
        return self.history.vector(self.settings.portfolio or {})

    @cached_property
    def sampled(self) -> "FrontierDraws":
        return FrontierDraws(
            self.policy, self.evaluation.done, self.settings.points, sampler_of(self.settings)
        )

    @cached_property
    def draws(self) -> Work:
        window, assets, mandate = self.policy.rolling.window, self.history.asset_count, self.mandate
        each = timing.programme(mandate.positions, assets)
        if not Frontier.is_quadratic(self.policy):
            each = timing.decision(self.policy.rolling.strategy, mandate.for_instruments(), window, assets)
        seconds = timing.moments(window, assets) + timing.sampling(self.sampled.sampler, window, assets)
        count = (self.settings.draws or window) if self.history.periods else 0
        return Work(count, seconds + self.settings.points * each, self.sampled.compute)

    def stages(self) -> list[list[Work]]:
        return [*self.evaluation.stages, [self.draws] if self.draws.count else []]

    @property
    def closing_seconds(self) -> float:
        return 2e-3 + self.draws.seconds_each * (
            60 if self.mandate.max_assets or self.mandate.min_position else 1
        )

    @property
    def numbers(self) -> int:
        return super().numbers + self.draws.count * int(self.settings.points) * self.history.asset_count

    @property
    def portfolios_shown(self) -> int:
        return 2 * int(self.settings.points)

    def result(self) -> results.FrontierResult:
        tracks, _ = self.outcomes({self.policy: self.source_track(self.policy)}, [self.policy.name])
        whole = self.sampled.frontier
        notices = [notice for notice in self.notices(tracks) if notice.code != "forecast_unused"]
        sample = whole.portfolios()
        drawn = self.draws.output["frontiers"] if self.draws.count else np.empty((0, *sample.shape))
        failed = np.asarray(np.isnan(drawn).any(axis=(1, 2)))
        if failed.sum() > len(failed) / 2 or np.isnan(sample).any():
            message = (
                "Most draws have no frontier: some asset is constant in them, or the limits on risk and return "
                "cannot hold. Send a longer history, or loosen those limits."
            )
            raise refusal("draws_failed", message, "history")
        if failed.any():
            message = f"{failed.sum()} of {len(failed)} draws had no frontier. The rest were averaged."
            notices.append(Notice("draws_failed", message))
            drawn = drawn[~failed]
        resampled = whole.within_limits(drawn.mean(axis=0)) if len(drawn) else sample[:0]
        return results.FrontierResult(
            **by_gravity(notices),
            history=self.history.summary,
            as_of=self.history.date(-1),
            sample=[results.FrontierPoint(**self._point(weights)) for weights in sample],
            resampled=[results.FrontierPoint(**self._point(weights)) for weights in resampled],
            portfolio=None if self.settings.portfolio is None else self._equivalence(drawn, resampled),
            draws=results.Draws(made=len(failed), failed=int(failed.sum())),
            excluded=explanations.exclusions(
                self.windows.availability_today(self.policy.rolling.window), self.history
            ),
            settings=self.settings,
        )

    def _point(self, weights: Floats) -> dict[str, Any]:
        whole, everywhere = self.sampled.frontier, np.zeros(self.history.asset_count)
        estimates, year = whole.estimates, self.history.periods_per_year
        everywhere[estimates.columns] = weights
        mean, volatility = weights @ estimates.returns, estimates.risk.variance(weights) ** 0.5
        return {
            "mean": mean / year,
            "volatility": volatility / year**0.5,
            "mean_annual": mean,
            "volatility_annual": volatility,
            "risk": volatility if self.settings.risk_measure == "variance" else whole.measure.size(weights),
            "weights": self.history.by_name(everywhere),
        }

    def _equivalence(self, drawn: Floats, resampled: Floats) -> results.Equivalence:
        estimates = self.sampled.frontier.estimates
        weights, risk = (
            self.portfolio[estimates.columns],
            estimates.risk.scaled(1 / self.history.periods_per_year),
        )
        errors = frontier.tracking_errors(weights, resampled, risk)
        thresholds = frontier.equivalence_thresholds(drawn, resampled, risk)
        within = np.flatnonzero(errors <= thresholds + 1e-12).tolist()
        return results.Equivalence(
            equivalent=bool(within),
            equivalent_points=within,
            tracking_errors=errors.tolist(),
            thresholds=thresholds.tolist(),
            **self._point(weights),
        )


@dataclass(frozen=True, eq=False)
class FrontierDraws:
    """The frontier's draws, which wait for the prior of its forecast."""

    policy: Policy
    upstream: Upstream
    points: int
    sampler: Sampler

    @cached_property
    def frontier(self) -> Frontier:
        windows = self.upstream.windows
        source = self.upstream.source_of(self.policy, np.array([windows.history.periods]))
        refit = next(self.policy.refits(windows, source), None)
        if refit is None or not np.isfinite(refit.estimates.prior_returns).all():
            message = (
                "The `forecast` lacks an asset, or its prior fails. Ask for that prior's weights to see why."
            )
            raise refusal("no_forecast", message, "forecast")
        return Frontier(self.policy, refit.estimates, self.points)

    def compute(self, items: slice) -> Arrays:
        return {"frontiers": self.frontier.draws(self.sampler, np.arange(items.start, items.stop))}


def _as_strategy(settings: FrontierSettings) -> OptimalSpec:
    """The optimiser of the frontier's first point."""
    fields = {name: getattr(settings, name) for name in Risk.model_fields}
    return OptimalSpec(
        type="optimal",
        name="the frontier",
        covariance=None if settings.risk_model else settings.covariance,
        forecast=settings.forecast or ForecastSpec(prior="historical"),
        **fields,
    )
