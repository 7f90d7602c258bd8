"""A result's figures as tables of text."""

from collections.abc import Callable

from tangency.summary import Json, orders, performance, portfolio
from tangency.summary.evidence import Evidence
from tangency.summary.text_tables import TextRow, TextTable
from tangency.summary.words import number, percent, periods, window

MOST_CELLS = 25_000  # of assets by strategies; a browser crawls with many more


def instrument_weights(result: Json) -> TextTable:
    return _side_by_side({one["name"]: one for one in result["instruments"]})


def exposures(result: Json) -> TextTable:
    windows = {
        spec["name"]: window(spec) or result["history"]["periods"]
        for spec in result["settings"]["strategies"]
    }
    rows = [
        TextRow(
            one["name"],
            [
                percent(one["net_exposure"]),
                percent(one["gross_exposure"]),
                percent(max(one["weights"].values())),
                percent(min(one["weights"].values())),
                periods(windows[one["name"]], result["history"]),
            ],
        )
        for one in result["instruments"]
    ]
    return TextTable(["Strategy", "Net", "Gross", "Highest weight", "Lowest weight", "Window"], rows)


def frontier_risk(result: Json) -> tuple[str, str]:
    """The field of a point that has the risk which the frontier minimised, and its name."""
    measure = result["settings"].get("risk_measure", "variance")
    names = {"semivariance": "semideviation", "mad": "MAD", "cvar": "CVaR", "cdar": "CDaR"}
    if measure == "variance":
        return "volatility_annual", "volatility"
    return "risk", names.get(measure, measure.replace("-", " "))


def frontier_points(result: Json) -> TextTable:
    """Numbered from 0, as in the JSON and the CSV."""
    (risk, title), yours = frontier_risk(result), result["portfolio"]
    columns = {
        f"{frontier.capitalize()} {heading}": [percent(point[name], 2) for point in result[frontier]]
        for frontier in ("resampled", "sample")
        for name, heading in (("mean_annual", "return"), (risk, title))
        if result[frontier]
    }
    places = range(len(result["sample"]))
    if yours:
        columns["Yours is within noise"] = [
            "yes" if n in yours["equivalent_points"] else "no" for n in places
        ]
    rows = [TextRow(str(place), [column[place] for column in columns.values()]) for place in places]
    return TextTable(["Point", *columns], rows)


def frontier_weights(result: Json) -> TextTable:
    """Up to ten evenly spaced points of the resampled frontier, if there is one."""
    points = result["resampled"] or result["sample"]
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
    "weights": portfolio.overview,
    "instruments": instrument_weights,
    "backtests": lambda result: performance.overview(Evidence(result)),
    "frontiers": frontier_points,
    "rebalances": orders.main_table,
}
