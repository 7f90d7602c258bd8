"""Orders, through the Python call: their rules on seeded random accounts, enumeration, and the routine cases."""

import re
from itertools import product

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf

from api_schemas.rebalances import RebalanceResult
from tangency.errors import InputError
from tangency.limits import Limits
from tangency.trading import lots
from tests.accounts import check_books, random_request, rebalanced, sent_again
from tests.asking import ask, market, refused

FRAME = market(80, 3).set_axis(["SPY", "IEF", "GLD"], axis=1)
PRICES = {"SPY": 500.0, "IEF": 100.0, "GLD": 200.0, "OLDCO": 10.0}
MIX = {"type": "fixed", "weights": {"SPY": 0.6, "IEF": 0.4}}


def one(account, **fields):
    request = {"strategy": MIX, "prices": PRICES, "accounts": [{"id": "a", **account}]} | fields
    return rebalanced(FRAME, **request)["accounts"][0]


def codes(account):
    return [warning["code"] for warning in account["warnings"]]


@pytest.mark.parametrize("seed", [*range(8), 22, 87, 272, 280, 349, 406, 474, 493])
def test_the_books_balance_the_limits_hold_and_a_result_sent_again_gives_no_orders(seed):
    frame, request = random_request(seed)
    answer = rebalanced(frame, **request)
    assert RebalanceResult.model_validate(answer).model_dump(mode="json")["accounts"] == answer["accounts"]
    solved = [
        pair for pair in zip(request["accounts"], answer["accounts"], strict=True) if not pair[1]["error"]
    ]
    assert len(solved) >= 10
    assert sum("more_to_trade" in codes(got) for _, got in solved) == (seed in (3, 474))
    for sent, got in solved:
        check_books(request, sent, got)
    orders = [order for _, got in solved for order in got["orders"]]
    for total in answer["totals"]:
        own = [order for order in orders if order["asset"] == total["asset"]]
        assert total["bought"] - total["sold"] == pytest.approx(
            sum(order["quantity"] * (1 if order["side"] == "buy" else -1) for order in own)
        )
    again = rebalanced(frame, **sent_again(request, answer))["accounts"]
    assert [(account["orders"], account["error"]) for account in again] == [([], None)] * len(again)
    alone = rebalanced(frame, **request | {"accounts": request["accounts"][-1:]})
    assert alone["accounts"] == answer["accounts"][-1:]


def test_only_the_first_few_misspelt_bans_are_sought():
    account = one({"cash": 50_000, "no_buy": [f"SPY{'.' * dots}" for dots in range(1, 40)]})
    assert account["error"]["message"].count("Did you mean") == 10


def test_groups_need_no_kernel_but_the_one_that_a_start_loads():
    groups = [{"name": name, "assets": [name, "GLD"], "max": 0.7} for name in ("SPY", "IEF")]
    for constraints in ({}, {"groups": groups}):
        assert one({"cash": 50_000}, constraints=constraints)["orders"]
    assert len(lots._descend.signatures) == 1


@pytest.mark.parametrize("seed", range(6))
def test_no_whole_lots_track_better(seed):
    chance, frame = np.random.default_rng(seed), market(80, 4, seed)
    target, prices = chance.dirichlet(np.full(4, 3)), chance.uniform(150, 600, 4).round(2)
    cashes, covariance = chance.uniform(1000, 3000, 8).round(2), ledoit_wolf(frame.to_numpy())[0]
    answer = rebalanced(
        frame,
        strategy={"type": "fixed", "weights": dict(zip(frame, target, strict=True))},
        prices=dict(zip(frame, prices, strict=True)),
        accounts=[{"id": str(cash), "cash": cash, "constraints": {"max_weight": 0.6}} for cash in cashes],
    )
    for cash, account in zip(cashes, answer["accounts"], strict=True):
        every = (
            np.array(list(product(*(range(int(0.6 * cash / price) + 1) for price in prices)))) * prices / cash
        )
        gaps = every[(every.sum(axis=1) <= 1) & (every.sum(axis=1) >= 1 - prices.max() / cash)] - target
        own = np.array([account["weights"].get(name, 0) for name in frame]) - target
        assert own @ covariance @ own == pytest.approx(np.vecdot(gaps @ covariance, gaps).min(), rel=1e-6)


