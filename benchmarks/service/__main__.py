"""Time the service through HTTP, and print the tables of docs/benchmarks.md.

python -m benchmarks.service --sample monthly_returns.csv --prices daily_prices.csv
"""

import argparse
import tempfile
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.service import backtest, gaps, headline, optimiser, peers, survey
from benchmarks.service.harness import Caller
from tests.running import Server

SECTIONS = ["peers", "optimiser", "backtest", "paper", "defaults", "survey", "growth", "overheads", "gaps"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sample", type=Path, help="over 360 months of excess returns, with the market first")
parser.add_argument("--prices", type=Path, help="daily prices of many stocks")
parser.add_argument("--or-library", type=Path, help="the folder of OR-Library's port and portef files")
parser.add_argument("--cvxportfolio", type=Path, help="the Python of another environment, which has it")
parser.add_argument("--released", type=Path, help="a checkout of the last release")
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
parser.add_argument("--seed", type=int, default=0, help="for the made-up histories")
options = parser.parse_args()
warnings.simplefilter("ignore")

with tempfile.TemporaryDirectory() as folder, Server(folder) as server, threadpool_limits(1):
    caller, wanted = Caller(server), set(options.only)
    if "peers" in wanted:
        peers.report(caller, options.seed)
    if "optimiser" in wanted and options.prices:
        optimiser.report(caller, options.prices, options.or_library, options.seed)
    if "backtest" in wanted and options.prices and options.cvxportfolio:
        backtest.report(caller, options.prices, options.cvxportfolio)
    if "paper" in wanted and options.sample:
        headline.paper(caller, Path(folder), options.sample)
    if "defaults" in wanted and options.sample and options.prices:
        headline.defaults(caller, options.sample, options.prices)
    if "growth" in wanted:
        survey.growth(caller, options.seed)
    if "survey" in wanted:
        survey.report(caller, Path(folder), options.seed)
    if "overheads" in wanted:
        headline.overheads(caller, options.seed)
    if "gaps" in wanted and options.released:
        gaps.report(caller, Path(folder), options.released.resolve(), options.seed)
