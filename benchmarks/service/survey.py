"""Every feature on small and large histories, sent each way, and how time and memory grow."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import tangency
from benchmarks.service.harness import Caller, command, daily_returns, row, seconds, shown, table
from tangency.catalogue import TWELVE

SHAPES = [(60, 10), (15_000, 10), (2_500, 200), (1_000, 2_000)]
SHRUNK_UTILITY = {"type": "rule", "rule": "utility", "covariance": "ledoit-wolf"}
ROBUST = {"strategy": "robust"}
LONG_ONLY = {"constraints": {"long_only": True}}


def bagged(draws: int, scheme: str = "bagging") -> dict[str, Any]:
    return {
        "strategy": {"type": "resampled", "scheme": scheme, "base": SHRUNK_UTILITY, "draws": draws},
        **LONG_ONLY,
    }


def inline(frame: pd.DataFrame) -> dict[str, object]:
    dates = frame.index.strftime("%F").tolist()
    return {"assets": list(frame), "dates": dates, "values": frame.to_numpy().tolist()}


def features(frame: pd.DataFrame) -> dict[str, tuple[str, dict[str, Any]]]:
    names = list(frame)
    sectors = [{"name": f"sector {n}", "assets": names[n::5], "max": 0.22} for n in range(5)]
    mandate = {"long_only": True, "max_weight": 5 / len(names), "groups": sectors, "max_turnover": 0.1}
    paper = {"type": "elastic-net", "preset": "paper", "window": min(504, len(frame) // 2), "min_history": 20}
    even = dict.fromkeys(names, 1 / len(names))
    held, index = {"current_weights": even}, {"benchmark_weights": even}
    view = {"assets": {names[0]: 1, names[1]: -1}, "return": 0.02, "confidence": 0.5}
    viewed = {"type": "optimal", "objective": "utility", "forecast": {"views": [view]}}
    cvar, tracker = ({"type": "optimal", "risk_measure": measure} for measure in ("cvar", "tracking-error"))
    few = {"long_only": True, "max_assets": min(30, len(names) // 2)}
    prices = {name: 20 + place % 180 for place, name in enumerate(names)}
    accounts = [{"id": str(n), "cash": 1e4 * (n + 10), "positions": {names[n % 10]: 500}} for n in range(100)]
    desk = {"strategies": ["robust"], "refit_on": "month-end", "lag": 1, "rebalance_band": 0.001}
    return {
        "the twelve rules": ("instruments", {"strategies": TWELVE, "factors": names[:1]}),
        "the further rules": (
            "instruments",
            {"strategies": [SHRUNK_UTILITY, "sharpe-c", "risk-parity", "hrp", "max-diversification"]},
        ),
        "`robust`": ("weights", ROBUST),
        "the default: `robust`, long-only": ("weights", {}),
        "`robust`, with sectors, caps and turnover": (
            "weights",
            {"constraints": mandate, **held},
        ),
        "`robust`, 130/30": ("weights", {"constraints": {"max_gross": 1.6}}),
        "`paper`": ("weights", {"strategy": paper, "factors": names[:1]}),
        "bagging": ("weights", bagged(200)),
        "subset bagging": ("weights", bagged(200, "subset-bagging")),
        "frontiers": ("frontiers", {"covariance": "ledoit-wolf"}),
        "the default backtest": ("backtests", {}),
        "a view on the default, with costs": (
            "weights",
            {"strategy": viewed, "cost_bps": 10, **held, **LONG_ONLY},
        ),
        "the same, with sectors, caps and turnover": (
            "weights",
            {"strategy": viewed, "cost_bps": 10, "constraints": mandate, **held},
        ),
        "the default, at a volatility of 8%": (
            "weights",
            {"constraints": {"max_volatility": 0.08, "min_net": 0}},
        ),
        "least CVaR, with sectors, caps and turnover": (
            "weights",
            {"strategy": cvar, "constraints": mandate, **held},
        ),
        "tracking an index with up to 30 names": (
            "weights",
            {"strategy": tracker, **index, "constraints": few},
        ),
        "orders for 100 accounts": ("rebalances", {"accounts": accounts, "prices": prices, "cost_bps": 5}),
        "a backtest with a lag, bands and that mandate": ("backtests", desk | {"constraints": mandate}),
    }


def report(caller: Caller, folder: Path, seed: int) -> None:
    frames = [daily_returns(*shape, seed) for shape in SHAPES]
    stored = [caller.store(frame) for frame in frames]
    table(["Periods x assets", *(f"{periods:,} x {assets:,}" for periods, assets in SHAPES)])
    for way, calls in {
        "as JSON": [caller.asking("weights", inline(frame), strategy="min-c") for frame in frames],
        "as CSV": [
            caller.uploading("weights", frame.to_csv().encode(), strategy="min-c") for frame in frames
        ],
        "stored": [caller.asking("weights", history, strategy="min-c") for history in stored],
    }.items():
        row(f"`min-c`, {way}", *map(partial(_cell, caller), calls))
    for name in features(frames[0]):
        jobs = [features(frame)[name] for frame in frames]
        calls = [
            caller.asking(route, history, **fields)
            for (route, fields), history in zip(jobs, stored, strict=True)
        ]
        row(name, *map(partial(_cell, caller), calls))
    files = [folder / f"{place}.csv" for place in range(len(frames))]
    for frame, file in zip(frames, files, strict=True):
        frame.to_csv(file)
    for way, works in {
        "in Python, from a frame": [partial(tangency.weights, frame) for frame in frames],
        "on the command line, from CSV": [partial(command, "weights", file) for file in files],
    }.items():
        works[0]()
        row(f"the default, {way}", *(shown(seconds(work, budget=0.3)) for work in works))


def growth(caller: Caller, seed: int) -> None:
    table(["Job", "1,000 periods, 50 assets, 200 draws", "10 x periods", "10 x assets", "10 x draws"])
    stored = [caller.store(daily_returns(*shape, seed)) for shape in ((1000, 50), (10_000, 50), (1000, 500))]
    for name, route, fields in (("`robust`", "weights", ROBUST), ("the default backtest", "backtests", {})):
        row(name, *(_cell(caller, caller.asking(route, history, **fields)) for history in stored), "")
    calls = [caller.asking("weights", history, **bagged(200)) for history in stored]
    row(
        "bagging", *map(partial(_cell, caller), [*calls, caller.asking("weights", stored[0], **bagged(2000))])
    )


def _cell(caller: Caller, call: Any) -> str:
    times: list[float] = []
    peak = caller.peak_megabytes(lambda: times.append(seconds(call, budget=0.5)))
    return f"{shown(times[0])}, {peak} MB"
