"""The short form of `python -m tests.checks.faults`: each fault once, with a short lease."""

import os
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.checks.faults import FAULTS, patiently, run_jobs
from tests.running import Server, eventually
from tests.service.calls import ASYNC, PATIENT, backtest, history, problem, quick, submit

LONG_JOB = backtest(periods=385)


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("victim"), lease_seconds=1.5) as server:
        yield server


@pytest.fixture(scope="module")
def undisturbed(server):
    return run_jobs(server, LONG_JOB)


@pytest.mark.parametrize("fault", FAULTS)
def test_accepted_jobs_end_with_the_same_bytes(victim, undisturbed, fault):
    assert run_jobs(victim, LONG_JOB, [fault]) == undisturbed


def test_while_redis_is_frozen_quick_requests_work_and_the_rest_say_why_not(victim):
    with victim.client() as client, ThreadPoolExecutor() as threads:
        (redis := victim.child("redis")).suspend()
        try:
            refusals = [
                threads.submit(client.get, "/readyz"),
                threads.submit(client.get, "/v1/jobs"),
                threads.submit(client.post, "/v1/weights", json=quick(), headers=ASYNC),
            ]
            assert client.post("/v1/weights", json=quick()).status_code == 200
            assert client.get("/healthz").status_code == 200
            assert "tangency_redis_up 0" in client.get("/metrics").text
            for refusal in refusals:
                assert "Redis" in problem(refusal.result(), 503, "redis_unavailable")["detail"]
                assert "retry-after" in refusal.result().headers
        finally:
            redis.resume()


def test_an_api_that_stops_hands_each_waiting_caller_its_job(victim):
    with victim.client() as client, ThreadPoolExecutor() as threads:
        patiently(client, "/readyz")
        newest = submit(client, "/v1/weights", quick())["id"]
        waiting = threads.submit(client.post, "/v1/backtests", json=backtest(), headers=PATIENT)
        eventually(lambda: client.get("/v1/jobs?limit=1").json()["jobs"][0]["id"] != newest)
        victim.child("api").terminate()
        assert waiting.result().status_code == 202
        with victim.redis() as redis:
            assert redis.hget(f"tangency:job:{waiting.result().json()['id']}", "status") in (
                b"queued",
                b"running",
            )


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="this build of Python has no prlimit")
def test_a_log_that_cannot_be_written_is_named(victim):
    with victim.client() as client:
        patiently(client, "/readyz")

        def refusal():
            with suppress(psutil.Error):
                victim.child("redis").rlimit(resource.RLIMIT_FSIZE, (1, 1))  # its next write fails
            answer = client.post("/v1/datasets", json={"history": history()})
            return answer.status_code == 503 and "cannot write its log" in answer.json()["detail"]

        eventually(refusal, 20)
        assert "redis_cannot_write" in victim.log
        patiently(client, "/readyz")


def test_a_log_whose_end_is_cut_off_says_what_it_lost(victim):
    with victim.client() as client:
        patiently(client, "/readyz")
        kept, lost = (client.post("/v1/datasets", json={"history": history()}).json()["id"] for _ in range(2))
        (redis := victim.child("redis")).suspend()
        (path,) = (victim.settings["data_dir"] / "redis").glob("appendonlydir/*.incr.aof")
        os.truncate(path, path.read_bytes().index(f"tangency:segment:{lost}".encode()) + 500)
        redis.kill()
        assert lost in eventually(lambda: re.search("DATA MAY BE LOST.*", victim.log))[0]
        patiently(client, "/readyz")
        assert [client.get(f"/v1/datasets/{one}").status_code for one in (kept, lost)] == [200, 404]
    assert victim.log.count("redis_log_cut_off") == 1
