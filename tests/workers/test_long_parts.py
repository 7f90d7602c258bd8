"""The only worker is in a part that does not end until the test says so. Small jobs must still get through."""

import threading
from contextlib import ExitStack

import pytest

from tangency import budget
from tests.running import eventually
from tests.workers.scripted import Script, scripted
from workers.jobs import runner
from workers.jobs.leases import Leases


@pytest.fixture
def store(empty_redis, job_store):
    return job_store()


@pytest.fixture
def worker(empty_redis, monkeypatch):
    """A runner in this process. It lists what it starts, and its `blocks` part waits for `release`."""
    monkeypatch.setattr(runner, "LONG_SECONDS", 0)

    class Counting(Script):
        def run_part(self, stage, index, earlier):
            worker.started.append(self.act)
            if self.act == "blocks":
                worker.release.wait()
            budget.spend({"long": 1e12, "middling": 5e8}.get(self.act, 1e6))
            return super().run_part(stage, index, earlier)

    worker = runner.Runner(Leases(empty_redis, lease_seconds=10), Counting, lambda turns: None)
    worker.started, worker.release = [], threading.Event()
    worker.turn = threading.Thread(target=worker.take_turn)
    with ExitStack() as stack:
        worker.start()
        stack.callback(worker.stop)
        stack.callback(lambda: worker.release.set() or worker.turn.join())
        yield worker


def block(store, worker):
    job = store.submit("ann", scripted(act="blocks", seconds=0.007))
    worker.turn.start()
    eventually(lambda: worker.started)
    return job


def status(store, job):
    return store.get("ann", job.id).status


def test_small_jobs_end_before_long_ones_that_were_estimated_smaller(store, worker):
    blocking = block(store, worker)
    long = [store.submit("ann", scripted(act="long", seconds=0.007)) for _ in range(3)]
    small = [store.submit("ann", scripted((3, 2, 1), act, 0.05)) for act in ("small", "middling")]
    eventually(lambda: [status(store, job) for job in small] == 2 * ["succeeded"])
    assert [status(store, job) for job in (blocking, *long)] == 4 * ["running"]
    assert (store.census(10).workers, store.census(10).busy_workers) == (1, 1)

    eventually(lambda: worker.started.count("long") == 9)  # on three growing budgets each
    assert store.cancel("ann", long.pop().id).status == "cancelled"
    worker.release.set()
    eventually(
        lambda: worker.take_turn() or all(status(store, job) == "succeeded" for job in (blocking, *long))
    )
    assert (worker.started.count("blocks"), worker.started.count("long")) == (1, 9 + 2)


def held(empty_redis, store, lease_seconds=10):
    """A worker that holds a part, and its side slot."""
    store.submit("ann", scripted())
    leases = Leases(empty_redis, lease_seconds)
    leases.claim()
    return leases, leases.side()


def test_a_side_slot_takes_the_smallest_job_and_only_while_no_worker_is_free(empty_redis, store):
    _, side = held(empty_redis, store)
    jobs = [store.submit("ann", scripted(seconds=seconds)) for seconds in (0.2, 0.1, 0.3)]
    free = Leases(empty_redis, 10)
    free.beat(idle=True)
    assert side.claim_short()[0] is None
    free.leave()
    assert side.claim_short()[0].job_id == jobs[1].id


@pytest.mark.parametrize("dies", [False, True])
def test_a_side_part_comes_back_when_its_process_ends(empty_redis, store, dies):
    leases, side = held(empty_redis, store, 0.2)
    job = store.submit("ann", scripted())
    assert side.claim_short()[0].job_id == job.id
    other = Leases(empty_redis, 0.2)
    if dies:
        eventually(lambda: other.beat(idle=True) and store.census(1).totals.get("lapsed"))
    else:
        leases.leave()
    assert side.claim_short()[0] is None
    assert job.id in {Leases(empty_redis, 10).claim()[0].job_id for _ in range(2)}
