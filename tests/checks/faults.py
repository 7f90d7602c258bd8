"""Kill, freeze and restart the service's processes while they compute: no job may be lost or wrong.

python -m tests.checks.faults --faults 54
"""

import argparse
import itertools
import random
import sys
import tempfile
import time
from collections import defaultdict

import httpx
import psutil

from tests.running import Server, eventually
from tests.service.calls import backtest, elastic_net, rebalance, submit

LONGEST_ROUND_SECONDS = 30  # with the jobs' own time, so it bounds what a fault durations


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


def run_jobs(server, long_job, faults=()):
    """The results of a long job and two small ones, with `faults` injected while the long one is under way."""
    with server.client() as client:
        patiently(client, "/readyz")
        jobs = [submit(client, "/v1/backtests", long_job)]
        share = random.uniform(0, 0.4)
        state = eventually(
            lambda: (job := client.get(jobs[0]["links"]["self"]).json())["progress"] > share and job
        )
        assert state["status"] == "running", "the job is too short to be disturbed"
        jobs.append(submit(client, "/v1/weights", elastic_net()))
        jobs.append(submit(client, "/v1/rebalances", rebalance()))
        for fault in faults:
            fault(server)
        answers = [patiently(client, job["links"]["result"]) for job in jobs]
    assert [answer.status_code for answer in answers] == [200] * len(jobs), [
        each.text[:500] for each in answers
    ]
    return [answer.content for answer in answers]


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
    durations, injected = defaultdict(list), 0
    with tempfile.TemporaryDirectory() as folder, Server(folder, lease_seconds=10) as server:
        expected, undisturbed = timed(run_jobs, server, long_job)
        print(f"undisturbed: {undisturbed:.1f} s", flush=True)
        for faults in schedule(options.faults):
            results, seconds = timed(run_jobs, server, long_job, faults)
            names = " + ".join(fault.__name__ for fault in faults)
            assert results == expected, f"{names} changed a result"
            injected += len(faults)
            durations[names if len(faults) == 1 else "two at once"].append(seconds)
            print(f"{injected:3} {names}: {seconds:.1f} s", flush=True)
    print(f"\n{injected} faults; every result was the same, byte for byte. Longest rounds, work included:")
    for name, seconds in durations.items():
        print(f"  {name:20} {max(seconds):5.1f} s of {len(seconds)} rounds")
    return max(map(max, durations.values())) >= LONGEST_ROUND_SECONDS


if __name__ == "__main__":
    sys.exit(main())
