"""Spell out every default of a strategy, and find what is wrong with it."""

from collections.abc import Sequence
from statistics import median
from typing import Any, TypeVar

from api_schemas.requests import Settings
from api_schemas.strategies import (
    AggregateSpec,
    BlendSpec,
    ElasticNetSpec,
    ExternalSpec,
    InstrumentSpec,
    ResampledSpec,
    RuleSpec,
    Sampling,
    Spec,
)
from tangency.data.cleaning import unknown_names
from tangency.data.history import History
from tangency.data.table import listing, repeated, shape_faults
from tangency.errors import Fault, refuse_if_any
from tangency.limits import Limits
from tangency.plans import presets
from tangency.plans.mandates import constraint_faults, implausible_total
from tangency.strategies.aggregation import FEWEST_ROWS
from tangency.strategies.resampling import BLOCK_SAMPLERS
from tangency.strategies.rules import RULES, TWELVE

DEFAULT_DRAWS = 200
DISCOUNTED = ("ewma", "ledoit-wolf", "oas", "factor")
AnySpec = TypeVar("AnySpec", bound=Spec)
AnySettings = TypeVar("AnySettings", bound=Settings)
AnySampling = TypeVar("AnySampling", bound=Sampling)


def rolling_window(history: History) -> int:
    """240 months, 260 weeks or 504 days, and at most half of the history."""
    year = history.periods_per_year
    usual = 504 if year > 100 else round(5 * year) if year > 20 else round(20 * year)
    return max(2, min(usual, history.periods // 2))


def as_spec(strategy: str | Spec) -> Spec:
    if strategy in ("robust", "paper"):
        return ElasticNetSpec.model_validate({"type": "elastic-net", "preset": strategy})
    return RuleSpec(rule=strategy) if isinstance(strategy, str) else strategy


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
    return "external"


class Resolver:
    """Collects the faults of a whole request, so that they can all be named at once."""

    def __init__(self, request: Settings, history: History, limits: Limits, *, rolling: bool) -> None:
        self.request, self.history, self.limits = request, history, limits
        self.periods, self.rolling = history.periods, rolling
        self.faults = unknown_names(request.factors or [], history.assets, "factors")
        self.faults += constraint_faults(request.constraints, history)

    def fault(self, code: str, message: str, field: str) -> None:
        self.faults.append(Fault(code, message, field))

    def strategies(self, strategies: Sequence[str | Spec], field: str) -> list[Spec]:
        return self._named(
            [self.strategy(one, f"{field}[{place}]") for place, one in enumerate(strategies)], field
        )

    def alone(self, strategy: str | Spec, field: str) -> Spec:
        return self._named([self.strategy(strategy, field)], field)[0]

    def settings(self, model: type[AnySettings], **resolved: Any) -> AnySettings:
        """The request's settings with these resolved, unless any fault was found."""
        refuse_if_any(dict.fromkeys(self.faults))
        fields = {name: getattr(self.request, name) for name in model.model_fields}
        if "refit_every" in fields:
            fields["refit_every"] = fields["refit_every"] or self.history.month
        return model(**fields | resolved)

    def strategy(self, strategy: str | Spec, field: str) -> Spec:
        spec = as_spec(strategy)
        if spec.name == "ew" and not (isinstance(spec, RuleSpec) and spec.rule == "ew"):
            self.fault(
                "repeated_name", "The name `ew` is kept for equal weights. Choose another `name`.", field
            )
        if isinstance(spec, AggregateSpec):
            return self._aggregate(spec, field)
        base = as_spec(spec.base) if isinstance(spec, ResampledSpec) else spec
        window = spec.window or base.window or self.request.window
        window = window or (rolling_window(self.history) if self.rolling else self.periods)
        self.need_periods(window + 2 * self.rolling, default_name(spec), f"`window` ({window})", field)
        return self._instrument(spec, window, field).model_copy(update={"window": window})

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

    def need_periods(self, needed: int, name: str, levers: str, field: str) -> None:
        if self.periods < needed:
            remedy = (
                f"Send a longer history, or lower {levers}."
                if levers
                else "Send a longer history, or ask for a rule."
            )
            message = (
                f"`{name}` needs {needed} periods of returns, and the history has {self.periods}. {remedy}"
            )
            self.fault("history_too_short", message, field)

    def _instrument(self, spec: InstrumentSpec, window: int, field: str) -> InstrumentSpec:
        if isinstance(spec, RuleSpec):
            return self._rule(spec, window, field)
        return (
            self._resampled(spec, window, field)
            if isinstance(spec, ResampledSpec)
            else self._external(spec, field)
        )

    def _rule(self, spec: RuleSpec, window: int, field: str) -> RuleSpec:
        options = RULES[spec.rule].options
        # A shorter window of its own, inside an aggregate or a resampled rule, is a lookback.
        periods = min(spec.lookback or window, spec.window or window, window)
        defaults: dict[str, Any] = {"covariance": "sample", "risk_aversion": 3.0, "norm": 1}
        if spec.covariance == "ewma":
            defaults["half_life"] = max(1.0, periods / 4)
        self._refuse_unless(spec.covariance in DISCOUNTED, spec, ["half_life"], "this `covariance`", field)
        self._refuse_unless(spec.covariance == "factor", spec, ["factor_count"], "this `covariance`", field)
        self._refuse_unless(
            False, spec, [name for name in defaults if name not in options], f"`{spec.rule}`", field
        )
        resolved = {name: getattr(spec, name) or value for name, value in defaults.items() if name in options}
        return spec.model_copy(
            update=resolved | {"window": None, "lookback": periods if periods < window else None}
        )

    def _resampled(self, spec: ResampledSpec, window: int, field: str) -> ResampledSpec:
        base = as_spec(spec.base)
        assert isinstance(base, RuleSpec)
        base = self._rule(base, min(spec.window or window, window), f"{field}.base")
        if spec.window and spec.window < window:
            base = base.model_copy(update={"lookback": base.lookback or spec.window})
        scheme, redraws_periods = f"the scheme `{spec.scheme}`", "bagging" in spec.scheme
        self._refuse_unless(spec.scheme != "bagging", spec, ["subset_size"], scheme, field)
        if redraws_periods and base.half_life:
            message = "`ewma` and `half_life` depend on the order of periods, so they cannot be bagged."
            self.fault("option_not_applicable", message, f"{field}.base.covariance")
        if spec.scheme == "partition" and base.rule == "dm":
            self.fault(
                "option_not_applicable",
                "`dm` needs its factors in each group. Use the scheme `subset`.",
                field,
            )
        if not redraws_periods and spec.sampler not in (None, "iid"):
            self._refuse_unless(False, spec, ["sampler"], scheme, field)
        sampler = {} if redraws_periods else {"sampler": None}
        return self.sampling(spec, field).model_copy(update={"base": base, "window": None} | sampler)

    def _external(self, spec: ExternalSpec, field: str) -> ExternalSpec:
        self.faults += unknown_names(spec.assets, self.history.assets, f"{field}.assets")
        self.faults += shape_faults(field, spec.weights, spec.assets, spec.dates)
        self.faults += self.limits.excess(
            "max_cells", len(spec.dates) * len(self.history.assets), "external weights"
        )
        if twice := repeated(spec.assets) + repeated(spec.dates):
            self.fault(
                "repeated_entry", f"The external model repeats {listing(twice)}. Give each once.", field
            )
        self.faults += implausible_total(median(map(sum, spec.weights or [[]])), f"{field}.weights")
        last = self.history.date(-1)
        if last is None:
            self.fault("missing_dates", "An external model needs a history with `dates`.", "history.dates")
        elif min(spec.dates) > last:
            message = f"The external model starts on {min(spec.dates)}, after the history ends on {last}."
            self.fault("external_too_late", message, f"{field}.dates")
        return spec.model_copy(update={"window": None})

    def _aggregate(self, spec: AggregateSpec, field: str) -> AggregateSpec:
        preset = spec.preset if isinstance(spec, ElasticNetSpec) else None
        given = [as_spec(one) for one in [*(spec.instruments or []), *(spec.extra_instruments or [])]]
        usual = presets.PAPER_WINDOW if preset == "paper" else rolling_window(self.history)
        longest = max((one.window or 0 for one in given), default=0)
        window = spec.window or self.request.window or max(usual, longest)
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
            built_in = presets.robust_instruments(window, update["seed"]) if preset == "robust" else TWELVE
            given = [as_spec(one) for one in built_in] + given
        self.faults += self.limits.excess("max_instruments", len(given), "instruments")
        instruments = [
            self._instrument(one, window, f"{field}.instruments[{place}]")
            for place, one in enumerate(given[: self.limits.max_instruments])
            if isinstance(one, InstrumentSpec)
        ]
        update |= {"instruments": self._named(instruments, f"{field}.instruments"), "extra_instruments": None}
        return spec.model_copy(update=update)

    def _tuning(self, spec: ElasticNetSpec, field: str) -> dict[str, Any]:
        self._refuse_unless(spec.preset == "robust", spec, ["shrinkage", "seed"], "the preset `paper`", field)
        defaults = presets.TUNING[spec.preset]
        tuning = defaults | spec.model_dump(include=set(defaults), exclude_none=True)
        if tuning["lambda_low"] >= tuning["lambda_high"]:
            self.fault(
                "conflicting_fields", "`lambda_low` must be below `lambda_high`.", f"{field}.lambda_low"
            )
        return tuning | ({"alphas": sorted(set(spec.alphas))} if isinstance(spec.alphas, list) else {})

    def _named(self, specs: Sequence[AnySpec], field: str) -> list[AnySpec]:
        taken = [spec.name for spec in specs if spec.name]
        if twice := repeated(taken):
            self.fault(
                "repeated_name", f"Names are repeated: {listing(twice)}. Give each its own `name`.", field
            )
        named = []
        for spec in specs:
            stem = default_name(spec)
            candidates = (
                stem if number == 1 else f"{stem} ({number})" for number in range(1, len(taken) + 2)
            )
            taken.append(spec.name or next(name for name in candidates if name not in taken))
            named.append(spec.model_copy(update={"name": taken[-1]}))
        return named  # type: ignore[return-value]

    def _refuse_unless(
        self, applies: bool, spec: object, options: Sequence[str], owner: str, field: str
    ) -> None:
        for option in options:
            if not applies and getattr(spec, option) is not None:
                message = f"`{option}` does not apply to {owner}. Remove it."
                self.fault("option_not_applicable", message, f"{field}.{option}".lstrip("."))
