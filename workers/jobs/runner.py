"""One worker process: its turns at running parts, and the heartbeat that keeps its leases.

A part may prove far longer than its estimate, and cannot be paused. While one does, and no worker is free, a
second thread runs short parts of other jobs beside it, each on a counted budget so that it never gets stuck too.
"""

import gc
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import redis

from tangency import budget
from workers.jobs.leases import Leases, Part
from workers.jobs.slot import Runnable, Slot

TURN_SECONDS = 0.25  # a turn stays with one job this long, so that tiny parts need no message each
BEATS_PER_LEASE = 20
UNWANTED_SECONDS = 1.0  # a part of a cancelled job gets this long to end by itself
LONG_SECONDS = 1.0  # parts are cut to take less. The clock settles only where parts run, never a number
POLL_SECONDS = 0.05
STUCK_LEASES = 3  # a part beside a long one that outlasts so many leases is not counting its work

log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self, leases: Leases, load: Callable[[bytes], Runnable], wake: Callable[[int], None]
    ) -> None:
        self._leases = leases
        self._main, self._side = Slot(leases, load), Slot(leases.side(), load)
        self._wake = wake
        self._turn = threading.Lock()
        self._stopping = threading.Event()
        self._heart = _vital_thread(self._keep_beating)

    def start(self) -> None:
        gc.freeze()  # or each full collection walks all of numba and pydantic
        self._heart.start()
        _vital_thread(self._run_short_parts).start()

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

    def _run_parts(self, deadline: float) -> None:
        part, turns_wanted = self._leases.claim()
        while part is not None:
            self._wake(turns_wanted)
            self._main.settle(part)
            if time.monotonic() > deadline:
                return
            part, turns_wanted = self._leases.claim(part.job_id)

    def _run_short_parts(self) -> None:
        may_hold_part = False  # after an outage, until a claim hands it back
        while not self._stopping.wait(POLL_SECONDS):
            with suppress(redis.RedisError):
                while may_hold_part or self._main.busy_seconds > LONG_SECONDS:
                    may_hold_part = True
                    found = self._run_short_part()
                    may_hold_part = False
                    if not found:
                        break
            self._side.forget_plans()

    def _run_short_part(self) -> bool:
        part, seconds = self._side.leases.claim_short()
        if part is None:
            return False
        try:
            with budget.limit(seconds * budget.OPERATIONS_PER_SECOND):
                self._side.settle(part)
        except budget.OverBudget:
            self._side.forget_plans()  # one is half run
            self._side.leases.overspent(part)
        self._wake(self._leases.turns_wanted())
        return True

    def _keep_beating(self) -> None:
        doomed, doomed_at = None, 0.0
        while not self._stopping.is_set():
            part = self._main.running
            if not self._beat() and part is not None and part is self._main.running:
                if part is not doomed:
                    doomed, doomed_at = part, time.monotonic()
                elif time.monotonic() - doomed_at >= UNWANTED_SECONDS:
                    self._abandon(part)
            side = self._side.running
            if side and self._side.busy_seconds > STUCK_LEASES * self._leases.lease_seconds:
                with suppress(redis.RedisError):
                    self._side.leases.bar()
                self._abandon(side)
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
            self._leases.leave(is_replaced=True)
        finally:
            os._exit(0)


def _vital_thread(target: Callable[[], None]) -> threading.Thread:
    """A process that lost one would lose leases or never return them, so Celery had better replace it."""

    def run_or_die() -> None:
        try:
            target()
        except Exception:
            log.exception("thread_crashed")
            os._exit(1)

    return threading.Thread(target=run_or_die, daemon=True)
