"""Every stated limit, at its value and just to each side. Those of numbers are found in the schemas."""

import json
import math

import pytest

from api_schemas.kinds import REQUESTS
from tangency.errors import MOST_FAULTS, InputError
from tangency.intake import Material, read_request
from tangency.limits import Limits
from tangency.plans import prepare
from tests.service.calls import ASYNC, PATIENT, history, problem, quick

HISTORY = history(48, 3)
ELASTIC_NET = {"type": "elastic-net", "instruments": ["ew", "min"], "alphas": 1, "lambdas": 2}
RESAMPLED = {"type": "resampled", "base": "min", "draws": 2}
BACKTEST = {"strategies": ["min"], "window": 12, "refit_every": 12}
# A route, a sound request, and the path to an object in it, in which each bounded field is tried.
PLACES = [
    ("weights", {"strategy": "min"}, ()),
    ("weights", {"strategy": "min"}, ("history",)),
    ("weights", {"strategy": "min", "current_weights": {"A0": 1}, "constraints": {}}, ("constraints",)),
    (
        "weights",
        {"strategy": "min", "constraints": {"groups": [{"name": "g", "assets": ["A0"]}]}},
        ("constraints", "groups", 0),
    ),
    ("weights", {"strategy": {"rule": "min", "covariance": "factor"}}, ("strategy",)),
    ("weights", {"strategy": {"rule": "mv-c", "covariance": "ewma"}}, ("strategy",)),
    ("weights", {"strategy": RESAMPLED | {"scheme": "partition"}}, ("strategy",)),
    ("weights", {"strategy": RESAMPLED | {"sampler": "stationary"}}, ("strategy",)),
    ("weights", {"strategy": RESAMPLED | {"sampler": "parametric"}}, ("strategy",)),
    ("weights", {"strategy": ELASTIC_NET}, ("strategy",)),
    (
        "weights",
        {"strategy": {"type": "blend", "method": "best", "instruments": ["ew", "min"]}},
        ("strategy",),
    ),
    ("backtests", BACKTEST, ()),
    ("frontiers", {"draws": 2, "points": 2}, ()),
]
MODELS = {"history": "History", "constraints": "Constraints", 0: "Group"}
SPECS = {
    "resampled": "ResampledSpec",
    "elastic-net": "ElasticNetSpec",
    "blend": "BlendSpec",
    None: "RuleSpec",
}


def answer(kind, fields, **limits):
    material, limits = Material(json.dumps({"history": HISTORY} | fields).encode()), Limits(**limits)
    return prepare(*read_request(kind, material, limits, None), limits).run()


def code(kind, fields, **limits):
    try:
        answer(kind, fields, **limits)
    except InputError as error:
        return error.faults[0].code
    return "ok"


def edges(schema):
    """Values around each bound of a number, and whether each is allowed."""
    for option in schema.get("anyOf", [schema]):
        for keyword, outward in [
            ("minimum", -1),
            ("maximum", 1),
            ("exclusiveMinimum", -1),
            ("exclusiveMaximum", 1),
        ]:
            if (bound := option.get(keyword)) is not None:
                for side, allowed in [(-outward, True), (0, keyword.islower()), (outward, False)]:
                    beside = math.nextafter(bound, side * math.inf) if side else bound
                    yield int(bound) + side if option["type"] == "integer" else beside, allowed


@pytest.mark.parametrize(("kind", "fields", "path"), PLACES)
def test_bounds_on_numbers(kind, fields, path):
    assert code(kind, fields) == "ok"
    place = request = json.loads(json.dumps({"history": HISTORY} | fields))
    for step in path:
        place = place[step]
    schema = REQUESTS[kind].model_json_schema()
    if path:
        schema = schema["$defs"][MODELS.get(path[-1]) or SPECS[place.get("type")]]
    sound, tried = dict(place), 0
    for name, field in schema["properties"].items():
        for value, allowed in edges(field):
            place.clear()
            place |= sound | {name: value}
            assert (code(kind, request) != "invalid_field") == allowed, (name, value)
            tried += 1
    assert tried


def rules(count):
    return [{"rule": "min", "name": f"S{number}"} for number in range(count)]


def groups(count):
    return [{"name": f"G{number}", "assets": ["A0"], "max": 0.5} for number in range(count)]


