"""A daily backtest that optimises with costs: our time through HTTP, against cvxportfolio's in process."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.service.harness import Caller, row, seconds, shown, table

ASSETS, WINDOW, YEAR, RISK_AVERSION, COST_BPS, HOLDING_YEARS, CAP = 100, 252, 252, 3, 5, 0.1, 0.05
UTILITY = {
    "type": "optimal",
    "objective": "utility",
    "covariance": "sample",
    "forecast": {"prior": "historical"},
}
FIELDS = {
    "strategies": [UTILITY | {"risk_aversion": RISK_AVERSION}],
    "constraints": {"long_only": True, "max_weight": CAP},
    "window": WINDOW,
    "refit_every": 1,
    "cost_bps": COST_BPS,
    "holding_years": HOLDING_YEARS,
}


def peer(python: Path, returns: pd.DataFrame) -> dict[str, np.ndarray]:
    terms = {"returns": returns.to_numpy().tolist(), "window": WINDOW, "risk_aversion": RISK_AVERSION}
    terms |= {"cost": COST_BPS / 1e4, "holding_periods": HOLDING_YEARS * YEAR, "max_weight": CAP}
    printed = subprocess.run(
        [python, "-P", Path(__file__).with_name("cvxportfolio_run.py")],
        input=json.dumps(terms).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        check=True,
    )
    return {name: np.array(value) for name, value in json.loads(printed.stdout).items()}


def report(caller: Caller, prices: Path, python: Path) -> None:
    returns = pd.read_csv(prices, index_col=0, parse_dates=True).iloc[:, :ASSETS].pct_change().iloc[1:]
    ours = caller.asking("backtests", caller.store(returns, periods_per_year=str(YEAR)), **FIELDS)
    own, theirs = np.array(json.loads(ours())["strategies"][0]["returns"]), peer(python, returns)
    # It charges for the first purchase, and does not score the last period.
    gap = np.abs(own[1 : len(theirs["returns"])] - theirs["returns"][1:]).mean()
    assert gap < 1e-4, "the two do not run the same backtest"
    step, other = seconds(ours, budget=3) / len(own), float(theirs["seconds"]) / len(theirs["returns"])
    table(["Job", "Tangency, a step", "cvxportfolio", "Lead", "Mean gap in a day's return"])
    job = f"{len(own):,} daily trades that optimise with costs, {ASSETS} assets"
    row(job, shown(step), shown(other), f"{other / step:.3g} x", f"{gap:.1e}")
