"""The job store and its leases on a real Redis, a step at a time."""

import time
from dataclasses import replace

import pytest
import redis

from tangency.errors import InputError, TooLargeError
from tangency.limits import MIB
from tests.running import eventually
from tests.workers.scripted import scripted
from workers.connections import BULK_BYTES, connect
from workers.errors import BusyError, ConflictError, NotFoundError, UnavailableError
from workers.jobs.leases import LeaseLostError, Leases
from workers.storage import Idempotency

LEASE_SECONDS = 0.3


class Worker(Leases):
    """Settles the part that it claimed last, unless told another."""

    def commit(self, output, part=None):
        super().commit(part or self.part, output)


@pytest.fixture
def store(empty_redis, job_store):
    return job_store()


@pytest.fixture
def worker(empty_redis):
    return lambda **options: Worker(empty_redis, LEASE_SECONDS, **options)


def claim(leases):
    leases.part = leases.claim()[0]
    return leases.part


def claim_after_sweep(leases):
    return eventually(lambda: leases.beat(idle=True) and claim(leases))


def test_stages_run_in_order_and_outputs_are_read_in_order(store, worker):
    job = store.submit("ann", scripted((2, 1)))
    first, second, third = worker(), worker(), worker()
    assert [claim(first).index, claim(second).index, claim(third)] == [0, 1, None]
    second.commit(b"b")
    assert claim(third) is None
    first.commit(b"a")
    assert store.get("ann", job.id).progress == 2 / 3
    assert third.outputs(claim(third), 0) == [b"a", b"b"]
    third.commit(b"result")
    assert store.get("ann", job.id).status == "succeeded"
    assert store.result(job) == b"result"


def test_an_id_cannot_name_another_key_of_a_job(store):
    job = store.submit("ann", scripted())
    with pytest.raises(NotFoundError):
        store.get("bob", f"{job.id}:todo")


def test_a_silent_worker_loses_its_part_and_cannot_commit_it_later(store, worker):
    job = store.submit("ann", scripted())
    silent, other = worker(), worker()
    assert claim(silent) == claim_after_sweep(other)
    silent.commit(b"late")
    other.commit(b"on time")
    other.commit(b"twice")
    assert store.result(job) == b"on time"


def test_an_outage_of_redis_takes_no_lease_away(store, worker):
    job = store.submit("ann", scripted())
    busy, other = worker(), worker()
    claim(busy)
    time.sleep(2 * LEASE_SECONDS)  # no beat of anyone's comes through
    other.beat(idle=True)
    busy.commit(b"kept")
    assert store.result(job) == b"kept"


@pytest.mark.parametrize("hand_back", [Leases.leave, lambda leases: leases.beat(idle=True)])
def test_a_part_that_is_handed_back_counts_as_no_death(store, worker, hand_back):
    job = store.submit("ann", scripted())
    for _ in range(5):
        leases = worker()
        assert claim(leases).job_id == job.id
        hand_back(leases)
    assert store.get("ann", job.id).status == "running"


def test_a_claim_whose_reply_was_lost_strands_no_part(store, worker):
    store.submit("ann", scripted())
    leases = worker()
    assert claim(leases) == claim(leases)


def test_a_commit_that_the_network_delayed_cannot_settle_a_later_part(store, worker):
    big = store.submit("ann", scripted((9, 1), seconds=9))
    first = claim(leases := worker())
    leases.beat(idle=True)
    worker().claim()
    assert claim(leases) != first
    leases.commit(b"of the first part", first)
    assert store.get("ann", big.id).progress == 0


def test_a_small_job_goes_before_a_big_one_that_came_first(store, worker):
    store.submit("ann", scripted((100, 1), seconds=100))
    small = store.submit("bob", scripted(seconds=0.2))
    assert claim(worker()).job_id == small.id


def test_equal_jobs_take_turns(store, worker):
    jobs = [store.submit("ann", scripted((9, 1))).id for _ in range(2)]
    assert [claim(worker()).job_id for _ in range(4)] == 2 * jobs


def test_a_job_stays_with_its_own_version_and_restarts_once_that_is_gone(store, worker):
    job = store.submit("ann", scripted((3, 1)))
    old, new, also_new = worker(), worker(version="99.0"), worker(version="99.0")
    claim(old)
    old.commit(b"old")
    assert claim(new) is None
    old.leave()
    claim(new), claim(also_new)
    new.restart(new.part, (1, 1))
    also_new.commit(b"of the voided round")
    assert store.get("ann", job.id).progress == 0
    assert (claim(new).version, claim(new).parts) == ("99.0", (1, 1))
    new.commit(b"new")
    assert new.outputs(claim(new), 0) == [b"new"]


def test_cancelling_voids_leases_and_frees_the_input(store, worker):
    job = store.submit("ann", scripted((5, 1)))
    part = claim(leases := worker())
    with pytest.raises(ConflictError):
        store.delete("ann", job.id)
    assert store.cancel("ann", job.id) == store.cancel("ann", job.id)
    assert leases.beat(idle=False) == (False, 0)
    with pytest.raises(LeaseLostError):
        leases.input(part)
    leases.commit(b"unwanted")
    assert (store.get("ann", job.id).status, claim(leases)) == ("cancelled", None)


