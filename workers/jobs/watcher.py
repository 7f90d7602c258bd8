"""Waiting for jobs: one subscription to Redis wakes every request that waits."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress

import redis.asyncio

from api_schemas.jobs import Job
from workers.jobs.keys import CHANGES
from workers.jobs.store import JobStore

QUIET_SECONDS = 15  # a waiter looks again after this long, and an event stream shows that it is alive
PING_SECONDS = 2
RECONNECT_SECONDS = 0.2


class Watcher:
    def __init__(self, client: redis.asyncio.Redis, store: JobStore) -> None:
        self._client = client
        self._store = store
        self._waiters: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._closed = False

    async def listen(self) -> None:
        """Run until closed, through any outage of Redis."""
        while not self._closed:
            with suppress(redis.RedisError, TimeoutError):
                await self._relay()
            await asyncio.sleep(RECONNECT_SECONDS)

    def close(self) -> None:
        """End every wait now, so that the API can stop without cutting a request off."""
        self._closed = True
        self._wake(self._waiters)

    async def follow(self, owner: str, job_id: str, seconds: float = math.inf) -> AsyncGenerator[Job]:
        """The job now and after each change, until it ends or `seconds` have passed.

        No timeout spans a call to Redis: on Python 3.11, the client's `wait_for` can swallow the cancellation.
        """
        changed, deadline = asyncio.Event(), time.monotonic() + seconds
        self._waiters[job_id].add(changed)
        try:
            while True:
                changed.clear()
                yield (job := await self._store.get(owner, job_id))
                if job.ended or self._closed or (left := deadline - time.monotonic()) <= 0:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, QUIET_SECONDS)):
                        await changed.wait()
        finally:
            self._waiters[job_id].discard(changed)
            if not self._waiters[job_id]:
                del self._waiters[job_id]

    async def wait(self, owner: str, job: Job, seconds: float) -> Job:
        """The job once it has ended; or as last seen, if time runs out or Redis goes away first."""
        if job.ended or seconds <= 0:
            return job
        with suppress(redis.RedisError):
            async for state in self.follow(owner, job.id, seconds):
                job = state
        return job

    async def _relay(self) -> None:
        async with self._client.pubsub() as subscription:
            await subscription.subscribe(CHANGES)
            silences = 0
            while not self._closed and silences < 3:  # by then not even a pong: the connection is dead
                message = await subscription.get_message(timeout=PING_SECONDS)
                silences = 0 if message else silences + 1
                if message is None:
                    await subscription.ping()
                elif message["type"] == "subscribe":  # changes may have been missed until now
                    self._wake(self._waiters)
                elif message["type"] == "message":
                    self._wake([message["data"].decode()])

    def _wake(self, job_ids: Iterable[str]) -> None:
        for job_id in job_ids:
            for changed in self._waiters.get(job_id, ()):
                changed.set()
