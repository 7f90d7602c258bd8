"""Redis as our store: its scripts, and the quotas on what each owner keeps in it."""

import secrets
import time
from importlib.resources import files

from pydantic import BaseModel, PositiveInt

from tangency.errors import Fault, TangencyError, TooLargeError
from tangency.limits import MIB
from workers.errors import BusyError, UnavailableError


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


def new_id() -> str:
    """The id of a job or a dataset, which sorts by age and cannot be guessed."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def script(*paths: str) -> str:
    """The ledger and these Lua files as one script, whose first argument names the operation to run.

    It runs even when Redis is full, so that deleting works; an operation that adds data asks for room first.
    """
    sources = [files("workers").joinpath(path).read_text() for path in ("storage.lua", *paths)]
    return "\n".join(["#!lua flags=allow-oom", *sources, "return operations[ARGV[1]](unpack(ARGV, 2))"])
