"""Who takes part in a backtest: the strategies asked for, equal weights, and the benchmark."""

from api_schemas.requests import BacktestRequest
from api_schemas.strategies import ElasticNetSpec, Spec
from tangency.catalogue import RULES
from tangency.data.table import listing
from tangency.plans.checking import as_spec
from tangency.plans.resolution import Resolver, default_name


def line_up(request: BacktestRequest, resolver: Resolver) -> tuple[list[Spec], str]:
    """The resolved strategies, and the benchmark's name. If none of them has it, it is a column's."""
    benchmark, history = request.benchmark, resolver.history
    specs = [as_spec(one) for one in request.strategies or _by_default(resolver)]
    names = {spec.name or default_name(spec) for spec in specs}
    extras = [name for name in (*RULES, "robust", "paper") if name in ("ew", benchmark) and name not in names]
    strategies = resolver.strategies([*specs, *extras], "strategies")
    by_name = {str(spec.name): spec for spec in strategies}
    if isinstance(benchmark, str):
        if benchmark not in {*by_name, *history.assets, *history.aside}:
            message = (
                f"The benchmark {benchmark!r} is neither a rule, nor a strategy ({listing(list(by_name))}), "
                f"nor a column of the history ({listing([*history.assets, *sorted(history.unselected)])})."
            )
            resolver.fault("unknown_benchmark", message, "benchmark")
        return strategies, benchmark
    name = benchmark.name or "benchmark"
    own = resolver.alone(benchmark.model_copy(update={"name": name}), "benchmark")
    if by_name.setdefault(name, own) != own:
        message = f"Another strategy is named {name!r}. Give the benchmark its own `name`."
        resolver.fault("repeated_name", message, "benchmark")
    return list(by_name.values()), name


def _by_default(resolver: Resolver) -> list[str | Spec]:
    robust = resolver.strategy("robust", "strategies[0]")
    assert isinstance(robust, ElasticNetSpec)
    return [robust, *robust.listed]
