"""From resolved strategies, as a request spells them, to the domain's own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from api_schemas.strategies import (
    AggregateSpec,
    BlendSpec,
    ExternalSpec,
    FixedSpec,
    OptimalSpec,
    ResampledSpec,
    RuleSpec,
    Sampling,
    Spec,
)
from tangency.data.history import History
from tangency.estimates.forecast import DatedRows
from tangency.estimates.refit import Covariance
from tangency.plans.own_estimates import check_units, dated_rows, forecast_of, risk_model_of
from tangency.strategies.aggregation import Aggregate
from tangency.strategies.mandate import Mandate
from tangency.strategies.optimal import Optimal
from tangency.strategies.own import External, Fixed
from tangency.strategies.policy import Policy
from tangency.strategies.positions import PositionLimits
from tangency.strategies.resampling import Resampled, Sampler
from tangency.strategies.rules import Rule
from tangency.strategies.tracks import Rolling
from tangency.strategies.tuning import PenaltyGrid

RULE_OPTIONS = {
    "covariance",
    "half_life",
    "factor_count",
    "correlation_shrinkage",
    "risk_aversion",
    "norm",
    "lookback",
}


@dataclass(frozen=True, eq=False)
class Builder:
    history: History
    mandate: Mandate

    def policy(self, spec: Spec) -> Policy:
        name, window = str(spec.name), spec.window or 0  # there is none without a history
        if isinstance(spec, OptimalSpec):
            return Policy(
                name,
                Rolling(self._optimal(spec, self.mandate), window, None, self._prior(spec)),
                self.mandate,
            )
        return Policy(name, self._rolling(spec, window, self._limits), self.mandate)

    @property
    def _limits(self) -> PositionLimits | None:
        return self.mandate.positions if self.mandate.constrained else None

    @cached_property
    def _invested(self) -> PositionLimits:
        """A sum of 1, and nothing else."""
        return PositionLimits(self.history.periods, 0 * self.mandate.positions.frozen)

    @cached_property
    def _for_priors(self) -> "Builder":
        """A prior obeys the limits on positions, and is fully invested whatever the request's net."""
        positions = self.mandate.positions
        if positions.net is not None:  # limits meant for another net give way, as in the past
            positions = replace(positions, net=None, today=-1)
        # Without a history there is nothing to move it by, and the optimiser meets the limits itself.
        is_bound = self.mandate.constrained and self.history.periods > 0
        return Builder(self.history, Mandate(positions, is_bound, benchmark=self.mandate.benchmark))

    def _prior(self, spec: Spec) -> Rolling | None:
        base = spec.base if isinstance(spec, ResampledSpec) else spec
        prior = base.forecast.prior if isinstance(base, OptimalSpec) and base.forecast else None
        if prior is None or isinstance(prior, str):
            return None
        return self._for_priors._rolling(prior, prior.window or 0, self._for_priors._limits)

    def _rolling(self, spec: Spec, window: int, limits: PositionLimits | None) -> Rolling:
        history, prior = self.history, self._prior(spec)
        match spec:
            case RuleSpec():
                return Rolling(_rule(spec), window, limits)
            case OptimalSpec():
                return Rolling(self._optimal(spec, self.mandate.for_instruments()), window, None, prior)
            case FixedSpec():
                return Rolling(Fixed(DatedRows.constant(history.vector(spec.weights))), window, limits)
            case ExternalSpec():
                return Rolling(
                    External(dated_rows(spec.assets, spec.dates, spec.weights, history)), window, limits
                )
            case ResampledSpec():
                assert not isinstance(spec.base, str)
                base = _rule(spec.base) if isinstance(spec.base, RuleSpec) else self._drawn(spec.base)
                draws = spec.draws or base.lookback or window
                resampled = Resampled(base, spec.scheme, sampler_of(spec), draws, spec.subset_size)
                return Rolling(resampled, window, limits, prior)
        aggregate = aggregate_of(spec)
        if spec.instruments == "assets":
            return Rolling(replace(aggregate, streams=tuple(history.names)), window, limits)
        instruments = tuple(
            (str(one.name), self._instrument(one, window, limits, is_convex=aggregate.is_convex))
            for one in spec.listed
            if not isinstance(one, str)
        )
        return Rolling(replace(aggregate, instruments=instruments), window, limits)

    def _instrument(
        self, spec: Spec, window: int, limits: PositionLimits | None, *, is_convex: bool
    ) -> Rolling:
        """In a convex mix each instrument meets the limits, and each built-in one is fully invested."""
        rolling = self._rolling(spec, window, limits if is_convex else None)
        strategy = rolling.strategy
        if is_convex and limits is None and not (strategy.is_invested or strategy.keeps_net):
            return rolling if isinstance(strategy, Optimal) else rolling._replace(limits=self._invested)
        return rolling

    def _drawn(self, spec: OptimalSpec) -> Optimal:
        return self._optimal(spec, self.mandate.for_draws())

    def _optimal(self, spec: OptimalSpec, mandate: Mandate) -> Optimal:
        history, forecast = self.history, forecast_of(spec.forecast, self.history) if spec.forecast else None
        own = risk_model_of(spec.risk_model, history) if spec.risk_model else None
        if forecast and (forecast.views or isinstance(forecast.prior, DatedRows)):
            variances = own.variances if own else history.returns.var(axis=0) * history.periods_per_year
            check_units(forecast, np.sqrt(variances))
        return Optimal(
            mandate=mandate,
            objective=spec.objective,
            measure=spec.risk_measure,
            level=spec.level,
            risk_aversion=spec.risk_aversion or 0.0,
            budgets=None if spec.budgets is None else history.vector(spec.budgets),
            covariance=Covariance(
                spec.covariance or "ledoit-wolf", spec.half_life, spec.factor_count, own=own
            ),
            forecast=forecast,
            lookback=spec.lookback,
        )


def sampler_of(spec: Sampling) -> Sampler:
    return Sampler(spec.sampler or "iid", spec.seed, spec.block_length, spec.degrees_of_freedom)


def _rule(spec: RuleSpec) -> Rule:
    return Rule(
        spec.rule, **{name: value for name in RULE_OPTIONS if (value := getattr(spec, name)) is not None}
    )


def aggregate_of(spec: AggregateSpec) -> Aggregate:
    assert spec.min_history is not None
    if isinstance(spec, BlendSpec):
        return Aggregate(spec.method, spec.min_history, spec.top or 1)
    fields = spec.model_dump(
        include={"alphas", "lambdas", "lambda_high", "lambda_low", "cv_gamma", "best_points"}
    )
    alphas = fields["alphas"]
    grid = PenaltyGrid(
        alphas=tuple(alphas if isinstance(alphas, list) else np.arange(1, alphas + 1) / alphas),
        lambdas=fields["lambdas"],
        highest=fields["lambda_high"],
        lowest=fields["lambda_low"],
        gamma=fields["cv_gamma"],
        best_points=fields["best_points"],
        positive=spec.preset == "robust",
    )
    return Aggregate("elastic-net", spec.min_history, grid=grid, shrinkage=spec.shrinkage)
