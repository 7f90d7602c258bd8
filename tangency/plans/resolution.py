"""Spell out every default of a strategy, and find what is wrong with it."""

from collections.abc import Sequence
from typing import Any, TypeVar

from api_schemas.strategies import (
    AggregateSpec,
    BlendSpec,
    ElasticNetSpec,
    ExternalSpec,
    FixedSpec,
    ForecastSpec,
    InstrumentSpec,
    OptimalSpec,
    ResampledSpec,
    RuleSpec,
    Sampling,
    Spec,
)
from tangency.catalogue import RULES, TWELVE
from tangency.data.history import History
from tangency.data.names import unknown_names
from tangency.data.table import listing, repeated
from tangency.errors import refusal
from tangency.plans import presets
from tangency.plans.checking import Checker, as_spec
from tangency.plans.constraints import (
    implausible_total,
    needs_benchmark,
)
from tangency.plans.mandates import RISK_LIMITS, UNCONSTRAINED, risk_limits
from tangency.plans.own_estimates import dated_faults, forecast_faults, risk_model_faults, uncovered
from tangency.strategies.records import FEWEST_ROWS
from tangency.strategies.resampling import BLOCK_SAMPLERS

DEFAULT_DRAWS = 200
DEEPEST_PRIOR = 2
ESTIMATED_PRIORS = ("benchmark", "historical", "bayes-stein")
DISCOUNTED = ("ewma", "ledoit-wolf", "oas", "factor")
AnySpec = TypeVar("AnySpec", bound=Spec)
AnySampling = TypeVar("AnySampling", bound=Sampling)


