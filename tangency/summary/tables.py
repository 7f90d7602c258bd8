"""A result's figures as tables of text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tangency.summary import Json
from tangency.summary.evidence import Evidence
from tangency.summary.words import number, p_value, percent

MOST_CELLS = 25_000  # of assets by strategies; a browser crawls with many more


class Bar(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class TextRow:
    name: str
    cells: list[str]
    bar: Bar | None = None
    shades: Sequence[float] = ()  # of each cell, from -1 to 1


@dataclass(frozen=True)
class TextTable:
    headings: list[str]
    rows: list[TextRow]

    @property
    def extent(self) -> tuple[float, float]:
        """The ends of the scale that the bars share, which includes 0."""
        ends = [0.0, *(end for row in self.rows for end in row.bar or () if end is not None)]
        return min(ends), max(ends) if any(ends) else 1.0


def weights(result: Json) -> TextTable:
    """The largest holding first, long or short."""
    held, spreads = result["weights"], result["spread"] or {}
    current = result["settings"]["current_weights"]
    titles = {"spread": "Spread", "low": "95% low", "high": "95% high"}
    figures = [name for name in titles if any(spread[name] is not None for spread in spreads.values())]
    rows = []
    # A holding that was excluded from the history has no weight, but it is still a sale.
    for asset in sorted(dict.fromkeys([*held, *(current or ())]), key=lambda name: -abs(held.get(name, 0))):
        weight, spread = held.get(asset, 0.0), spreads.get(asset, {})
        values = [weight, *(spread.get(name) for name in figures)]
        if current is not None:
            values += [current.get(asset, 0.0), weight - current.get(asset, 0.0)]
        bar = Bar(weight, spread.get("low"), spread.get("high"))
        rows.append(TextRow(asset, [percent(value, 2) for value in values], bar))
    trades = [] if current is None else ["Held now", "Trade"]
    return TextTable(["Asset", "Weight", *(titles[name] for name in figures), *trades], rows)


def coefficients(result: Json) -> TextTable:
    rows = [
        TextRow(
            one["name"],
            [number(one["coefficient"], 3), percent(one["gross_exposure"], 0)],
            Bar(one["coefficient"]),
        )
        for one in result["instruments"]
    ]
    return TextTable(["Instrument", "Coefficient", "Gross"], rows)


def instrument_weights(result: Json) -> TextTable:
    return _side_by_side({one["name"]: one for one in result["instruments"]})


def exposures(result: Json) -> TextTable:
    rows = [
        TextRow(
            one["name"],
            [
                percent(one["net_exposure"]),
                percent(one["gross_exposure"]),
                percent(max(one["weights"].values())),
                percent(min(one["weights"].values())),
            ],
        )
        for one in result["instruments"]
    ]
    return TextTable(["Strategy", "Net", "Gross", "Highest weight", "Lowest weight"], rows)


def performance(evidence: Evidence) -> TextTable:
    shares = {
        "mean_annual": "Return",
        "volatility_annual": "Volatility",
        "max_drawdown": "Drawdown",
        "turnover_annual": "Turnover",
    }
    rows = [
        TextRow(
            one.name,
            [
                number(one.metrics["sharpe_annual"]),
                "" if one is evidence.benchmark else p_value(one.adjusted_p),
                one.finding,
                *(percent(one.metrics[name]) for name in shares),
            ],
        )
        for one in evidence.standings
    ]
    return TextTable(["Strategy", "Sharpe", "Adjusted p", "Finding", *shares.values()], rows)


def details(evidence: Evidence) -> TextTable:
    shares = {
        "growth_annual": "Growth",
        "cer_annual": "CER",
        "cost_annual": "Costs",
        "worst_period": "Worst period",
        "max_gross_exposure": "Highest gross",
    }
    tests = {"sharpe_p_robust": "Sharpe p, robust", "sharpe_p": "Sharpe p, normal", "cer_p": "CER p"}
    rows = [
        TextRow(
            one.name,
            [
                *(percent(one.metrics[name], 2) for name in shares),
                *("" if one is evidence.benchmark else p_value(one.tests[name]) for name in tests),
            ],
        )
        for one in evidence.standings
    ]
    return TextTable(["Strategy", *shares.values(), *tests.values()], rows)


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


def frontier_points(result: Json) -> TextTable:
    """Numbered from 0, as in the JSON and the CSV."""
    portfolio, rows = result["portfolio"], []
    for place, pair in enumerate(zip(result["resampled"], result["sample"], strict=True)):
        cells = [percent(point[name], 2) for point in pair for name in ("mean_annual", "volatility_annual")]
        if portfolio:
            cells.append("yes" if place in portfolio["equivalent_points"] else "no")
        rows.append(TextRow(str(place), cells))
    headings = ["Point", "Resampled return", "Resampled volatility", "Sample return", "Sample volatility"]
    return TextTable([*headings, *(["Yours is within noise"] if portfolio else [])], rows)


def frontier_weights(result: Json) -> TextTable:
    """Up to ten evenly spaced points of the resampled frontier."""
    points = result["resampled"]
    places = sorted({round(step * (len(points) - 1) / 9) for step in range(10)})
    yours = {"Yours": result["portfolio"]} if result["portfolio"] else {}
    return _side_by_side(yours | {f"Point {place}": points[place] for place in places})


def _side_by_side(portfolios: dict[str, Json]) -> TextTable:
    """A column for each portfolio's weights. The assets that matter most come first, as many as fit."""
    columns = [portfolio["weights"] for portfolio in portfolios.values()]
    lines = {asset: [column[asset] for column in columns] for asset in columns[0]}
    assets = sorted(lines, key=lambda asset: -sum(map(abs, lines[asset])))[: MOST_CELLS // len(columns)]
    largest = [max(map(abs, column.values())) or 1.0 for column in columns]
    rows = [
        TextRow(
            asset,
            [percent(weight, 2) for weight in lines[asset]],
            shades=[weight / scale for weight, scale in zip(lines[asset], largest, strict=True)],
        )
        for asset in assets
    ]
    return TextTable(["Asset", *portfolios], rows)


def _figures(result: Json) -> TextTable:
    figures = {name: value for name, value in result.items() if isinstance(value, float)}
    return TextTable(
        ["Figure", "Value"], [TextRow(name, [number(value, 4)]) for name, value in figures.items()]
    )


def main_table(result: Json) -> TextTable:
    """What a terminal or a notebook shows. A kind with no table of its own shows its plain figures."""
    return MAIN_TABLES.get(result["kind"], _figures)(result)


MAIN_TABLES: dict[str, Callable[[Json], TextTable]] = {
    "weights": weights,
    "instruments": instrument_weights,
    "backtests": lambda result: performance(Evidence(result)),
    "frontiers": frontier_points,
}