def test_cash_that_fits_exactly_is_spent_exactly_and_fractions_give_the_target():
    assert one({"cash": 10_000})["positions"] == {"SPY": 12, "IEF": 40}
    assert one({"cash": 10_000})["cash"] == 0
    assert one({"cash": 777.77}, lot_size=0)["weights"] == pytest.approx(MIX["weights"], abs=1e-6)


def test_with_costs_fractions_agree_with_the_weights_route():
    fields = {"strategy": MIX, "cost_bps": 20, "constraints": {"long_only": True}}
    weights = ask("weights", FRAME, current_weights={"SPY": 0.8, "GLD": 0.2}, **fields)["weights"]
    account = one({"positions": {"SPY": 1600, "GLD": 1000}}, lot_size=0, **fields)
    assert {name: account["weights"].get(name, 0) for name in weights} == pytest.approx(weights, abs=1e-3)


def test_a_holding_with_no_history_is_sold_unless_it_is_frozen():
    account = {"cash": 9_000, "positions": {"OLDCO": 100}}
    assert one(account)["positions"] == {"SPY": 12, "IEF": 40}
    kept = one(account | {"cash": 10_000, "frozen": ["OLDCO"]})
    assert (kept["positions"], codes(kept)) == ({"SPY": 12, "IEF": 40, "OLDCO": 100}, ["risk_not_measured"])


def test_a_frozen_position_above_its_cap_stays():
    account = one(
        {"cash": 2_000, "positions": {"SPY": 16}, "frozen": ["SPY"], "constraints": {"max_weight": 0.6}}
    )
    assert (account["positions"]["SPY"], codes(account)) == (16, ["frozen_outside_limits"])


def test_a_floor_that_no_lot_meets_is_a_warning():
    limits = {"min_weight_by_asset": {"GLD": 0.05}, "max_weight_by_asset": {"GLD": 0.1}}
    account = one({"cash": 10_000, "constraints": limits}, lot_sizes={"GLD": 10})
    assert ("GLD" in account["positions"], codes(account)) == (False, ["lower_limit_not_met"])


def test_amounts_are_in_cents_and_their_rounding_overdraws_nothing():
    prices = {"SPY": 1.005, "IEF": 1.005}
    assert one({"positions": {"SPY": 1}, "cash": -1}, prices=prices)["orders"][0]["value"] == 1.01
    even = {"type": "fixed", "weights": {"SPY": 0.5, "IEF": 0.5}}
    account = one({"cash": 202 * 1.005}, prices=prices, strategy=even)
    assert account["cash"] == round(203.01 - sum(order["value"] for order in account["orders"]), 2) >= 0


def test_dust_that_cannot_be_sold_is_not_built_up_to_the_least_position():
    held = {"cash": 1e6, "positions": {"GLD": 0.25}, "constraints": {"min_position": 0.04}}
    account = one(held, min_order_value=150)
    assert (account["positions"]["GLD"], codes(account)) == (0.25, ["lower_limit_not_met"])


@pytest.mark.parametrize(("seed", "number"), [(70, 6), (71, 11), (230, 10)])
def test_a_cap_on_turnover_gives_way_to_the_last_cent_of_a_withdrawal(seed, number):
    frame, request = random_request(seed)
    sent = request["accounts"][number]
    (got,) = rebalanced(frame, **request | {"accounts": [sent]})["accounts"]
    assert got["error"] is None
    check_books(request, sent, got)


