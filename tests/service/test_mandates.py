"""What constraints may and may not do to a portfolio, through HTTP."""

import numpy as np
import pandas as pd
import pytest

from tests.asking import by_name, history_of, market, warnings_of
from tests.service.calls import PATIENT

FRAME = market(96, 6)
NAMES = list(FRAME)
NEUTRAL = {"A00": 0.5, "A01": -0.5}


@pytest.fixture
def post(client):
    def post(kind, frame=FRAME, status=200, history=None, **fields):
        body = {"history": history_of(frame, **history or {}), **fields}
        response = client.post(f"/v1/{kind}", json=body, headers=PATIENT)
        assert response.status_code == status, response.text
        return response.json()

    return post


def dated(weights, days=FRAME.index, name="model"):
    rows = {"dates": [str(day.date()) for day in days], "weights": [list(weights.values())] * len(days)}
    return {"type": "external", "name": name, "assets": list(weights), **rows}


def fixed(weights, name="model"):
    return {"type": "fixed", "name": name, "weights": weights}


def held(result):
    return {name: weight for name, weight in result["weights"].items() if weight}


@pytest.mark.parametrize("own", [dated, fixed])
def test_the_callers_benchmark_is_never_constrained(post, own):
    strategies = ["min-c", own({"A00": 0.6, "A01": 0.4}, name="60/40")]
    limits = {"max_weight": 0.25, "max_turnover": 0.01}
    result = post("backtests", strategies=strategies, benchmark="60/40", constraints=limits, cost_bps=0)
    assert by_name(result)["60/40"]["returns"] == pytest.approx(FRAME[48:][["A00", "A01"]] @ [0.6, 0.4])
    assert "benchmark_unconstrained" in warnings_of(result)


@pytest.mark.parametrize("own", [dated, fixed])
@pytest.mark.parametrize("book", [NEUTRAL, {"A00": 0.3, "A01": 0.2}, {"A00": 1.0, "A01": 0.5}, {"A00": -0.4}])
def test_a_model_that_meets_its_constraints_is_not_moved(post, own, book):
    alone = post("weights", strategy=own(book), constraints={"max_gross": 2})
    assert (held(alone), alone["target"], alone["binding"]) == (book, None, [])
    assert alone["cash"] == pytest.approx(1 - sum(book.values()))
    for kind in ({"type": "elastic-net"}, {"type": "blend"}):
        mixed = post("weights", strategy=kind | {"instruments": [own(book)]}, constraints={"max_gross": 2})
        assert held(mixed) == pytest.approx(book)


def test_a_moved_model_keeps_its_net_and_says_what_it_wanted(post):
    result = post("weights", strategy=fixed(NEUTRAL), constraints={"max_weight": 0.3})
    assert result["net_exposure"] == pytest.approx(0, abs=1e-12)
    assert held(result["target"]) == NEUTRAL
    assert result["target"]["tracking_error_annual"] > 0
    assert result["binding"] == [{"constraint": "max_weight", "asset": "A00"}]
    assert "target_moved" in warnings_of(result)


@pytest.mark.parametrize(
    "strategy", ["robust", "min-c", "utility", "hrp", "mv-c", fixed({"A00": 0.6, "A01": 0.4})]
)
def test_a_limit_on_the_net_scales_the_target(post, strategy):
    whole = pd.Series(post("weights", strategy=strategy)["weights"])
    for limits, net in [({"max_net": 0.8}, 0.8), ({"min_net": 1.2}, 1.2), ({"min_net": 0, "max_net": 2}, 1)]:
        result = post("weights", strategy=strategy, constraints=limits)
        assert result["weights"] == pytest.approx((net * whole).to_dict(), abs=1e-9)
        assert result["cash"] == pytest.approx(1 - net)


def test_caps_that_add_up_to_less_than_all_leave_cash_once_it_is_allowed(post):
    assert "min_net" in post("weights", status=422, constraints={"max_weight": 0.1})["detail"]
    result = post("weights", constraints={"max_weight": 0.1, "min_net": 0})
    assert result["weights"] == pytest.approx(dict.fromkeys(NAMES, 0.1))


@pytest.mark.parametrize("strategy", [{}, {"strategy": "ew"}, {"strategy": {"type": "optimal"}}])
def test_buying_with_cash_counts_as_turnover(post, strategy):
    holdings = {"A00": 0.4, "A01": 0.4}
    result = post("weights", current_weights=holdings, constraints={"max_turnover": 0.05}, **strategy)
    assert (result["turnover"], result["cash"]) == pytest.approx((0.05, 0.15))
    assert "turnover_exceeded" not in warnings_of(result)
    assert post("weights", current_weights={}, constraints={"max_turnover": 0.05}, **strategy)["cash"] == 0
    insisted = {"max_turnover": 0.05, "min_net": 1}
    assert (
        "0.2"
        in post("weights", status=422, current_weights=holdings, constraints=insisted, **strategy)["detail"]
    )