@pytest.mark.parametrize(
    ("kind", "limit", "fields"),
    [
        ("instruments", 100, lambda n: {"strategies": rules(n)}),
        ("backtests", 100, lambda n: BACKTEST | {"strategies": rules(n)}),
        ("backtests", 100, lambda n: BACKTEST | {"strategies": rules(n), "benchmark": "min-c"}),
        ("weights", 500, lambda n: {"strategy": "min", "constraints": {"groups": groups(n)}}),
        ("weights", 200, lambda n: {"strategy": "min", "history": HISTORY | {"assets": ["A", "B", n * "é"]}}),
        (
            "weights",
            200,
            lambda n: {"strategy": {"type": "resampled", "base": "ew", "draws": 2, "name": n * "x"}},
        ),
        (
            "weights",
            200,
            lambda n: {
                "strategy": {"type": "blend", "instruments": ["ew", {"rule": "min", "name": n * "x"}]}
            },
        ),
        ("weights", 1000, lambda n: {"strategy": ELASTIC_NET | {"alphas": [(k + 1) / n for k in range(n)]}}),
        ("weights", 500, lambda n: {"strategy": ELASTIC_NET | {"instruments": rules(n)}}),
    ],
)
def test_bounds_on_lengths_and_settings_that_can_be_sent_again(kind, limit, fields):
    assert code(kind, fields(limit - 1)) == "ok"
    result = json.loads(answer(kind, fields(limit)))
    assert code(kind, fields(limit) | result["settings"]) == "ok"
    assert code(kind, fields(limit + 1)) in ("invalid_field", "limit_exceeded")


@pytest.mark.parametrize(
    ("setting", "size"),
    [("max_assets", 3), ("max_periods", 48), ("max_cells", 144), ("max_draws", 2), ("max_instruments", 2)],
)
def test_limits_that_are_settings(setting, size):
    fields = {"strategy": {"type": "blend", "instruments": ["ew", RESAMPLED]}}
    codes = [code("weights", fields, **{setting: limit}) for limit in (size + 1, size, size - 1)]
    assert codes == ["ok", "ok", "limit_exceeded"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("limit", [{"max_assets": 2}, {"max_periods": 47}, {"max_cells": 143}])
def test_a_table_just_past_a_limit_is_refused_before_it_is_parsed(limit, indent):
    unparsable = json.dumps({"history": HISTORY}, indent=indent).encode() + b"}"
    with pytest.raises(InputError, match=next(iter(limit)).upper()):
        read_request("weights", Material(unparsable), Limits(**limit), None)


def test_a_result_is_held_to_its_real_size():
    size = len(answer("weights", {"strategy": "min"}))
    codes = [code("weights", {"strategy": "min"}, max_result_bytes=size + more) for more in (1, 0, -1)]
    assert codes == ["ok", "ok", "limit_exceeded"]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("backtests", BACKTEST | {"refit_every": 1, "with_weights": True}),
        ("instruments", {"strategies": rules(40)}),
        ("frontiers", {"draws": 1, "points": 40}),
    ],
)
def test_long_names_are_refused_before_any_work(kind, fields):
    fields = fields | {"history": HISTORY | {"assets": [200 * letter for letter in "€£¥"]}}
    material, limits = (
        Material(json.dumps(fields).encode()),
        Limits(max_result_bytes=len(answer(kind, fields)) // 2),
    )
    with pytest.raises(InputError, match="MAX_RESULT_BYTES"):
        prepare(*read_request(kind, material, limits, None), limits)


def test_faults_and_suggestions_are_bounded_for_the_whole_request():
    wrong = [{"name": f"G{group}", "assets": [f"A{group}.{k}" for k in range(12)]} for group in range(66)]
    with pytest.raises(InputError) as refusal:
        answer("weights", {"strategy": "min", "constraints": {"groups": wrong}})
    *named, last = refusal.value.faults
    assert (len(named) + 1, last.code) == (MOST_FAULTS, "more_faults")
    assert "'A0'" in named[0].message


@pytest.mark.parametrize(
    ("limit", "send"),
    [
        (1000, lambda client, n: client.get(f"/v1/jobs?limit={n}")),
        (200, lambda client, n: client.get(f"/v1/datasets?limit={n}")),
        (64, lambda client, n: client.get(f"/v1/jobs?before={n * 'f'}")),
        (
            255,
            lambda client, n: client.post("/v1/weights", json=quick(), headers={"Idempotency-Key": n * "k"}),
        ),
        (
            10 * 366 * 86400,
            lambda client, n: client.post(f"/v1/datasets?expires_in={n}", json={"history": HISTORY}),
        ),
    ],
)
def test_limits_of_the_routes(client, limit, send):
    assert [send(client, size).is_success for size in (limit - 1, limit)] == [True, True]
    problem(send(client, limit + 1), 422, "invalid_field")


def test_a_worker_runs_a_backtest_of_the_most_strategies(client):
    body = BACKTEST | {"history": HISTORY, "strategies": rules(100), "benchmark": "min-c"}
    job = client.post("/v1/backtests", json=body, headers=ASYNC).json()
    assert len(client.get(job["links"]["result"], headers=PATIENT).json()["strategies"]) == 102
