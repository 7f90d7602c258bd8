"""This version opens what every earlier one stored."""

import re

import pytest

from api_schemas.kinds import RESULTS
from tangency import __version__
from tests import stored
from tests.running import ROOT, Server
from tests.service.calls import PATIENT

SAMPLES = sorted(stored.FOLDER.glob("*.json"))
assert SAMPLES


@pytest.fixture(scope="module", params=SAMPLES, ids=lambda path: path.stem)
def opened(request, tmp_path_factory):
    sample = stored.load(request.param)
    with Server(tmp_path_factory.mktemp("stored"), workers=1) as server, server.client() as client:
        with server.redis() as redis:
            stored.restore(redis, sample["records"])
        yield sample, client


def test_ended_jobs_results_and_datasets_read_as_they_did(opened):
    sample, client = opened
    for path, then in sample["answers"].items():
        now = client.get(path).json()
        for name, value in then.items():
            assert now[name] == value or (name == "links" and now[name].items() >= value.items()), (
                path,
                name,
            )


def test_results_still_fit_their_models_and_their_idempotency_keys(opened):
    sample, client = opened
    for path, request in sample["repeats"].items():
        answer = client.post(**request)
        assert answer.headers["content-location"] == path
        RESULTS[answer.json()["kind"]].model_validate_json(answer.content)


def test_unfinished_jobs_end_as_if_they_were_sent_now(opened):
    sample, client = opened
    for job_id, request in sample["unfinished"].items():
        result = client.get(f"/v1/jobs/{job_id}/result", headers=PATIENT).raise_for_status().json()
        pinned = result["settings"] | {"history": request["json"]["history"]}
        fresh = client.post(request["url"], json=pinned, headers=PATIENT).json()
        recorded = {name: value for name, value in result["history"].items() if value is not None}
        result["history"] = fresh["history"] | recorded  # null is what an earlier version did not record
        assert result | {"warnings": []} == fresh | {"warnings": []}


def test_datasets_hold_the_numbers_that_were_sent(opened):
    sample, client = opened
    for dataset, history in sample["datasets"].items():
        answers = [
            client.post("/v1/weights?strategy=min", json={"history": h})
            for h in (history, {"dataset": dataset})
        ]
        assert answers[0].json()["weights"] == answers[1].json()["weights"]


def test_the_version_is_the_changelogs_newest():
    """Only a new version makes a worker restart a job that an older one began."""
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == __version__
