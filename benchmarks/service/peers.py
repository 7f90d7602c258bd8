"""Our time through HTTP on a stored dataset, against skfolio's and PyPortfolioOpt's in process."""

import json
from collections.abc import Callable

import numpy as np
import pandas as pd
from pypfopt import EfficientFrontier
from skfolio import optimization as skfolio
from skfolio.model_selection import WalkForward, cross_val_predict

from benchmarks.service.harness import Caller, daily_returns, row, seconds, shown, table
from tangency.arrays import Floats

LONG_ONLY = {"long_only": True}
WINDOW, STEP, WINDOWS, DRAWS = 252, 21, 200, 200


def race(job: str, ours: Callable[[], object], **peers: Callable[[], object]) -> None:
    ours()
    own, theirs = seconds(ours), {name: seconds(peer) for name, peer in peers.items()}
    times = (shown(theirs[name]) if name in theirs else "" for name in ("skfolio", "pypfopt"))
    row(job, shown(own), *times, f"{min(theirs.values()) / own:.3g} x")


def frontier(returns: Floats) -> EfficientFrontier:
    return EfficientFrontier(returns.mean(axis=0), np.cov(returns.T))


def minimum_variance(caller: Caller, frame: pd.DataFrame) -> None:
    returns, ours = frame.to_numpy(), caller.asking("weights", caller.store(frame), strategy="min-c")
    gap = np.array(list(json.loads(ours())["weights"].values())) - skfolio.MeanRisk().fit(returns).weights_
    assert np.abs(gap).max() < 1e-3, "the two do not solve the same problem"
    race(
        f"one long-only minimum variance, {len(frame):,} periods of {frame.shape[1]} assets",
        ours,
        skfolio=lambda: skfolio.MeanRisk().fit(returns),
        pypfopt=lambda: frontier(returns).min_volatility(),
    )


def bagging(caller: Caller, frame: pd.DataFrame) -> None:
    returns, rows = frame.to_numpy(), np.random.default_rng(0).integers(len(frame), size=(DRAWS, len(frame)))
    model = skfolio.MeanRisk(skfolio.ObjectiveFunction.MAXIMIZE_UTILITY, risk_aversion=1.5)
    strategy = {"type": "resampled", "base": "utility", "draws": DRAWS}
    race(
        f"bagged mean-variance, {DRAWS} draws, {len(frame)} periods of {frame.shape[1]} assets",
        caller.asking("weights", caller.store(frame), strategy=strategy, constraints=LONG_ONLY),
        skfolio=lambda: [model.fit(returns[drawn]).weights_ for drawn in rows],
        pypfopt=lambda: [frontier(returns[drawn]).max_quadratic_utility(3) for drawn in rows],
    )


def walk_forward(caller: Caller, frame: pd.DataFrame) -> None:
    history, splits = caller.store(frame), WalkForward(STEP, WINDOW)
    returns, schedule = frame.to_numpy(), {"window": WINDOW, "refit_every": STEP, "score_from": WINDOW + 1}
    race(
        f"walk-forward of {WINDOWS} windows, {frame.shape[1]} assets",
        caller.asking("backtests", history, strategies=["min-c"], **schedule),
        skfolio=lambda: cross_val_predict(skfolio.MeanRisk(), frame, cv=splits),
        pypfopt=lambda: [
            frontier(returns[end - WINDOW : end]).min_volatility() for end in range(WINDOW, len(frame), STEP)
        ],
    )
    members = [
        skfolio.EqualWeighted(),
        skfolio.InverseVolatility(),
        skfolio.MeanRisk(),
        skfolio.MaximumDiversification(),
    ]
    stack = skfolio.StackingOptimization([(type(member).__name__, member) for member in members])
    aggregate = {"type": "elastic-net", "instruments": ["ew", "inverse-vol", "min-c", "max-diversification"]}
    race(
        "the same with an aggregate of 4 rules",
        caller.asking("backtests", history, strategies=[aggregate], **schedule),
        skfolio=lambda: cross_val_predict(stack, frame, cv=splits),
    )


def report(caller: Caller, seed: int) -> None:
    table(["Job", "Tangency", "skfolio", "PyPortfolioOpt", "Lead over the faster"])
    for assets in (50, 500):
        minimum_variance(caller, daily_returns(1000, assets, seed))
    bagging(caller, daily_returns(252, 50, seed))
    walk_forward(caller, daily_returns(WINDOW + STEP * WINDOWS, 20, seed))
