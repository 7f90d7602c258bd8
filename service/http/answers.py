"""How long a caller waits for a job, and the answer that it then gets."""

import re

from starlette.requests import Request
from starlette.responses import Response

from api_schemas.jobs import Job
from api_schemas.problems import ProblemDetails
from service.csv_answers import csv_answer, prefers_csv
from service.http.backend import Backend
from service.http.problems import problem_response
from workers.errors import ConflictError, problem_of

DEFAULT_WAIT_SECONDS = 4
LONGEST_WAIT_SECONDS = 300
# No well-kept library parses `Prefer` (RFC 7240).
QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?')
RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)
RESPOND_QUICK = re.compile(r"(^|,)\s*respond-quick\s*($|[,;])", re.IGNORECASE)
WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)"?\s*(?:$|[,;])', re.IGNORECASE | re.ASCII)


def prefers_async(request: Request) -> bool:
    return bool(RESPOND_ASYNC.search(_preferences(request)))


def prefers_quick(request: Request) -> bool:
    """Whether quick work may be answered without a job, although it has an idempotency key."""
    return bool(RESPOND_QUICK.search(_preferences(request)))


def preferred_wait(request: Request, default: float = 0) -> float:
    """Seconds. As RFC 7240 asks, a preference that is not understood is ignored."""
    wait = WAIT.search(_preferences(request))
    return min(float(wait[1]), LONGEST_WAIT_SECONDS) if wait else default


async def result_response(
    request: Request, backend: Backend, result: bytes, table: str | None = None
) -> Response:
    """The answer for a result's JSON, whether it came from a job or not."""
    if prefers_csv(request.headers.get("accept", "")):
        body, warnings = await backend.in_thread(csv_answer, result, table)
        return Response(body, headers=warnings, media_type="text/csv")
    return Response(result, media_type="application/json")


def accepted_response(job: Job) -> Response:
    return Response(job.model_dump_json(), 202, {"Location": job.links.self}, "application/json")


async def outcome_response(
    request: Request, backend: Backend, job: Job, table: str | None = None
) -> Response:
    """The job's result or its problem; or 202 and the job, if it has not ended."""
    if not job.ended:
        return accepted_response(job)
    if job.status == "succeeded":
        response = await result_response(request, backend, await backend.jobs.result(job), table)
    else:
        response = problem_response(problem_of_job(job))
    response.headers["Content-Location"] = job.links.result
    return response


def problem_of_job(job: Job) -> ProblemDetails:
    """Why a job that has ended has no result."""
    return job.error or problem_of(
        ConflictError("job_cancelled", "The job was cancelled, so it has no result.")
    )


def _preferences(request: Request) -> str:
    """A comma within quotes starts no preference."""
    return QUOTED.sub(lambda text: text[0].replace(",", " "), ",".join(request.headers.getlist("prefer")))
