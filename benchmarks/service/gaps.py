"""The requests that were slowest beside their neighbours, timed against another checkout in one run."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import clarabel
import numpy as np
import pandas as pd
from scipy import sparse

import tangency
from benchmarks.service import peers
from benchmarks.service.harness import Caller, command, daily_returns, row, seconds, shown, table
from benchmarks.service.survey import ROBUST, bagged, inline
from tests.running import ROOT, Server

ROUNDS, ENOUGH_SECONDS = 5, 10

Case = tuple[str, pd.DataFrame, str, dict[str, Any]]  # its name, history, route and fields


def bands(names: list[str], seed: int) -> list[dict[str, Any]]:
    """11 sectors, 59 industries and 30 countries, each held within a third of its share of the assets."""
    rng, groups = np.random.default_rng(seed), []
    for kind, count in (("sector", 11), ("industry", 59), ("country", 30)):
        for number, members in enumerate(np.array_split(rng.permutation(names), count)):
            share = len(members) / len(names)
            limits = {"min": share * 2 / 3, "max": share * 4 / 3}
            groups.append({"name": f"{kind} {number}", "assets": members.tolist(), **limits})
    return groups


def overlapping(names: list[str], seed: int) -> list[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    members = (rng.choice(names, 50, replace=False).tolist() for _ in range(200))
    return [
        {"name": f"group {n}", "assets": assets, "min": 0.09, "max": 0.11} for n, assets in enumerate(members)
    ]


def cases(seed: int) -> Iterator[Case]:
    frame = daily_returns(1000, 200, seed)
    banded = {"draws": 15, "constraints": {"long_only": True, "groups": bands(list(frame), seed)}}
    yield "a frontier of 200 assets, 15 draws, 100 bands", frame, "frontiers", banded
    frame = daily_returns(1000, 500, seed)
    grouped = {"strategy": "min-c", "constraints": {"groups": overlapping(list(frame), seed)}}
    yield "`min-c` on 500 assets, 200 overlapping groups", frame, "weights", grouped
    frame = daily_returns(1000, 2000, seed)
    yield "`robust` on 1,000 periods of 2,000 assets", frame, "weights", ROBUST
    yield "bagging at that size", frame, "weights", bagged(200)
    yield "frontiers at that size", frame, "frontiers", {"covariance": "ledoit-wolf"}
    yield "one minimum variance of 50 assets", daily_returns(1000, 50, seed), "weights", {"strategy": "min-c"}


def bare_clarabel(frame: pd.DataFrame, groups: list[dict[str, Any]]) -> Callable[[], object]:
    """The solver alone, on matrices that are ready."""
    size, members = frame.shape[1], np.array([frame.columns.isin(group["assets"]) for group in groups], float)
    hessian = sparse.csc_matrix(np.triu(1e4 * np.cov(frame.to_numpy().T)))
    rows = sparse.csc_matrix(np.vstack([np.ones(size), members, -members, -np.eye(size)]))
    bounds = np.r_[1, [group["max"] for group in groups], [-group["min"] for group in groups], np.zeros(size)]
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(len(bounds) - 1)]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    return lambda: clarabel.DefaultSolver(hessian, np.zeros(size), rows, bounds, cones, settings).solve()


def race(job: str, ours: Callable[[], object], rival: str, theirs: Callable[[], object]) -> None:
    """They take turns, so that a busy spell slows both."""
    rounds: list[tuple[float, float]] = []
    while len(rounds) < ROUNDS and np.sum(rounds) < ENOUGH_SECONDS:
        rounds.append((seconds(ours, 0.3), seconds(theirs, 0.3)))
    own, other = np.median(rounds, axis=0)
    row(job, shown(own), rival, shown(other), f"{other / own:.3g} x")


def report(caller: Caller, folder: Path, released: Path, seed: int) -> None:
    table(["Job", "Time", "Against", "Its time", "Ratio"])
    with Server(folder / "released", checkout=released) as server:
        callers = caller, Caller(server)
        for job, frame, route, fields in cases(seed):
            ours, theirs = (one.asking(route, one.store(frame), **fields) for one in callers)
            race(job, ours, "the release", theirs)
            if "overlapping" in job:
                race("the same", ours, "bare Clarabel", bare_clarabel(frame, fields["constraints"]["groups"]))
        wide = daily_returns(1000, 2000, seed)
        sent, old = (one.asking("weights", inline(wide), strategy="min-c") for one in callers)
        race("`min-c` on 2,000 assets, sent as JSON", sent, "the release", old)
        race(
            "the same",
            sent,
            "a stored dataset",
            caller.asking("weights", caller.store(wide), strategy="min-c"),
        )
    cold = partial(command, "weights", ROOT / "service" / "sample.csv", "--long-only")
    race("`tangency weights` on a small file", cold, "the release", partial(cold, checkout=released))
    returns = frame.to_numpy()
    in_process = partial(tangency.weights, frame, strategy="min-c", kind="excess_returns")
    for job, call in (("one minimum variance of 50 assets", ours), ("the same, in process", in_process)):
        race(job, call, "PyPortfolioOpt", lambda: peers.frontier(returns).min_volatility())
    short, long = (
        caller.asking("backtests", caller.store(daily_returns(n, 50, seed))) for n in (1000, 10_000)
    )
    race("the default backtest, 10,000 periods of 50 assets", long, "1,000 periods", short)
