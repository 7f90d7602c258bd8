"""Redis as our store: connections, scripts, and the ledger of what each owner keeps in it."""

from importlib.resources import files
from typing import Any

import redis
from pydantic import BaseModel, PositiveInt
from redis.backoff import NoBackoff
from redis.retry import Retry

from tangency.errors import Fault, TangencyError, TooLargeError
from workers.errors import BusyError, UnavailableError
from workers.limits import MIB

# A frozen Redis must become an error, soon enough for the API to answer within 3 s.
TIMEOUT_SECONDS = 2.5
CLIENT_OPTIONS: dict[str, Any] = {
    "socket_timeout": TIMEOUT_SECONDS,
    "socket_connect_timeout": TIMEOUT_SECONDS,
    "protocol": 2,
    "max_connections": 10_000,
}


class Quotas(BaseModel):
    """Limits on what is queued and stored."""

    max_owner_bytes: PositiveInt = 1024 * MIB
    max_owner_jobs: PositiveInt = 100
    max_queued_jobs: PositiveInt = 1_000
    keep_jobs_seconds: PositiveInt = 7 * 24 * 3600

    def refusal(self, reason: bytes) -> TangencyError:
        """The error for a reason that a script gave for turning something away."""
        match reason:
            case b"owner_bytes":
                message = (
                    f"Your stored datasets and jobs would pass the limit of {self.max_owner_bytes:,} bytes. "
                    "Delete some, or raise TANGENCY_MAX_OWNER_BYTES."
                )
                return TooLargeError(Fault("limit_exceeded", message))
            case b"owner_jobs":
                message = (
                    f"You have {self.max_owner_jobs:,} unfinished jobs, which is the limit. "
                    "Wait for one, cancel one, or raise TANGENCY_MAX_OWNER_JOBS."
                )
                return BusyError("too_many_jobs", message)
            case b"queued_jobs":
                message = (
                    f"The queue holds {self.max_queued_jobs:,} jobs, which is the limit. "
                    "Try again shortly, add workers, or raise TANGENCY_MAX_QUEUED_JOBS."
                )
                return UnavailableError("queue_full", message)
        return storage_full()


def storage_full() -> UnavailableError:
    message = "Redis is near its memory limit. Delete jobs or datasets, or give Redis more memory."
    return UnavailableError("storage_full", message)


def connect(url: str, **options: Any) -> redis.Redis:
    """A client that tries once more on a connection that has dropped, and never after a timeout."""
    retry = Retry(NoBackoff(), 1, (redis.ConnectionError,))
    return redis.Redis.from_url(url, retry=retry, **CLIENT_OPTIONS | options)


def script(*paths: str) -> str:
    """The ledger and these Lua files as one script, whose first argument names the operation to run.

    It runs even when Redis is full, so that deleting works; an operation that adds data asks for room first.
    """
    sources = [files("workers").joinpath(path).read_text() for path in ("storage.lua", *paths)]
    return "\n".join(["#!lua flags=allow-oom", *sources, "return operations[ARGV[1]](unpack(ARGV, 2))"])


class Ledger:
    """Counts the bytes of each stored record against its owner's quota and Redis's memory."""

    def __init__(self, client: redis.Redis, quotas: Quotas) -> None:
        self._run = client.register_script(script())
        self._quotas = quotas

    def charge(self, owner: str, record: str, size: int, expires_in: int | None = None) -> None:
        """Call before storing `record`: raises if there is no room. A second charge replaces the first."""
        if reason := self._run(
            args=["charge", owner, record, size, self._quotas.max_owner_bytes, expires_in or 0]
        ):
            raise self._quotas.refusal(reason)

    def refund(self, record: str) -> None:
        self._run(args=["refund", record])
