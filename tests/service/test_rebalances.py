"""Orders through HTTP: as a job of many parts, from a file, as CSV and as a report."""

import csv
import json
import re

from service.report.document import render_report
from tests.asking import ask, market
from tests.service.calls import PATIENT, rebalance, submit


def test_accounts_that_are_spread_over_the_workers_get_the_orders_that_they_get_alone(client):
    body = rebalance(300)
    links = submit(client, "/v1/rebalances", body)["links"]
    accounts = client.get(links["result"], headers=PATIENT).json()["accounts"]
    assert [account["id"] for account in accounts] == [account["id"] for account in body["accounts"]]
    alone = client.post(
        "/v1/rebalances", json=body | {"accounts": body["accounts"][170:171]}, headers=PATIENT
    )
    assert alone.json()["accounts"] == accounts[170:171]


def test_a_file_gives_an_order_list_with_sales_first_and_its_failures_in_the_headers(client):
    body = rebalance(0) | {"accounts": [{"id": "b", "frozen": ["A1"]}]}
    positions = "Account,Symbol,Quantity\n=a,A0,900\nb,A1,500\nb,A2,500\nc,UNPRICED,1\n"
    parts = {"accounts": ("positions.csv", positions), "request": (None, json.dumps(body))}
    answer = client.post("/v1/rebalances", files=parts, headers=PATIENT | {"Accept": "text/csv"})
    orders = list(csv.DictReader(answer.text.splitlines()))
    assert [(order["account"], order["asset"]) for order in orders if order["side"] == "sell"] == [
        ("'=a", "A0"),
        ("b", "A2"),
    ]
    assert [order["side"] for order in orders[:3]] == ["sell", "sell", "buy"]
    assert all(re.fullmatch(r"\d+\.\d\d", order["value"]) for order in orders)
    assert "accounts_failed" in answer.headers["Tangency-Warning-Codes"]


def test_the_report_opens_with_the_orders_or_with_the_accounts_that_need_attention():
    frame, good, bad = market(60, 3), {"id": "<b>", "cash": 1e5}, {"id": "lost", "cash": -5}
    for accounts, first in (
        ([good], "Orders"),
        ([good, bad], "Accounts that need attention"),
        ([bad], "Limits"),
    ):
        result = ask("rebalances", frame, strategy="ew", prices=dict.fromkeys(frame, 50), accounts=accounts)
        page = render_report(json.dumps(result).encode()).decode()
        assert page.split("<h2>")[1].startswith(first)
        assert "<b>" not in page
        assert ("No costs were given" in page) == (good in accounts)


def test_the_api_and_a_worker_give_the_same_bytes_for_defaults(client):
    body = rebalance(1) | {"accounts": [{"id": "no cash", "positions": {"A0": 900}}]}
    here, there = (
        client.post("/v1/rebalances", json=body, headers={"Prefer": prefer})
        for prefer in ("wait=120", "respond-async, wait=120")
    )
    assert ["content-location" in one.headers for one in (here, there)] == [False, True]
    assert here.content == there.content
