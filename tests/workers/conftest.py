import asyncio

import pytest

from tangency.limits import MIB
from workers.connections import connect, connect_async
from workers.jobs.store import JobStore
from workers.storage import Quotas


@pytest.fixture
def empty_redis(redis_url):
    with connect(redis_url) as client:
        client.flushall()
        client.config_set("maxmemory", 64 * MIB)
        yield client


class BlockingStore:
    """A `JobStore` whose methods can be called without `await`. It wakes no worker."""

    def __init__(self, url, loop, **quotas):
        self._loop = loop
        self.client = connect_async(url)
        self._store = JobStore(self.client, Quotas(**quotas), lambda turns: None)

    def __getattr__(self, name):
        return lambda *arguments: self._loop.run(getattr(self._store, name)(*arguments))


@pytest.fixture
def job_store(redis_url):
    """Makes a store with the given quotas."""
    stores = []

    def make(**quotas):
        stores.append(BlockingStore(redis_url, loop, **quotas))
        return stores[-1]

    with asyncio.Runner() as loop:
        yield make
        for store in stores:
            loop.run(store.client.aclose())
            loop.run(store.client.bulk.aclose())
