import asyncio

from tests.workers.scripted import scripted
from workers.connections import connect_async
from workers.jobs.store import JobStore
from workers.jobs.watcher import Watcher
from workers.storage import Quotas


def test_a_wait_ends_even_if_its_time_runs_out_during_a_call_to_redis(empty_redis, redis_url):
    async def wait_briefly_many_times():
        client = connect_async(redis_url)
        store = JobStore(client, Quotas(), lambda turns: None)
        watcher, job = Watcher(client, store), await store.submit("ann", scripted((1,)), None)
        waits = []
        for step in range(1, 200):
            waits.append(asyncio.create_task(watcher.wait("ann", job, 2e-6 * step)))
            await asyncio.wait(waits[-1:], timeout=0.1)
        _, stuck = await asyncio.wait(waits, timeout=20)
        await client.aclose()
        await client.bulk.aclose()
        return stuck

    assert not asyncio.run(wait_briefly_many_times())
