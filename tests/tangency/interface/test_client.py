"""The client gives what the calls in process give, whatever happens on the way."""

import socket

import httpx
import numpy as np
import pytest

import tangency
from tangency.intake.binary import SIGNATURE
from tangency.packing import pack
from tests.asking import market

FRAME = market(90, 5)

pytestmark = pytest.mark.filterwarnings("ignore::tangency.TangencyWarning")


class Unreliable(httpx.HTTPTransport):
    """The way to the real service. `mishaps` says what befalls the first requests."""

    def __init__(self, *mishaps):
        super().__init__()
        self.mishaps, self.answers = list(mishaps), []

    def handle_request(self, request):
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if mishap == "refused":
            raise httpx.ConnectError("refused")
        if isinstance(mishap, int):
            return httpx.Response(mishap)
        response = super().handle_request(request)
        response.read()
        self.answers.append(response)
        if mishap == "lost":
            raise httpx.ReadError("lost")
        return response


@pytest.fixture(scope="module")
def remote(server):
    with tangency.Client(server.url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    ("call", "fields"),
    [
        ("weights", {"long_only": True}),
        ("instruments", {"strategies": ["min", "hrp"]}),
        ("backtest", {"strategies": ["robust"], "idempotency_key": "as a job"}),
        ("frontier", {"points": 4, "draws": 20}),
    ],
)
def test_the_bits_are_those_in_process(remote, call, fields):
    here = getattr(tangency, call)(
        FRAME, **{name: fields[name] for name in fields if name != "idempotency_key"}
    )
    assert getattr(remote, call)(FRAME, **fields).json == here.json


@pytest.mark.parametrize(
    ("history", "fields"),
    [
        (100 * FRAME, {}),
        (FRAME, {"max_weight": 0.1}),
        (FRAME, {"window": "x", "frozen": [""]}),
        (FRAME[:0], {}),
    ],
)
def test_the_errors_are_those_in_process(remote, history, fields):
    errors = []
    for caller in (tangency, remote):
        with pytest.raises(tangency.InputError) as caught:
            caller.weights(history, **fields)
        errors.append((type(caught.value), caught.value.faults))
    assert errors[0] == errors[1]


def test_a_small_request_is_one_exchange_and_no_job(server):
    with tangency.Client(server.url, transport=(way := Unreliable())) as client:
        client.weights(FRAME, strategy="min")
    assert [(answer.status_code, "Content-Location" in answer.headers) for answer in way.answers] == [
        (200, False)
    ]


def test_lost_answers_and_restarts_make_one_job(server):
    strategy = {"type": "resampled", "base": "min-c", "draws": 20_000}
    way, seen = Unreliable("lost", "refused", 502, None, "lost", "refused"), []
    with tangency.Client(server.url, transport=way, patience=30) as client:
        answer = client.weights(FRAME, strategy=strategy, progress=lambda doing, share: seen.append(doing))
    jobs = {
        one.headers.get("Location") or one.headers["Content-Location"][: -len("/result")]
        for one in way.answers
    }
    assert (way.answers[0].status_code, len(jobs), answer.draws.made) == (202, 1, 20_000)
    assert "Waiting for the service" in seen


def test_a_timeout_cancels_the_job(server, client):
    with (
        tangency.Client(server.url, transport=(way := Unreliable())) as remote,
        pytest.raises(tangency.UnavailableError, match="timeout"),
    ):
        remote.backtest(market(600, 8), strategies="paper", factors=[], timeout=0.05)
    assert client.get(way.answers[0].headers["Location"]).json()["status"] == "cancelled"


def test_datasets_are_stored_once_appended_and_deleted(server):
    prices = 100 * (1 + FRAME).cumprod()
    with tangency.Client(server.url, transport=(way := Unreliable("lost"))) as client:
        first = client.store(prices[:-1], kind="prices")
        assert first.id == way.answers[0].json()["id"]
        whole = client.append(first, prices[-1:])
        assert client.dataset(whole.id) in client.datasets()
        expected = tangency.weights(prices, kind="prices", strategy="mv").weights
        assert client.weights(whole, strategy="mv").weights.equals(expected)
        client.delete(whole)
        with pytest.raises(tangency.NotFoundError):
            client.weights(dataset=whole.id)


def test_a_service_that_stays_away_is_a_typed_error():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        client = tangency.Client(
            f"http://127.0.0.1:{unheard.getsockname()[1]}", patience=0.2, trust_env=False
        )
        with client, pytest.raises(tangency.UnavailableError):
            client.weights(FRAME)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff" * 40,
        pack(["A"], {"values": np.zeros(3)}),
        pack({"A": 1}, {"values": np.zeros((3, 1))}),
        pack([None], {"values": np.zeros((3, 1))}),
        pack(["A"], {"values": np.zeros((3, 1), np.float32)}),
        pack(["A"], {"values": np.zeros((2, 1)), "dates": np.array([1, 2**62])}),
        pack([], {"values": np.zeros((2**40, 0))}),
    ],
    ids=range(8),
)
def test_a_damaged_binary_history_is_refused(client, content):
    assert (
        client.post("/v1/weights?periods_per_year=12", files={"files": SIGNATURE + content}).status_code
        == 422
    )
