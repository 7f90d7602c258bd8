"""Check a request once, and turn it into a plan that the API or the workers can run."""

from contextlib import suppress

from api_schemas.requests import Request
from tangency.budget import OverBudget
from tangency.data.cleaning import clean
from tangency.data.history import History
from tangency.data.table import Table
from tangency.errors import refuse_if_any
from tangency.limits import Limits
from tangency.plans.work import Plan, plan_class

__all__ = ["Plan", "prepare"]


def prepare(request: Request, table: Table, limits: Limits) -> Plan:
    history = (
        clean(table, request.history, request.aside) if len(table.values) else History.blank(table.assets)
    )
    plan = plan_class(request.kind).checked(request, history, limits)
    refuse_if_any(
        limits.excess("max_work_seconds", plan.seconds, "seconds of estimated work")
        + limits.excess("max_result_bytes", plan.size, "bytes of weights and results")
    )
    plan.max_result_bytes = limits.max_result_bytes
    with suppress(OverBudget):  # then whoever runs the plan checks it first
        plan.check_once()
    return plan
