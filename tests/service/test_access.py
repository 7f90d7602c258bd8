"""Keys, owners, limits and logs, on a service of their own; and the guards of a service without keys."""

import gzip
import json
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from service.http.memory import EXPANSIONS
from service.http.protocol import LONGEST_HEAD_BYTES
from tests.running import Server, eventually
from tests.service.calls import ASYNC, CSV, PATIENT, backtest, history, metric, problem, quick, submit

ANN, ANN_NEW, BOB = "first-secret-of-ann", "second-secret-of-ann", "only:secret-of-bob"
BODY_BYTES = 400_000


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    limits = {"max_body_bytes": BODY_BYTES, "max_bytes_in_flight": BODY_BYTES, "max_cells": 20_000}
    shape = {"max_assets": 20, "max_periods": 2_000, "max_owner_jobs": 1}
    keys = f"ann:{ANN}, ann:{ANN_NEW},bob:{BOB}"
    with Server(tmp_path_factory.mktemp("keyed"), workers=1, api_keys=keys, **limits, **shape) as server:
        yield server


@pytest.fixture
def ann(keyed):
    with keyed.client(ANN) as client:
        yield client


@pytest.fixture
def bob(keyed):
    with keyed.client(BOB) as client:
        yield client


@contextmanager
def unfinished_post(server, key, declared, sent=b"", end="\r\n\r\n"):
    """A connection on which only the start of a request has been sent."""
    address = urlsplit(server.url)
    head = f"POST /v1/weights HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
    with socket.create_connection((address.hostname, address.port), timeout=20) as connection:
        connection.sendall(f"{head}Content-Length: {declared}{end}".encode() + sent)
        yield connection


def test_every_route_but_the_docs_and_health_needs_a_key(keyed):
    with keyed.client() as stranger:
        open_paths = set()
        for path, operations in stranger.get("/openapi.json").json()["paths"].items():
            for method in operations:
                answer = stranger.request(method, path)
                if answer.status_code == 401:
                    assert answer.headers["www-authenticate"] == "Bearer"
                else:
                    open_paths.add(path)
        assert open_paths - {"/"} == {"/healthz", "/readyz"}
        assert stranger.get("/docs").status_code == 200
        problem(stranger.get("/anything/else"), 401, "unauthorized")
        problem(stranger.get("/static/%2e%2e/v1/jobs"), 404, "not_found")


@pytest.mark.parametrize(
    "offer", [f"Bearer {ANN[:-1]}", f"Bearer {ANN}x", f"Basic {ANN}", ANN, "Bearer", "é"]
)
def test_a_wrong_key_is_refused(ann, offer):
    problem(ann.get("/v1/jobs", headers={"Authorization": offer.encode()}), 401, "unauthorized")


@pytest.mark.parametrize(("key", "status"), [("wrong", b"401"), (ANN, b"413")])
def test_the_key_and_the_size_are_checked_before_the_body_is_read(keyed, key, status):
    with unfinished_post(keyed, key, BODY_BYTES + 1) as connection:
        assert connection.recv(12).endswith(status)


def test_endless_headers_are_cut_off(keyed):
    with unfinished_post(keyed, "wrong", "0\r\nX: " + LONGEST_HEAD_BYTES * "x", end="") as connection:
        assert connection.recv(12).endswith(b"400")


def test_an_owner_sees_only_their_own_under_any_of_their_secrets(keyed, ann, bob):
    key = {"Idempotency-Key": "shared", **PATIENT}
    result = ann.post("/v1/weights", json=quick(), headers=key).headers["content-location"]
    job = result.removesuffix("/result")
    for method, path in [("GET", job), ("GET", result), ("GET", f"{job}/events"), ("POST", f"{job}/cancel")]:
        problem(bob.request(method, path), 404, "job_not_found")
    problem(bob.delete(job), 404, "job_not_found")
    assert job not in bob.get("/v1/jobs").text
    assert bob.post("/v1/weights", json=quick(1), headers=key).headers["content-location"] != result
    with keyed.client(ANN_NEW) as rotated:
        assert rotated.post("/v1/weights", json=quick(), headers=key).headers["content-location"] == result


