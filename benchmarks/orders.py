"""Rebalances through HTTP, and whole lots beside PyPortfolioOpt's integer programme.

python -m benchmarks.orders [--prices DAILY_PRICES.csv] [--peer PYTHON_WITH_PYPORTFOLIOOPT]
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import tangency
from benchmarks.service.harness import Caller, daily_returns, row, seconds, shown, table
from tests.running import Server

PEER = """
import json, sys, time
import pandas as pd
from pypfopt import DiscreteAllocation
for case in json.load(sys.stdin):
    start = time.process_time()
    shares, _ = DiscreteAllocation(case["weights"], pd.Series(case["prices"]), case["cash"]).lp_portfolio()
    print(json.dumps([{name: int(count) for name, count in shares.items()}, time.process_time() - start]))
"""
WINDOW, AFTER, CASH = 504, 252, 100_000


def accounts_of(prices: pd.Series, count: int) -> list[dict[str, object]]:
    """From 50,000 to 3,000,000, each far from any target, so that most of its assets are traded."""
    chance = np.random.default_rng(0)
    values, mixes = 10 ** chance.uniform(4.7, 6.5, count), chance.dirichlet(np.full(len(prices), 2), count)
    return [
        {
            "id": f"a-{number}",
            "cash": round(value / 50, 2),
            "positions": (value * mix // prices).astype(int).to_dict(),
        }
        for number, (value, mix) in enumerate(zip(values.tolist(), mixes, strict=True))
    ]


def through_http(prices: pd.DataFrame) -> None:
    table(
        ["Assets", "Accounts", "Cost, bp", "Time, with the default target", "Answer, MB", "Peak memory, MB"]
    )
    with tempfile.TemporaryDirectory() as folder, Server(folder, max_result_bytes=2**30) as server:
        caller = Caller(server)
        for assets in (50, prices.shape[1]):
            history = caller.store(prices.iloc[:, :assets], kind="prices")
            for count, cost in ((1000, 0), (1000, 5), (5000, 5)):
                accounts = accounts_of(prices.iloc[-1, :assets], count)
                ask = caller.asking("rebalances", history, accounts=accounts, cost_bps=cost)
                size = len(ask()) // 10**6
                row(assets, count, cost, shown(seconds(ask, 3)), size, caller.peak_megabytes(ask))


def beside_the_peer(prices: pd.DataFrame, python: Path, count: int) -> None:
    """Random targets of 100 assets, bought with cash. Errors are by the sample covariance, which neither side uses."""
    chance, cases, spans, ours = np.random.default_rng(0), [], [], []
    for _ in range(count):
        end = chance.integers(WINDOW + 1, len(prices) - AFTER)
        span = prices.iloc[end - WINDOW - 1 : end + AFTER, chance.choice(prices.shape[1], 100, replace=False)]
        past, weights = span[: WINDOW + 1], dict(zip(span, chance.dirichlet(np.full(100, 2)), strict=True))
        fields = {"kind": "prices", "splits": "accept", "strategy": {"type": "fixed", "weights": weights}}
        times = []
        for copies in (1, 1, 21):  # the difference is the time of an account, without the history's
            accounts, start = (
                [{"id": str(number), "cash": CASH} for number in range(copies)],
                time.process_time(),
            )
            answer = tangency.rebalance(past, accounts=accounts, **fields)
            times.append(time.process_time() - start)
        ours.append([answer.to_dict()["accounts"][0]["positions"], (times[2] - times[1]) / 20])
        cases.append({"weights": weights, "prices": past.iloc[-1].to_dict(), "cash": CASH})
        spans.append(span)
    done = subprocess.run(
        [python, "-c", PEER], input=json.dumps(cases), capture_output=True, text=True, check=True
    )
    table(["Median", "Tracking error, bp", "In the next year, bp", "CPU time"])
    for name, answers in (
        ("Tangency", ours),
        ("PyPortfolioOpt", list(map(json.loads, done.stdout.splitlines()))),
    ):
        figures = []
        for case, span, (shares, spent) in zip(cases, spans, answers, strict=True):
            held = pd.Series(shares).reindex(span.columns, fill_value=0) * span.iloc[WINDOW] / CASH
            gaps = span.pct_change()[1:] @ (held - pd.Series(case["weights"])) * 252**0.5 * 1e4
            figures.append([gaps[:WINDOW].std(), gaps[WINDOW:].std(), spent])
        inside, outside, spent = np.median(figures, axis=0)
        row(name, f"{inside:.1f}", f"{outside:.1f}", shown(spent))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prices", type=Path, help="daily prices of many stocks; by default made up")
    parser.add_argument("--peer", type=Path, help="a Python that has PyPortfolioOpt")
    parser.add_argument("--cases", type=int, default=21, help="beside the peer")
    parser.add_argument("--only-lots", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    made_up = (60 * (1 + daily_returns(1440, 471, 0)).cumprod()).round(4)
    prices = pd.read_csv(options.prices, index_col=0, parse_dates=True) if options.prices else made_up
    if not options.only_lots:
        through_http(prices)
    if options.peer:
        beside_the_peer(prices, options.peer, options.cases)


if __name__ == "__main__":
    main()
