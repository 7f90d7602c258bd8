"""Every way to send a request gives the same answer, and every mistake a problem that names it."""

import json

import numpy as np
import pytest

from api_schemas.kinds import REQUESTS
from tangency.intake import Material, parse_material
from tangency.limits import Limits
from tests.checks.fuzz import fuzz, json_values
from tests.service.calls import CSV, history, problem, quick

FIELDS = "strategy=min&window=120&max_weight=0.3&long_only=true&exclude=Commodities,Small_Caps&end=2020-12-31"
DOCUMENT = {
    "strategy": "min",
    "window": 120,
    "constraints": {"max_weight": 0.3, "long_only": True},
    "history": {"exclude": ["Commodities", "Small_Caps"], "end": "2020-12-31"},
}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}  # curl's default


def spelt_out():
    header, *rows = (line.split(",") for line in CSV.decode().splitlines())
    values = [[float(cell) for cell in row[1:]] for row in rows]
    return {"assets": header[1:], "dates": [row[0] for row in rows], "values": values}


def test_every_way_of_sending_gives_the_same_weights(client):
    whole = json.dumps(DOCUMENT | {"history": DOCUMENT["history"] | spelt_out()})
    answers = [
        client.post("/v1/weights", content=whole, headers={"Content-Type": "application/json"}),
        client.post("/v1/weights", content=whole, headers=FORM),
        client.post("/v1/weights", content=whole.encode("utf-8-sig")),
        client.post(f"/v1/weights?{FIELDS}", json={"history": spelt_out()}),
        client.post(f"/v1/weights?{FIELDS}", content=CSV, headers={"Content-Type": "text/csv"}),
        client.post(f"/v1/weights?{FIELDS}", content=CSV, headers=FORM),
        client.post(f"/v1/weights?{FIELDS}", content=iter([CSV[:100], CSV[100:]])),
        client.post(f"/v1/weights?{FIELDS}", files={"files": ("sample.csv", CSV)}),
        client.post("/v1/weights", files={"files": CSV}, data={"request": json.dumps(DOCUMENT)}),
        client.post("/v1/weights", files={"files": CSV, "request": ("r.json", json.dumps(DOCUMENT))}),
    ]
    weights = answers[0].json()["weights"]
    assert len(weights) == 6
    assert max(weights.values()) == pytest.approx(0.3)
    assert [answer.json().get("weights", answer.text) for answer in answers] == len(answers) * [weights]


def test_values_are_parsed_apart_from_the_request_with_the_same_bits_and_the_same_errors():
    values = np.random.default_rng(0).normal(size=(900, 9))  # in several pieces
    values[0, 0] = np.nan
    document = json.dumps({"history": {"values": values.tolist()}}, indent=1).replace("NaN", "null").encode()
    np.testing.assert_array_equal(
        parse_material(REQUESTS["weights"], Material(document), Limits())[2], values
    )
    outcomes, findings = fuzz(json_values, 200)
    assert (findings, min(outcomes["right"], outcomes["refused"]) > 20) == ([], True)


def test_lists_may_be_repeated_or_comma_separated_and_names_stay_text():
    fields = [("include", '10001, "Smith, Jones"'), ("include", "true"), ("strategies", "ew,min")]
    request, *_ = parse_material(REQUESTS["backtests"], Material(fields=fields), Limits())
    assert request.history.include == ["10001", "Smith, Jones", "true"]
    assert len(request.strategies) == 2