def test_a_limit_on_a_column_that_is_left_out_is_told_of(post):
    group = {"groups": [{"name": "safe", "assets": ["A00", "A01"], "min": 0.3}]}
    result = post("weights", history={"exclude": ["A00"]}, constraints=group)
    assert warnings_of(result)["limit_on_absent_asset"]["assets"] == ["A00"]
    young = FRAME.assign(A05=FRAME.A05[30:])
    result = post("backtests", young, strategies=["ew"], constraints={"min_weight_by_asset": {"A05": 0.3}})
    assert warnings_of(result)["limit_on_absent_asset"]["assets"] == ["A05"]


def test_a_request_that_names_no_strategy_is_long_only_unless_it_asks_for_shorts(post):
    plain = post("weights")
    assert plain["settings"]["constraints"]["long_only"]
    assert plain["weights"] == post("weights", strategy="robust", constraints={"long_only": True})["weights"]
    assert post("weights", **plain["settings"])["weights"] == plain["weights"]
    free = post("weights", strategy="robust")
    assert min(free["weights"].values()) < 0 <= min(plain["weights"].values())
    assert post("weights", constraints={"long_only": False})["weights"] == free["weights"]
    for limits in ({"max_gross": 1.6}, {"min_weight": -0.5}, {"min_weight_by_asset": {"A00": -0.1}}):
        assert not post("weights", constraints=limits)["settings"]["constraints"]["long_only"]
    assert {one["metrics"]["max_gross_exposure"] < 1 + 1e-9 for one in post("backtests")["strategies"]} == {
        True
    }


@pytest.mark.parametrize(
    "fields",
    [
        {"constraints": {"max_weight": 5}},
        {"strategy": "min", "constraints": {"min_weight": 0, "max_weight": 5}},
        {"strategy": "min", "constraints": {"max_gross": 1.6, "max_weight_by_asset": {"A00": 5}}},
        {"strategy": "hrp", "constraints": {"max_weight": 1.5}},
        {"constraints": {"groups": [{"name": "G", "assets": NAMES[:2], "max": 30}]}},
        {"constraints": {"max_turnover": 5}},
        {"constraints": {"max_volatility": 10}},
        {"constraints": {"max_net": 80}},
    ],
)
def test_a_limit_in_percent_is_refused(post, fields):
    assert post("weights", status=422, **fields)["code"] == "implausible_weights"


def test_an_external_model_trades_on_its_own_dates_alone(post):
    days = market(400, 2, freq="B")
    ends = days.index.to_series().groupby(days.index.to_period("M")).max()[:-1]
    model = dated({"A00": 0.6, "A01": 0.4}, ends)
    result = post("backtests", days, strategies=[model], window=60, with_weights=True)
    found = [refit["as_of"] for refit in by_name(result)["model"]["refits"]]
    assert found == [str(days.index[59].date()), *(day for day in model["dates"] if day > found[0])]


def test_a_conflict_names_the_assets_that_were_left_out_and_the_end_that_has_them_all(post):
    frame = FRAME.iloc[:, :3].assign(A01=FRAME.A01[:-3], A02=FRAME.A02[:-6])
    fields = {"strategy": "min-c", "constraints": {"max_weight": 0.4}}
    detail, end = post("weights", frame, status=422, **fields)["detail"], str(frame.index[-7].date())
    assert all(word in detail for word in ("A01", "A02", end))
    assert max(post("weights", frame, history={"end": end}, **fields)["weights"].values()) <= 0.4


def test_a_holding_with_no_history_is_sold_or_kept(post):
    holdings = {"A00": 0.7, "Old fund": 0.3}
    sold = post("weights", strategy="ew", current_weights=holdings)
    assert (sold["trades"]["Old fund"], "Old fund" in sold["weights"]) == (-0.3, False)
    assert sold["turnover"] == pytest.approx(np.abs(list(sold["trades"].values())).sum())
    kept = post("weights", current_weights=holdings, frozen=["Old fund"])
    assert (kept["weights"]["Old fund"], kept["trades"]["Old fund"], kept["cash"]) == (0.3, 0, 0)
    assert "risk_not_measured" in warnings_of(kept)
    assert "'A01'" in post("weights", status=422, current_weights={"A00": 0.7, "a01": 0.3})["detail"]


def test_a_frozen_position_over_its_cap_stays_and_its_group_gets_no_more(post):
    limits = {"max_weight": 0.25, "groups": [{"name": "G", "assets": NAMES[:2], "max": 0.3}]}
    result = post("weights", current_weights={"A00": 0.4}, frozen=["A00"], constraints=limits)
    assert (result["weights"]["A00"], result["weights"]["A01"], result["cash"]) == (0.4, 0, 0)
    assert warnings_of(result)["frozen_outside_limits"]["assets"] == ["A00"]


def test_a_ban_may_name_any_asset_but_not_a_misspelt_one(post):
    assert (
        post("weights", constraints={"max_weight_by_asset": {"Tobacco Co": 0}})["weights"]
        == post("weights")["weights"]
    )
    for limits in ({"a-03": 0}, {"Tobacco Co": 0.1}):
        assert (
            post("weights", status=422, constraints={"max_weight_by_asset": limits})["code"]
            == "unknown_asset"
        )
