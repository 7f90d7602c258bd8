"""The sample frontier, the resampled frontier, and whether a portfolio is as good as a point on it."""

from functools import cached_property
from typing import Any

import numpy as np

from api_schemas import results
from api_schemas.requests import FrontierRequest, FrontierSettings
from tangency.arrays import Floats
from tangency.data.cleaning import unknown_names
from tangency.data.history import History
from tangency.data.table import listing
from tangency.errors import refusal
from tangency.estimates.batches import Batch
from tangency.estimates.risk import RiskModel
from tangency.estimates.windows import Windows, batch_size
from tangency.limits import Limits
from tangency.notices import Notice, by_gravity
from tangency.optimise import frontier
from tangency.optimise.region import Region
from tangency.plans import costs, explanations, recipes
from tangency.plans.mandates import UNCONSTRAINED, implausible_total, mandate_of
from tangency.plans.resolution import Resolver
from tangency.plans.strategy_plan import availability_today, check_today
from tangency.plans.work import Arrays, Plan, Work
from tangency.strategies.resampling import Resamples
from tangency.strategies.tracks import Confinement, Desk


class FrontierPlan(Plan):
    kind, settings_model = "frontiers", FrontierSettings

    @staticmethod
    def checked(request: FrontierRequest, history: History, limits: Limits) -> "FrontierPlan":
        resolver = Resolver(request, history, limits, rolling=False)
        window, sampling = request.window or history.periods, resolver.sampling(request, "")
        resolver.need_periods(window, "the frontier", f"`window` ({window})", "window")
        resolver.faults += unknown_names(request.portfolio or {}, history.assets, "portfolio")
        resolver.faults += implausible_total(sum((request.portfolio or {}).values()), "portfolio")
        if request.covariance == "ewma":
            message = (
                "`ewma` depends on the order of periods, so it cannot be resampled. Use another `covariance`."
            )
            resolver.fault("option_not_applicable", message, "covariance")
        if request.factor_count and request.covariance != "factor":
            message = "`factor_count` applies only where `covariance` is `factor`. Set that, or remove it."
            resolver.fault("option_not_applicable", message, "factor_count")
        constraints = request.constraints or UNCONSTRAINED
        if constraints.max_turnover is not None:
            message = "A frontier has no holdings to measure `max_turnover` from. Remove it."
            resolver.fault("option_not_applicable", message, "constraints.max_turnover")
        if constraints.max_gross is None and constraints.min_weight is None:
            constraints = constraints.model_copy(
                update={"min_weight": 0.0}
            )  # else the highest return has no end
        resolved = {
            "window": window,
            "constraints": constraints,
            "sampler": sampling.sampler,
            "draws": sampling.draws,
        }
        return FrontierPlan(resolver.settings(FrontierSettings, **resolved), history)

    def check(self) -> None:
        window, history = self.settings.window, self.history
        check_today(self.desk, [window], self.settings, history)
        if unusable := history.named((self.portfolio != 0) & (availability_today(self.desk, window) != 0)):
            message = f"`portfolio` holds {listing(unusable)}, which lack the data to be on the frontier."
            raise refusal("held_asset_lacks_data", message, "portfolio")

    @cached_property
    def desk(self) -> Desk:
        mandate = mandate_of(self.settings.constraints, self.history)
        return Desk(self.history, self.history.mask([]), mandate)

    @cached_property
    def batch(self) -> Batch:
        return next(self.desk.batches(self.settings.window, np.array([self.history.periods])))

    @cached_property
    def portfolio(self) -> Floats:
        return self.history.vector(self.settings.portfolio or {})

    @cached_property
    def draws(self) -> Work:
        settings, assets = self.settings, self.history.asset_count
        seconds = costs.moments(settings.window, assets) + settings.points * costs.programme(
            self.desk.mandate, assets
        )
        seconds += costs.sampling(recipes.sampler_of(settings), settings.window, assets)
        return Work(settings.draws or settings.window, seconds, self._draw)

    def stages(self) -> list[list[Work]]:
        return [[self.draws]]

    @property
    def closing_seconds(self) -> float:
        return 2e-3 + self.draws.seconds_each

    @property
    def numbers(self) -> int:
        points: int = self.settings.points
        return self.draws.count * points * self.history.asset_count

    @property
    def portfolios_shown(self) -> int:
        return 2 * int(self.settings.points)

    def result(self) -> results.FrontierResult:
        drawn, notices = self.draws.output["frontiers"], list(self.history.notices)
        sample, failed = self._frontiers(self.batch.windows)[0], np.isnan(drawn).any(axis=(1, 2))
        if failed.mean() > 0.5 or np.isnan(sample).any():
            message = (
                "Most draws have no frontier, because some asset is constant in them. Send a longer history."
            )
            raise refusal("draws_failed", message, "history")
        if failed.any():
            message = (
                f"{failed.sum()} of {self.draws.count} draws had a constant asset. The rest were averaged."
            )
            notices.append(Notice(code="draws_failed", message=message))
            drawn = drawn[~failed]
        resampled = np.clip(drawn.mean(axis=0), self._region.lower, self._region.upper)
        return results.FrontierResult(
            **by_gravity(
                notices
                + explanations.data_notices(self.desk, self.history, self.settings.window, self.batch.ends)
            ),
            history=self.history.summary,
            as_of=self.history.date(-1),
            sample=[results.FrontierPoint(**self._point(weights)) for weights in sample],
            resampled=[results.FrontierPoint(**self._point(weights)) for weights in resampled],
            portfolio=None if self.settings.portfolio is None else self._equivalence(drawn, resampled),
            draws=results.Draws(made=self.draws.count, failed=int(failed.sum())),
            excluded=explanations.exclusions(
                availability_today(self.desk, self.settings.window), self.history
            ),
            settings=self.settings,
        )

    @property
    def _region(self) -> Region:
        region = self.desk.universe(self.batch, Confinement.MANDATE)[0].region
        assert region is not None
        return region

    @property
    def _risk(self) -> RiskModel:
        return self._risks(self.batch.windows)[0]

    def _risks(self, windows: Windows) -> RiskModel:
        return windows.risk(self.settings.covariance, None, self.settings.factor_count)

    def _frontiers(self, windows: Windows) -> Floats:
        portfolios = frontier.frontiers(
            windows.mean, self._risks(windows), self._region, self.settings.points
        )
        portfolios[~self._region.contains(portfolios)] = np.nan
        return portfolios

    def _draw(self, items: slice) -> Arrays:
        resamples = Resamples(recipes.sampler_of(self.settings), self.batch.windows.sample(0))
        numbers, columns = np.arange(items.start, items.stop), np.arange(resamples.assets)
        step = batch_size(resamples.assets * (resamples.assets + resamples.periods // 8))
        batches = (
            resamples.windows(numbers[first : first + step], columns)
            for first in range(0, len(numbers), step)
        )
        return {"frontiers": np.concatenate([self._frontiers(windows) for windows in batches])}

    def _point(self, weights: Floats) -> dict[str, Any]:
        year, everywhere = self.history.periods_per_year, np.zeros(self.history.asset_count)
        everywhere[self.batch.columns] = weights
        mean, volatility = (
            weights @ self.batch.windows.mean[0],
            frontier.tracking_errors(weights, 0 * weights, self._risk),
        )
        annual = {"mean_annual": mean * year, "volatility_annual": volatility * year**0.5}
        return {"mean": mean, "volatility": volatility, "weights": self.history.by_name(everywhere), **annual}

    def _equivalence(self, drawn: Floats, resampled: Floats) -> results.Equivalence:
        weights = self.portfolio[self.batch.columns]
        errors = frontier.tracking_errors(weights, resampled, self._risk)
        thresholds = frontier.equivalence_thresholds(drawn, resampled, self._risk)
        within = np.flatnonzero(errors <= thresholds + 1e-12).tolist()
        return results.Equivalence(
            equivalent=bool(within),
            equivalent_points=within,
            tracking_errors=errors.tolist(),
            thresholds=thresholds.tolist(),
            **self._point(weights),
        )
