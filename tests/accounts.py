"""Made-up requests for orders, and the rules that every answer must keep."""

import warnings
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

import tangency
from tests.asking import market

LEGACY = "OLDCO"


def rebalanced(frame, **fields):
    with warnings.catch_warnings(action="ignore"):
        return tangency.rebalance(frame, kind="excess_returns", **fields).to_dict()


def random_request(seed, accounts=12):
    """A history, and a request whose accounts mix holdings, cash, bans and limits."""
    chance = np.random.default_rng(seed)
    frame = market(80, int(chance.choice([3, 5, 9, 16])), seed)
    names, size = list(frame), frame.shape[1]
    prices = dict(zip([*names, LEGACY], chance.lognormal(4.3, 0.9, size + 1).round(2).tolist(), strict=True))
    lots = {name: float(chance.choice([0, 10])) for name in names if chance.random() < 0.2}
    target = chance.dirichlet(np.ones(size)) * (np.arange(size) != chance.integers(2 * size))

    def some(share, among=names):
        return [name for name in among if chance.random() < share]

    def account(number):
        wealth, fields = 10 ** chance.uniform(3.3, 7), {}
        mix = dict(zip(names, chance.dirichlet(np.ones(size)) * chance.choice([0, 0.9, 1, 1]), strict=True))
        mix |= {LEGACY: 0.1} if chance.random() < 0.2 else {}
        positions = {name: np.floor(wealth * share / prices[name]) for name, share in mix.items()}
        positions[names[0]] += 0.375 * (chance.random() < 0.15)
        limits = {
            "max_weight": 1.6 / size,
            "max_weight_by_asset": {names[-1]: 0},
            "min_weight_by_asset": {names[1]: 0.15},
            "groups": [{"name": "first", "assets": names[: size // 2], "min": 0.1, "max": 0.25}],
            "max_net": 0.85,
            "max_turnover": 0.3,
            "max_trade_by_asset": {names[1]: 0.2},
            "max_assets": size // 2 + 1,
            "min_position": 0.04,
            "max_volatility": 0.16,
            "max_cvar": 0.1,
        }
        if chosen := {name: limits[name] for name in some(0.1, limits)}:
            fields["constraints"] = (
                chosen | {"min_net": 0} if {"max_volatility", "max_cvar"} & chosen.keys() else chosen
            )
        for ban in some(0.15, ["frozen", "no_buy", "no_sell"]):
            fields[ban] = some(0.25, [*names, LEGACY])
        fields["min_cash"] = round(wealth * chance.choice([0, 0, 0.03]), 2)
        cash = round(wealth * (chance.choice([0, 0.02, -0.15]) if mix[names[0]] else 1), 2)
        return {"id": f"a-{number}", "cash": cash, "positions": positions, **fields}

    return frame, {
        "strategy": {"type": "fixed", "weights": dict(zip(names, target / target.sum(), strict=True))},
        "prices": prices,
        "lot_size": float(chance.choice([1, 1, 1, 0])),
        "lot_sizes": lots,
        "cost_bps": float(chance.choice([0, 5, 30])),
        "min_order_value": float(chance.choice([0, 0, 150])),
        "accounts": [account(number) for number in range(accounts)],
    }


def exact(number):
    return Decimal(str(number))


def cents(amount):
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def check_books(request, sent, got):
    """From the orders alone: positions, cash and every limit, as shares of the value after costs."""
    prices, positions, cash, traded = request["prices"], dict(sent["positions"]), exact(sent["cash"]), {}
    assert [order["side"] for order in got["orders"]] == sorted(
        (o["side"] for o in got["orders"]), reverse=True
    )
    for order in got["orders"]:
        name, sign = order["asset"], 1 if order["side"] == "buy" else -1
        assert name not in traded
        assert name not in sent.get("frozen", []) + sent.get(f"no_{order['side']}", [])
        assert order["price"] == prices[name]
        assert exact(order["value"]) == cents(exact(order["quantity"]) * exact(prices[name]))
        assert order["value"] >= request["min_order_value"] - 1e-6
        positions[name], traded[name] = positions.get(name, 0) + sign * order["quantity"], order["value"]
        cash -= sign * exact(order["value"])
        lot = request["lot_sizes"].get(name, request["lot_size"])
        assert not lot or order["quantity"] % lot == 0 or positions[name] == 0
    assert exact(got["cost"]) == cents(sum(map(exact, traded.values())) * exact(request["cost_bps"]) / 10_000)
    assert exact(got["cash"]) == cash - exact(got["cost"])
    assert got["positions"] == pytest.approx(
        {name: held for name, held in positions.items() if abs(held) > 1e-9}
    )
    assert got["cash"] >= sent["min_cash"]
    assert min(got["positions"].values(), default=0) >= 0

    value = got["cash"] + sum(shares * prices[name] for name, shares in got["positions"].items())
    weights = {name: shares * prices[name] / value for name, shares in got["positions"].items()}
    assert got["weights"] == pytest.approx(weights, abs=1e-11)
    _check_limits(
        sent, got, weights, {name: amount / value for name, amount in traded.items() if name != LEGACY}
    )


def _check_limits(sent, got, weights, trades):
    limits, codes = sent.get("constraints", {}), {warning["code"] for warning in got["warnings"]}
    bought = {order["asset"] for order in got["orders"] if order["side"] == "buy"}
    caps = [
        ([name], limits.get("max_weight_by_asset", {}).get(name, limits.get("max_weight", 1)))
        for name in weights
    ]
    caps += [(group["assets"], group["max"]) for group in limits.get("groups", [])]
    for members, cap in caps:
        if sum(weights.get(name, 0) for name in members) > cap + 1e-9:
            assert "frozen_outside_limits" in codes
            assert "min_weight_by_asset" in limits or "min_position" in limits or not bought & set(members)
    floors = [([name], floor) for name, floor in limits.get("min_weight_by_asset", {}).items()]
    floors += [(group["assets"], group["min"]) for group in limits.get("groups", [])]
    frozen = {LEGACY, *sent.get("frozen", []), *set(sent.get("no_buy", [])) & set(sent.get("no_sell", []))}
    floors += [([name], limits.get("min_position", 0)) for name in weights.keys() - frozen]
    if any(sum(weights.get(name, 0) for name in members) < floor - 1e-9 for members, floor in floors):
        assert "lower_limit_not_met" in codes
    assert sum(weights.values()) <= limits.get("max_net", 1) + 1e-9
    assert len(weights) <= limits.get("max_assets", np.inf)
    assert got["volatility_annual"] <= limits.get("max_volatility", np.inf) + 1e-9
    assert all(
        trades.get(name, 0) <= most + 1e-9 for name, most in limits.get("max_trade_by_asset", {}).items()
    )
    if any(sent["positions"].values()) and sum(trades.values()) > limits.get("max_turnover", np.inf) + 1e-9:
        assert "turnover_exceeded" in codes


def sent_again(request, answer):
    """The request with each solved account as it ended, but for those that the manual says may have more to do."""

    def may_trade_again(sent, got):
        is_capped = {"max_turnover", "max_trade_by_asset"} & sent.get("constraints", {}).keys()
        return is_capped or any(warning["code"] == "more_to_trade" for warning in got["warnings"])

    accounts = [
        sent | {"cash": got["cash"], "positions": got["positions"]}
        for sent, got in zip(request["accounts"], answer["accounts"], strict=True)
        if not got["error"] and not may_trade_again(sent, got)
    ]
    return request | {"accounts": accounts}
