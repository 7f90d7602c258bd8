"""Each stated limit at its value and just past it, and features at ten times their usual size, through HTTP.

    python -m tests.checks.limits [--seconds 60] [WORD...]

Each process is capped in memory. An answer must come in time and keep its request's limits; a refusal, at once.
"""

import argparse
import resource
import sys
import tempfile
import time
from functools import partial

import numpy as np

from tangency.limits import MIB
from tests.asking import external, history_of, market
from tests.running import Server
from tests.service.calls import metric, rebalance

MEMORY = 4096 * MIB
REFUSAL_SECONDS = 3
LONG = {"long_only": True}
HISTORICAL = {"prior": "historical"}


def daily(periods, assets):
    return market(periods, assets, freq="B").round(6)


def asking(kind, frame, **fields):
    return f"/v1/{kind}", {"history": history_of(frame, kind="excess_returns"), **fields}


def optimal(objective="min-risk", **fields):
    return {"type": "optimal", "objective": objective, **fields}


def weights(periods, assets, strategy, **constraints):
    return asking("weights", daily(periods, assets), strategy=strategy, constraints=constraints)


def accounts(count, assets=20, **fields):
    return "/v1/rebalances", rebalance(count, assets) | fields


def streams(count, kind="weights"):
    strategy = {"type": "elastic-net", "instruments": "assets"}
    fields = {"strategy": strategy} if kind == "weights" else {"strategies": [strategy], "refit_every": 60}
    return asking(kind, market(240, count), **fields)


def instruments(count):
    listed = [{"rule": "min", "lookback": 20 + number, "name": f"I{number}"} for number in range(count)]
    strategy = {"type": "elastic-net", "instruments": listed}
    return asking("weights", market(900, 8), strategy=strategy, window=600)


def views(count, confidence):
    frame = daily(500, 500)
    each = [{"assets": {name: 1}, "return": 0.05, "confidence": confidence} for name in frame]
    strategy = optimal("utility", forecast={"prior": "ew", "views": (2 * each)[:count]})
    return asking("weights", frame, strategy=strategy, constraints=LONG)


def groups(count, strategy):
    frame, rng = daily(500, 500), np.random.default_rng(0)
    members = (rng.choice(list(frame), 50, replace=False).tolist() for _ in range(count))
    each = [{"name": f"G{n}", "assets": one, "min": 0.09, "max": 0.11} for n, one in enumerate(members)]
    return asking("weights", frame, strategy=strategy, constraints=LONG | {"groups": each})


def exposures(count, strategy, unit=1.0, assets=500, **more):
    frame, rng = daily(500, assets), np.random.default_rng(0)
    loadings = (dict(zip(frame, unit * rng.uniform(-1, 1, assets), strict=True)) for _ in range(count))
    band = {"min": -unit / assets**0.5 * 2.5, "max": unit / assets**0.5 * 2.5}
    each = [{"name": f"E{n}", "loadings": one, **band} for n, one in enumerate(loadings)]
    return asking("weights", frame, strategy=strategy, constraints=LONG | {"exposures": each} | more)


def own_factors(assets, factors=50, **constraints):
    rng, names = np.random.default_rng(0), [f"S{number}" for number in range(assets)]
    model = {
        "assets": names,
        "exposures": rng.normal(0, 1, (assets, factors)).round(3).tolist(),
        "factor_covariance": (np.eye(factors) * 0.04 / factors).tolist(),
        "specific_variance": rng.uniform(0.03, 0.15, assets).tolist(),
    }
    forecast = {"expected_returns": dict(zip(names, rng.normal(0.06, 0.02, assets), strict=True))}
    strategy = optimal("utility", risk_model=model, forecast=forecast)
    return "/v1/weights", {"strategy": strategy, "constraints": LONG | constraints}


def line_up(count):
    strategies = [optimal(lookback=20 + number, name=f"S{number}") for number in range(count)]
    limits = LONG | {"max_turnover": 0.1}
    return asking("backtests", market(240, 10), strategies=strategies, window=150, constraints=limits)


def desk(periods, assets):
    frame = daily(periods, assets)
    members = np.random.default_rng(0).random((len(frame[::21]), assets)) < 0.9
    membership = {
        "assets": list(frame),
        "dates": history_of(frame[::21])["dates"],
        "values": members.tolist(),
    }
    fields = {"refit_on": "week-end", "lag": 1, "holding_years": 1, "membership": membership}
    fields |= {"impact_by_asset": dict.fromkeys(frame, 0.001), "constraints": LONG | {"max_turnover": 0.2}}
    return asking("backtests", frame, strategies=["min-c", external(frame, every=21)], **fields)


def frontier(points, **fields):
    return asking("frontiers", daily(500, 30), points=points, draws=5, **fields)


