"""A place in a worker process where one part runs at a time."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Protocol

import redis
from celery.exceptions import SoftTimeLimitExceeded

from tangency.errors import InputError
from workers.errors import InternalError, problem_of
from workers.jobs.leases import REFUSED, LeaseLostError, Leases, Part

PLANS_KEPT = 2

log = logging.getLogger(__name__)


class Runnable(Protocol):
    """What a worker needs of a plan."""

    @property
    def parts(self) -> tuple[int, ...]: ...

    def run_part(self, stage: int, index: int, earlier: Callable[[int], Sequence[bytes]]) -> bytes: ...


class Slot:
    def __init__(self, leases: Leases, load: Callable[[bytes], Runnable]) -> None:
        self.leases = leases
        self.running: Part | None = None
        self._started = 0.0
        self._load = load
        self._plans: dict[tuple[str, int], Runnable] = {}  # by job and round, least recently used first

    @property
    def busy_seconds(self) -> float:
        """How long the present part has run."""
        return time.monotonic() - self._started if self.running else 0

    def forget_plans(self) -> None:
        self._plans.clear()

    def settle(self, part: Part) -> None:
        """Run the part, and commit its output or fail its job. An outage of Redis and `OverBudget` pass through."""
        where = {"job_id": part.job_id, "stage": part.stage, "part": part.index}
        try:
            self._run(part)
        except redis.ResponseError:
            log.exception("storage_refused", extra=where)
            self.leases.fail(part, problem_of(REFUSED))  # if Redis refuses this too, it is an outage
        except redis.RedisError:
            raise
        except LeaseLostError:
            log.info("part_unwanted", extra=where)
        except InputError as error:
            log.info("job_refused", extra=where | {"code": error.faults[0].code})
            self.leases.fail(part, problem_of(error))
        except SoftTimeLimitExceeded:
            log.exception("part_timed_out", extra=where)
            message = "A part of this job ran too long. Ask for less, or raise TANGENCY_MAX_PART_SECONDS."
            self.leases.fail(part, problem_of(InternalError("time_limit", message)))
        except Exception:
            log.exception("job_crashed", extra=where)
            message = "The job met a fault in the service. The worker's log has it under the job's id."
            self.leases.fail(part, problem_of(InternalError("internal_error", message)))

    def _run(self, part: Part) -> None:
        self._started, self.running = time.monotonic(), part
        try:
            plan = self._plan(part)
            if (part.version, part.parts) != (self.leases.version, plan.parts):
                log.info("job_restarted", extra={"job_id": part.job_id, "from_version": part.version})
                self.leases.restart(part, plan.parts)
                return
            output = plan.run_part(part.stage, part.index, lambda stage: self.leases.outputs(part, stage))
        finally:
            self.running = None
            if part.is_last:
                self._plans.pop((part.job_id, part.round), None)
        self.leases.commit(part, output)
        if part.is_last:
            log.info("job_computed", extra={"job_id": part.job_id})

    def _plan(self, part: Part) -> Runnable:
        key = (part.job_id, part.round)
        plan = self._plans.pop(key) if key in self._plans else self._load(self.leases.input(part))
        self._plans[key] = plan
        if len(self._plans) > PLANS_KEPT:
            del self._plans[next(iter(self._plans))]
        return plan
