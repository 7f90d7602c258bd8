"""Odd histories meet odd requests: the outcome is an answer or a refusal, never a crash."""

import numpy as np
import pytest

from tangency.catalogue import RULES, SamplerName
from tangency.errors import InputError
from tests.asking import ask, external, market


def odd_history(rng):
    frame = market(rng.choice([2, 5, 26, 26, 45, 60, 60]), rng.choice([1, 2, 3, 7, 30]), rng.integers(1000))
    periods, assets = frame.shape
    for damage in rng.integers(14, size=3):
        column, row = rng.integers(assets), rng.integers(periods)
        match damage:
            case 0:
                frame.iloc[:row, column] = np.nan
            case 1:
                frame.iloc[row:, column] = np.nan
            case 2:
                frame.iloc[row:, column] = 0.0
            case 3:
                frame.iloc[:, column] = frame.iloc[:, 0] * rng.choice([1, -1])
            case 4:
                frame.iloc[row, column] = rng.choice([-1, 50, np.nan])
            case 5:
                frame = frame - frame.mean()
            case 6:
                frame = frame.round(1)
            case 7:
                frame.iloc[:row] = 0.0
    return frame


def odd_strategy(rng, frame, nested=False):
    def pick(*options):
        return options[rng.integers(len(options))]

    rule = {"type": "rule", "rule": pick(*RULES), "lookback": pick(None, None, 2, 15)}
    if "covariance" in RULES[rule["rule"]].options:
        rule["covariance"] = pick("sample", "ledoit-wolf", "oas", "ewma", "qis")
    redrawn = {"scheme": pick("bagging", "subset-bagging"), "sampler": pick(*SamplerName.__args__)}
    cut = {"scheme": pick("subset", "partition"), "subset_size": pick(None, 1, 2, 100)}
    resampled = {"type": "resampled", "base": rule, "draws": pick(1, 2, 25), **pick(redrawn, cut)}
    single = pick(rule, rule, resampled, resampled, external(frame[rng.integers(len(frame)) :], name=None))
    if nested:
        return single
    members = {"instruments": pick(None, [odd_strategy(rng, frame, True) for _ in range(pick(1, 3))])}
    members["min_history"] = pick(None, 0, 4)
    net = {"type": "elastic-net", "preset": pick("robust", "paper"), "alphas": 2, "lambdas": 4, **members}
    return pick(
        single, single, "robust", net, {"type": "blend", "method": pick("average", "best", "ols"), **members}
    )


def odd_request(rng):
    frame, kind = odd_history(rng), rng.choice(["weights", "instruments", "backtests", "frontiers"])
    limits = [None, None, {"long_only": True}, {"max_weight": 0.5}, {"max_gross": 1.5, "max_turnover": 0.1}]
    fields = {"window": rng.choice([None, None, 2, 12, 20]), "constraints": rng.choice(limits)}
    fields |= {"factors": ["A00"], "history": {"risk_free_annual": 0, "unit": "decimal", "kind": "returns"}}
    if kind == "weights":
        fields["strategy"] = odd_strategy(rng, frame)
        if rng.random() < 0.4:
            fields |= {
                "current_weights": {"A00": rng.choice([1.0, 0.3, -0.2])},
                "frozen": ["A00"] * rng.integers(2),
            }
    elif kind == "frontiers":
        fields |= {
            "points": 3,
            "draws": 5,
            "sampler": rng.choice(SamplerName.__args__),
            "portfolio": {"A00": 1},
        }
    else:
        fields["strategies"] = [odd_strategy(rng, frame) for _ in range(2)]
    return kind, frame, fields


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_odd_requests_get_an_answer_or_a_refusal(seed):
    rng, outcomes = np.random.default_rng(seed), []
    for _ in range(150):
        kind, frame, fields = odd_request(rng)
        try:
            outcomes.append(ask(kind, frame, **fields)["kind"])
        except InputError:
            outcomes.append("refused")
    assert len(set(outcomes)) == 5