@pytest.mark.parametrize("cost_bps", [0, 5])
def test_a_cap_on_turnover_gives_way_to_the_least_order_that_meets_a_cap(cost_bps):
    limits = {"max_weight": 0.505, "max_turnover": 0.011}
    held = {"positions": {"SPY": 102, "IEF": 490}, "constraints": limits}
    account = one(held, min_order_value=2000, cost_bps=cost_bps)
    assert account["weights"]["SPY"] <= 0.505
    assert codes(account) == ["turnover_exceeded"]


def test_a_cap_on_turnover_that_bars_the_way_to_cash_is_named():
    held = {"positions": {"SPY": 120, "IEF": 400}}
    limits = {"min_net": 0, "max_turnover": 0.1, "max_volatility": one(held)["volatility_annual"] / 2}
    assert "max_turnover must allow" in one(held | {"constraints": limits})["error"]["message"]


def test_too_many_accounts_for_the_result_are_refused_with_a_number_that_fits():
    accounts = [{"id": f"a-{number}", "cash": 1e5} for number in range(130)]
    fields = {"strategy": MIX, "prices": PRICES, "limits": Limits(max_result_bytes=40_000)}
    with pytest.raises(InputError, match="130 accounts would take") as caught:
        ask("rebalances", FRAME, accounts=accounts, **fields)
    count = int(re.search(r"Send about (\d+)", str(caught.value))[1])
    assert len(ask("rebalances", FRAME, accounts=accounts[:count], **fields)["accounts"]) == count > 30


def test_withdrawing_everything_sells_everything():
    account = one({"cash": -5_250, "positions": {"SPY": 10.5}})
    assert (account["positions"], account["cash"], account["orders"][0]["quantity"]) == ({}, 0, 10.5)


@pytest.mark.parametrize(
    ("account", "code"),
    [
        ({"cash": -6_000, "positions": {"SPY": 10}}, "insufficient_cash"),
        ({"positions": {"NOPRICE": 10}}, "missing_price"),
        ({"positions": {"spy": 10}}, "unknown_asset"),
        ({"positions": {"\uff33PY": 10}}, "unknown_asset"),
        ({"cash": 5_000, "no_buy": ["SYP"]}, "unknown_asset"),
        ({"cash": 5_000, "constraints": {"max_weight": 0.2}}, "infeasible_constraints"),
    ],
)
def test_one_bad_account_spares_the_rest(account, code):
    accounts = [{"id": "bad", **account}, {"id": "good", "cash": 10_000, "no_buy": ["TOBACCO"]}]
    answer = rebalanced(FRAME, strategy=MIX, prices=PRICES, accounts=accounts)
    bad, good = answer["accounts"]
    assert (bad["error"]["code"], bad["orders"], good["positions"]) == (code, [], {"SPY": 12, "IEF": 40})
    assert "accounts_failed" in codes(answer)


def test_prices_come_from_the_history_unless_they_are_stale():
    prices = 100 * (1 + market(300, 3, freq="B")).cumprod()
    quotes = prices.iloc[-1].round(2)
    prices.iloc[-1] = [quotes.iloc[0], np.nextafter(quotes.iloc[1], 0), float(np.float32(quotes.iloc[2]))]
    fields = {"history": {"kind": "prices"}, "accounts": [{"id": "a", "cash": 1e5}]}
    answer = ask("rebalances", prices, **fields)
    assert answer["settings"]["constraints"]["long_only"]
    assert {order["price"] for order in answer["accounts"][0]["orders"]} == set(quotes)
    prices.iloc[-1, 0] = np.nan
    assert "stale_price" in refused("rebalances", prices, strategy="ew", **fields)


def test_repeated_accounts_too_many_and_a_target_with_no_price_are_refused():
    accounts = [{"id": name, "cash": 1} for name in "aba"]
    assert "repeated_account" in refused("rebalances", FRAME, prices=PRICES, accounts=accounts)
    assert "limit_exceeded" in refused("rebalances", FRAME, accounts=accounts, limits=Limits(max_accounts=2))
    with pytest.raises(InputError, match="no price for IEF"):
        one({"cash": 1}, prices={"SPY": 500})
