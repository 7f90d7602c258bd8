"""What can go wrong with stored things, and the problem document for every error meant for the user."""

from api_schemas.problems import Cause, ProblemDetails
from tangency.errors import InputError, TangencyError, TooLargeError


class ServiceError(TangencyError):
    """The request is sound, but cannot be served. Each subclass is one HTTP status."""

    status: int

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class NotFoundError(ServiceError):
    """It does not exist, or it belongs to another owner."""

    status = 404


class ConflictError(ServiceError):
    """It is not in a state that allows this."""

    status = 409


class BusyError(ServiceError):
    """The owner has too much under way, and should try again shortly."""

    status = 429


class InternalError(ServiceError):
    """A fault of ours."""

    status = 500


class UnavailableError(ServiceError):
    """The service is full or a part of it is away; the caller should try again shortly."""

    status = 503


def problem_of(error: InputError | ServiceError) -> ProblemDetails:
    if isinstance(error, ServiceError):
        return ProblemDetails.of(error.status, Cause(code=error.code, message=str(error)))
    status = 413 if isinstance(error, TooLargeError) else 422
    return ProblemDetails.of(
        status, *(Cause(code=one.code, message=one.message, field=one.field) for one in error.faults)
    )
