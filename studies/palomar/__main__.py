"""python -m studies.palomar PRICES --out DIR"""

from pathlib import Path
from typing import Annotated

import typer

from studies.client import connect
from studies.command import Key, Out, Url, read, run
from studies.palomar import analysis
from studies.palomar.experiments import Experiments
from studies.report import Report
from tangency.data.meaning import Meaning


def study(
    prices: Annotated[Path, typer.Argument(help="Daily prices of many stocks.", exists=True, dir_okay=False)],
    out: Out,
    stocks: Annotated[int, typer.Option(help="Stocks in each random set.", min=2)] = 50,
    samples: Annotated[int, typer.Option(help="Noisy samples.", min=2)] = 1000,
    backtests: Annotated[int, typer.Option(help="Random backtests.", min=1)] = 200,
    draws: Annotated[int, typer.Option(help="Draws for each resampled portfolio.", min=2)] = 200,
    seed: Annotated[int, typer.Option(help="The same seed gives the same figures.", min=0)] = 0,
    url: Url = None,
    key: Key = None,
) -> None:
    """Repeat Palomar's comparison of naive and resampled mean-variance portfolios, beside equal weights."""
    table = read(prices, Meaning(kind="prices"))
    report = Report(out, "Palomar's experiments")
    report.text(f"Long-only `utility` with risk aversion 1 on {prices.name}; {draws} draws; seed {seed}.")
    with connect(url, key) as service:
        experiments = Experiments(service, table, stocks, draws, seed)
        truth, weights = experiments.noisy_weights(samples)
        analysis.write_sensitivity(report, truth, weights)
        analysis.write_noisy_performance(report, truth, weights)
        analysis.write_backtests(report, experiments.backtests(backtests))
    report.warnings(experiments.warnings.values())
    print(report.path)


if __name__ == "__main__":
    run(study)
