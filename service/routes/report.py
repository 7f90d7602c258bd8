"""A job's result as a report for people."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from api_schemas.jobs import Job
from service.http import openapi
from service.http.answers import outcome_response, problem_of_job
from service.http.backend import BackendDep
from service.report import HEADERS, status
from service.routes.jobs import WAITS, AwaitedJob

router = APIRouter(tags=["Jobs"])

_turn = asyncio.Lock()  # reports wait here, where they hold neither a thread nor their result


@router.get(
    "/v1/jobs/{job_id}/report",
    summary="A job's report",
    response_class=Response,
    responses=openapi.outcomes(Job)
    | openapi.problems(404, 413)
    | {200: {"description": "The report.", "content": {"text/html": {"schema": {"type": "string"}}}}},
    openapi_extra=WAITS,
)
async def get_job_report(request: Request, backend: BackendDep, job: AwaitedJob) -> Response:
    """One HTML file that works offline: a verdict, tables and charts. Until then, it answers as the result does.

    A browser then gets a page, which reloads while the job runs.
    """
    if job.status != "succeeded":
        if status.wants_page(request):
            return status.problem_page(problem_of_job(job)) if job.ended else status.waiting_page(job)
        return await outcome_response(request, backend, job)
    async with _turn:
        report = await backend.in_thread(_render, await backend.jobs.result(job))
    return HTMLResponse(report, headers=HEADERS)


def _render(result: bytes) -> bytes:
    from service.report.document import render_report  # slow the first time, so also off the event loop

    return render_report(result)
