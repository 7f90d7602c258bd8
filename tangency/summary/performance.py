"""A backtest's figures as tables."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tangency.summary import Json
from tangency.summary.evidence import Evidence, Standing
from tangency.summary.text_tables import Bar, TextRow, TextTable
from tangency.summary.words import amount, number, p_value, percent

Columns = Mapping[
    str, tuple[str, Callable[[float | None], str]]
]  # by field: the heading, and how it is written

exactly = partial(percent, places=2)
MOST_COLUMNS = 8
COSTS: Columns = {
    "trading_cost_annual": ("Trading", exactly),
    "impact_cost_annual": ("Impact", exactly),
    "borrow_cost_annual": ("Short positions", exactly),
    "financing_cost_annual": ("Borrowed cash", exactly),
}
BREAK_EVENS: Columns = {
    "break_even_cost_bps": ("Lead lost at, bp a trade", partial(number, places=0)),
    "break_even_borrow_bps": ("Lead lost at, bp a year to borrow", partial(number, places=0)),
}
RISKS: Columns = {
    "tracking_error_annual": ("Tracking error", percent),
    "information_ratio": ("Information ratio", number),
    "beta": ("Beta", number),
    "sortino_annual": ("Sortino", number),
    "calmar": ("Calmar", number),
    "cvar": ("CVaR", exactly),
    "worst_period": ("Worst period", exactly),
    "max_gross_exposure": ("Highest gross", partial(percent, places=0)),
}
TESTS: Columns = {
    "cer_annual": ("CER", exactly),
    "sharpe_p_robust": ("Sharpe p, robust", p_value),
    "sharpe_p": ("Sharpe p, normal", p_value),
    "cer_p": ("CER p", p_value),
}


def overview(evidence: Evidence) -> TextTable:
    shares = {"growth_annual": "Growth", "volatility_annual": "Volatility", "max_drawdown": "Drawdown"}
    rows = [
        TextRow(
            one.name,
            [
                number(one.metrics["sharpe_annual"]),
                "" if one is evidence.benchmark else p_value(one.adjusted_p),
                one.finding,
                amount(one.wealth),
                *(percent(one.metrics[name]) for name in shares),
            ],
        )
        for one in evidence.standings
    ]
    return TextTable(["Strategy", "Sharpe", "Adjusted p", "Finding", "1 grew to", *shares.values()], rows)


def costs(evidence: Evidence) -> TextTable:
    """Only the kinds that were paid."""
    paid = {name: COSTS[name] for name in COSTS if any(one.metrics.get(name) for one in evidence.standings)}
    totals: Columns = {"turnover_annual": ("Turnover", percent), "cost_annual": ("All costs", exactly)}
    return _figures(evidence, {**totals, **paid, **BREAK_EVENS})


def risks(evidence: Evidence) -> TextTable:
    return _figures(evidence, {"mean_annual": ("Mean excess return", percent), **RISKS})


def tests(evidence: Evidence) -> TextTable:
    return _figures(evidence, TESTS)


def by_year(evidence: Evidence, dates: Sequence[str] | None) -> TextTable:
    """The latest year first, for the strategies in question and the benchmark."""
    shown = [*evidence.subjects[: MOST_COLUMNS - 1], evidence.benchmark]
    columns = [one.metrics.get("returns_by_year") or {} for one in shown]
    sizes = sorted(abs(value) for column in columns for value in column.values() if value)
    scale = sizes[len(sizes) * 9 // 10] if sizes else 1.0  # one wild year must not bleach the rest
    # Only the first and the last can be cut short.
    ends = {day[:4] for day in (dates[0], dates[-1])} if dates else set()
    partial_years = {
        year for year in ends if evidence.is_part(sum(day.startswith(year) for day in dates or ()))
    }
    rows = [
        TextRow(
            year + " (part)" * (year in partial_years),
            [percent(column[year]) for column in columns],
            shades=[max(-1, min(1, (column[year] or 0) / scale)) for column in columns],
        )
        for year in reversed(columns[0])
    ]
    return TextTable(["Year", *(one.name for one in shown)], rows)


def roles(strategy: Json) -> TextTable:
    rows = [
        TextRow(
            one["name"],
            [number(one["mean_coefficient"], 3), percent(one["zero_share"], 0), number(one["correlation"])],
            Bar(one["mean_coefficient"]),
        )
        for one in strategy["instruments"]
    ]
    return TextTable(["Instrument", "Mean coefficient", "Refits at 0", "Correlation"], rows)


def _figures(evidence: Evidence, columns: Columns) -> TextTable:
    """Without the columns that no strategy has, as in a result that an earlier version stored."""

    def figure(one: Standing, name: str) -> float | None:
        value: float | None = one.metrics.get(
            name, None if one is evidence.benchmark else one.tests.get(name)
        )
        return value

    kept = [name for name in columns if any(figure(one, name) is not None for one in evidence.standings)]
    rows = [
        TextRow(one.name, [columns[name][1](figure(one, name)) for name in kept])
        for one in evidence.standings
    ]
    return TextTable(["Strategy", *(columns[name][0] for name in kept)], rows)
