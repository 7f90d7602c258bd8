import json

import numpy as np
import pytest

from tangency.limits import Limits
from tangency.plans import evaluation, work
from tests.asking import ask, market, plan_of, refused
from tests.strategies import every_strategy

FRAME = market(90, 6)
FIELDS = {"window": 40, "factors": ["A00"]}
REQUESTS = [
    ("weights", {"constraints": {"long_only": True}}),
    (
        "weights",
        {"strategy": {"type": "resampled", "base": "min-c", "scheme": "subset-bagging", "draws": 450}},
    ),
    ("weights", {"strategy": {"type": "resampled", "base": "min-c", "scheme": "partition"}}),
    ("instruments", {"strategies": every_strategy(FRAME), **FIELDS}),
    ("backtests", {"strategies": every_strategy(FRAME), "refit_every": 9, **FIELDS}),
    ("backtests", {"strategies": ["robust", "dm", "hrp"], "constraints": {"max_turnover": 0.05}}),
    ("frontiers", {"sampler": "stationary", "portfolio": {"A00": 1}}),
]


def numbers(value):
    if isinstance(value, dict | list):
        return [
            number
            for item in (value.values() if isinstance(value, dict) else value)
            for number in numbers(item)
        ]
    return [value] if isinstance(value, float) else []


@pytest.mark.parametrize(("kind", "fields"), REQUESTS)
def test_parts_run_in_any_order_on_separate_copies_give_the_same_answer(kind, fields, monkeypatch):
    whole = ask(kind, FRAME, **fields)
    monkeypatch.setattr(work, "SHORTEST_PART", 1e-4)
    monkeypatch.setattr(evaluation, "SHORTEST_PART", 1e-4)
    monkeypatch.setattr(evaluation, "HEAVY_WINDOW", 0)
    plan, outputs = plan_of(kind, FRAME, **fields), []
    copies = [type(plan)(plan.settings, plan.history) for _ in range(2)]
    for stage, count in enumerate(plan.parts):
        done = [
            copies[index % 2].run_part(stage, index, outputs.__getitem__) for index in reversed(range(count))
        ]
        outputs.append(done[::-1])
    assert max(plan.parts) > 1
    assert outputs[-1] == [plan.run()]
    np.testing.assert_allclose(numbers(json.loads(outputs[-1][0])), numbers(whole), atol=1e-9)


@pytest.mark.parametrize(("kind", "fields"), REQUESTS)
def test_settings_sent_back_give_the_same_answer(kind, fields):
    result = ask(kind, FRAME, **fields)
    assert ask(kind, FRAME, **result["settings"]) == result


def test_pinned_settings_outlast_a_change_of_the_preset(monkeypatch):
    result = ask("weights", FRAME)
    monkeypatch.setattr("tangency.plans.presets.robust_instruments", lambda *_: ["ew"])
    monkeypatch.setattr(
        "tangency.plans.presets.TUNING", {"robust": {**result["settings"]["strategy"], "lambdas": 3}}
    )
    assert ask("weights", FRAME, **result["settings"])["weights"] == result["weights"]


@pytest.mark.parametrize(
    ("limit", "fields"),
    [
        ("max_draws", {"strategies": [{"type": "resampled", "base": "ew"}]}),
        ("max_instruments", {}),
        ("max_result_bytes", {}),
        ("max_work_seconds", {"strategies": [{"type": "elastic-net", "alphas": 1000, "lambdas": 1000}]}),
    ],
)
def test_a_limit_is_named(limit, fields):
    assert (
        limit.upper() in refused("backtests", FRAME, limits=Limits(**{limit: 2}), **fields)["limit_exceeded"]
    )


def test_the_default_cap_on_work_admits_the_papers_backtest_ten_times_over():
    plan = plan_of("backtests", market(1080, 37), strategies=["paper"], factors=["A00"])
    assert 10 * plan.seconds < Limits().max_work_seconds
