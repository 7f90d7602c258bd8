import numpy as np
import pytest

import tangency
from tangency.limits import Limits
from tests.asking import ask, by_name, market, refused, weights_of
from tests.tangency.plans.test_aggregates import cross_validated

STREAMS = {"type": "elastic-net", "instruments": "assets"}
SMALL_GRID = {"alphas": [0.1, 0.6], "lambdas": 3, "lambda_high": 0.5, "lambda_low": 0.05, "best_points": 1}


def staggered(periods, streams):
    frame = market(periods, streams, seed=4) + np.linspace(0, 0.03, streams)
    frame.iloc[:5, -1] = frame.iloc[:3, -2] = np.nan
    return frame


@pytest.mark.parametrize("shape", [(30, 5), (14, 20)], ids=str)
def test_late_streams_are_weighed_as_by_scikit_learn_refits(shape):
    frame = staggered(*shape)
    past = frame.apply(lambda row: row.fillna(row.mean()), axis=1).to_numpy()
    score, expected = cross_validated(past, [0.1, 0.6], np.geomspace(0.5, 0.05, 3), positive=True)[0]
    result = ask("weights", frame, strategy=STREAMS | SMALL_GRID | {"min_history": 8, "shrinkage": 0})
    assert list(result["weights"].values()) == pytest.approx(expected, abs=1e-7)
    assert result["tuning"]["cv_cer"] == pytest.approx(score, abs=1e-9)
    assert result["tuning"]["periods"] == len(frame)
    assert {one["name"]: one["coefficient"] for one in result["instruments"]} == pytest.approx(
        result["weights"]
    )


def test_a_stream_takes_part_from_min_history_until_it_ends():
    frame = market(60, 4)
    frame.iloc[:30, 0] = frame.iloc[50:, 1] = np.nan
    strategy = {"type": "blend", "instruments": "assets", "min_history": 12}
    result = ask("backtests", frame, strategies=[strategy], window=12, with_weights=True)
    refits = by_name(result)["average"]["refits"]
    held = {name: [one["period"] for one in refits if one["weights"][name]] for name in frame}
    assert (held["A02"][0], held["A00"][0], held["A01"][-1]) == (13, 43, 51)
    assert [one["asset"] for one in ask("weights", frame, strategy=strategy)["excluded"]] == ["A01"]


def test_limits_move_the_mix_and_a_net_only_scales_it():
    frame = staggered(60, 6)
    free = weights_of(frame, STREAMS)
    result = ask("weights", frame, strategy=STREAMS, constraints={"long_only": True, "max_weight": 0.2})
    assert free.max() > 0.2
    assert max(result["weights"].values()) == pytest.approx(0.2)
    assert result["target"]["weights"] == pytest.approx(free.to_dict())
    halved = weights_of(frame, STREAMS, constraints={"min_net": 0.5, "max_net": 0.5})
    assert halved.to_numpy() == pytest.approx(free.to_numpy() / 2)


def test_the_estimator_gives_the_same_mix():
    frame = market(80, 6) + np.linspace(0, 0.03, 6)
    fitted = tangency.ElasticNetAggregator().fit(frame)
    assert fitted.elastic_net_share_ > 0
    assert fitted.coef_ == pytest.approx(weights_of(frame, STREAMS).to_numpy())


def test_five_hundred_are_weighed_and_more_are_refused():
    frame = market(24, 501)
    assert weights_of(frame.iloc[:, :500], STREAMS).sum() == pytest.approx(1)
    assert "501 streams" in refused("weights", frame, strategy=STREAMS, limits=Limits())["limit_exceeded"]


def test_streams_take_no_other_instruments():
    assert "option_not_applicable" in refused(
        "weights", market(), strategy=STREAMS | {"extra_instruments": ["ew"]}
    )
