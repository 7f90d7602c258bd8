"""What a service adds to the ways in which a call can fail. A refused request is an `InputError` anywhere."""

from collections.abc import Mapping
from typing import Any

from tangency.errors import Fault, FaultsError, InputError, TooLargeError


class TangencyWarning(UserWarning):
    """One of an answer's `warnings`: it deserves a look before trading."""


class ServiceError(FaultsError):
    """The request may be sound, but the service gave no result: its job crashed or was cancelled, say."""


class UnauthorizedError(ServiceError):
    """The key is missing or wrong, or the service takes no requests from here."""


class NotFoundError(ServiceError):
    """The dataset or the job does not exist, or belongs to another owner."""


class UnavailableError(ServiceError):
    """The service stayed away or busy for as long as the client would wait."""


BY_STATUS: dict[int, type[FaultsError]] = {
    401: UnauthorizedError,
    403: UnauthorizedError,
    404: NotFoundError,
    408: UnavailableError,
    413: TooLargeError,
    422: InputError,
    429: UnavailableError,
    503: UnavailableError,
}


def error_of(problem: Mapping[str, Any]) -> FaultsError:
    """The error that a problem document stands for."""
    faults = (Fault(cause["code"], cause["message"], cause.get("field")) for cause in problem["errors"])
    return BY_STATUS.get(problem["status"], ServiceError)(*faults)
