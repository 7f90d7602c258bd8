"""Record a sample of every kind of stored record, with what the service answered about each."""

import json
import sys
import tempfile

import psutil

from api_schemas.kinds import REQUESTS
from tests.checks.faults import is_gone
from tests.running import Server, eventually
from tests.service.calls import ASYNC, PATIENT, history, quick
from tests.stored import FOLDER, dump
from workers.errors import problem_of
from workers.jobs.keys import job_key
from workers.jobs.leases import DEADLY, Leases

EXAMPLES = {f"/v1/{kind}": model.model_json_schema()["examples"][0] for kind, model in REQUESTS.items()}
IN_PARTS = {"history": history(400, 3), "strategies": ["paper"], "factors": []}


def record(server, client):
    repeats = [
        {"url": url, "json": body, "headers": {"Idempotency-Key": url}} for url, body in EXAMPLES.items()
    ]
    results = [
        client.post(**repeat | {"headers": repeat["headers"] | PATIENT}).headers["content-location"]
        for repeat in repeats
    ]
    first = client.post(
        "/v1/datasets", json={"history": history(30)}, headers={"Idempotency-Key": "first"}
    ).json()["id"]
    rows = history(2, seed=1)
    more = {"history": {"assets": rows["assets"], "values": rows["values"]}, "expires_in": 10**6}
    second = client.post(f"/v1/datasets/{first}/periods", json=more).json()["id"]

    # From here on, this script is the only worker.
    psutil.Process(server.process.pid).suspend()
    (worker := server.child("worker")).terminate()
    eventually(lambda: is_gone(worker))
    failed, cancelled = (client.post("/v1/weights", json=quick(), headers=ASYNC).json() for _ in range(2))
    client.post(cancelled["links"]["cancel"])
    leases = Leases(server.redis(), 10)
    leases.fail(leases.claim(failed["id"])[0], problem_of(DEADLY))
    unfinished, on_dataset = {}, ("/v1/weights", {"history": {"dataset": second}, "strategy": "min"})
    for url, body in [*EXAMPLES.items(), on_dataset, ("/v1/backtests", IN_PARTS)]:
        job_id = client.post(url, json=body, headers=ASYNC).json()["id"]
        unfinished[job_id] = {"url": url, "json": body}
        server.redis().hset(job_key(job_id), "version", "earlier")  # as every later version finds it
    half_done, _ = leases.claim(job_id)
    assert not half_done.is_last
    leases.commit(half_done, b"an output that no later version may use")

    paths = [*results, *(path.removesuffix("/result") for path in results)]
    paths += [
        f"/v1/datasets/{first}",
        f"/v1/datasets/{second}",
        failed["links"]["self"],
        cancelled["links"]["self"],
    ]
    return {
        "answers": {path: client.get(path).raise_for_status().json() for path in paths},
        "repeats": dict(zip(results, repeats, strict=True)),
        "unfinished": unfinished,
        "datasets": {second: history(30) | {"values": history(30)["values"] + rows["values"]}},
        "records": dump(server.redis()),
    }


with tempfile.TemporaryDirectory() as folder, Server(folder) as running, running.client() as caller:
    try:
        sample = record(running, caller)
    finally:
        psutil.Process(running.process.pid).resume()
with (FOLDER / f"{sys.argv[1]}.json").open("x") as file:
    json.dump(sample, file)
