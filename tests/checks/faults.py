"""Kill, freeze and restart the service's processes while they compute: no job may be lost or wrong.

python -m tests.checks.faults --faults 54
"""

import argparse
import itertools
import json
import random
import sys
import tempfile
import time
from collections import defaultdict

import httpx
import psutil

from tests.checks.tour import TOUR
from tests.running import Server, eventually
from tests.service.calls import backtest, desk_backtest, elastic_net, metric, rebalance, submit

LONGEST_DELAY_SECONDS = 30  # that a fault may add to a round
CANCEL_SECONDS = 2
SMALL_JOBS = [("/v1/weights", elastic_net()), ("/v1/rebalances", rebalance())]


def kill(process):
    process.kill()
    eventually(lambda: is_gone(process))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE or not process.is_running()
    except psutil.NoSuchProcess:
        return True


def pool_processes(server):
    return eventually(lambda: [each for each in server.child("worker").children() if not is_gone(each)])


def kill_pool_process(server):
    kill(random.choice(pool_processes(server)))


def kill_worker(server):
    pool = pool_processes(server)
    kill(server.child("worker"))
    eventually(lambda: all(map(is_gone, pool)))


def stop_worker(server):
    (worker := server.child("worker")).terminate()
    eventually(lambda: is_gone(worker))


def kill_api(server):
    kill(server.child("api"))


def kill_redis(server):
    kill(server.child("redis"))


def freeze_redis(server, seconds=None):
    """For less than a lease, or for more."""
    (redis := server.child("redis")).suspend()
    time.sleep(seconds or random.choice([0.4, 1.3]) * server.settings["lease_seconds"])
    redis.resume()


def kill_everything(server):
    """Only the launcher is killed: its children must not outlive it."""
    processes = server.processes()
    server.process.kill()
    server.process.wait()
    eventually(lambda: all(map(is_gone, processes)))
    server.start()


def restart_gracefully(server):
    processes = server.processes()
    server.stop()
    assert server.process.returncode == 0
    assert all(map(is_gone, processes))
    server.start()


FAULTS = [
    kill_pool_process,
    kill_worker,
    stop_worker,
    kill_api,
    kill_redis,
    freeze_redis,
    kill_everything,
    restart_gracefully,
]


def patiently(client, path):
    """The first answer that is not "try again", as a dependent service would get it."""

    def attempt():
        try:
            answer = client.get(path, headers={"Prefer": "wait=5"})
        except httpx.TransportError:
            return None
        return None if answer.status_code in (202, 503) else answer

    return eventually(attempt, 300)


def running_past(client, job, share):
    state = eventually(
        lambda: (now := client.get(job["links"]["self"]).json())["progress"] > share and now, 300
    )
    assert state["status"] == "running", "the job is too short to be disturbed"


def run_jobs(server, long_job, faults=(), others=SMALL_JOBS):
    """The results of a long job and of others, with `faults` injected while the long one is under way."""
    with server.client() as client:
        patiently(client, "/readyz")
        jobs = [submit(client, "/v1/backtests", long_job)]
        running_past(client, jobs[0], random.uniform(0, 0.4))
        jobs += [submit(client, route, body) for route, body in others]
        for fault in faults:
            fault(server)
        answers = [patiently(client, job["links"]["result"]) for job in jobs]
    assert [answer.status_code for answer in answers] == [200] * len(jobs), [
        each.text[:500] for each in answers
    ]
    return [answer.content for answer in answers]


def follow(client, job):
    """Each progress that the job's stream reports, until it ends."""
    with client.stream("GET", job["links"]["events"]) as events:
        lines = (line.removeprefix("data:") for line in events.iter_lines() if line.startswith("data:"))
        return [json.loads(line)["progress"] for line in lines]


def run_chain(server, body, fault=lambda server: None):
    """A path-dependent backtest's result, the steps that were stored for it, and its progress after `fault`."""
    with server.client() as client:
        before, job = metric(client, "tangency_parts_total"), submit(client, "/v1/backtests", body)
        running_past(client, job, 0.3)
        fault(server)
        progress = follow(client, job)
        result = client.get(job["links"]["result"]).raise_for_status().content
        return result, metric(client, "tangency_parts_total") - before, progress


def check_resuming(server, body):
    """No stored step is taken twice, so killed workers cost only the step that was under way."""
    expected, steps, _ = run_chain(server, body)
    result, steps_taken, progress = run_chain(server, body, kill_worker)
    assert (result, steps_taken) == (expected, steps)
    assert progress == sorted(progress)
    assert (progress[0] > 0.3, len(set(progress)) > 2, progress[-1]) == (True, True, 1)
    return steps


def check_cancelling(server, body):
    """A second into its work, until no worker computes the job any more."""
    with server.client() as client:
        job = submit(client, "/v1/backtests", body)
        eventually(lambda: metric(client, "tangency_busy_workers"))
        time.sleep(1)
        started = time.monotonic()
        assert client.post(job["links"]["cancel"]).json()["status"] == "cancelled"
        eventually(lambda: not metric(client, "tangency_busy_workers"))
        print(f"cancelled in {(seconds := time.monotonic() - started):.2f} s", flush=True)
    assert seconds < CANCEL_SECONDS


def check_chains(server):
    steps = check_resuming(server, desk_backtest(6000))
    print(f"a path-dependent backtest in {steps:.0f} steps resumed after a kill, with the same bytes")
    check_cancelling(server, desk_backtest(20_000))
    # Each step of this one takes far longer than its estimate, so only ending its process can stop it.
    slow = {"strategies": [{"type": "optimal", "risk_measure": "cdar"}], "window": 2500}
    check_cancelling(server, desk_backtest(2600, 400) | slow | {"constraints": {"max_turnover": 1}})
    assert "part_abandoned" in server.log


def timed(function, *arguments):
    started = time.monotonic()
    return function(*arguments), time.monotonic() - started


def schedule(count):
    """Each kind of fault in turn; every fifth round has a second, of any kind, straight after the first."""
    for number, fault in enumerate(itertools.cycle(FAULTS), 1):
        faults = [fault, random.choice(FAULTS)] if number % 5 == 0 else [fault]
        yield faults
        if (count := count - len(faults)) <= 0:
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=54)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random.seed(options.seed)
    long_job = backtest(periods=440)
    others = [*SMALL_JOBS, ("/v1/backtests", desk_backtest()), *TOUR]
    durations, injected = defaultdict(list), 0
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, lease_seconds=10, max_owner_jobs=1000) as server,
    ):
        check_chains(server)
        expected, undisturbed = timed(run_jobs, server, long_job, (), others)
        print(f"{len(expected)} jobs, undisturbed: {undisturbed:.1f} s", flush=True)
        for faults in schedule(options.faults):
            results, seconds = timed(run_jobs, server, long_job, faults, others)
            names = " + ".join(fault.__name__ for fault in faults)
            assert results == expected, f"{names} changed a result"
            injected += len(faults)
            durations[names if len(faults) == 1 else "two at once"].append(seconds)
            print(f"{injected:3} {names}: {seconds:.1f} s", flush=True)
    print(f"\n{injected} faults; every result was the same, byte for byte. Longest rounds, work included:")
    for name, seconds in durations.items():
        print(f"  {name:20} {max(seconds):5.1f} s of {len(seconds)} rounds")
    return max(map(max, durations.values())) >= undisturbed + LONGEST_DELAY_SECONDS


if __name__ == "__main__":
    sys.exit(main())
