"""Redis as our store: its scripts, and the quotas on what each owner keeps in it."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from importlib.resources import files

from pydantic import BaseModel, PositiveInt

from tangency.errors import Fault, TangencyError, TooLargeError, refusal
from tangency.limits import MIB
from workers.errors import BusyError, NotFoundError, UnavailableError

SHARED_SCRIPTS = ("storage.lua", "datasets/records.lua", "admission.lua")


class Quotas(BaseModel):
    """Limits on what is queued and stored."""

    max_owner_bytes: PositiveInt = 1024 * MIB
    max_owner_jobs: PositiveInt = 100
    max_queued_jobs: PositiveInt = 1_000
    keep_jobs_seconds: PositiveInt = 7 * 24 * 3600
    accept_data_loss: bool = False  # store even on a Redis that may lose it

    def refusal(self, reason: bytes) -> TangencyError:
        """The error for a reason that a script gave for turning something away."""
        match reason:
            case b"no_dataset":
                return no_dataset()
            case b"idempotency":
                message = "This Idempotency-Key was used with another route, query or body. Use a new key."
                return refusal("idempotency_key_reused", message, "Idempotency-Key")
            case b"owner_bytes":
                return over_quota(self.max_owner_bytes)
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


@dataclass(frozen=True)
class Idempotency:
    key: str
    fingerprint: str  # of the route, query and body

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.key.encode()).hexdigest()


def no_dataset() -> NotFoundError:
    message = "There is no such dataset. It may have expired or been deleted."
    return NotFoundError("dataset_not_found", message)


def over_quota(max_owner_bytes: int) -> TooLargeError:
    message = (
        f"Your stored datasets and jobs would pass the limit of {max_owner_bytes:,} bytes. "
        "Delete some, or raise TANGENCY_MAX_OWNER_BYTES."
    )
    return TooLargeError(Fault("limit_exceeded", message))


def storage_full() -> UnavailableError:
    message = "Redis is near its memory limit. Delete jobs or datasets, or give Redis more memory."
    return UnavailableError("storage_full", message)


def new_id() -> str:
    """The id of a job or a dataset, which sorts by age and cannot be guessed."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def script(*paths: str) -> str:
    """The shared Lua files and these as one script, whose first argument names the operation to run.

    It runs even when Redis is full, so that deleting works; an operation that adds data asks for room first.
    """
    sources = [files("workers").joinpath(path).read_text() for path in (*SHARED_SCRIPTS, *paths)]
    return "\n".join(["#!lua flags=allow-oom", *sources, "return operations[ARGV[1]](unpack(ARGV, 2))"])