# Each limit, and the request of a size.
LIMITS = {
    "accounts": (10_000, accounts),
    "streams": (500, streams),
    "streams in a backtest": (500, partial(streams, kind="backtests")),
    "instruments": (500, instruments),
    "views": (500, partial(views, confidence=0.5)),
    "certain views": (500, partial(views, confidence=1)),
    "groups": (500, partial(groups, strategy=optimal())),
    "groups under CVaR": (500, partial(groups, strategy=optimal(risk_measure="cvar"))),
    "exposures": (500, partial(exposures, strategy="robust")),
    "exposures under budgets": (500, partial(exposures, strategy=optimal("risk-budget"))),
    "factors": (
        500,
        lambda count: weights(700, 700, optimal(covariance="factor", factor_count=count), **LONG),
    ),
    "assets of a risk model": (5000, own_factors),
    "assets of a history": (5000, lambda count: weights(250, count, optimal(), **LONG)),
    "names": (10**6, lambda count: weights(250, 50, optimal(), max_assets=count)),
    "strategies": (100, line_up),
    "points": (500, partial(frontier, risk_measure="cvar")),
}
LARGE = {
    "500 names of 5,000": partial(own_factors, 5000, max_assets=500, max_weight=0.003),
    "50 names of 2,000": partial(weights, 500, 2000, optimal(), max_assets=50, min_position=0.01, **LONG),
    "accounts of 1,000 assets": partial(accounts, 30, 1000),
    "accounts of few names": partial(accounts, 300, 50, constraints=LONG | {"max_assets": 10}),
    "a desk of 500 assets": partial(desk, 1000, 500),
    "a desk of 80 years": partial(desk, 20_000, 20),
    "a neutral book": partial(
        weights, 1000, 1000, optimal("max-ratio", forecast=HISTORICAL), min_net=0, max_net=0, max_gross=2
    ),
    "a target volatility": partial(weights, 500, 2000, "min-c", max_volatility=0.05, min_net=0, **LONG),
    "capped budgets": partial(weights, 500, 3000, optimal("risk-budget"), max_weight=0.0004),
    "bagged CVaR": partial(
        weights, 500, 50, {"type": "resampled", "base": optimal(risk_measure="cvar"), "draws": 1000}, **LONG
    ),
    **{
        f"{measure} of {periods:,} by {assets:,}": partial(
            weights, periods, assets, optimal(risk_measure=measure), **LONG
        )
        for measure in ("semivariance", "mad", "cvar", "cdar", "max-drawdown")
        for periods, assets in ((20_000, 50), (500, 3000))
    },
    **{
        f"long-short {measure} of {periods:,} by {assets:,}": partial(
            weights, periods, assets, optimal(risk_measure=measure), min_weight=-0.01, max_weight=0.05
        )
        for measure in ("semivariance", "cvar", "cdar")
        for periods, assets in ((5000, 50), (250, 1500))
    },
    "two limits on risk": partial(
        weights,
        1000,
        1000,
        optimal("max-return", forecast=HISTORICAL),
        max_volatility=0.1,
        max_cvar=0.012,
        **LONG,
    ),
    **{
        f"loadings of {unit:g}, {name}": partial(exposures, 5, strategy, unit / 20, 30, **more)
        for unit in (1e-12, 2e16)
        for name, strategy, more in (
            ("a rule", "min-c", {}),
            ("CVaR", optimal(risk_measure="cvar"), {}),
            ("few names", optimal(), {"max_assets": 3}),
        )
    },
}


def check_answer(body, answer):
    """Nothing was skipped, and the weights keep the request's limits."""
    assert not answer.get("skipped"), answer["skipped"]
    assert len(answer.get("accounts", [])) == len(body.get("accounts", []))
    for account in answer.get("accounts", []):
        assert (account["error"], account["cash"] >= 0) == (None, True), account["error"]
    if (held := answer.get("weights")) is None:
        return
    limits, values = body.get("constraints", {}), np.array(list(held.values()))
    sums = [(dict.fromkeys(one["assets"], 1), one) for one in limits.get("groups", [])]
    for loadings, one in [*sums, *((one["loadings"], one) for one in limits.get("exposures", []))]:
        level = sum(held[name] * loading for name, loading in loadings.items())
        slack = 1e-8 * max(map(abs, loadings.values()))
        assert one["min"] - slack <= level <= one["max"] + slack, f"{one['name']} is {level:g}"
    assert limits.get("min_net", 1) - 1e-9 <= values.sum() <= limits.get("max_net", 1) + 1e-9
    assert values.min() >= 0 or not limits.get("long_only")
    assert values.max() <= limits.get("max_weight", np.inf) + 1e-9
    assert np.abs(values).sum() <= limits.get("max_gross", np.inf) + 1e-9
    assert np.count_nonzero(values) <= limits.get("max_assets", np.inf)


def attempt(client, request, is_past, patience):
    """What happened, in words. Raises AssertionError if it is wrong."""
    route, body = request
    answer = client.post(route, json=body, headers={"Prefer": f"wait={patience}"})
    if answer.status_code == 202:
        client.post(answer.json()["links"]["cancel"])
    assert answer.status_code == (422 if is_past else 200), f"{answer.status_code}: {answer.text[:400]}"
    if is_past:
        assert answer.json()["code"] in ("limit_exceeded", "invalid_field"), answer.text[:400]
        assert answer.elapsed.total_seconds() < REFUSAL_SECONDS, "the refusal was slow"
        return answer.json()["detail"]
    check_answer(body, answer.json())
    return "answered"


def cases():
    for name, (limit, request) in LIMITS.items():
        for size in (limit, limit + 1):
            yield f"{size:,} {name}", partial(request, size), size > limit
    yield from ((name, request, False) for name, request in LARGE.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("words", nargs="*", default=[""], help="only the cases whose names have one of these")
    options, failures = parser.parse_args(), 0
    chosen = [case for case in cases() if any(word in case[0] for word in options.words)]
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, server.client() as client:
        for process in server.processes():
            process.rlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        for name, request, is_past in chosen:
            made, started = request(), time.monotonic()
            try:
                outcome = attempt(client, made, is_past, options.seconds)
            except AssertionError as error:
                outcome, failures = f"WRONG: {error}", failures + 1
            print(f"{name}, {time.monotonic() - started:.1f} s: {outcome}", flush=True)
        lapsed = metric(client, "tangency_lapsed_leases_total")
        print(*(line for line in server.log.splitlines() if '"level": "error"' in line), sep="\n")
    print(f"{len(chosen)} cases, {failures} wrong; {lapsed:.0f} workers lost")
    return bool(failures or lapsed)


if __name__ == "__main__":
    sys.exit(main())
