"""Everything that a route works with, made once for the API process."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, Request

from service.http.bodies import Bodies
from service.http.memory import Memory
from service.http.metrics import Metrics
from service.settings import Settings
from workers.connections import connect, connect_async
from workers.datasets import Datasets
from workers.jobs.messages import celery_app, wake_workers
from workers.jobs.store import Census, JobStore
from workers.jobs.watcher import Watcher

THREADS = 128  # started as needed; many, so that those waiting on a frozen Redis hold up no quick request

P = ParamSpec("P")
T = TypeVar("T")


class Backend:
    def __init__(self, settings: Settings, redis_url: str) -> None:
        self.settings = settings
        memory = Memory(settings.max_bytes_in_flight)
        self.bodies = Bodies(settings.limits, memory)
        self.metrics = Metrics(lambda: memory.in_flight)
        self.datasets = Datasets(connect(redis_url), settings)  # blocking: for use within `in_thread`
        self._async_redis = connect_async(redis_url)
        self.jobs = JobStore(self._async_redis, settings, self._wake, settings.path_prefix)
        self.watcher = Watcher(self._async_redis, self.jobs)
        self._celery = celery_app(redis_url)
        self._threads = ThreadPoolExecutor(THREADS)
        self._messenger = ThreadPoolExecutor(1)

    async def in_thread(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self._threads.submit(function, *args, **kwargs))

    async def census(self) -> Census:
        return await self.jobs.census(silence=self.settings.lease_seconds / 2)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        listening = asyncio.create_task(self.watcher.listen())
        try:
            yield
        finally:
            self.watcher.close()
            listening.cancel()
            await asyncio.wait([listening])
            self._messenger.shutdown(cancel_futures=True)

    def _wake(self, turns: int) -> None:
        if turns:
            self._messenger.submit(wake_workers, self._celery, turns)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _owner(request: Request) -> str:
    """Whose key the request carries. The gate has checked it."""
    owner: str = request.scope["owner"]
    return owner


BackendDep = Annotated[Backend, Depends(_backend)]
Owner = Annotated[str, Depends(_owner)]
