"""A caller's jobs: their status, results and progress; cancelling and deleting."""

import operator
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import reduce
from typing import Annotated

import redis
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from api_schemas.jobs import Job, JobList
from api_schemas.kinds import RESULTS
from api_schemas.requests import BacktestTable
from service.http import openapi
from service.http.answers import outcome_response, preferred_wait
from service.http.backend import BackendDep, Owner
from service.http.paging import Page

EVENT_STREAM = "text/event-stream"
EVENT = {
    "type": "object",
    "required": ["data"],
    "properties": {
        "data": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": openapi.reference(Job),
        }
    },
}
WAITS = {"parameters": [openapi.PREFER_WAIT]}
NOT_FOUND = openapi.problems(404)

JobId = Annotated[str, Path(description="The `id` of a job, from a 202 answer or from the list of jobs.")]

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])


async def _callers_job(request: Request, backend: BackendDep, owner: Owner, job_id: JobId) -> Job:
    job = await backend.jobs.get(owner, job_id)
    request.scope["notes"]["job_id"] = job.id
    return job


CallersJob = Annotated[Job, Depends(_callers_job)]


async def _awaited_job(request: Request, backend: BackendDep, owner: Owner, job: CallersJob) -> Job:
    return await backend.watcher.wait(owner, job, preferred_wait(request))


AwaitedJob = Annotated[Job, Depends(_awaited_job)]  # after waiting as long as the caller prefers


@router.get("", summary="Your jobs", response_description="A page of jobs.")
async def list_jobs(
    request: Request, backend: BackendDep, owner: Owner, page: Annotated[Page, Query()]
) -> JobList:
    """Newest first. An ended job is kept for seven days, unless the service is set otherwise."""
    jobs = await backend.jobs.newest(owner, page.limit, page.before)
    return JobList(jobs=jobs, next=page.next(request, jobs))


@router.get(
    "/{job_id}",
    summary="A job's status",
    response_description="The job.",
    responses=NOT_FOUND,
    openapi_extra=WAITS,
)
async def get_job(job: AwaitedJob) -> Job:
    """Its status and progress, and its problem if it failed."""
    return job


@router.get(
    "/{job_id}/result",
    summary="A job's result",
    responses=openapi.outcomes(reduce(operator.or_, RESULTS.values())) | openapi.problems(404, 413),
    openapi_extra=WAITS,
)
async def get_job_result(
    request: Request,
    backend: BackendDep,
    job: AwaitedJob,
    table: Annotated[
        BacktestTable | None, Query(description="For a backtest's CSV, in place of its own.")
    ] = None,
) -> Response:
    """202 while the job runs; then its result, or a problem if it failed or was cancelled."""
    return await outcome_response(request, backend, job, table)


@router.get(
    "/{job_id}/events",
    summary="A job's progress",
    response_class=StreamingResponse,
    response_description="Server-sent events. The `data` of each is the job, as JSON.",
    responses={200: {"content": {EVENT_STREAM: {"schema": EVENT}}}, **NOT_FOUND},
)
async def stream_job_events(backend: BackendDep, owner: Owner, job: CallersJob) -> Response:
    """The job now, after each change, and at least every 15 s. If the stream ends first, connect again."""

    async def events() -> AsyncIterator[str]:
        with suppress(redis.RedisError):
            async with aclosing(backend.watcher.follow(owner, job.id)) as states:
                async for state in states:
                    yield f"data: {state.model_dump_json()}\n\n"

    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(), headers=unbuffered, media_type=EVENT_STREAM)


@router.post("/{job_id}/cancel", summary="Cancel a job", response_description="The job.", responses=NOT_FOUND)
async def cancel_job(backend: BackendDep, owner: Owner, job: CallersJob) -> Job:
    """Safe to repeat. A job that has already ended stays as it is."""
    return await backend.jobs.cancel(owner, job.id)


@router.delete(
    "/{job_id}",
    summary="Delete a job",
    status_code=204,
    response_description="It is deleted.",
    responses=openapi.problems(404, 409),
)
async def delete_job(backend: BackendDep, owner: Owner, job: CallersJob) -> None:
    """Delete an ended job, with its result and its idempotency key."""
    await backend.jobs.delete(owner, job.id)
