"""Waiting, idempotency and the job routes."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.calls import ASYNC, CSV, PATIENT, backtest, elastic_net, problem, quick, submit


def new_key():
    return {"Idempotency-Key": uuid.uuid4().hex, **PATIENT}


def test_a_quick_request_makes_no_job_and_a_worker_gives_the_same_bytes(client):
    direct = client.post("/v1/weights", json=quick())
    assert direct.status_code == 200
    assert "content-location" not in direct.headers
    accepted = client.post("/v1/weights", json=quick(), headers=ASYNC)
    assert accepted.status_code == 202
    assert accepted.headers["location"] == accepted.json()["links"]["self"]
    assert client.get(accepted.json()["links"]["result"], headers=PATIENT).content == direct.content


def test_a_result_that_came_from_a_job_says_where_it_is_kept(client):
    answer = client.post("/v1/weights", json=elastic_net(), headers=PATIENT)
    assert answer.status_code == 200
    assert client.get(answer.headers["content-location"]).content == answer.content
    job = client.get(answer.headers["content-location"].removesuffix("/result")).json()
    assert (job["kind"], job["status"], job["progress"], job["error"]) == ("weights", "succeeded", 1, None)
    assert job["created_at"] <= job["started_at"] <= job["ended_at"] < job["expires_at"]


def test_a_long_job_answers_202_and_can_be_cancelled_then_deleted(client):
    answer = client.post("/v1/backtests", json=backtest(), headers={"Prefer": "handling=lenient, wait=0.1"})
    assert answer.status_code == 202
    links = answer.json()["links"]
    assert client.get(links["result"]).status_code == 202
    problem(client.delete(links["self"]), 409, "job_not_ended")
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.get, links["result"], headers=PATIENT)
        assert [client.post(links["cancel"]).json()["status"] for _ in range(2)] == 2 * ["cancelled"]
        problem(waiting.result(), 409, "job_cancelled")
    assert client.delete(links["self"]).status_code == 204
    for link in ("self", "result", "events"):
        problem(client.get(links[link]), 404, "job_not_found")


def test_events_follow_a_job_to_its_end(client):
    links = submit(client, "/v1/backtests", backtest(periods=400))["links"]
    with client.stream("GET", links["events"]) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        states = [json.loads(line.removeprefix("data: ")) for line in stream.iter_lines() if line]
    progress = [state["progress"] for state in states]
    assert progress == sorted(progress)
    assert any(0 < share < 1 for share in progress)
    assert states[-1]["status"] == "succeeded"


def test_jobs_are_listed_newest_first_a_page_at_a_time(client):
    ids = [submit(client, "/v1/weights", quick())["id"] for _ in range(3)]
    first = client.get("/v1/jobs?limit=2").json()
    second = client.get(first["next"]).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]][:3] == ids[::-1]
    problem(client.get("/v1/jobs?limit=0"), 422, "invalid_field")
    problem(client.get("/v1/jobs?colour=red"), 422, "unknown_field")


def test_racing_repeats_of_an_idempotency_key_make_one_job(client):
    key = new_key()
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda _: client.post("/v1/weights", json=quick(), headers=key), range(8)))
    assert {answer.status_code for answer in answers} == {200}
    assert len({answer.headers["content-location"] for answer in answers}) == 1


@pytest.mark.parametrize(
    ("url", "body"),
    [("/v1/weights", quick(1)), ("/v1/weights?window=50", quick()), ("/v1/frontiers", quick())],
)
def test_an_idempotency_key_refuses_any_other_request(client, url, body):
    key = new_key()
    assert client.post("/v1/weights", json=quick(), headers=key).status_code == 200
    problem(client.post(url, json=body, headers=key), 422, "idempotency_key_reused")


def test_a_multipart_repeat_is_the_same_request_though_its_boundary_is_new(client):
    key = new_key()
    first, second = (client.post("/v1/weights?strategy=ew", files={"files": CSV}, headers=key) for _ in "12")
    assert first.request.headers["content-type"] != second.request.headers["content-type"]
    assert first.headers["content-location"] == second.headers["content-location"]
