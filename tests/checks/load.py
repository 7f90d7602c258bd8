"""A bounded mixed load on loopback: no 5xx but back-pressure, the same bytes each time, and flat memory.

python -m tests.checks.load --clients 32 --seconds 600
"""

import argparse
import itertools
import random
import statistics
import sys
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from tangency.limits import MIB
from tests.checks.tour import TOUR
from tests.running import Server, eventually
from tests.service.calls import ASYNC, CSV, PATIENT, backtest, elastic_net, metric, quick, rebalance

BACK_PRESSURE = {"queue_full", "storage_full", "too_much_in_flight"}
MOST_GROWTH = 0.05
MOST_ROUNDS = 20_000  # for each client
SAMPLES = 60

QUICK = [quick(seed) for seed in range(8)]
SMALL = [elastic_net(seed) for seed in range(8)]
SHORT, LONG = backtest(periods=363, assets=5), backtest()
REBALANCES = [rebalance(1), rebalance(200)]
HEADER, *ROWS = CSV.splitlines(keepends=True)
EARLIER_ROWS, LAST_ROW = HEADER + b"".join(ROWS[:-1]), HEADER + ROWS[-1]
PAGES = [
    "/",
    "/docs",
    "/v1/jobs?limit=10",
    "/v1/datasets",
    "/v1/rules",
    "/readyz",
    "/metrics",
    "/v1/jobs/none",
]
FIRST_ANSWERS = {}
STOPS = itertools.cycle(range(len(TOUR)))


def check_same(name, answer):
    assert not answer.is_client_error or answer.status_code == 429, answer.text
    if answer.status_code == 200:
        assert FIRST_ANSWERS.setdefault(name, answer.content) == answer.content, f"{name} changed"


def quick_json(client):
    seed = random.randrange(len(QUICK))
    check_same(("quick", seed), client.post("/v1/weights", json=QUICK[seed]))


def quick_file(client):
    check_same("file", client.post("/v1/weights?strategy=min-c", files={"files": CSV}))


def dataset(client):
    stored = client.post("/v1/datasets", content=EARLIER_ROWS).json()["id"]
    for _ in range(3):
        client.post(f"/v1/weights?dataset={stored}&strategy=min-c")
    longer = client.post(f"/v1/datasets/{stored}/periods", content=LAST_ROW).json()["id"]
    for one in (stored, longer):
        client.get(f"/v1/datasets/{one}").raise_for_status()
        client.delete(f"/v1/datasets/{one}")


def bad_input(client):
    client.post("/v1/weights", content=random.choice([b"{", b'{"history": 1}', b"a,b\n1\n", CSV[:45]]))


def look_around(client):
    client.get(random.choice(PAGES))


def small_job(client):
    seed, headers = random.randrange(len(SMALL)), {"Idempotency-Key": uuid.uuid4().hex, **PATIENT}
    for _ in range(2):
        check_same(("small", seed), answer := client.post("/v1/weights", json=SMALL[seed], headers=headers))
    if result := answer.headers.get("content-location"):
        client.delete(result.removesuffix("/result"))


def ask(client, name, route, body, headers=PATIENT):
    check_same(name, answer := client.post(route, json=body, headers=headers))
    if result := answer.headers.get("content-location"):
        client.get(result, headers={"Accept": "text/csv"}).raise_for_status()
        client.delete(result.removesuffix("/result"))


def orders(client):
    place = random.randrange(len(REBALANCES))
    ask(client, ("orders", place), "/v1/rebalances", REBALANCES[place])


def tour(client):
    """The API and the workers must give the same bytes."""
    place, prefer = next(STOPS), random.choice(["wait=120", "respond-async, wait=120"])
    ask(client, ("tour", place), *TOUR[place], {"Prefer": prefer})


def followed_job(client):
    if links := client.post("/v1/backtests", json=SHORT, headers=ASYNC).json().get("links"):
        client.get(links["events"])
        check_same("backtest", client.get(links["result"]))
        client.get(links["report"]).raise_for_status()
        client.delete(links["self"])


def abandoned_job(client):
    if links := client.post("/v1/backtests", json=LONG, headers={"Prefer": "wait=1"}).json().get("links"):
        with client.stream("GET", links["events"]) as events:
            next(events.iter_lines())
        client.post(links["cancel"])
        client.delete(links["self"])


MIX = {
    quick_json: 40,
    quick_file: 15,
    dataset: 10,
    bad_input: 10,
    look_around: 15,
    small_job: 6,
    orders: 4,
    tour: 15,
    followed_job: 2,
    abandoned_job: 2,
}


def run_client(server, deadline):
    outcomes = Counter()

    def count(answer):
        if answer.status_code >= 500:
            answer.read()
        outcomes[answer.status_code, answer.json()["code"] if answer.status_code >= 500 else ""] += 1

    with server.client(event_hooks={"response": [count]}) as client:
        for act in random.choices(list(MIX), list(MIX.values()), k=MOST_ROUNDS):
            if time.monotonic() > deadline:
                break
            act(client)
    return outcomes


def _largest_child(process):
    """Its memory; or 0 while the pool's processes are being replaced, as after a cancel."""
    with suppress(psutil.NoSuchProcess):
        return max((each.memory_info().rss for each in process.children()), default=0)
    return 0


def watch_memory(server, client, seconds):
    samples = defaultdict(list)
    for _ in range(SAMPLES):
        time.sleep(seconds / SAMPLES)
        samples["api"].append(server.child("api").memory_info().rss)
        samples["celery"].append(server.child("worker").memory_info().rss)
        samples["largest pool process"].append(eventually(lambda: _largest_child(server.child("worker"))))
        samples["redis"].append(server.child("redis").memory_info().rss)
    print(f"jobs ended: {metric(client, 'tangency_ended_jobs_total'):.0f}")
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder) as server,
        server.client() as client,
        ThreadPoolExecutor(options.clients) as threads,
    ):
        deadline = time.monotonic() + options.seconds
        runs = [threads.submit(run_client, server, deadline) for _ in range(options.clients)]
        samples = watch_memory(server, client, options.seconds)
        outcomes = sum((run.result() for run in runs), Counter())
        print(f"leases lapsed: {metric(client, 'tangency_lapsed_leases_total'):.0f}")

    print(f"{outcomes.total():,} answers:", dict(sorted(outcomes.items())))
    toured = sum(("tour", place) in FIRST_ANSWERS for place in range(len(TOUR)))
    print(f"{toured} of the tour's {len(TOUR)} requests were answered")
    failed = toured < len(TOUR) or any(
        status >= 500 and code not in BACK_PRESSURE for status, code in outcomes
    )
    print("median MiB in each fifth of the run:")
    for name, sizes in samples.items():
        fifths = [statistics.median(sizes[at : at + SAMPLES // 5]) for at in range(0, SAMPLES, SAMPLES // 5)]
        print(f"  {name:22}", *(f"{size / MIB:7.1f}" for size in fifths))
        failed |= fifths[-1] > (1 + MOST_GROWTH) * max(fifths[:3])
    return failed


if __name__ == "__main__":
    sys.exit(main())
