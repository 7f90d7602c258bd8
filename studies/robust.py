"""python -m studies.robust FILE... --out DIR"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from studies.client import Service, connect
from studies.command import Key, Out, Url, read, run
from studies.report import Report
from tangency.arrays import Floats
from tangency.data.meaning import Meaning
from tangency.data.table import Table

STRATEGIES = ("robust", "average", "ew")
FIGURES = {
    "sharpe": "Sharpe ratio per period, before costs",
    "sharpe_after_costs": "Sharpe ratio per period, after costs of 10 bp",
    "annual_sharpe": "Annual Sharpe ratio, before costs",
    "annual_sharpe_after_costs": "Annual Sharpe ratio, after costs of 10 bp",
    "turnover": "Turnover at a refit",
    "gross_exposure": "Largest gross exposure",
}


def figures(service: Service, history: Table, seed: int, window: int | None) -> Floats:
    """`FIGURES` by `STRATEGIES`. So much shrinkage leaves the plain average of the instruments."""
    robust = {"type": "elastic-net", "seed": seed}
    strategies = [robust, robust | {"name": "average", "shrinkage": 1e6}]
    before, after = (
        service.backtest(history, strategies=strategies, window=window, cost_bps=bps) for bps in (0, 10)
    )
    pairs = [
        (free.metrics, charged.metrics)
        for free, charged in zip(before.strategies, after.strategies, strict=True)
    ]
    rows = [
        (a.sharpe, b.sharpe, a.sharpe_annual, b.sharpe_annual, a.turnover, a.max_gross_exposure)
        for a, b in pairs
    ]
    return np.array(rows, np.float64).T


def random_set(history: Table, size: int | None, seed: int) -> Table:
    if size is None:
        return history
    columns = np.random.default_rng(seed).choice(len(history.assets), size, replace=False)
    return replace(
        history, assets=tuple(history.assets[i] for i in columns), values=history.values[:, columns]
    )


def study(
    files: Annotated[
        list[Path], typer.Argument(help="Histories of excess returns.", exists=True, dir_okay=False)
    ],
    out: Out,
    prices: Annotated[bool, typer.Option(help="The files hold prices.")] = False,
    seeds: Annotated[int, typer.Option(help="Runs on each file, each with its own seed.", min=1)] = 5,
    assets: Annotated[
        int | None, typer.Option(help="Give each run a random set of this many assets.", min=1)
    ] = None,
    window: Annotated[int | None, typer.Option(help="Periods per estimate.", min=2)] = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Backtest the default strategy beside the plain average of its instruments and equal weights."""
    histories = {path.name: read(path, Meaning(kind="prices" if prices else None)) for path in files}
    with connect(url, key) as service:
        runs = {
            name: np.array(
                [figures(service, random_set(history, assets, seed), seed, window) for seed in range(seeds)]
            )
            for name, history in histories.items()
        }
    runs["all"] = np.concatenate(list(runs.values()))
    report = Report(out, "The default strategy")
    for place, (name, caption) in enumerate(FIGURES.items()):
        summary = np.max if name == "gross_exposure" else np.mean
        rows = {
            label: dict(zip(STRATEGIES, summary(each[:, place], axis=0), strict=True))
            for label, each in runs.items()
        }
        report.table(name, caption, rows, ".4f")
    print(report.path)


if __name__ == "__main__":
    run(study)