def rolling_window(history: History) -> int:
    """240 months, 260 weeks or 504 days, and at most half of the history."""
    year = history.periods_per_year
    usual = 504 if year > 100 else round(5 * year) if year > 20 else round(20 * year)
    return max(2, min(usual, history.periods // 2))


def default_name(spec: Spec) -> str:
    match spec:
        case RuleSpec():
            return spec.rule
        case ResampledSpec():
            return f"{spec.scheme}-{default_name(as_spec(spec.base))}"
        case ElasticNetSpec():
            return spec.preset
        case BlendSpec():
            return f"best-{spec.top}" if spec.method == "best" and (spec.top or 1) > 1 else spec.method
        case OptimalSpec():
            return spec.objective
    return spec.type


def _seeded(spec: Spec, seed: int) -> Spec:
    is_unseeded = isinstance(spec, ResampledSpec) and "seed" not in spec.model_fields_set
    return spec.model_copy(update={"seed": seed}) if is_unseeded else spec


class Resolver(Checker):
    _depth = 0  # of the prior being resolved
    _in_aggregate = False  # whose instruments are also estimated before today

    def strategies(self, strategies: Sequence[str | Spec], field: str) -> list[Spec]:
        return self._named(
            [self.strategy(one, f"{field}[{place}]") for place, one in enumerate(strategies)], field
        )

    def alone(self, strategy: str | Spec, field: str) -> Spec:
        return self._named([self.strategy(strategy, field)], field)[0]

    def strategy(self, strategy: str | Spec, field: str) -> Spec:
        spec = as_spec(strategy)
        if spec.name == "ew" and not (isinstance(spec, RuleSpec) and spec.rule == "ew"):
            self.fault(
                "repeated_name", "The name `ew` is kept for equal weights. Choose another `name`.", field
            )
        if isinstance(spec, AggregateSpec):
            return self._aggregate(spec, field)
        base = as_spec(spec.base) if isinstance(spec, ResampledSpec) else spec
        window = spec.window or base.window or self.request.window or self._usual_window(base)
        self.need_periods(window + 2 * self.rolling, default_name(spec), f"`window` ({window})", field)
        return self._instrument(spec, window, field).model_copy(update={"window": window or None})

    def _usual_window(self, spec: Spec) -> int:
        """An optimiser takes its prior's, so that both can use the same assets."""
        prior = self._forecast_or_default(spec) if isinstance(spec, OptimalSpec) else None
        if prior and prior.prior not in (None, *ESTIMATED_PRIORS):
            source = as_spec(prior.prior)
            return source.window or self._usual_window(source)
        if isinstance(spec, ElasticNetSpec) and spec.preset == "paper":
            return presets.PAPER_WINDOW
        is_rolling = self.rolling or isinstance(spec, AggregateSpec)
        return rolling_window(self.history) if is_rolling else self.periods

    def sampling(self, spec: AnySampling, field: str) -> AnySampling:
        sampler = spec.sampler or "iid"
        self._refuse_unless(
            sampler in BLOCK_SAMPLERS, spec, ["block_length"], f"the sampler `{sampler}`", field
        )
        self._refuse_unless(
            sampler == "parametric", spec, ["degrees_of_freedom"], f"the sampler `{sampler}`", field
        )
        draws = None if sampler == "jackknife" else spec.draws or DEFAULT_DRAWS
        self.faults += self.limits.excess("max_draws", draws or self.periods, "draws")
        return spec.model_copy(update={"sampler": sampler, "draws": draws})

    def _instrument(self, spec: InstrumentSpec, window: int, field: str) -> InstrumentSpec:
        match spec:
            case RuleSpec():
                return self._rule(spec, window, field)
            case OptimalSpec():
                return self._optimal(spec, window, field)
            case ResampledSpec():
                return self._resampled(spec, window, field)
            case FixedSpec():
                self.faults += self._weight_faults(spec.weights, f"{field}.weights")
            case ExternalSpec():
                self._check_external(spec, field)
        return spec.model_copy(update={"window": None})

    def _rule(self, spec: RuleSpec, window: int, field: str) -> RuleSpec:
        options = RULES[spec.rule].options
        defaults: dict[str, Any] = {
            "covariance": "sample",
            "correlation_shrinkage": None,
            "risk_aversion": 3.0,
            "norm": 1,
        }
        self._refuse_unless(
            False, spec, [name for name in defaults if name not in options], f"`{spec.rule}`", field
        )
        resolved = {name: getattr(spec, name) or value for name, value in defaults.items() if name in options}
        return spec.model_copy(update=resolved | self._estimation(spec, window, field))

    def _estimation(self, spec: RuleSpec | OptimalSpec, window: int, field: str) -> dict[str, Any]:
        # A shorter window of its own, inside an aggregate or a resampled rule, is a lookback.
        periods = min(spec.lookback or window, spec.window or window, window)
        self._refuse_unless(spec.covariance in DISCOUNTED, spec, ["half_life"], "this `covariance`", field)
        self._refuse_unless(spec.covariance == "factor", spec, ["factor_count"], "this `covariance`", field)
        half_life = spec.half_life or (max(1.0, periods / 4) if spec.covariance == "ewma" else None)
        return {"window": None, "lookback": periods if periods < window else None, "half_life": half_life}

    def _optimal(self, spec: OptimalSpec, window: int, field: str) -> OptimalSpec:
        objective, limits = f"the objective `{spec.objective}`", self.constraints or UNCONSTRAINED
        self._refuse_unless(spec.objective == "utility", spec, ["risk_aversion"], objective, field)
        self._refuse_unless(spec.objective == "risk-budget", spec, ["budgets"], objective, field)
        if spec.budgets is not None:
            self.faults += uncovered(spec.budgets, self.history, f"{field}.budgets")
        if spec.objective == "max-return" and not risk_limits(limits):
            message = f"`max-return` needs a limit on risk: {listing([f'`{name}`' for name in RISK_LIMITS])}."
            self.fault("unbounded", message, "constraints.max_volatility")
        if spec.risk_measure == "tracking-error" and self.request.benchmark_weights is None:
            self.faults.append(needs_benchmark("`tracking-error`"))
        if spec.risk_model is None:
            spec = spec.model_copy(update={"covariance": spec.covariance or "ledoit-wolf"})
        else:
            self._refuse_unless(False, spec, ["covariance"], "a strategy with its own `risk_model`", field)
            self.faults += risk_model_faults(spec.risk_model, self.history, f"{field}.risk_model".lstrip("."))
        forecast = self._forecast_or_default(spec)
        if not self.periods:
            self._check_without_history(spec, forecast)
        update = self._estimation(spec, window, field)
        if forecast:
            update["forecast"] = self._forecast(forecast, window, f"{field}.forecast".lstrip("."))
            if spec.objective == "utility":
                update["risk_aversion"] = spec.risk_aversion or forecast.risk_aversion
        return spec.model_copy(update=update)

    def _forecast_or_default(self, spec: OptimalSpec) -> ForecastSpec | None:
        has_floor = (self.constraints or UNCONSTRAINED).min_return is not None and not self._depth
        is_needed = spec.objective not in ("min-risk", "risk-budget") or has_floor
        forecast = spec.forecast or (ForecastSpec() if is_needed else None)
        if forecast and (forecast.prior, forecast.expected_returns, forecast.values) == (None, None, None):
            return forecast.model_copy(update={"prior": "robust"})
        return forecast

    def _forecast(self, spec: ForecastSpec, window: int, field: str) -> ForecastSpec:
        self.faults += forecast_faults(
            spec, self.history, field, must_be_dated=self.rolling or self._in_aggregate
        )
        self.faults += self.limits.excess(
            "max_cells", len(spec.dates or ()) * self.history.asset_count, "forecasts"
        )
        if spec.prior == "benchmark" and self.request.benchmark_weights is None:
            self.faults.append(needs_benchmark("The prior `benchmark`"))
        if spec.prior is None or spec.prior in ESTIMATED_PRIORS:
            return spec
        if self._depth == DEEPEST_PRIOR:
            message = f"Priors nest at most {DEEPEST_PRIOR} deep. Give this one as `historical`, or as `fixed` weights."
            raise refusal("limit_exceeded", message, f"{field}.prior")
        prior = as_spec(spec.prior)
        self._depth += 1
        prior = self.alone(
            prior.model_copy(update={"window": prior.window or window or None}), f"{field}.prior"
        )
        self._depth -= 1
        return spec.model_copy(update={"prior": prior})

    def _check_without_history(self, spec: OptimalSpec, forecast: ForecastSpec | None) -> None:
        limits, prior = self.constraints or UNCONSTRAINED, forecast and forecast.prior
        measures = risk_limits(limits) | {spec.risk_measure: spec.risk_measure}
        needy = [
            f"`{name}`" for name, measure in measures.items() if measure not in ("variance", "tracking-error")
        ]
        needy += ["this prior"] * (prior not in (None, "benchmark") and not isinstance(prior, FixedSpec))
        if needy:
            message = (
                f"A history is needed for {listing(needy)}. Without one, risk is the variance of your `risk_model`, "
                "and the forecast is your `expected_returns`, or what `benchmark` or `fixed` weights imply."
            )
            raise refusal("missing_history", message, "history")

    def _resampled(self, spec: ResampledSpec, window: int, field: str) -> ResampledSpec:
        base = as_spec(spec.base)
        resolved = self._instrument(base, min(spec.window or window, window), f"{field}.base")  # type: ignore[arg-type]
        assert isinstance(resolved, RuleSpec | OptimalSpec)
        base = resolved
        if spec.window and spec.window < window:
            base = base.model_copy(update={"lookback": base.lookback or spec.window})
        scheme, redraws_periods = f"the scheme `{spec.scheme}`", "bagging" in spec.scheme
        self._refuse_unless(spec.scheme != "bagging", spec, ["subset_size"], scheme, field)
        if redraws_periods and base.half_life:
            message = "`ewma` and `half_life` depend on the order of periods, so they cannot be bagged."
            self.fault("option_not_applicable", message, f"{field}.base.covariance")
        if redraws_periods and isinstance(base, RuleSpec) and base.rule == "momentum":
            message = "`momentum` depends on the order of periods, so it cannot be bagged."
            self.fault("option_not_applicable", message, f"{field}.base")
        if spec.scheme == "partition" and isinstance(base, RuleSpec) and base.rule == "dm":
            self.fault(
                "option_not_applicable",
                "`dm` needs its factors in each group. Use the scheme `subset`.",
                field,
            )
        if not redraws_periods and spec.sampler not in (None, "iid"):
            self._refuse_unless(False, spec, ["sampler"], scheme, field)
        sampler = {} if redraws_periods else {"sampler": None}
        return self.sampling(spec, field).model_copy(update={"base": base, "window": None} | sampler)

    def _check_external(self, spec: ExternalSpec, field: str) -> None:
        self.faults += unknown_names(spec.assets, self.history.assets, f"{field}.assets")
        typical = sorted(spec.weights or [[]], key=lambda row: sum(map(abs, row)))[len(spec.weights) // 2]
        self.faults += dated_faults(field, spec.assets, spec.dates, spec.weights, self.history)
        self.faults += self.limits.excess(
            "max_cells", len(spec.dates) * self.history.asset_count, "external weights"
        )
        self.faults += implausible_total(typical, f"{field}.weights")

    def _aggregate(self, spec: AggregateSpec, field: str) -> AggregateSpec:
        preset = spec.preset if isinstance(spec, ElasticNetSpec) else None
        given = [as_spec(one) for one in [*spec.listed, *(spec.extra_instruments or [])]]
        longest = max((one.window or 0 for one in given), default=0)
        window = spec.window or self.request.window or max(self._usual_window(spec), longest)
        if longest > window:
            message = f"An instrument's `window` ({longest}) is longer than its aggregate's ({window})."
            self.fault("conflicting_fields", message, field)
        usual_history = presets.PAPER_MIN_HISTORY if preset == "paper" else window // 2
        min_history = usual_history if spec.min_history is None else spec.min_history
        needs_past = not (isinstance(spec, BlendSpec) and spec.method == "average")
        update: dict[str, Any] = {"window": window, "min_history": max(min_history, FEWEST_ROWS * needs_past)}

        if isinstance(spec, BlendSpec):
            self._refuse_unless(spec.method == "best", spec, ["top"], f"the method `{spec.method}`", field)
            update["top"] = (spec.top or 1) if spec.method == "best" else None
        else:
            update |= self._tuning(spec, field)
        if spec.instruments == "assets":
            return self._streams(spec.model_copy(update=update), field)
        if preset == "robust":
            is_default = not (spec.window or self.request.window)
            needed = max(window + 2 * self.rolling, presets.ROBUST_FEWEST_PERIODS * is_default)
            self.need_periods(needed, preset, "`window`" if is_default else f"`window` ({window})", field)
        else:
            levers = f"`window` ({window}) or `min_history` ({update['min_history']})"
            self.need_periods(
                window + update["min_history"] + 2 * self.rolling, default_name(spec), levers, field
            )

        if spec.instruments is None:
            if preset == "paper" and self.request.factors is None:
                message = "`paper` leans on the rule `dm`. Name its `factors`, or leave that list empty to do without."
                self.fault("factors_required", message, "factors")
            built_in = presets.robust_instruments(window) if preset == "robust" else TWELVE
            given = [as_spec(one) for one in built_in] + given
        given = [_seeded(one, update.get("seed", 0)) for one in given]
        self.faults += self.limits.excess("max_instruments", len(given), "instruments")
        outer, self._in_aggregate = self._in_aggregate, True
        instruments = [
            self._instrument(one, window, f"{field}.instruments[{place}]")
            for place, one in enumerate(given[: self.limits.max_instruments])
            if isinstance(one, InstrumentSpec)
        ]
        self._in_aggregate = outer
        update |= {"instruments": self._named(instruments, f"{field}.instruments"), "extra_instruments": None}
        return spec.model_copy(update=update)

    def _streams(self, spec: AggregateSpec, field: str) -> AggregateSpec:
        """Nothing is estimated before the fit, so the window is only the past that a stream must have."""
        self._refuse_unless(False, spec, ["extra_instruments"], "the instruments `assets`", field)
        self.faults += self.limits.excess("max_instruments", self.history.asset_count, "streams")
        periods = max(spec.min_history or 0, FEWEST_ROWS)
        self.need_periods(periods + 2 * self.rolling, default_name(spec), f"`min_history` ({periods})", field)
        return spec.model_copy(update={"window": periods, "min_history": periods})

    def _tuning(self, spec: ElasticNetSpec, field: str) -> dict[str, Any]:
        self._refuse_unless(spec.preset == "robust", spec, ["shrinkage", "seed"], "the preset `paper`", field)
        defaults = presets.tuning(spec.preset, streams=spec.instruments == "assets")
        tuning = defaults | spec.model_dump(include=set(defaults), exclude_none=True)
        if tuning["lambda_low"] >= tuning["lambda_high"]:
            self.fault(
                "conflicting_fields", "`lambda_low` must be below `lambda_high`.", f"{field}.lambda_low"
            )
        return tuning | ({"alphas": sorted(set(spec.alphas))} if isinstance(spec.alphas, list) else {})

    def _named(self, specs: Sequence[AnySpec], field: str) -> list[AnySpec]:
        given = [spec.name for spec in specs if spec.name]
        if twice := repeated(given):
            self.fault(
                "repeated_name", f"Names are repeated: {listing(twice)}. Give each its own `name`.", field
            )
        named, taken = [], set(given)
        for spec in specs:
            stem = default_name(spec)
            candidates = (
                stem if number == 1 else f"{stem} ({number})" for number in range(1, len(taken) + 2)
            )
            taken.add(name := spec.name or next(one for one in candidates if one not in taken))
            named.append(spec.model_copy(update={"name": name}))
        return named  # type: ignore[return-value]
