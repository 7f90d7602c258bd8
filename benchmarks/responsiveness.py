"""How the service answers with every worker busy, and with Redis frozen.

python -m benchmarks.responsiveness
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from typing import Any

import httpx

from tests.checks.faults import timed
from tests.running import Server, eventually
from tests.service.calls import ASYNC, PATIENT, backtest, elastic_net, metric, quick, submit


def report(name: str, call: Callable[[], object], rounds: int, pause: float = 0.0) -> None:
    times = []
    for _ in range(rounds):
        times.append(1000 * timed(call)[1])
        time.sleep(pause)
    print(f"{name:58} median {statistics.median(times):8.2f} ms, worst {max(times):8.1f} ms", flush=True)


def send(
    connection: HTTPConnection, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> None:
    """With the standard library's client, which adds less time of its own than httpx."""
    connection.request("GET" if body is None else "POST", path, body, headers or {})
    answer = connection.getresponse()
    content = answer.read()
    assert answer.status == 200, content


def when_busy(client: httpx.Client, call: Callable[..., None]) -> None:
    def busy_workers() -> float:
        return metric(client, "tangency_busy_workers")

    def fill() -> dict[str, Any]:
        job = submit(client, "/v1/backtests", backtest(assets=37))
        eventually(lambda: client.get(job["links"]["self"]).json()["progress"] > 0.05 and busy_workers() == 2)
        return job

    small = partial(call, "/v1/weights", json.dumps(elastic_net()).encode(), PATIENT)
    report("alone: a small Elastic-Net job", small, 10)
    job = fill()
    report("beside the paper's backtest: /healthz", partial(call, "/healthz"), 300, pause=0.01)
    report("beside the paper's backtest: a small Elastic-Net job", small, 6, pause=0.3)
    assert client.post(job["links"]["cancel"]).json()["status"] == "cancelled", "the backtest ended too soon"
    delays = []
    for _ in range(5):
        eventually(lambda: busy_workers() == 0)
        client.post(fill()["links"]["cancel"])
        delays.append(timed(eventually, lambda: busy_workers() == 0)[1])
    print(f"cancelling frees every worker within {max(delays):.2f} s")


def when_redis_is_frozen(server: Server, client: httpx.Client) -> None:
    (redis := server.child("redis")).suspend()
    with ThreadPoolExecutor(32) as threads:
        post = partial(client.post, "/v1/weights", json=quick())
        refusals = [threads.submit(timed, partial(post, headers=ASYNC)) for _ in range(32)]
        report("with Redis frozen: a quick request", lambda: post().raise_for_status(), 50, pause=0.02)
        answers, seconds = zip(*(refusal.result() for refusal in refusals), strict=True)
    redis.resume()
    statuses = {answer.status_code for answer in answers}
    print(f"with Redis frozen: 32 jobs got {statuses} within {max(seconds):.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, server.client() as client:
        with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
            when_busy(client, partial(send, connection))
        when_redis_is_frozen(server, client)


if __name__ == "__main__":
    main()
