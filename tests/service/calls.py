"""Requests for the tests of the service, and checks on its answers."""

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from service.sample import SAMPLE

CSV = SAMPLE.read_bytes()
ASYNC = {"Prefer": "respond-async"}
PATIENT = {"Prefer": "wait=120"}


def history(periods=60, assets=4, seed=0):
    random = np.random.default_rng(seed)
    returns = 0.006 + 0.03 * (
        random.standard_normal((periods, assets)) + random.standard_normal((periods, 1))
    )
    names = [f"A{number}" for number in range(assets)]
    return {"assets": names, "values": returns.round(5).tolist(), "periods_per_year": 12}


def quick(seed=0):
    """For /v1/weights: so little work that the API does it."""
    return {"history": history(seed=seed), "strategy": "min"}


def elastic_net(seed=0):
    """For /v1/weights: a small job."""
    return {"history": history(1080, 12, seed), "strategy": "paper", "factors": ["A0"]}


def backtest(periods=1080, assets=12, seed=0):
    """For /v1/backtests: the paper's strategy, a job of many parts. It scores all but 360 periods."""
    return {"history": history(periods, assets, seed), "strategies": ["paper"], "factors": ["A0"]}


def desk_backtest(periods=1500, assets=12):
    """For /v1/backtests: each period's trade weighs its cost against the holdings, so the parts form a chain."""
    return {
        "history": history(periods, assets),
        "strategies": ["min-c"],
        "constraints": {"long_only": True, "max_turnover": 0.02},
        "window": 60,
        "refit_every": 1,
        "lag": 1,
        "holding_years": 1,
    }


def rebalance(accounts=200, assets=8):
    """For /v1/rebalances: from about 100 accounts, a job of several parts."""
    sent, shares = (
        history(assets=assets),
        np.random.default_rng(0).integers(0, 500, (accounts, assets)).tolist(),
    )
    positions = [dict(zip(sent["assets"], row, strict=True)) for row in shares]
    return {
        "history": sent,
        "strategy": "risk-parity",
        "prices": {name: 20.25 + 30 * place for place, name in enumerate(sent["assets"])},
        "cost_bps": 5,
        "accounts": [
            {"id": f"a-{number}", "cash": 1000, "positions": held} for number, held in enumerate(positions)
        ],
    }


def submit(client, route, body):
    answer = client.post(route, json=body, headers=ASYNC)
    assert answer.status_code == 202, answer.text
    return answer.json()


def metric(client, name):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)


def problem(answer, status, code):
    """The answer's problem document, checked."""
    assert (answer.status_code, answer.json().get("code")) == (status, code), answer.text[:1000]
    assert answer.headers["content-type"] == "application/problem+json"
    assert answer.json()["status"] == status
    return answer.json()
