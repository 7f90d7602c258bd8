"""Answer in this process, with the code that the API and the workers run."""

import os
from typing import NoReturn

from pydantic import ValidationError

from tangency.errors import TangencyError, refusal
from tangency.files import File
from tangency.intake import Material, read_request
from tangency.interface.question import OnProgress, Question
from tangency.limits import Limits
from tangency.plans import Plan, prepare

VARIABLES = {name: f"TANGENCY_{name.upper()}" for name in Limits.model_fields}
SECONDS_WORTH_SHOWING = 0.5


def answer(kind: str, question: Question, on_progress: OnProgress) -> bytes:
    """The caller holds BLAS to one thread, as the service does."""
    files = [File(*file) for file in question.files]
    accounts = File(*question.accounts) if question.accounts else None
    material, limits = (
        Material(question.document, files, question.fields, question.matrix, accounts),
        _limits(),
    )
    on_progress("Reading", 0)
    request, table = read_request(kind, material, limits, _no_datasets)
    on_progress("Computing; a first run also compiles", 0)
    plan = prepare(request, table, limits)
    return plan.run() if plan.seconds < SECONDS_WORTH_SHOWING else _run_in_parts(plan, on_progress)


def _run_in_parts(plan: Plan, on_progress: OnProgress) -> bytes:
    outputs: list[list[bytes]] = [[] for _ in plan.parts]
    parts = [(stage, index) for stage, count in enumerate(plan.parts) for index in range(count)]
    for done, (stage, index) in enumerate(parts, 1):
        outputs[stage].append(plan.run_part(stage, index, outputs.__getitem__))
        on_progress("Computing", done / len(parts))
    return outputs[-1][0]


def _limits() -> Limits:
    """The service's own, which the same variables change."""
    stated = {name: value for name, variable in VARIABLES.items() if (value := os.environ.get(variable))}
    try:
        return Limits.model_validate(stated)
    except ValidationError as error:
        faults = (f"{VARIABLES[str(fault['loc'][0])]}: {fault['msg']}." for fault in error.errors())
        raise TangencyError(" ".join(faults)) from None


def _no_datasets(_: str) -> NoReturn:
    raise refusal(
        "dataset_not_found", "Only a service keeps datasets. Give the history itself, or ask a service."
    )
