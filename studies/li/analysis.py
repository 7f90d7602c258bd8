"""The paper's tables and box plots, from the service's backtests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from statistics import fmean, median

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from api_schemas.performance import BacktestResult, Performance
from studies import plots
from studies.li.runs import THIRTEEN
from studies.report import Report, Rows
from tangency.catalogue import TWELVE
from tangency.plans.scoring import relative_performance

Samples = Mapping[str, Sequence[Performance]]

COST = 10e-4
MEASURES = {"sharpe": "Sharpe ratio", "cer": "CER"}


def write_baseline(report: Report, results: Mapping[str, BacktestResult]) -> None:
    samples = {name: result.strategies for name, result in results.items()}
    report.text("\n".join(f"- {name}: {_scope(result)}" for name, result in results.items()))
    _write_performance(report, samples)
    _write_tests(report, samples)
    _write_relative_performance(report, samples)
    _write_instruments(report, samples)


def write_robustness(report: Report, results: Mapping[str, Sequence[BacktestResult]]) -> None:
    samples = {
        name: [one for result in runs for one in result.strategies if one.name != "ew"]
        for name, runs in results.items()
    }
    report.section(
        "Robustness",
        "`paper` on coarser grids, with one other setting changed at a time. "
        "Changing `min_history` changes only the month in which scoring starts.",
    )
    report.table("robustness_sharpe", "Sharpe ratio", _with_means(_field(samples, "metrics.sharpe")))
    report.table("robustness_cer", "CER", _field(samples, "metrics.cer"), ".2%")


def sharpe_after_costs(strategy: Performance) -> float | None:
    """There is a refit every month, and costs do not change the weights."""
    if strategy.metrics.sharpe is None:
        return None
    turnover = np.array([refit.turnover for refit in strategy.refits or []])
    returns = np.array(strategy.returns) - COST * turnover
    return float(returns.mean() / returns.std(ddof=1))


def _scope(result: BacktestResult) -> str:
    factors = ", ".join(result.settings.factors or [])
    months = f"{len(result.strategies[0].returns)} months"
    return f"{result.history.assets} assets, {months} from {result.settings.score_from}; factors {factors}"


def _write_performance(report: Report, samples: Samples) -> None:
    report.section("Performance", "Monthly and out of sample, with no costs unless stated.")
    report.table("sharpe", "Sharpe ratio", _with_means(_field(samples, "metrics.sharpe")))
    report.table("cer", "CER, with risk aversion 3", _field(samples, "metrics.cer"), ".2%")
    after_costs = _with_means(_tabulate(samples, sharpe_after_costs))
    report.table("sharpe_after_10bp", "Sharpe ratio after costs of 10 bp", after_costs)
    report.table("turnover", "Mean turnover", _with_means(_field(samples, "metrics.turnover")), ".2f")
    report.table(
        "max_gross_exposure", "Largest gross exposure", _field(samples, "metrics.max_gross_exposure"), ".1f"
    )


def _write_tests(report: Report, samples: Samples) -> None:
    report.section(
        "Tests of `paper` against each strategy",
        "Two-sided p-values. DeMiguel, Garlappi and Uppal print half of these.",
    )
    others = _only(samples, lambda name: name != "paper")
    for field, caption in {
        "sharpe_p": "Sharpe ratios, by Jobson and Korkie's test with Memmel's correction",
        "sharpe_p_robust": "Sharpe ratios, by Ledoit and Wolf's test, which allows fat tails",
        "cer_p": "CERs, by the delta method",
    }.items():
        report.table(field, caption, _field(others, f"versus_benchmark.{field}"))

    rules = [one for strategies in _only(samples, TWELVE[1:].__contains__).values() for one in strategies]
    counts = {label: _verdicts(rules, measure) for measure, label in MEASURES.items()}
    caption = f"Of the {len(rules)} pairs of a sample and a rule other than `ew`, those where `paper` is"
    report.table("significance", caption, counts, "d")


def _verdicts(rules: Sequence[Performance], measure: str) -> dict[str, float]:
    tests = [
        (getattr(one.versus_benchmark, f"{measure}_difference"), p_value)
        for one in rules
        if (p_value := getattr(one.versus_benchmark, f"{measure}_p")) is not None
    ]
    return {
        f"{verdict} at {level:.0%}": sum(sign * lead > 0 and p_value < level for lead, p_value in tests)
        for verdict, sign in (("better", -1), ("worse", 1))  # the lead is the rule's over `paper`
        for level in (0.01, 0.05, 0.1)
    }


def _write_relative_performance(report: Report, samples: Samples) -> None:
    report.section(
        "Relative performance",
        "Li's equation 19: 0% is the worst of the paper's thirteen strategies in a sample, and 100% the best.",
    )
    places = {
        sample: relative_performance({one.name: one.metrics for one in strategies})
        for sample, strategies in _only(samples, THIRTEEN.__contains__).items()
    }
    for measure, label in MEASURES.items():
        rows = _pivot(
            (name, sample, getattr(place, measure))
            for sample, by_name in places.items()
            for name, place in by_name.items()
        )
        report.table(f"relative_{measure}", f"By {label}", _with_means(rows), ".0%")
        report.plot(f"relative_{measure}", _box_plot(rows, label))


def _box_plot(rows: Rows, label: str) -> Figure:
    known = {name: sorted(value for value in row.values() if value is not None) for name, row in rows.items()}
    ranked = dict(sorted(((name, row) for name, row in known.items() if row), key=lambda one: -fmean(one[1])))
    figure, (axes,) = plots.panels(f"Relative performance by {label}", 1, 1, (8, 5.5))
    colours = [{"paper": plots.ORANGE, "ew": plots.GREY}.get(name, plots.BLUE) for name in ranked]
    plots.draw_boxes(axes, {name: _box(row) for name, row in ranked.items()}, colours)
    means = axes.secondary_yaxis("right")
    means.set_ticks(range(1, len(ranked) + 1), [f"{fmean(row):.0%}" for row in ranked.values()])
    means.set_ylabel("Mean")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("Over the samples: lowest, second lowest, median, second highest and highest")
    return figure


def _box(rising: Sequence[float]) -> plots.Box:
    inner = rising[1:-1] or rising
    return rising[0], inner[0], median(rising), inner[-1], rising[-1]


def _write_instruments(report: Report, samples: Samples) -> None:
    report.section("What `paper` is made of", "Each instrument's part, over the scored months.")
    papers = {sample: strategies[0] for sample, strategies in _only(samples, "paper".__eq__).items()}
    for field, caption, style in (
        ("correlation", "Correlation of its returns with those of `paper`", ".2f"),
        ("mean_coefficient", "Mean coefficient", ".2f"),
        ("ols_mean_coefficient", "Mean coefficient with no penalty (`ols`)", ".2f"),
        ("zero_share", "How often the coefficient is 0", ".0%"),
    ):
        rows = _pivot(
            (role.name, sample, getattr(role, field))
            for sample, paper in papers.items()
            for role in paper.instruments or []
        )
        report.table(field, caption, rows, style)


def _only(samples: Samples, wanted: Callable[[str], bool]) -> Samples:
    return {sample: [one for one in strategies if wanted(one.name)] for sample, strategies in samples.items()}


def _field(samples: Samples, path: str) -> Rows:
    return _tabulate(samples, attrgetter(path))


def _tabulate(samples: Samples, figure: Callable[[Performance], float | None]) -> Rows:
    return _pivot((one.name, sample, figure(one)) for sample, listed in samples.items() for one in listed)


def _pivot(cells: Iterable[tuple[str, str, float | None]]) -> Rows:
    rows: dict[str, dict[str, float | None]] = defaultdict(dict)
    for row, column, value in cells:
        rows[row][column] = value
    return rows


def _with_means(rows: Rows) -> Rows:
    """A row that lacks a sample has no mean, since it could not be compared with the others'."""
    width = len({column for row in rows.values() for column in row})
    known = {name: [value for value in row.values() if value is not None] for name, row in rows.items()}
    return {
        name: {**row, "mean": fmean(known[name]) if len(known[name]) == width else None}
        for name, row in rows.items()
    }