@pytest.mark.parametrize(
    ("query", "code", "words"),
    [
        ("max_wieght=0.5", "unknown_field", "Did you mean `max_weight`?"),
        ("window=soon", "invalid_field", "`window`"),
        ("max_weight=nan", "invalid_field", "`constraints.max_weight`"),
        ("start=2020", "invalid_field", "YYYY-MM-DD"),
        ("window=60&window=90", "repeated_field", "`window`"),
        ("dataset=abc", "conflicting_history", "a file and as `dataset`"),
    ],
)
def test_a_bad_query_is_named(client, query, code, words):
    assert words in problem(client.post(f"/v1/weights?{query}", content=CSV), 422, code)["detail"]


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("", "missing_history", "The body is empty"),
        ('{"history": {}}', "missing_history", "`assets` and `values`"),
        ('{"history": {"dates": ["31/01/2024"]}}', "invalid_field", "YYYY-MM-DD"),
        ('{"history": {"dates": [20240131]}}', "invalid_field", "YYYY-MM-DD"),
        ('{"history": {"dates": [null]}}', "invalid_field", "YYYY-MM-DD"),
        ("{", "invalid_json", "line 1"),
        ('{"history": ' + 500 * "[", "invalid_json", "recursion"),
        ("[]", "invalid_field", "object"),
        ("{}", "missing_field", "`history`"),
        ('{"history": {"assets": ["A"], "values": [[Infinity]]}}', "bad_value", "infinite"),
        ('{"history": {}, "window": NaN}', "invalid_field", "`window`"),
        ('{"history": {"asets": []}}', "unknown_field", "Did you mean `assets`?"),
    ],
)
def test_bad_json_is_named(client, body, code, words):
    answer = client.post("/v1/weights", content=body, headers={"Content-Type": "application/json"})
    assert words in problem(answer, 422, code)["detail"]


@pytest.mark.parametrize(
    ("strategy", "field"),
    [
        ("nonsense", "strategy"),
        ({"rule": "min", "covariance": "nonsense"}, "strategy.covariance"),
        ({"type": "blend", "instruments": ["ew", {"type": "resampled"}]}, "strategy.instruments[1].base"),
    ],
)
def test_a_fault_within_a_strategy_is_placed_as_it_was_written(client, strategy, field):
    answer = client.post("/v1/weights", json=quick() | {"strategy": strategy})
    assert [fault["field"] for fault in answer.json()["errors"]] == [field]


def test_all_faults_are_named_at_once_and_the_input_is_not_echoed(client):
    body = {"history": history() | {"unit": 10**6 * "x"}, "window": "soon", 10**6 * "y": 1}
    answer = client.post("/v1/weights", json=body)
    assert len(answer.json()["errors"]) == 3
    assert len(answer.content) < 3000


def test_all_faults_of_a_query_are_named_at_once(client):
    answer = client.post("/v1/weights?nonsense=1&window=soon&decimal_mark=dot", content=CSV)
    assert [fault["field"] for fault in answer.json()["errors"]] == ["nonsense", "window", "decimal_mark"]


@pytest.mark.parametrize("route", ["/v1/weights?strategy=ew", "/v1/datasets"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_json_in_another_encoding_than_utf8_is_refused(client, route, encoding):
    body = json.dumps({"history": history(assets=2) | {"assets": ["Nestlé", "B"]}}, ensure_ascii=False)
    assert (
        "UTF-8" in problem(client.post(route, content=body.encode(encoding)), 422, "invalid_json")["detail"]
    )


def test_a_field_in_both_the_query_and_the_body_is_refused(client):
    problem(client.post("/v1/weights?strategy=ew", json=quick()), 422, "repeated_field")


def test_a_file_that_curl_joined_into_one_line_gets_the_remedy(client):
    answer = client.post("/v1/weights", content=CSV.replace(b"\n", b""), headers=FORM)
    assert "--data-binary" in problem(answer, 422, "unreadable_file")["detail"]


def test_a_broken_multipart_body_is_refused_whole(client):
    whole = client.build_request("POST", "/v1/weights", files=[("files", CSV), ("files", CSV)])
    kind = {"Content-Type": whole.headers["content-type"]}
    for body in (whole.read()[:-100], whole.read().replace(b'name="files"', b'name="file"')):
        problem(client.post("/v1/weights", content=body, headers=kind), 422, "invalid_multipart")


def test_unknown_routes_and_methods_are_problems_too(client):
    problem(client.get("/v1/nothing"), 404, "not_found")
    answer = client.get("/v1/weights")
    problem(answer, 405, "method_not_allowed")
    assert answer.headers["allow"] == "POST"
