"""A real Celery worker on jobs that misbehave. No message is sent for any job: the beats must find them."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from tangency.limits import MIB
from tests.running import environment, eventually
from tests.workers.scripted import scripted
from workers.connections import connect


@pytest.fixture(scope="module")
def worker_log(redis_url, tmp_path_factory):
    path = tmp_path_factory.mktemp("worker") / "log"
    command = [sys.executable, "-P", "-m", "tests.workers.scripted", redis_url]
    with path.open("w") as log, subprocess.Popen(command, env=environment(), stderr=log) as process:
        yield path
        process.terminate()
        assert process.wait() == 0


@pytest.fixture
def store(job_store, worker_log):
    return job_store()


def ended(store, job):
    return eventually(lambda: (state := store.get("ann", job.id)).ended and state)


def test_parts_are_shared_out_and_merged_in_order(store):
    eventually(lambda: store.census(1).workers == 2)
    job = store.submit("ann", scripted((12, 2, 1), "dawdle"))
    eventually(lambda: store.census(1).busy_workers == 2)
    assert ended(store, job).progress == 1
    assert json.loads(store.result(job))["before"] == [[[0, part] for part in range(12)], [[1, 0], [1, 1]]]


def test_an_input_error_fails_the_job_with_its_problem(store):
    error = ended(store, store.submit("ann", scripted(act="refuse"))).error
    assert (error.status, error.code, error.errors[0].field) == (422, "too_short", "window")


def test_an_exception_fails_the_job_and_its_message_goes_nowhere(store, worker_log):
    job = ended(store, store.submit("ann", scripted(act="crash")))
    assert (job.error.status, job.error.code) == (500, "internal_error")
    lines = [json.loads(line) for line in worker_log.read_text().splitlines()]
    assert [line["exception"] for line in lines if line.get("job_id") == job.id] == ["ValueError"]
    assert "SECRET_ASSET" not in worker_log.read_text() + job.model_dump_json()


def test_a_part_that_kills_its_worker_three_times_fails_the_job(store):
    before = store.census(1).totals.get("lapsed", 0)
    assert ended(store, store.submit("ann", scripted(act="die"))).error.code == "worker_lost"
    assert store.census(1).totals["lapsed"] == before + 3


def test_a_hung_part_meets_the_time_limit_and_a_cancelled_one_is_cut_off(store, worker_log):
    hung = store.submit("ann", scripted(act="hang"))
    stuck = store.submit("ann", scripted(act="hang_in_compiled_code"))
    eventually(lambda: "hanging" in worker_log.read_text())  # it is "running" from before its input is read
    store.cancel("ann", stuck.id)
    assert ended(store, hung).error.code == "time_limit"
    eventually(lambda: f'"part_abandoned", "job_id": "{stuck.id}"' in worker_log.read_text())


def test_a_job_that_was_cut_differently_restarts_from_its_input(store):
    job = store.submit("ann", replace(scripted((2, 1)), parts=(5, 5, 1)))
    assert ended(store, job).status == "succeeded"
    assert json.loads(store.result(job))["before"] == [[[0, 0], [0, 1]]]


def test_an_output_that_redis_refuses_fails_the_job(store, redis_url):
    with connect(redis_url) as client:
        client.config_set("proto-max-bulk-len", MIB)
        assert ended(store, store.submit("ann", scripted(act="gush"))).error.code == "storage_refused"
