"""The computing routes, which behave alike, and the catalogue of rules."""

import gc
from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Request, Response

from api_schemas.jobs import Job
from api_schemas.kinds import KINDS, Kind
from api_schemas.results import RuleInfo, rule_catalogue
from service.http import openapi
from service.http.answers import (
    DEFAULT_WAIT_SECONDS,
    job_response,
    outcome_response,
    preferred_wait,
    prefers_async,
    result_response,
)
from service.http.backend import Backend, backend_of, owner_of
from service.http.bodies import Upload
from service.http.idempotency import idempotency_of
from tangency import budget
from tangency.intake import read_request
from tangency.limits import MIB
from tangency.plans import prepare
from workers.jobs.inputs import submission
from workers.jobs.store import Submission

QUICK_SECONDS = 0.025  # work up to this estimate is done here, without Redis or a worker
QUICK_OPERATIONS = 1.5e8  # and given to a worker after all, if it counts more than this
LARGE_BYTES = 8 * MIB

router = APIRouter(tags=["Computing"])


async def compute(kind: str, request: Request) -> Response:
    respond_async = prefers_async(request)
    outcome = await _answer_or_submit(kind, request, as_job=respond_async)
    if isinstance(outcome, bytes):
        return await result_response(request, kind, outcome)
    request.scope["notes"]["job_id"] = outcome.id
    if respond_async:
        return job_response(outcome, 202)
    seconds = preferred_wait(request, DEFAULT_WAIT_SECONDS)
    return await outcome_response(
        request, await backend_of(request).watcher.wait(owner_of(request), outcome, seconds)
    )


async def _answer_or_submit(kind: str, request: Request, as_job: bool) -> bytes | Job:
    backend, owner = backend_of(request), owner_of(request)
    async with backend.bodies.receive(request) as upload:
        # Before any checking: a repeat must find its job even if its dataset has since been deleted.
        idempotency = await idempotency_of(request, kind, upload)
        if idempotency and (job := await backend.jobs.replay(owner, idempotency)):
            return job
        work = await backend.in_thread(
            _run_or_pack, backend, owner, kind, upload, as_job or bool(idempotency)
        )
        if upload.share.size > LARGE_BYTES:
            gc.collect()  # a plan holds its arrays in cycles
        return work if isinstance(work, bytes) else await backend.jobs.submit(owner, work, idempotency)


def _run_or_pack(backend: Backend, owner: str, kind: str, upload: Upload, as_job: bool) -> bytes | Submission:
    limits = backend.settings.limits
    request, table = read_request(
        kind, upload.material(limits), limits, partial(backend.datasets.load, owner)
    )
    upload.budget.take(upload.share, table.values.nbytes)  # a tiny request may name a huge dataset
    with budget.limit(QUICK_OPERATIONS):
        plan = prepare(request, table, limits)
        if plan.seconds <= QUICK_SECONDS and not as_job:
            with suppress(budget.OverBudget):
                return plan.run()
    return submission(plan, request.history)


def _add_route(kind: Kind) -> None:
    async def endpoint(request: Request) -> Response:
        return await compute(kind.name, request)

    router.post(
        f"/v1/{kind.name}",
        name=kind.operation,
        summary=kind.summary,
        description=kind.request.__doc__,
        responses=openapi.outcomes(kind.result) | openapi.problems(404, 429),
        openapi_extra=openapi.takes(kind.request, *openapi.COMPUTING_HEADERS),
    )(endpoint)


for _kind in KINDS.values():
    _add_route(_kind)


@router.get("/v1/rules", summary="The rules", response_description="Every rule.")
async def list_rules() -> list[RuleInfo]:
    """Each rule with its options, its needs and its source."""
    return rule_catalogue()
