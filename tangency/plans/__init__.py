"""Check a request once, and turn it into a plan that the API or the workers can run."""

import numpy as np

from api_schemas.requests import REQUESTS, BacktestRequest, InstrumentsRequest, Request, WeightsRequest
from tangency.data.cleaning import clean
from tangency.data.table import Table
from tangency.errors import refuse_if_any
from tangency.limits import Limits
from tangency.plans.backtests import BacktestPlan
from tangency.plans.frontiers import FrontierPlan
from tangency.plans.weights import InstrumentsPlan, WeightsPlan
from tangency.plans.work import Plan
from tangency.strategies.rules import RULES

__all__ = ["Plan", "prepare", "warm_up"]


def prepare(request: Request, table: Table, limits: Limits) -> Plan:
    history = clean(table, request.history)
    plan: Plan
    if isinstance(request, WeightsRequest):
        plan = WeightsPlan.checked(request, history, limits)
    elif isinstance(request, InstrumentsRequest):
        plan = InstrumentsPlan.checked(request, history, limits)
    elif isinstance(request, BacktestRequest):
        plan = BacktestPlan.checked(request, history, limits)
    else:
        plan = FrontierPlan.checked(request, history, limits)
    refuse_if_any(
        limits.excess("max_work_seconds", plan.seconds, "seconds of estimated work")
        + limits.excess("max_result_bytes", 8 * plan.numbers, "bytes of weights and results")
    )
    return plan


def warm_up() -> None:
    """Load every kernel and solver, by answering a small request that needs them all."""
    returns = np.random.default_rng(0).normal(0.01, 0.05, (64, 4))
    paper = {
        "type": "elastic-net",
        "preset": "paper",
        "instruments": ["ew", "min"],
        "min_history": 8,
        "alphas": 2,
    }
    strategies = [*RULES, "robust", paper, {"type": "resampled", "base": "min-c", "draws": 2}]
    fields = {"history": {"periods_per_year": 12}, "strategies": strategies, "window": 16, "refit_every": 16}
    fields["constraints"] = {"groups": [{"name": "first", "assets": ["A"], "max": 0.3}]}
    prepare(REQUESTS["backtests"].model_validate(fields), Table(tuple("ABCD"), None, returns), Limits()).run()
