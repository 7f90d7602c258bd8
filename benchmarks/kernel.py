"""Left-out Elastic-Net fits a second on one core, ours against scikit-learn's `enet_path`.

python -m benchmarks.kernel returns.csv --factors Mkt-RF
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.exceptions import ConvergenceWarning  # type: ignore[import-untyped]
from sklearn.linear_model import enet_path  # type: ignore[import-untyped]
from threadpoolctl import threadpool_limits

from tangency.arrays import Floats
from tangency.catalogue import TWELVE
from tangency.estimates.windows import Windows
from tangency.strategies.elastic_net import leave_one_out
from tangency.strategies.rules import Rule
from tangency.strategies.strategy import Universe

ALPHAS = np.arange(1, 101) / 100
LAMBDA_SHARES = np.geomspace(1, 1e-3, 100)


def instrument_returns(path: Path, factors: list[str], window: int) -> Floats:
    """What each of the twelve rules earned in every period after the first window."""
    table = pl.read_csv(path, infer_schema_length=None)[:, 1:]
    returns = table.to_numpy().astype(np.float64)
    market = Universe(factors=np.array([table.columns.index(name) for name in factors], np.int64))
    windows = Windows.rolling(returns, np.arange(window, len(returns)), window, np.arange(table.width))
    weights = [Rule(name).targets_within(windows, market).weights for name in TWELVE]
    return np.column_stack([(each * returns[window:]).sum(axis=1) for each in weights])


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def scikit_learn_fold(z: Floats, lambdas: Floats) -> None:
    """The whole grid on one fold, at scikit-learn's fastest: no input checks, and one Gram matrix."""
    ones = np.ones(len(z))
    gram, moment = z.T @ z, z.T @ ones
    for alpha, path in zip(ALPHAS, lambdas, strict=True):
        enet_path(z, ones, l1_ratio=alpha, alphas=path, precompute=gram, Xy=moment, check_input=False)


def compare(returns: Floats, folds: int) -> None:
    sd = returns.std(axis=0, ddof=1)
    z = returns / sd
    lambdas = np.abs(z.mean(axis=0)).max() / ALPHAS[:, None] * LAMBDA_SHARES
    every_fold = partial(leave_one_out, z, sd, ALPHAS, lambdas)
    every_fold()  # compiles
    ours = theirs = 0.0
    # The two take turns, so that a busy machine slows both alike.
    for left_out in np.linspace(0, len(z) - 1, folds).astype(int):
        fold = np.asfortranarray(np.delete(z, left_out, axis=0))
        ours += cpu_seconds(every_fold) / len(z)
        theirs += cpu_seconds(partial(scikit_learn_fold, fold, lambdas))
    print(f"{len(z)} periods, {z.shape[1]} instruments, {lambdas.size} grid points")
    for name, seconds in ("tangency", ours), ("scikit-learn", theirs):
        each = seconds / (folds * lambdas.size)
        print(f"{name:<14}{1 / each:>15,.0f} fits a second{each * 1e9:>12,.1f} ns a fit")
    print(f"{'ratio':<14}{theirs / ours:>15,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "returns", type=Path, help="a CSV file: a date column, then each asset's excess return"
    )
    parser.add_argument("--factors", nargs="+", required=True, help="the columns that are factors")
    parser.add_argument("--window", type=int, default=240, help="periods that a rule is estimated on")
    parser.add_argument("--folds", type=int, default=10, help="how many of scikit-learn's folds to time")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        compare(instrument_returns(options.returns, options.factors, options.window), options.folds)


if __name__ == "__main__":
    main()
