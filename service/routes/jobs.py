"""A caller's jobs: their status, results and progress; cancelling and deleting."""

import operator
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import reduce
from typing import Annotated

import redis
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from api_schemas.jobs import Job, JobList
from api_schemas.kinds import RESULTS
from service.http import openapi
from service.http.answers import outcome_response, preferred_wait
from service.http.backend import backend_of, owner_of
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


async def awaited_job(request: Request, job_id: str) -> Job:
    """The caller's job, after waiting for it as long as the caller prefers."""
    backend, owner = backend_of(request), owner_of(request)
    job = await backend.jobs.get(owner, job_id)
    request.scope["notes"]["job_id"] = job.id
    return await backend.watcher.wait(owner, job, preferred_wait(request))


@router.get("", summary="Your jobs", response_description="A page of jobs.")
async def list_jobs(request: Request, page: Annotated[Page, Query()]) -> JobList:
    """Newest first. An ended job is kept for seven days, unless the service is set otherwise."""
    jobs = await backend_of(request).jobs.newest(owner_of(request), page.limit, page.before)
    return JobList(jobs=jobs, next=page.next(router.prefix, jobs))


@router.get(
    "/{job_id}",
    summary="A job's status",
    response_description="The job.",
    responses=NOT_FOUND,
    openapi_extra=WAITS,
)
async def get_job(request: Request, job_id: JobId) -> Job:
    """Its status and progress, and its problem if it failed."""
    return await awaited_job(request, job_id)


@router.get(
    "/{job_id}/result",
    summary="A job's result",
    responses=openapi.outcomes(reduce(operator.or_, RESULTS.values())) | openapi.problems(404, 413),
    openapi_extra=WAITS,
)
async def get_job_result(request: Request, job_id: JobId) -> Response:
    """202 while the job runs; then its result, or a problem if it failed or was cancelled."""
    return await outcome_response(request, await awaited_job(request, job_id))


@router.get(
    "/{job_id}/events",
    summary="A job's progress",
    response_class=StreamingResponse,
    response_description="Server-sent events. The `data` of each is the job, as JSON.",
    responses={200: {"content": {EVENT_STREAM: {"schema": EVENT}}}, **NOT_FOUND},
)
async def stream_job_events(request: Request, job_id: JobId) -> Response:
    """The job now, after each change, and at least every 15 s. If the stream ends first, connect again."""
    backend, owner = backend_of(request), owner_of(request)
    request.scope["notes"]["job_id"] = (await backend.jobs.get(owner, job_id)).id

    async def events() -> AsyncIterator[str]:
        with suppress(redis.RedisError):
            async with aclosing(backend.watcher.follow(owner, job_id)) as states:
                async for job in states:
                    yield f"data: {job.model_dump_json()}\n\n"

    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(), headers=unbuffered, media_type=EVENT_STREAM)


@router.post("/{job_id}/cancel", summary="Cancel a job", response_description="The job.", responses=NOT_FOUND)
async def cancel_job(request: Request, job_id: JobId) -> Job:
    """Safe to repeat. A job that has already ended stays as it is."""
    job = await backend_of(request).jobs.cancel(owner_of(request), job_id)
    request.scope["notes"]["job_id"] = job.id
    return job


@router.delete(
    "/{job_id}",
    summary="Delete a job",
    status_code=204,
    response_description="It is deleted.",
    responses=openapi.problems(404, 409),
)
async def delete_job(request: Request, job_id: JobId) -> None:
    """Delete an ended job, with its result and its idempotency key."""
    await backend_of(request).jobs.delete(owner_of(request), job_id)
    request.scope["notes"]["job_id"] = job_id
