"""The paper's backtest on one worker and on two, the default's speed, and what a job and a restart cost."""

import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import kernel
from benchmarks.service.harness import JSON, PATIENT, Caller, daily_returns, row, seconds, shown, table
from tests.running import Server

WINDOW, MIN_HISTORY, SAMPLED_FOLDS = 240, 120, 24


def scikit_learn_seconds(sample: Path, factor: str) -> float:
    """The paper's backtest on two cores, from a sample of folds of a sample of refits, and no other work."""
    returns = kernel.instrument_returns(sample, [factor], WINDOW)
    sizes, costs = np.linspace(MIN_HISTORY, len(returns) - 1, SAMPLED_FOLDS).astype(int), []
    for size in sizes:
        z = returns[:size] / returns[:size].std(axis=0, ddof=1)
        lambdas = np.abs(z.mean(axis=0)).max() / kernel.ALPHAS[:, None] * kernel.LAMBDA_SHARES
        fold = np.asfortranarray(np.delete(z, size // 2, axis=0))
        costs.append(size * kernel.cpu_seconds(partial(kernel.scikit_learn_fold, fold, lambdas)))
    return float(np.interp(np.arange(MIN_HISTORY, len(returns)), sizes, costs).sum() / 2)


def paper(caller: Caller, folder: Path, sample: Path) -> None:
    frame = pd.read_csv(sample, index_col=0)
    fields = {"strategies": ["paper"], "factors": [frame.columns[0]]}
    answers, times = [], []
    with Server(folder / "alone", workers=1) as alone:
        for each in (Caller(alone), caller):
            call = each.asking("backtests", each.store(frame), **fields)
            times.append(seconds(lambda call=call: answers.append(json.loads(call())["strategies"])))  # type: ignore[misc]
    assert answers[0] == answers[-1], "one worker and two disagree"
    peer = scikit_learn_seconds(sample, frame.columns[0])
    table(["The paper's backtest", "Time", "Ratio"])
    row("scikit-learn on two cores, extrapolated", f"{peer / 3600:.1f} h", f"{peer / times[1]:,.0f} x")
    row("one worker", shown(times[0]), f"{times[0] / times[1]:.2f} x")
    row("two workers, with identical numbers", shown(times[1]), "")


def defaults(caller: Caller, sample: Path, prices: Path) -> None:
    table(["Default weights", "Time", "Peak memory"])
    for path, meaning in ((sample, {}), (prices, {"kind": "prices"})):
        frame = pd.read_csv(path, index_col=0)
        call = caller.asking("weights", caller.store(frame, **meaning))
        peak = caller.peak_megabytes(call)
        row(f"{len(frame):,} rows of {frame.shape[1]} assets", shown(seconds(call, 3)), f"{peak} MB")


def overheads(caller: Caller, seed: int) -> None:
    history = caller.store(daily_returns(60, 10, seed))
    quick, body = (
        caller.asking("weights", history, strategy="ew"),
        json.dumps({"history": history, "strategy": "ew"}),
    )

    def as_job() -> None:
        headers = JSON | PATIENT | {"Idempotency-Key": str(time.time_ns())}
        caller.client.post("/v1/weights", content=body, headers=headers).raise_for_status()

    table(["Overhead", "Time"])
    row("a trivial request, answered by the API", shown(seconds(quick)))
    row("the same as a job", shown(seconds(as_job)))
    caller.server.stop()
    row(
        "from starting `tangency serve` again to the first job's answer",
        shown(seconds(lambda: (caller.server.start(), as_job()), 1e-9)),
    )
