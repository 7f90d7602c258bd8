"""Published and independently computed figures, through the running service."""

import json

import pandas as pd
import pytest

from tangency.catalogue import TWELVE
from tests.asking import by_name, history_of, shared_frame
from tests.shared_data import SHARED, needs_shared

pytestmark = needs_shared

PATIENT = {"Prefer": "wait=300"}
LI = [
    "factor",
    "factorlegs",
    "sizebm_factor",
    "sizebm_factorlegs",
    "sizebm_mom_factorlegs",
    "industry",
    "volatility",
]


def expected_weights(sample):
    return json.loads((SHARED / "expected/li_paper_weights.json").read_text())[sample]


def backtest(client, frame, **fields):
    body = {"history": history_of(frame), "cost_bps": 0, **fields}
    response = client.post("/v1/backtests", json=body, headers=PATIENT).raise_for_status()
    return {name: strategy["metrics"] for name, strategy in by_name(response.json()).items()}


@pytest.mark.parametrize("sample", LI)
def test_a_csv_gives_the_papers_weights_from_a_worker(client, sample):
    expected = expected_weights(sample)
    response = client.post(
        "/v1/weights",
        params={"strategy": "paper", "factors": expected["factors"]},
        content=(SHARED / f"data/li/{sample}.csv").read_bytes(),
        headers={"Content-Type": "text/csv", **PATIENT},
    ).raise_for_status()
    result = response.json()
    assert "/v1/jobs/" in response.headers["Content-Location"]
    assert result["weights"] == pytest.approx(expected["weights"], abs=1e-7)
    coefficients = {one["name"]: one["coefficient"] for one in result["instruments"]}
    assert coefficients == pytest.approx(expected["coefficients"], abs=1e-6)
    tuning = [result["tuning"][name] for name in ("alpha", "penalty", "cv_cer")]
    assert tuning == pytest.approx([expected[name] for name in ("alpha", "lambda", "cv_cer")], rel=1e-6)


@pytest.mark.parametrize("sample", ["industry", "international", "mkt_smb_hml", "ff4"])
def test_backtests_match_every_cell_of_demiguel_garlappi_and_uppal(client, sample):
    frame, table = shared_frame(f"dgu/{sample}.csv"), pd.read_csv(SHARED / "expected/dgu_backtests.csv")
    factors = list(frame)[-4 if sample == "ff4" else -1 :]
    found = backtest(client, frame, strategies=TWELVE, factors=factors, window=120, gamma=1)
    rows = table[table["sample"] == sample]
    assert set(rows.rule) == set(TWELVE)
    for row in rows.itertuples():
        assert (round(found[row.rule]["sharpe"], 4), round(found[row.rule]["cer"], 4)) == (
            row.sharpe,
            row.cer,
        ), row.rule


@pytest.mark.parametrize("sample", LI)
def test_backtests_of_the_rules_match_on_lis_samples(client, sample):
    table = pd.read_csv(SHARED / "expected/li_backtests.csv", index_col=[0, 1]).loc[sample]
    fields = {
        "strategies": TWELVE,
        "factors": expected_weights(sample)["factors"],
        "window": 240,
        "score_from": 361,
    }
    for rule, metrics in backtest(client, shared_frame(f"li/{sample}.csv"), **fields).items():
        assert metrics["sharpe"] == pytest.approx(table.sharpe[rule], abs=1e-4), rule
        if table.worst_month[rule] > -1:  # after a total loss, drifted weights are a matter of convention
            assert metrics["turnover"] == pytest.approx(table.turnover[rule], abs=1e-3, rel=1e-4), rule