def test_deleting_leaves_nothing_of_a_job(store, worker, empty_redis):
    job = store.submit("ann", scripted((2, 1)), Idempotency("key", "body"))
    claim(leases := worker())
    leases.commit(b"half")
    leases.leave()
    store.cancel("ann", job.id)
    store.delete("ann", job.id)
    assert set(empty_redis.keys()) == {b"tangency:usage", b"tangency:active", b"tangency:totals"}
    assert empty_redis.hvals("tangency:usage") == empty_redis.hvals("tangency:active") == [b"0"]


def test_an_idempotency_key_is_settled_as_the_job_is_stored(store):
    job = store.submit("ann", scripted(), Idempotency("key", "body"))
    assert store.submit("ann", scripted(), Idempotency("key", "body")) == job
    assert store.submit("bob", scripted(), Idempotency("key", "body")).id != job.id
    with pytest.raises(InputError, match="Idempotency-Key"):
        store.submit("ann", scripted(), Idempotency("key", "another body"))


def test_only_ended_jobs_expire_and_their_bytes_are_refunded(empty_redis, job_store):
    store = job_store(keep_jobs_seconds=1, max_owner_bytes=2_500)
    waiting, ended = store.submit("ann", scripted()), store.submit("ann", scripted(), Idempotency("k", "a"))
    store.cancel("ann", ended.id)
    with pytest.raises(TooLargeError, match="TANGENCY_MAX_OWNER_BYTES"):
        store.submit("ann", scripted())
    time.sleep(1.1)
    assert store.newest("ann", 10) == [waiting]
    with pytest.raises(NotFoundError):
        store.get("ann", ended.id)
    assert store.submit("ann", scripted(), Idempotency("k", "b")).status == "queued"


def test_the_queue_is_capped_for_each_owner_and_for_all(empty_redis, job_store):
    store = job_store(max_owner_jobs=1, max_queued_jobs=2)
    first = store.submit("ann", scripted())
    with pytest.raises(BusyError):
        store.submit("ann", scripted())
    store.submit("bob", scripted())
    with pytest.raises(UnavailableError, match="TANGENCY_MAX_QUEUED_JOBS"):
        store.submit("cy", scripted())
    store.cancel("ann", first.id)
    assert store.submit("cy", scripted()).status == "queued"


def test_new_data_is_turned_away_before_redis_fills_and_accepted_jobs_still_end(store, worker):
    accepted = []
    with pytest.raises(UnavailableError, match="memory"):
        for _ in range(64):
            accepted.append(store.submit("ann", replace(scripted(), input=bytes(MIB))))
    while claim(leases := worker()):
        leases.commit(b"result")
    assert {job.status for job in store.newest("ann", 100)} == {"succeeded"}
    assert len(accepted) > 20


def test_a_full_redis_fails_the_job_that_outgrew_it_and_still_deletes(store, worker, empty_redis):
    job = store.submit("ann", scripted())
    claim(leases := worker())
    empty_redis.config_set("maxmemory", 1)
    leases.commit(b"result")
    assert store.get("ann", job.id).error.code == "storage_full"
    store.delete("ann", job.id)
    assert store.newest("ann", 10) == []


def test_a_large_write_may_take_longer_than_a_small_one(redis_url, empty_redis):
    hasty = connect(redis_url, timeout=0.5)
    empty_redis.client_pause(1500, all=False)
    with pytest.raises(redis.TimeoutError):
        hasty.set("small", b"")
    assert hasty.set("large", bytes(BULK_BYTES + 1))


def test_outputs_and_results_count_against_the_quota_at_their_real_sizes(empty_redis, job_store, worker):
    store, leases = job_store(max_owner_bytes=100_000), worker()
    fitting = store.submit("ann", scripted((2, 1)))
    for size in (40_000, 40_000, 90_000):  # the result takes the place of the outputs
        claim(leases)
        leases.commit(bytes(size))
    assert store.get("ann", fitting.id).status == "succeeded"
    for parts in ((3, 1), (1,)):
        job = store.submit("ann", scripted(parts))
        while claim(leases):
            leases.commit(bytes(12_000 // parts[0]))
            assert int(empty_redis.hget("tangency:usage", "ann")) <= 100_000
        error = store.get("ann", job.id).error
        assert (error.status, "100,000 bytes" in error.detail) == (413, True)
        store.delete("ann", job.id)
    store.delete("ann", fitting.id)
    assert empty_redis.hget("tangency:usage", "ann") == b"0"


def test_an_output_that_redis_hangs_up_on_fails_its_job_at_the_third_try(store, worker, empty_redis):
    job, leases, tries = store.submit("ann", scripted()), worker(), 0
    empty_redis.config_set("proto-max-bulk-len", MIB)
    try:
        while tries < 5 and claim(leases):
            tries += 1
            with pytest.raises(redis.RedisError):
                leases.commit(bytes(8 * MIB))
    finally:
        empty_redis.config_set("proto-max-bulk-len", 512 * MIB)
    assert (tries, store.get("ann", job.id).error.code) == (3, "storage_refused")


def test_a_process_that_ends_to_stop_a_part_is_expected_back_for_a_while(store, worker):
    worker().leave()
    assert not store.census(60).is_replacing
    worker().leave(is_replaced=True)
    assert (store.census(60).is_replacing, store.census(0).is_replacing) == (True, False)


def test_a_part_that_an_idle_worker_leaves_waiting_shows_as_a_stall(store, worker):
    (leases := worker()).beat(idle=True)
    assert not store.census(0).is_stalled
    store.submit("ann", scripted((2, 1)))
    leases.beat(idle=True)
    assert (store.census(0).is_stalled, store.census(60).is_stalled) == (True, False)
    claim(leases)
    assert not store.census(0).is_stalled
