"""Every error as a problem document."""

from collections.abc import Mapping
from http import HTTPStatus

import redis
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from api_schemas.problems import Cause, ProblemDetails
from tangency.errors import InputError
from tangency.intake.documents import faults_of
from workers.errors import InternalError, ServiceError, UnavailableError, problem_of
from workers.storage import storage_full
from workers.troubles import explain

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER = {"Retry-After": "2"}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    415: {"Accept-Encoding": "gzip"},
    429: RETRY_AFTER,
    503: RETRY_AFTER,
}


def problem_response(problem: ProblemDetails, headers: Mapping[str, str] | None = None) -> Response:
    return Response(
        problem.model_dump_json(), problem.status, headers or HEADERS.get(problem.status), MEDIA_TYPE
    )


def problem_for(error: Exception) -> ProblemDetails:
    match error:
        case InputError() | ServiceError():
            return problem_of(error)
        case RequestValidationError():
            errors = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]  # without "query"
            return problem_of(InputError(*faults_of(errors)))
        case HTTPException():
            status = HTTPStatus(error.status_code)
            message = f"{error.detail}. /docs lists the routes and their methods."
            return ProblemDetails.of(status, Cause(code=status.name.lower(), message=message))
        case redis.OutOfMemoryError():
            return problem_of(storage_full())
        case redis.RedisError():
            return problem_of(UnavailableError("redis_unavailable", explain(error)))
    message = "The request met a fault in the service. The log has it under the X-Request-Id of this answer."
    return problem_of(InternalError("internal_error", message))
