"""Jobs, and the health of the service that runs them."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from api_schemas.base import Output
from api_schemas.kinds import KINDS
from api_schemas.problems import ProblemDetails

if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[*KINDS]

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Links(Output):
    """The paths of what belongs to a job."""

    self: str
    """The job's status."""
    result: str
    """Its result."""
    events: str
    """Its progress, as server-sent events."""
    report: str
    """Its report, as HTML."""
    cancel: str
    """Post here to cancel it."""

    @classmethod
    def of(cls, job_id: str, prefix: str) -> "Links":
        path = f"{prefix}/v1/jobs/{job_id}"
        return cls(self=path, **{name: f"{path}/{name}" for name in cls.model_fields if name != "self"})


class Job(Output):
    """A computation that the workers share. Once accepted, it survives restarts."""

    id: str
    """The job's id."""
    kind: KindName
    """The route that made it."""
    status: Status
    """`succeeded`, `failed` and `cancelled` are final."""
    progress: float = Field(ge=0, le=1)
    """The share of its parts that are done."""
    error: ProblemDetails | None
    """Why it failed, if it did."""
    created_at: datetime
    """When it was accepted."""
    started_at: datetime | None
    """When a worker first took it up."""
    ended_at: datetime | None
    """When it ended."""
    expires_at: datetime | None
    """When it will be deleted, with its result. Only ended jobs expire."""
    links: Links
    """The paths of what belongs to it."""

    @property
    def ended(self) -> bool:
        return self.ended_at is not None


class JobList(Output):
    """A page of the caller's jobs."""

    jobs: list[Job]
    """Newest first."""
    next: str | None
    """The path of the next page, if there may be one."""


class Health(Output):
    """The API process answers."""

    status: Literal["ok"] = "ok"
    """Always `ok`: anything else is a problem document."""
    version: str
    """The product's version."""


class Readiness(Health):
    """Redis and at least one warm worker answer."""

    workers: int
    """The number of live worker processes."""
