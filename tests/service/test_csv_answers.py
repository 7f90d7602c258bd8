import csv
import json
from io import StringIO

import pytest

from service.csv_answers import LONGEST_HEADER, prefers_csv, result_csv, warning_headers
from tests.service.calls import CSV, PATIENT, history, problem, quick, submit

AS_CSV = PATIENT | {"Accept": "text/csv"}


def records(content):
    return list(csv.DictReader(StringIO(content.decode("utf-8-sig"), newline="")))


def both_ways(client, route, **fields):
    request = {"history": history(), **fields}
    answer = client.post(route, json=request, headers=AS_CSV)
    assert answer.headers["content-type"] == "text/csv; charset=utf-8", answer.text
    return records(answer.content), client.post(route, json=request, headers=PATIENT).json()


def test_weights_at_full_precision_with_their_spread(client):
    rows, result = both_ways(
        client, "/v1/weights", strategy={"type": "resampled", "base": "min", "draws": 50}
    )
    assert {row["asset"]: float(row["weight"]) for row in rows} == result["weights"]
    assert [float(row["spread"]) for row in rows] == [each["spread"] for each in result["spread"].values()]


def test_instruments_side_by_side(client):
    rows, result = both_ways(client, "/v1/instruments", strategies=["min", "ew"])
    for portfolio in result["instruments"]:
        assert {row["asset"]: float(row[portfolio["name"]]) for row in rows} == portfolio["weights"]


def test_a_backtests_comparison(client):
    rows, result = both_ways(client, "/v1/backtests", strategies=["min"])
    for row, strategy in zip(rows, result["strategies"], strict=True):
        assert strategy["metrics"].pop("returns_by_year") is None
        figures = {name: float(cell) if cell else None for name, cell in row.items() if name != "strategy"}
        assert (row["strategy"], figures) == (
            strategy["name"],
            strategy["metrics"] | strategy["versus_benchmark"],
        )


def test_a_backtests_returns_and_weights_by_date(client):
    dataset = client.post("/v1/datasets", content=CSV, headers={"Content-Type": "text/csv"}).json()
    index = dataset["assets"][0]
    request = {"history": {"dataset": dataset["id"], "exclude": [index]}, "benchmark": index, "lag": 1}
    link = submit(client, "/v1/backtests?table=weights", request | {"strategies": ["min"]})["links"]["result"]
    result = client.get(link, headers=PATIENT).json()
    weights, returns, metrics = (
        records(client.get(link + query, headers=AS_CSV).content)
        for query in ("", "?table=returns", "?table=metrics")
    )
    assert [row["date"] for row in returns] == result["dates"]
    for place, strategy in enumerate(result["strategies"]):
        name, year = strategy["name"], result["dates"][0][:4]
        assert [float(row[name]) for row in returns] == strategy["returns"]
        assert float(metrics[place][f"return_{year}"]) == strategy["metrics"]["returns_by_year"][year]
        assert [row for row in weights if row["strategy"] == name] == [
            {"date": refit["traded_on"], "strategy": name} | {k: repr(v) for k, v in refit["weights"].items()}
            for refit in strategy["refits"] or []
        ]
    assert name == index


def test_a_table_that_a_result_lacks_is_refused(client):
    for route, code in (("/v1/backtests", "missing_field"), ("/v1/weights", "option_not_applicable")):
        link = submit(client, route, {"history": history()})["links"]["result"]
        problem(client.get(f"{link}?table=weights", headers=AS_CSV), 422, code)


def test_both_frontiers(client):
    rows, result = both_ways(client, "/v1/frontiers", points=3, draws=20)
    assert [row["frontier"] for row in rows] == ["sample"] * 3 + ["resampled"] * 3
    for row, point in zip(rows, result["sample"] + result["resampled"], strict=True):
        assert (float(row["mean"]), float(row["A2"])) == (point["mean"], point["weights"]["A2"])


def test_a_jobs_result(client):
    job = submit(client, "/v1/weights", quick())
    answer = client.get(job["links"]["result"], headers=AS_CSV)
    assert answer.content == client.post("/v1/weights", json=quick(), headers=AS_CSV).content
    assert answer.text.startswith("asset,weight\r\n")


def test_warnings_come_in_headers(client):
    request = {"content": CSV, "params": {"strategy": "mv", "window": 14}}
    headers = client.post("/v1/weights", headers=AS_CSV, **request).headers
    warnings = client.post("/v1/weights", headers=PATIENT, **request).json()["warnings"]
    assert headers["tangency-warning-codes"].split(", ") == [each["code"] for each in warnings]
    assert [each["message"] for each in json.loads(headers["tangency-warnings"])] == [
        each["message"] for each in warnings
    ]


def test_warnings_that_do_not_fit_are_counted_and_keep_their_codes():
    warnings = [{"code": f"code{number}", "message": "é\n" * 50} for number in range(30)]
    headers = warning_headers({"warnings": warnings})
    *shown, last = json.loads(headers["Tangency-Warnings"])
    assert last["message"].startswith(f"{30 - len(shown)} more")
    assert len(headers["Tangency-Warning-Codes"].split(", ")) == 30
    assert all(
        text.isascii() and text.isprintable() and len(text) < LONGEST_HEADER + 100
        for text in headers.values()
    )


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *[("=1+1", "'=1+1"), ("+A", "'+A"), ("-A", "'-A"), ("@A", "'@A"), (" =A", "' =A"), ("A;=1", "A;'=1")],
        *[("Mkt-RF", "Mkt-RF"), ("<b>", "<b>"), ('a,"b"', 'a,"b"'), ("Banks €", "Banks €")],
    ],
)
def test_names_stay_text_and_numbers_stay_numbers(name, cell):
    result = {"kind": "instruments", "instruments": [{"name": name, "weights": {name: -0.1 - 0.2}}]}
    assert records(result_csv(result)) == [{"asset": cell, cell: "-0.30000000000000004"}]


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        *[("text/csv", True), ("Text/CSV; charset=utf-8", True), ("application/json;q=0.5, text/csv", True)],
        *[("", False), ("*/*", False), ("text/csv;q=0", False), ("application/json, text/csv", False)],
        *[("text/csv;q=0.1, */*", False), ("text/csv, */*", True), ("text/csv, application/json", True)],
        *[("text/csv;q=0.5, application/*;q=0.6", False), ("text/*", False), ("text/csv, nonsense", False)],
    ],
)
def test_the_accept_header(accept, expected):
    assert prefers_csv(accept) is expected
