"""The computing routes, which behave alike, and the catalogue of rules."""

from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Request, Response

from api_schemas.jobs import Job
from api_schemas.kinds import KINDS, Kind
from api_schemas.results import RuleInfo, rule_catalogue
from service.http import openapi
from service.http.answers import (
    DEFAULT_WAIT_SECONDS,
    accepted_response,
    outcome_response,
    preferred_wait,
    prefers_async,
    prefers_quick,
    result_response,
)
from service.http.backend import Backend, BackendDep, Owner
from service.http.bodies import Upload
from service.http.idempotency import IdempotencyKey, idempotency_of
from tangency import budget
from tangency.intake import read_request
from tangency.plans import prepare
from workers.jobs.inputs import submission
from workers.jobs.store import Submission

QUICK_SECONDS = 0.025  # work up to this estimate is done here, without Redis or a worker
QUICK_OPERATIONS = 1.5e8  # and given to a worker after all, if it counts more than this
# Handing a history that came with the request to a worker takes time too, so that much more is done here.
HANDING_SECONDS_A_BYTE = 1.2e-8

router = APIRouter(tags=["Computing"])


def _add_route(kind: Kind) -> None:
    @router.post(
        f"/v1/{kind.name}",
        name=kind.operation,
        summary=kind.summary,
        description=kind.request.__doc__,
        responses=openapi.outcomes(kind.result) | openapi.problems(404, 429),
        openapi_extra=openapi.takes(kind.request, openapi.PREFER_COMPUTING),
    )
    async def compute(
        request: Request, backend: BackendDep, owner: Owner, key: IdempotencyKey = None
    ) -> Response:
        outcome = await _answer_or_submit(kind.name, request, backend, owner, key)
        if isinstance(outcome, bytes):
            return await result_response(request, backend, outcome)
        request.scope["notes"]["job_id"] = outcome.id
        is_async = prefers_async(request)
        seconds = preferred_wait(request, 0 if is_async else DEFAULT_WAIT_SECONDS)
        if is_async and not seconds:
            return accepted_response(outcome)  # even a repeat of a job that has ended
        return await outcome_response(request, backend, await backend.watcher.wait(owner, outcome, seconds))


async def _answer_or_submit(
    kind: str, request: Request, backend: Backend, owner: str, key: str | None
) -> bytes | Job:
    async with backend.bodies.receive(request) as upload:
        # Before any checking: a repeat must find its job even if its dataset has since been deleted.
        idempotency = None if prefers_quick(request) else await idempotency_of(key, kind, upload.material)
        if idempotency and (job := await backend.jobs.replay(owner, idempotency)):
            return job
        as_job = idempotency is not None or prefers_async(request)
        work = await backend.in_thread(_run_or_pack, backend, owner, kind, upload, as_job)
        if isinstance(work, bytes):
            return work
        idempotency = idempotency or await idempotency_of(key, kind, upload.material)
        return await backend.jobs.submit(owner, work, idempotency)


def _run_or_pack(backend: Backend, owner: str, kind: str, upload: Upload, as_job: bool) -> bytes | Submission:
    limits = backend.settings.limits
    request, table = read_request(kind, upload.material, limits, partial(backend.datasets.load, owner))
    upload.share.take(table.values.nbytes)  # a tiny request may name a huge dataset
    handing = 0 if request.history.dataset else HANDING_SECONDS_A_BYTE * table.values.nbytes
    with budget.limit(QUICK_OPERATIONS + handing * budget.OPERATIONS_PER_SECOND):
        plan = prepare(request, table, limits)
        if plan.seconds <= QUICK_SECONDS + handing and not as_job:
            with suppress(budget.OverBudget):
                return plan.run()
    return submission(plan, request.history)


for _kind in KINDS.values():
    _add_route(_kind)


@router.get("/v1/rules", summary="The rules", response_description="Every rule.")
async def list_rules() -> list[RuleInfo]:
    """Each rule with its options, its needs and its source."""
    return rule_catalogue()
