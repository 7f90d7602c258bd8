"""Errors, as RFC 9457 problem documents."""

from http import HTTPStatus

from api_schemas.base import Output


class Cause(Output):
    """One thing that is wrong."""

    code: str
    """A stable name for this kind of fault."""
    message: str
    """The cause, the place and the remedy."""
    field: str | None = None
    """The request field at fault, such as `history.values`, if there is one."""


class ProblemDetails(Output):
    """Why a request or a job failed (RFC 9457)."""

    type: str = "about:blank"
    """Always `about:blank`: tell problems apart by `code`."""
    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    code: str
    """A stable name for the problem: the code of the first of `errors`."""
    detail: str
    """The cause, the place and the remedy of each of `errors`."""
    errors: list[Cause]
    """Each fault on its own, at most 20. If there are more, the last has the code `more_faults`."""

    @classmethod
    def of(cls, status: int, *causes: Cause) -> "ProblemDetails":
        return cls(
            title=HTTPStatus(status).phrase,
            status=status,
            code=causes[0].code,
            detail=" ".join(cause.message for cause in causes),
            errors=list(causes),
        )
