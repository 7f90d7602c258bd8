"""Small requests that between them load every kernel and solver, and compile those that are not yet on disk."""

from typing import Any

import numpy as np

from api_schemas.kinds import KINDS, REQUESTS
from tangency.catalogue import RULES
from tangency.data.table import Table
from tangency.limits import Limits
from tangency.plans import prepare
from tangency.plans.work import plan_class

PAPER = {
    "type": "elastic-net",
    "preset": "paper",
    "instruments": ["ew", "min"],
    "min_history": 8,
    "alphas": 2,
}


def warm_aggregation() -> None:
    _backtest([PAPER, "hrp", {"type": "resampled", "base": "min", "scheme": "partition", "draws": 2}])


def warm_quadratic() -> None:
    _answer("weights", {"strategy": "min-c"})


def warm_optimisers() -> None:
    optimisers = [{"type": "optimal", "covariance": name, "name": name} for name in ("sample", "factor")]
    optimisers += [
        {"type": "optimal", "risk_measure": name, "name": name} for name in ("cvar", "semivariance")
    ]
    _backtest(optimisers, window=48, constraints={"long_only": True, "max_assets": 2})


def warm_the_rest() -> None:
    for kind in KINDS:
        plan_class(kind)
    strategies = [*RULES, "robust", {"type": "resampled", "base": "min-c", "draws": 2}]
    _backtest(strategies, constraints={"groups": [{"name": "first", "assets": ["A"], "max": 0.3}]})
    accounts = {"accounts": [{"id": "a", "cash": 100}], "prices": dict.fromkeys("ABCD", 1), "strategy": "ew"}
    _answer("rebalances", accounts)


# The two of a pair take about as long to compile, and share no large kernel but those of an earlier pair.
PAIRS = ((warm_aggregation, warm_quadratic), (warm_the_rest, warm_optimisers))


def _backtest(strategies: list[Any], **fields: Any) -> None:
    _answer("backtests", {"strategies": strategies, "window": 16, "refit_every": 16} | fields)


def _answer(kind: str, fields: dict[str, Any]) -> None:
    returns = np.random.default_rng(0).normal(0.01, 0.05, (64, 4))
    request = REQUESTS[kind].model_validate({"history": {"periods_per_year": 12}} | fields)
    prepare(request, Table(tuple("ABCD"), None, returns), Limits()).run()
