"""One worker process: its turns at running parts, and the heartbeat that keeps its lease."""

import gc
import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol

import redis
from celery.exceptions import SoftTimeLimitExceeded

from tangency.errors import InputError
from workers.errors import InternalError, problem_of
from workers.jobs.leases import REFUSED, LeaseLostError, Leases, Part

TURN_SECONDS = 0.25  # a turn stays with one job this long, so that tiny parts need no message each
BEATS_PER_LEASE = 20
UNWANTED_SECONDS = 1.5  # a part of a cancelled job gets this long to end by itself
PLANS_KEPT = 2

log = logging.getLogger(__name__)


class Work(Protocol):
    """What a runner needs of a plan."""

    @property
    def parts(self) -> tuple[int, ...]: ...

    def run_part(self, stage: int, index: int, earlier: Callable[[int], Sequence[bytes]]) -> bytes: ...


class Runner:
    def __init__(self, leases: Leases, load: Callable[[bytes], Work], wake: Callable[[int], None]) -> None:
        self._leases = leases
        self._load = load
        self._wake = wake
        self._plans: dict[tuple[str, int], Work] = {}  # by job and round, least recently used first
        self._running: Part | None = None
        self._turn = threading.Lock()
        self._stopping = threading.Event()
        self._heart = threading.Thread(target=self._beat_or_die, daemon=True)

    def start(self) -> None:
        gc.freeze()  # so that a collection looks only at what jobs have made
        self._heart.start()

    def stop(self) -> None:
        self._stopping.set()
        self._heart.join()
        try:
            self._leases.leave()
        except redis.RedisError:
            log.warning("redis_away")

    def take_turn(self) -> None:
        """Run parts of the job that is due first. If Redis goes away, the next beat hands the part back."""
        with self._turn:
            try:
                self._run_parts(time.monotonic() + TURN_SECONDS)
                self._wake(self._leases.turns_wanted())
            except redis.RedisError:
                log.warning("redis_away")
            gc.collect()  # plans hold their arrays in cycles, which Python would leave for thousands of jobs

    def _run_parts(self, deadline: float) -> None:
        part, turns_wanted = self._leases.claim()
        while part is not None:
            self._wake(turns_wanted)
            self._settle(part)
            if time.monotonic() > deadline:
                return
            part, turns_wanted = self._leases.claim(part.job_id)

    def _settle(self, part: Part) -> None:
        where = {"job_id": part.job_id, "stage": part.stage, "part": part.index}
        try:
            self._run(part)
        except redis.ResponseError:
            log.exception("storage_refused", extra=where)
            self._leases.fail(part, problem_of(REFUSED))  # if Redis refuses this too, it is an outage
        except redis.RedisError:
            raise
        except LeaseLostError:
            log.info("part_unwanted", extra=where)
        except InputError as error:
            log.info("job_refused", extra=where | {"code": error.faults[0].code})
            self._leases.fail(part, problem_of(error))
        except SoftTimeLimitExceeded:
            log.exception("part_timed_out", extra=where)
            message = "A part of this job ran too long. Ask for less, or raise TANGENCY_MAX_PART_SECONDS."
            self._leases.fail(part, problem_of(InternalError("time_limit", message)))
        except Exception:
            log.exception("job_crashed", extra=where)
            message = "The job met a fault in the service. The worker's log has it under the job's id."
            self._leases.fail(part, problem_of(InternalError("internal_error", message)))

    def _run(self, part: Part) -> None:
        self._running = part
        try:
            plan = self._plan(part)
            if (part.version, part.parts) != (self._leases.version, plan.parts):
                log.info("job_restarted", extra={"job_id": part.job_id, "from_version": part.version})
                self._leases.restart(part, plan.parts)
                return
            output = plan.run_part(part.stage, part.index, lambda stage: self._leases.outputs(part, stage))
        finally:
            self._running = None
            if part.is_last:
                self._plans.pop((part.job_id, part.round), None)
        self._leases.commit(part, output)
        if part.is_last:
            log.info("job_computed", extra={"job_id": part.job_id})

    def _plan(self, part: Part) -> Work:
        key = (part.job_id, part.round)
        plan = self._plans.pop(key) if key in self._plans else self._load(self._leases.input(part))
        self._plans[key] = plan
        if len(self._plans) > PLANS_KEPT:
            del self._plans[next(iter(self._plans))]
        return plan

    def _beat_or_die(self) -> None:
        """A process without its heartbeat would lose every lease, so Celery had better replace it."""
        try:
            self._keep_beating()
        except Exception:
            log.exception("heartbeat_crashed")
            os._exit(1)

    def _keep_beating(self) -> None:
        doomed, doomed_at = None, 0.0
        while not self._stopping.is_set():
            part = self._running
            if not self._beat() and part is not None and part is self._running:
                if part is not doomed:
                    doomed, doomed_at = part, time.monotonic()
                elif time.monotonic() - doomed_at >= UNWANTED_SECONDS:
                    self._abandon(part)
            self._stopping.wait(self._leases.lease_seconds / BEATS_PER_LEASE)

    def _beat(self) -> bool:
        """False once it is known that no part of ours is wanted."""
        idle = self._turn.acquire(blocking=False)  # held, so that no turn starts while we say we are idle
        try:
            wanted, turns_wanted = self._leases.beat(idle)
        except redis.RedisError:
            return True
        finally:
            if idle:
                self._turn.release()
        self._wake(turns_wanted)
        return wanted

    def _abandon(self, part: Part) -> None:
        """Compiled code cannot be interrupted, so end the process. Celery forks a warm one in its place."""
        log.info("part_abandoned", extra={"job_id": part.job_id})
        try:
            self._leases.leave()
        finally:
            os._exit(0)
