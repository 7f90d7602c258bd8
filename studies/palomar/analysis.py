"""The book's figures 14.7, 14.8 and 14.10, with tables of what they show."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from api_schemas.performance import BacktestResult
from studies import plots
from studies.palomar.experiments import PERIODS, REFIT_EVERY, WINDOW, Truth
from studies.report import Report
from tangency.arrays import Floats

ByStrategy = Mapping[str, Floats]

SAMPLES_SHOWN = 6
PERCENTILES = {"lowest": 0, "5%": 5, "median": 50, "95%": 95, "highest": 100}
OBJECTIVE, SHARPE, DRAWDOWN = "Annual mean-variance objective", "Annual Sharpe ratio", "Maximum drawdown"


def write_sensitivity(report: Report, truth: Truth, weights: ByStrategy) -> None:
    report.section(
        "Sensitivity of the weights",
        f"The moments of {len(truth.assets)} random stocks over the whole file are taken as the truth. Each "
        f"strategy sees {len(weights['ew']):,} normal samples of {PERIODS} periods drawn from them.",
    )
    rows = {
        name: {
            "turnover between samples": np.abs(np.diff(held, axis=0)).sum(axis=1).mean(),
            "largest weight": held.max(axis=1).mean(),
            "effective stocks": (1 / (held**2).sum(axis=1)).mean(),
        }
        for name, held in weights.items()
    }
    report.table("sensitivity", "Means over the samples", rows, ".2f")
    report.plot("sensitivity", _weight_bars(truth, weights))


def write_noisy_performance(report: Report, truth: Truth, weights: ByStrategy) -> None:
    report.section(
        "Performance on noisy samples",
        "Those weights, scored on the true moments. The true optimum maximises the objective on them.",
    )
    scores = {}
    for name, label, score in (
        ("noisy_objective", OBJECTIVE, truth.objective_annual),
        ("noisy_sharpe", SHARPE, truth.sharpe_annual),
    ):
        scores[label] = {strategy: score(held) for strategy, held in weights.items()}
        rows = {strategy: _spread(values) for strategy, values in scores[label].items()}
        rows["true optimum"] = {"median": float(score(truth.optimum))}
        report.table(name, label, rows)
    report.plot(
        "noisy_performance", _box_plots(f"Performance over {len(weights['ew']):,} noisy samples", scores)
    )


def write_backtests(report: Report, results: Sequence[BacktestResult]) -> None:
    report.section(
        "Backtests",
        f"{len(results)} random sets of {results[0].history.assets} stocks, each over {PERIODS} random days in "
        f"a row, with window {WINDOW}, a refit every {REFIT_EVERY} days and no costs.",
    )
    metrics = [{one.name: one.metrics for one in result.strategies} for result in results]
    sharpe, drawdown, turnover = (
        {name: np.array([getattr(run[name], figure) for run in metrics], float) for name in metrics[0]}
        for figure in ("sharpe_annual", "max_drawdown", "turnover")
    )
    columns = {SHARPE: sharpe, DRAWDOWN: drawdown, "Turnover a refit": turnover}
    medians = {
        name: {label: float(np.median(values[name])) for label, values in columns.items()} for name in sharpe
    }
    report.table("backtests", "Medians", medians)
    wins = {
        name: {
            f"{claim} than {rival}": None if name == rival else (sign * (of[name] - of[rival]) > 0).mean()
            for rival in ("naive", "ew")
            for claim, of, sign in (("higher Sharpe ratio", sharpe, 1), ("lower drawdown", drawdown, -1))
        }
        for name in sharpe
    }
    report.table("backtest_wins", "Share of the backtests with a", wins, ".0%")
    report.plot("backtests", _box_plots(f"{len(results)} backtests", {SHARPE: sharpe, DRAWDOWN: drawdown}))


def _spread(values: Floats) -> dict[str, float]:
    return {label: float(np.percentile(values, level)) for label, level in PERCENTILES.items()}


def _weight_bars(truth: Truth, weights: ByStrategy) -> Figure:
    shown = {name: held[:SAMPLES_SHOWN] for name, held in weights.items() if name != "ew"}
    figure, axes = plots.panels("Weights on different noisy samples of one market", len(shown), 1, (13, 9))
    order, places = np.argsort(-truth.mean), np.arange(len(truth.assets))
    for panel, (name, held) in zip(axes, shown.items(), strict=True):
        width = 0.84 / len(held)
        for number, row in enumerate(held):
            offset = (number - (len(held) - 1) / 2) * width
            panel.bar(places + offset, row[order], width, label=f"sample {number + 1}")
        panel.axhline(1 / len(places), color="black", linewidth=0.8, linestyle="--", label="ew")
        panel.set(ylabel=name, xticks=[], xlim=(-1, len(places)), ylim=(0, 1.03))
        panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[-1].set_xticks(places, [truth.assets[column] for column in order], rotation=90, fontsize=8)
    axes[-1].set_xlabel("Stocks, by falling true mean")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


def _box_plots(title: str, scores: Mapping[str, ByStrategy]) -> Figure:
    figure, axes = plots.panels(title, 1, len(scores), (11, 4))
    for panel, (label, by_strategy) in zip(axes, scores.items(), strict=True):
        boxes = {
            name: tuple(np.percentile(values, (0, 25, 50, 75, 100))) for name, values in by_strategy.items()
        }
        colours = [{"naive": plots.ORANGE, "ew": plots.GREY}.get(name, plots.BLUE) for name in boxes]
        plots.draw_boxes(panel, boxes, colours)
        panel.set_xlabel(label)
        if label != SHARPE:
            panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.supxlabel("Boxes span the quartiles, and whiskers the whole range.", fontsize="small")
    return figure
