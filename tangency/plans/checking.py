"""The faults of a request as a whole, and its settings if it has none."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

from api_schemas.requests import RefitSettings, Settings
from api_schemas.strategies import (
    ElasticNetSpec,
    ExternalSpec,
    FixedSpec,
    ResampledSpec,
    RuleSpec,
    Spec,
)
from tangency.catalogue import RULES
from tangency.data.history import History
from tangency.data.names import unknown_names
from tangency.data.table import listing
from tangency.errors import Fault, refuse_if_any
from tangency.limits import Limits
from tangency.plans.constraints import (
    constraint_faults,
    implausible_total,
    long_only_unless_asked,
)
from tangency.plans.mandates import UNCONSTRAINED
from tangency.plans.refits import refit_faults

AnySettings = TypeVar("AnySettings", bound=Settings)


def as_spec(strategy: str | Spec) -> Spec:
    if strategy in ("robust", "paper"):
        return ElasticNetSpec.model_validate({"type": "elastic-net", "preset": strategy})
    return RuleSpec(rule=strategy) if isinstance(strategy, str) else strategy


def _own_rows(spec: Spec) -> Sequence[Iterable[float]]:
    return (
        [spec.weights.values()]
        if isinstance(spec, FixedSpec)
        else spec.weights
        if isinstance(spec, ExternalSpec)
        else []
    )


class Checker:
    """Collects the faults of a whole request, so that they can all be named at once."""

    def __init__(
        self, request: Settings, history: History, limits: Limits, *, rolling: bool, named: bool = True
    ) -> None:
        """A request that has not `named` a strategy is long-only."""
        self.request, self.history, self.limits = request, history, limits
        self.periods, self.rolling = history.periods, rolling
        self.constraints = request.constraints if named else long_only_unless_asked(request.constraints)
        self.faults = unknown_names(request.factors or [], history.assets, "factors")
        if isinstance(request, RefitSettings):
            self.faults += refit_faults(request, history, limits)
        if (benchmark := request.benchmark_weights) is not None:
            self.faults += self._weight_faults(benchmark, "benchmark_weights")
            if not any(benchmark.values()):
                self.fault("invalid_field", "`benchmark_weights` are all 0.", "benchmark_weights")

    def check_constraints(self, strategies: Sequence[Spec] = (), held: Collection[str] = ()) -> None:
        rules = [as_spec(one.base) if isinstance(one, ResampledSpec) else one for one in strategies]
        is_long = all(
            isinstance(one, RuleSpec) and (RULES[one.rule].floor == 0 or one.rule == "ew") for one in rules
        )
        self.faults += constraint_faults(
            self.constraints or UNCONSTRAINED,
            self.history,
            held=held,
            has_benchmark=self.request.benchmark_weights is not None,
            is_long=is_long and bool(rules),
            net=max([1.0, *(sum(row) for one in strategies for row in _own_rows(one))]),
        )

    def fault(self, code: str, message: str, field: str) -> None:
        self.faults.append(Fault(code, message, field))

    def settings(self, model: type[AnySettings], **resolved: Any) -> AnySettings:
        """The request's settings with these resolved, unless any fault was found."""
        refuse_if_any(dict.fromkeys(self.faults))
        fields = {name: getattr(self.request, name) for name in model.model_fields}
        if "refit_every" in fields and not fields["refit_on"]:
            fields["refit_every"] = fields["refit_every"] or self.history.month
        return model(**fields | {"constraints": self.constraints} | resolved)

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

    def _weight_faults(self, weights: dict[str, float], field: str) -> list[Fault]:
        held = [name for name, weight in weights.items() if weight]
        faults = unknown_names(weights, [*self.history.assets, *self.history.unselected], field)
        if left_out := [name for name in held if name in self.history.unselected]:
            message = (
                f"`{field}` holds {listing(left_out)}, which the request leaves out of the history. "
                "To hold none of it, keep it in the history and give it a cap of 0."
            )
            faults.append(Fault("unknown_asset", message, field))
        return faults + implausible_total(weights.values(), field)

    def _refuse_unless(
        self, applies: bool, spec: object, options: Sequence[str], owner: str, field: str
    ) -> None:
        for option in options:
            if not applies and getattr(spec, option) is not None:
                message = f"`{option}` does not apply to {owner}. Remove it."
                self.fault("option_not_applicable", message, f"{field}.{option}".lstrip("."))
