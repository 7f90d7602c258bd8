"""Check a request once, and turn it into a plan that the API or the workers can run."""

from contextlib import suppress

import numpy as np

from api_schemas.kinds import KINDS, REQUESTS
from api_schemas.requests import Request
from tangency.budget import OverBudget
from tangency.catalogue import RULES
from tangency.data.cleaning import clean
from tangency.data.history import History
from tangency.data.table import Table
from tangency.errors import refuse_if_any
from tangency.limits import Limits
from tangency.plans.work import Plan, plan_class

__all__ = ["Plan", "prepare", "warm_up"]


def prepare(request: Request, table: Table, limits: Limits) -> Plan:
    history = clean(table, request.history) if len(table.values) else History.blank(table.assets)
    plan = plan_class(request.kind).checked(request, history, limits)
    refuse_if_any(
        limits.excess("max_work_seconds", plan.seconds, "seconds of estimated work")
        + limits.excess("max_result_bytes", plan.size, "bytes of weights and results")
    )
    plan.max_result_bytes = limits.max_result_bytes
    with suppress(OverBudget):  # then whoever runs the plan checks it first
        plan.check_once()
    return plan


def warm_up() -> None:
    """Load every kernel and solver, by answering a small request that needs them all."""
    for kind in KINDS:
        plan_class(kind)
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
    group = {"groups": [{"name": "first", "assets": ["A"], "max": 0.3}]}
    optimisers = [{"type": "optimal", "covariance": name, "name": name} for name in ("sample", "factor")]
    optimisers += [
        {"type": "optimal", "risk_measure": name, "name": name} for name in ("cvar", "cdar", "semivariance")
    ]
    few = {"strategies": optimisers, "constraints": {"long_only": True, "max_assets": 2}, "window": 48}
    for request in (fields | {"constraints": group}, fields | few):
        prepare(
            REQUESTS["backtests"].model_validate(request), Table(tuple("ABCD"), None, returns), Limits()
        ).run()
