"""The API counts its work, and gives what proves long to the shared server's workers. Only the counts decide."""

import httpx
import pytest
from anyio.from_thread import start_blocking_portal

from service.app import create_app
from service.http.backend import Backend
from service.routes import computing
from service.settings import Settings
from tangency import budget
from tests.service.calls import PATIENT, history, problem

BANDS = [
    {"name": f"G{first}", "assets": [f"A{first + step}" for step in range(4)], "min": 0.3, "max": 0.36}
    for first in range(0, 9, 2)
]
GROUPED = {"history": history(80, 12), "constraints": {"long_only": True, "groups": BANDS}}
PLENTY = 1e15


@pytest.fixture(scope="module")
def api(server):
    """An API in this process, whose budget a test can set. Its limit on results is not the workers'."""
    backend = Backend(
        Settings(max_result_bytes=30_000), f"unix://{server.settings['data_dir'] / 'redis.sock'}"
    )
    transport = httpx.ASGITransport(create_app(backend))
    client = httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=PATIENT)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(backend.running()):
        yield lambda route, body: portal.call(lambda: client.post(route, json=body))


@pytest.fixture
def post(api, monkeypatch):
    def post(route, body, operations):
        monkeypatch.setattr(computing, "QUICK_OPERATIONS", operations)
        return api(route, body)

    monkeypatch.setattr(computing, "QUICK_SECONDS", 1e6)
    monkeypatch.setattr(computing, "HANDING_SECONDS_A_BYTE", 0)
    return post


@pytest.mark.parametrize(
    ("route", "fields"),
    [
        ("/v1/weights", {"strategy": "min-c"}),
        ("/v1/instruments", {"strategies": ["min-c", "risk-parity"]}),
        ("/v1/backtests", {"strategies": ["min-c"], "window": 40, "refit_every": 10}),
        ("/v1/frontiers", {"draws": 5, "points": 4}),
    ],
)
def test_work_becomes_a_job_with_the_same_bits_wherever_its_budget_ends(post, monkeypatch, route, fields):
    counts, spend = [], budget.spend
    with monkeypatch.context() as patch:
        patch.setattr(budget, "spend", lambda operations: counts.append(operations) or spend(operations))
        here = post(route, GROUPED | fields, PLENTY)
    assert (here.status_code, "content-location" in here.headers) == (200, False)
    assert "content-location" not in post(route, GROUPED | fields, sum(counts) * 1.001).headers
    for operations in (0, sum(counts[:-2]), sum(counts) * 0.999):
        there = post(route, GROUPED | fields, operations)
        assert "content-location" in there.headers
        assert there.content == here.content


def test_a_worker_finds_the_conflict_that_the_api_could_not_afford_to(post):
    crowded = [band | {"min": 0.6, "max": 0.7} for band in BANDS]
    body = GROUPED | {"strategy": "min-c", "constraints": {"long_only": True, "groups": crowded}}
    here, there = (post("/v1/weights", body, operations) for operations in (PLENTY, 0))
    assert ["content-location" in answer.headers for answer in (here, there)] == [False, True]
    assert there.json() == problem(here, 422, "infeasible_constraints")


@pytest.mark.parametrize("operations", [PLENTY, 0])
def test_a_result_past_the_limit_is_refused_wherever_it_is_computed(post, operations):
    body = {"history": history(900, 2), "strategies": ["min"], "window": 300, "refit_every": 300}
    answer = post(
        "/v1/backtests",
        body | {"constraints": {"groups": 200 * [{"name": 99 * "g", "assets": ["A0"]}]}},
        operations,
    )
    assert "bytes of result" in problem(answer, 422, "limit_exceeded")["detail"]
    assert ("content-location" in answer.headers) == (operations == 0)


def test_steps_allow_one_more_than_can_be_paid_for():
    assert budget.steps(10, most=50) == 50
    with budget.limit(35):
        assert (budget.steps(10, most=50), budget.steps(10, most=2)) == (4, 2)
        with pytest.raises(budget.OverBudget):
            budget.steps(36, most=50)
