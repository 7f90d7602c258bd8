"""What the service adds to the numerics, idle and with every worker busy.

python -m benchmarks.responsiveness
"""

import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

from tests.checks.faults import timed
from tests.running import Server, eventually
from tests.service.calls import ASYNC, PATIENT, backtest, elastic_net, history, metric, quick, submit


def report(name, call, rounds, pause=0.0):
    times = []
    for _ in range(rounds):
        times.append(1000 * timed(call)[1])
        time.sleep(pause)
    print(f"{name:58} median {statistics.median(times):8.2f} ms, worst {max(times):8.1f} ms", flush=True)


def send(connection, path, body=None, headers=None):
    """With the standard library's client, which adds less time of its own than httpx."""
    connection.request("GET" if body is None else "POST", path, body, headers or {})
    answer = connection.getresponse()
    content = answer.read()
    assert answer.status == 200, content


def encoded(request):
    return json.dumps(request).encode()


def when_idle(client, call):
    stored = client.post("/v1/datasets", json={"history": history(240, 10)}).json()["id"]
    on_dataset = encoded({"history": {"dataset": stored}, "strategy": "min"})
    report("/healthz", partial(call, "/healthz"), 1000)
    report("a quick request on a stored dataset", partial(call, "/v1/weights", on_dataset), 1000)
    keys = ({"Idempotency-Key": str(number)} for number in range(200))
    report("the same as a job", lambda: call("/v1/weights", on_dataset, next(keys)), 200, pause=0.02)
    report("a small Elastic-Net job", partial(call, "/v1/weights", encoded(elastic_net()), PATIENT), 10)


def when_busy(client, call):
    def busy_workers():
        return metric(client, "tangency_busy_workers")

    def fill():
        job = submit(client, "/v1/backtests", backtest(assets=37))
        eventually(lambda: client.get(job["links"]["self"]).json()["progress"] > 0.05 and busy_workers() == 2)
        return job

    job = fill()
    report("beside the paper's backtest: /healthz", partial(call, "/healthz"), 300, pause=0.01)
    small = partial(call, "/v1/weights", encoded(elastic_net()), PATIENT)
    report("beside the paper's backtest: a small Elastic-Net job", small, 6, pause=0.3)
    assert client.post(job["links"]["cancel"]).json()["status"] == "cancelled", "the backtest ended too soon"
    delays = []
    for _ in range(5):
        eventually(lambda: busy_workers() == 0)
        client.post(fill()["links"]["cancel"])
        delays.append(timed(eventually, lambda: busy_workers() == 0)[1])
    print(f"cancelling frees every worker within {max(delays):.2f} s")


def when_redis_is_frozen(server, client):
    (redis := server.child("redis")).suspend()
    with ThreadPoolExecutor(32) as threads:
        post = partial(client.post, "/v1/weights", json=quick())
        refusals = [threads.submit(timed, partial(post, headers=ASYNC)) for _ in range(32)]
        report("with Redis frozen: a quick request", lambda: post().raise_for_status(), 50, pause=0.02)
        answers, seconds = zip(*(refusal.result() for refusal in refusals), strict=True)
    redis.resume()
    statuses = {answer.status_code for answer in answers}
    print(f"with Redis frozen: 32 jobs got {statuses} within {max(seconds):.2f} s")


def time_backtest(server):
    with server.client() as client:
        post = partial(client.post, "/v1/backtests", json=backtest(periods=600), headers=PATIENT)
        answer, seconds = timed(post)
    return answer.raise_for_status().content, seconds


def main():
    with tempfile.TemporaryDirectory() as folder:
        with Server(folder, workers=2) as server, server.client() as client:
            with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
                when_idle(client, partial(send, connection))
                when_busy(client, partial(send, connection))
            result, with_two = time_backtest(server)
            when_redis_is_frozen(server, client)
        started = time.monotonic()
        with Server(folder, workers=1) as server, server.client() as client:
            client.post("/v1/weights", json=elastic_net(), headers=PATIENT).raise_for_status()
            print(f"from a restart to the result of a job: {time.monotonic() - started:.1f} s")
            same, with_one = time_backtest(server)
    assert same == result
    print(f"a backtest: {with_one:.1f} s on one worker, {with_two:.1f} s on two: {with_one / with_two:.2f} x")


if __name__ == "__main__":
    main()