def test_one_owner_cannot_fill_the_queue(ann, bob):
    job = submit(ann, "/v1/backtests", backtest())
    refused = ann.post("/v1/weights", json=quick(), headers=ASYNC)
    problem(refused, 429, "too_many_jobs")
    assert int(refused.headers["retry-after"]) > 0
    assert ann.post("/v1/weights", json=quick()).status_code == 200
    assert bob.get(submit(bob, "/v1/weights", quick())["links"]["result"], headers=PATIENT).status_code == 200
    ann.post(job["links"]["cancel"])


@pytest.mark.parametrize(
    ("content", "status", "setting"),
    [
        (lambda: iter(5 * [bytes(BODY_BYTES // 4)]), 413, "MAX_BODY_BYTES"),
        (lambda: json.dumps({"history": history(30, 21)}), 422, "MAX_ASSETS"),
        (lambda: json.dumps({"history": history(2_001, 2)}), 422, "MAX_PERIODS"),
        (lambda: json.dumps({"history": history(1_001, 20)}), 422, "MAX_CELLS"),
        (lambda: '{"never parsed' + 50_000 * "0,", 422, "MAX_CELLS"),
    ],
)
def test_a_limit_is_named(ann, content, status, setting):
    assert setting in problem(ann.post("/v1/weights", content=content()), status, "limit_exceeded")["detail"]


def test_bodies_and_tables_share_a_budget_that_a_dropped_connection_gives_back(keyed, ann):
    stored = ann.post("/v1/datasets", json={"history": history()}).json()["id"]
    with unfinished_post(keyed, BOB, BODY_BYTES, bytes(BODY_BYTES - 1)):
        eventually(lambda: metric(ann, "tangency_bytes_in_flight") == BODY_BYTES - 1)
        problem(ann.post("/v1/weights", json=quick()), 503, "too_much_in_flight")
        problem(ann.post(f"/v1/weights?dataset={stored}"), 503, "too_much_in_flight")
    eventually(lambda: metric(ann, "tangency_bytes_in_flight") == 0)
    assert ann.post("/v1/weights", json=quick()).status_code == 200


def test_compressed_uploads_take_turns_and_give_them_back(ann):
    packed = {"files": ("sample.csv.gz", gzip.compress(CSV))}
    for number in range(2 * EXPANSIONS):
        key = {"Idempotency-Key": f"turn {number}", **PATIENT}
        assert ann.post("/v1/weights?strategy=ew", files=packed, headers=key).status_code == 200


def test_logs_and_metrics_hold_ids_but_no_secret_and_no_data(keyed, ann):
    body = {"history": history(assets=2) | {"assets": ["PRIVATE_A", "PRIVATE_B"]}, "strategy": "min"}
    ended = metric(ann, "tangency_ended_jobs_total")
    ann.post("/v1/weights?exclude=PRIVATE_C", json=body)
    ann.request("PURGE", "/PRIVATE_PATH")
    answer = ann.post("/v1/weights", json=body, headers={"Idempotency-Key": "PRIVATE_KEY", **PATIENT})
    job_id = answer.headers["content-location"].split("/")[3]
    eventually(lambda: keyed.log.count(job_id) == 2)
    lines = {line["role"]: line for line in (json.loads(t) for t in keyed.log.splitlines() if job_id in t)}
    assert lines.keys() == {"api", "worker"}
    assert (lines["api"]["request_id"], lines["api"]["owner"]) == (answer.headers["x-request-id"], "ann")
    assert metric(ann, "tangency_ended_jobs_total") == ended + 1
    written = keyed.log + ann.get("/metrics").text
    assert [word for word in ("PRIVATE", ANN, ANN_NEW, BOB) if word in written] == []


@pytest.mark.parametrize("host", ["shop.example", "localhost.example:8000", "127.0.0.1.example", "0.0.0.0"])
def test_without_keys_a_foreign_host_is_refused(client, host):
    problem(client.get("/v1/jobs", headers={"Host": host}), 403, "foreign_host")


@pytest.mark.parametrize("origin", ["https://shop.example", "null", "http://127.0.0.1:1"])
def test_without_keys_a_foreign_origin_is_refused(server, client, origin):
    problem(client.post("/v1/weights", json=quick(), headers={"Origin": origin}), 403, "foreign_origin")
    assert client.post("/v1/weights", json=quick(), headers={"Origin": server.url}).status_code == 200
