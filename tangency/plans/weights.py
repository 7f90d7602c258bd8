"""Today's weights: of one strategy in full, or of several side by side."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from api_schemas import results
from api_schemas.requests import InstrumentsRequest, InstrumentsSettings, WeightsRequest, WeightsSettings
from api_schemas.strategies import Spec
from tangency.arrays import Floats
from tangency.data.cleaning import unknown_names
from tangency.data.history import Availability, History
from tangency.data.table import listing
from tangency.errors import Fault, refuse_if_any
from tangency.limits import Limits
from tangency.notices import Notice, by_gravity
from tangency.plans import explanations
from tangency.plans.evaluation import Contender, Evaluation
from tangency.plans.mandates import implausible_total, mandate_of
from tangency.plans.resolution import Resolver
from tangency.plans.strategy_plan import StrategyPlan, availability_today, check_today
from tangency.strategies.mandate import Mandate
from tangency.strategies.resampling import Resampled
from tangency.strategies.resampling.spread import spread
from tangency.strategies.rules import TWELVE
from tangency.strategies.tracks import Track

HIGH_GROSS = 2
SURFACE_SIDE = 25


class TodayPlan(StrategyPlan):
    def check(self) -> None:
        check_today(self.desk, (one.window for one in self.contenders), self.settings, self.history)

    @property
    def portfolios_shown(self) -> int:
        return len(self.contenders)

    def portfolio(self, weights: Floats) -> dict[str, Any]:
        exposures = {"net_exposure": weights.sum(), "gross_exposure": np.abs(weights).sum()}
        return {"weights": self.history.by_name(weights), **exposures}

    def exposure_notices(self, tracks: dict[Contender, Track]) -> Iterable[Notice]:
        constraints = self.settings.constraints
        if short := [one.name for one, track in tracks.items() if track.weights.sum() < -1e-9]:
            message = f"The weights of {listing(short)} are net short. Set `long_only` to forbid that."
            yield Notice(code="net_short", message=message)
        gross = {one.name: np.abs(track.weights).sum() for one, track in tracks.items()}
        levered = [
            f"{name} ({exposure:.3g} times capital)"
            for name, exposure in gross.items()
            if exposure > HIGH_GROSS
        ]
        if levered and not (constraints and constraints.max_gross):
            message = (
                f"Gross exposure is high for {listing(levered)}. Limit it with `long_only` or `max_gross`."
            )
            yield Notice(code="high_gross_exposure", message=message)
        if (
            constraints
            and constraints.max_turnover is not None
            and self.desk.mandate
            and not self.desk.mandate.holdings.any()
        ):
            message = (
                "With no `current_weights` this is a first purchase, which `max_turnover` does not limit."
            )
            yield Notice(code="first_purchase", message=message)
        if constraints and constraints.long_only and (constraints.max_turnover or 0) > 2:
            message = "No long-only trade exceeds a turnover of 2, so `max_turnover` limits nothing. Write 5% as 0.05."
            yield Notice(code="idle_turnover_cap", message=message)


class InstrumentsPlan(TodayPlan):
    kind, settings_model = "instruments", InstrumentsSettings

    @staticmethod
    def checked(request: InstrumentsRequest, history: History, limits: Limits) -> "InstrumentsPlan":
        resolver = Resolver(request, history, limits, rolling=False)
        strategies = resolver.strategies(request.strategies or TWELVE, "strategies")
        return InstrumentsPlan(resolver.settings(InstrumentsSettings, strategies=strategies), history)

    def result(self) -> results.InstrumentsResult:
        tracks, skipped = self.outcomes([one.name for one in self.contenders])
        availability = np.max(
            [availability_today(self.desk, window) for window in {one.window for one in tracks}], axis=0
        )
        return results.InstrumentsResult(
            **by_gravity([*self.notices(tracks, skipped), *self.exposure_notices(tracks)]),
            history=self.history.summary,
            as_of=self.history.date(-1),
            instruments=[
                results.NamedPortfolio(name=one.name, **self.portfolio(track.weights[0]))
                for one, track in tracks.items()
            ],
            skipped=skipped,
            excluded=explanations.exclusions(availability, self.history),
            settings=self.settings,
        )


class WeightsPlan(TodayPlan):
    kind, settings_model = "weights", WeightsSettings

    @staticmethod
    def checked(request: WeightsRequest, history: History, limits: Limits) -> "WeightsPlan":
        resolver = Resolver(request, history, limits, rolling=False)
        strategy = resolver.alone(request.strategy, "strategy")
        excluded, holdings = set(request.history.exclude or []), request.current_weights
        resolver.faults += unknown_names(set(holdings or {}) - excluded, history.assets, "current_weights")
        resolver.faults += unknown_names(request.frozen, history.assets, "frozen")
        if unheld := [
            name for name in request.frozen if name in history.columns and name not in (holdings or {})
        ]:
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

    @cached_property
    def holdings(self) -> dict[str, float]:
        """Those that are in the history. The others were excluded, and are sold."""
        current = self.settings.current_weights or {}
        return {name: weight for name, weight in current.items() if name in self.history.columns}

    def mandate(self) -> Mandate | None:
        return mandate_of(self.settings.constraints, self.history, self.holdings, self.settings.frozen)

    @cached_property
    def evaluation(self) -> Evaluation:
        keep_draws = self.contenders[0].aggregate is None
        return Evaluation(self.desk, self.contenders, self.settings.refit_every, keep_draws=keep_draws)

    def holding_faults(self) -> Iterable[Fault]:
        """A fault in the data must never become an order to sell."""
        if not self.holdings:
            return
        yield from implausible_total(sum(self.settings.current_weights.values()), "current_weights")
        availability = availability_today(self.desk, self.contenders[0].window)
        availability[(availability == Availability.USABLE) & ~self.history.priced[-1]] = (
            Availability.NO_LATEST_VALUE
        )
        at_risk = (self.history.vector(self.holdings) != 0) & ~self.desk.frozen
        for one in explanations.exclusions(availability * at_risk, self.history):
            message = (
                f"{one.asset!r} is held, but cannot be traded on this data: {one.reason}. Mend its data, or "
                "add it to `frozen` to keep it, or to `history.exclude` to sell it."
            )
            yield Fault("held_asset_lacks_data", message, "current_weights")

    def result(self) -> results.WeightsResult:
        contender = self.contenders[0]
        target = self.outcomes([contender.name])[0][contender]
        holdings = self.history.vector(self.holdings)
        weights, flags = self.desk.within_turnover(
            target.weights[0], holdings, contender.window, target.ends[0]
        )
        tracks = {contender: target._replace(weights=weights[None], flags=target.flags | flags)}
        notices = [*self.notices(tracks, []), *self.exposure_notices(tracks)]
        details = (
            self._aggregate_details(contender, notices)
            if contender.aggregate
            else self._draw_details(contender)
        )
        if (current := self.settings.current_weights) is not None:
            sold = {name: weight for name, weight in current.items() if weight and name not in self.holdings}
            details["turnover"] = np.abs(weights - holdings).sum() + sum(map(abs, sold.values()))
            if sold:
                message = (
                    f"These holdings are excluded from the history, so they are sold: {listing([*sold])}."
                )
                notices.append(Notice(code="excluded_holdings_sold", message=message, assets=[*sold]))
        return results.WeightsResult(
            **by_gravity(notices),
            history=self.history.summary,
            name=contender.name,
            as_of=self.history.date(-1),
            excluded=explanations.exclusions(availability_today(self.desk, contender.window), self.history),
            settings=self.settings,
            **self.portfolio(weights),
            **details,
        )

    def _aggregate_details(self, contender: Contender, notices: list[Notice]) -> dict[str, Any]:
        refits, left_out = self.evaluation.refits(contender), self.left_out(contender)
        latest = (track.weights[-1] for track in self.evaluation.record(contender).tracks)
        instruments = [
            results.WeighedInstrument(name=name, coefficient=coefficient + 0.0, **self.portfolio(weights))
            for name, coefficient, weights in zip(
                contender.lanes, refits["coefficients"][0], latest, strict=True
            )
            if name not in left_out
        ]
        skipped = [results.Skipped(name=name, reason=fault.message) for name, fault in left_out.items()]
        assert contender.aggregate is not None
        periods, share, alpha, penalty, score = (
            None if np.isnan(value) else value for value in refits["tuning"][0]
        )
        if periods is not None and periods < self.history.periods - contender.window:
            message = (
                f"An external model starts late, so all instruments were judged on {periods:.0f} periods."
            )
            notices.append(Notice(code="short_common_history", message=message))
        if share == 0:
            short = periods is not None and periods < contender.aggregate.min_history
            why = "their past is shorter than `min_history`" if short else "no fit beat it by more than noise"
            message = f"The weights are the plain average of the built-in instruments, because {why}."
            notices.append(Notice(code="plain_average", message=message))
        tuning = None
        if grid := contender.aggregate.grid:
            surface = _surface(grid.alphas, grid.shares, refits["scores"]) if "scores" in refits else None
            fit = {"alpha": alpha, "penalty": penalty, "cv_cer": score, "elastic_net_share": share}
            tuning = results.Tuning(periods=int(periods or 0), surface=surface, **fit)
        return {"instruments": instruments, "skipped": skipped, "tuning": tuning}

    def _draw_details(self, contender: Contender) -> dict[str, Any]:
        lane = contender.lane
        if not isinstance(lane.recipe, Resampled):
            return {}
        track = self.evaluation.lane_track(lane)
        batch = next(self.desk.batches(lane.window, track.ends))
        universe = self.desk.universe(batch, lane.confinement)[0]
        statistics = spread(lane.recipe, batch.windows, universe, self.evaluation.draws(lane))
        table = np.zeros((self.history.asset_count, len(statistics)))
        table[batch.columns] = np.transpose(list(statistics.values()))
        rows = zip(self.history.assets, table[self.history.order].tolist(), strict=True)
        return {
            "spread": {name: dict(zip(statistics, row, strict=True)) for name, row in rows},
            "draws": results.Draws(made=lane.recipe.draws, failed=ceil(track.failed_draws[0] - 1e-9)),
        }


def _surface(alphas: Sequence[float], shares: Floats, scores: Floats) -> results.Surface:
    rows, columns = (
        np.linspace(0, size - 1, min(size, SURFACE_SIDE)).round().astype(int) for size in scores.shape
    )
    thinned = scores[rows][:, columns]
    return results.Surface(
        alphas=[alphas[row] for row in rows],
        lambda_shares=shares[columns].tolist(),
        cv_cer=np.where(np.isfinite(thinned), thinned, np.array(None)).tolist(),
    )
