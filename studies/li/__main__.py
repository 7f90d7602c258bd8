"""python -m studies.li FOLDER --out DIR [--robustness]"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from api_schemas.performance import BacktestResult
from studies.client import connect
from studies.command import Key, Out, Url, run
from studies.li import analysis, runs
from studies.report import Report


def study(
    folder: Annotated[
        Path,
        typer.Argument(
            help="A CSV of monthly excess returns for each sample, or Kenneth French's files as downloaded.",
            exists=True,
            file_okay=False,
        ),
    ],
    out: Out,
    robustness: Annotated[bool, typer.Option("--robustness", help="Also vary the paper's settings.")] = False,
    window: Annotated[int, typer.Option(help="Months for each rule's estimate.", min=2)] = 240,
    min_history: Annotated[int, typer.Option(help="Months of rule returns before scoring.", min=6)] = 120,
    grid: Annotated[int, typer.Option(help="Alphas, and lambdas for each alpha.", min=2)] = 100,
    url: Url = None,
    key: Key = None,
) -> None:
    """Repeat Li's (2018) comparison of the Elastic Net with twelve rules and their other aggregates."""
    samples, design = runs.read_samples(folder), runs.Design(window, min_history, grid)
    report = Report(out, "Li's study")
    report.text(f"Window {window}, minimum history {min_history}, grid {grid} by {grid}.")
    with connect(url, key) as service:
        baselines = {name: runs.baseline(service, name, samples[name], design) for name in _shown(samples)}
        analysis.write_baseline(report, baselines)
        answers = {name: [result] for name, result in baselines.items()}
        if robustness:
            varied = {name: runs.variations(service, name, samples[name], design) for name in _shown(samples)}
            analysis.write_robustness(report, varied)
            answers = {name: answers[name] + varied[name] for name in samples}
    report.warnings(f"{name}: {line}" for name, results in answers.items() for line in _remarks(results))
    print(report.path)


def _shown(names: Iterable[str]) -> Iterable[str]:
    for name in names:
        print(f"Backtesting {name}.", file=sys.stderr)
        yield name


def _remarks(results: Iterable[BacktestResult]) -> Iterable[str]:
    for result in results:
        yield from (f"`{skipped.name}` was left out. {skipped.reason}" for skipped in result.skipped)
        yield from (warning.message for warning in result.warnings)


if __name__ == "__main__":
    run(study)
