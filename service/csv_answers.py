"""The main table of a result, as CSV."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from io import StringIO
from itertools import count
from typing import Any

from mimeparse import MimeTypeParseException, best_match
from pydantic_core import from_json

from tangency.errors import refusal
from tangency.summary import Json

Rows = Iterator[list[Any]]

MEDIA_TYPE = "text/csv"
WARNING_CODES = "Tangency-Warning-Codes"
WARNINGS = "Tangency-Warnings"
NOTE_CODES = "Tangency-Note-Codes"
LONGEST_HEADER = 3_000  # proxies commonly allow 4 KB for all of an answer's headers

# Where a spreadsheet would start a formula. Some split cells at semicolons, whatever the file's separator.
FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=\s*[-+=@])")
FRONTIER_FIGURES = ("mean", "volatility", "mean_annual", "volatility_annual")

CONTENT = {MEDIA_TYPE: {"schema": {"type": "string", "description": "The result's main table."}}}
HEADER_MEANINGS = {
    WARNING_CODES: "With CSV, if there are warnings: the code of each.",
    WARNINGS: "With CSV, if there are warnings: a JSON list of their codes and messages, as many as fit.",
    NOTE_CODES: "With CSV, if there are routine notes: the code of each.",
}


def csv_answer(result: bytes, table: str | None = None) -> tuple[bytes, dict[str, str]]:
    """The body and the headers that answer with this result's JSON as CSV. `table` overrides its settings'."""
    parsed = from_json(result)
    if table and parsed["kind"] != "backtests":
        raise refusal("option_not_applicable", "Only a backtest has more than one `table`.", "table")
    if table:
        parsed["settings"]["table"] = table
    return result_csv(parsed), warning_headers(parsed)


def result_csv(result: Json) -> bytes:
    """The main table of a result's parsed JSON. The caller must also pass on its `warnings`."""
    text = StringIO()
    csv.writer(text).writerows(map(_as_cells, TABLES[result["kind"]](result)))
    table = text.getvalue()
    # Excel needs the byte-order mark to read other than ASCII; simple parsers are better off without.
    return table.encode("ascii" if table.isascii() else "utf-8-sig")


def warning_headers(result: Json) -> dict[str, str]:
    """Every warning's code, and as many of the messages as fit in a header, as JSON. Notes give only codes."""
    notes = ", ".join(dict.fromkeys(note["code"] for note in result.get("notes", ())))
    headers = {NOTE_CODES: notes} if notes else {}
    warnings = [{"code": warning["code"], "message": warning["message"]} for warning in result["warnings"]]
    if not warnings:
        return headers
    codes = ", ".join(dict.fromkeys(warning["code"] for warning in warnings))
    shown: list[dict[str, str]] = []
    for warning in warnings:
        if len(json.dumps([*shown, warning])) <= LONGEST_HEADER:
            shown.append(warning)
    if left_out := len(warnings) - len(shown):
        shown.append({"code": "more_warnings", "message": f"{left_out} more do not fit here. Ask for JSON."})
    return headers | {WARNING_CODES: codes, WARNINGS: json.dumps(shown)}


def prefers_csv(accept: str) -> bool:
    """Whether an Accept header ranks CSV above JSON. Of equals, the first named wins."""
    accept, offers = accept.lower(), [MEDIA_TYPE, "application/json"]
    if MEDIA_TYPE not in accept:
        return False
    try:
        return bool(best_match(sorted(offers, key=accept.find, reverse=True), accept) == MEDIA_TYPE)
    except MimeTypeParseException:
        return False


def _as_cells(row: list[Any]) -> list[Any]:
    return [FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row]


def _weights(result: Json) -> Rows:
    spreads = result.get("spread") or {}
    figures = list(next(iter(spreads.values()), ()))
    weights, trades = result["weights"], result.get("trades")
    yield ["asset", "weight", *figures, *(["trade"] if trades else [])]
    for asset in trades or weights:  # a holding that is sold for lack of a history is only among the trades
        spread = (spreads.get(asset, {}).get(figure) for figure in figures)
        yield [asset, weights.get(asset, 0.0), *spread, *([trades[asset]] if trades else [])]


def _instruments(result: Json) -> Rows:
    portfolios = result["instruments"]
    yield ["asset", *(portfolio["name"] for portfolio in portfolios)]
    for asset in dict.fromkeys(asset for portfolio in portfolios for asset in portfolio["weights"]):
        yield [asset, *(portfolio["weights"].get(asset, 0.0) for portfolio in portfolios)]


def _backtest(result: Json) -> Rows:
    tables = {"metrics": _metrics, "returns": _returns_by_date, "weights": _weights_by_date}
    return tables[result["settings"].get("table", "metrics")](result)


def _metrics(backtest: Json) -> Rows:
    for index, strategy in enumerate(backtest["strategies"]):
        figures = strategy["metrics"] | strategy["versus_benchmark"]
        by_year = figures.pop("returns_by_year", None) or {}
        figures |= {f"return_{year}": value for year, value in by_year.items()}
        if index == 0:
            yield ["strategy", *figures]
        yield [strategy["name"], *figures.values()]


def _returns_by_date(backtest: Json) -> Rows:
    strategies, dates, rates = backtest["strategies"], backtest["dates"], backtest["risk_free"]
    columns = [one["returns"] for one in strategies] + [rates] * bool(rates)
    yield ["date" if dates else "period", *(one["name"] for one in strategies), *["risk_free"] * bool(rates)]
    yield from map(list, zip(dates or count(backtest["settings"]["score_from"]), *columns, strict=False))


def _weights_by_date(backtest: Json) -> Rows:
    """A row for each refit of each strategy, dated by the close at which it traded."""
    refits = [(one["name"], refit) for one in backtest["strategies"] for refit in one["refits"] or ()]
    if not refits:
        raise refusal("missing_field", "This backtest kept no weights. Send it with `with_weights`.", "table")
    refits.sort(key=lambda pair: pair[1]["period"])
    yield ["date" if backtest["dates"] else "period", "strategy", *refits[0][1]["weights"]]
    for name, refit in refits:
        yield [
            refit.get("traded_on", refit["as_of"]) or refit["period"] - 1,
            name,
            *refit["weights"].values(),
        ]


def _frontiers(result: Json) -> Rows:
    assets = list(result["sample"][0]["weights"])
    yield ["frontier", "point", *FRONTIER_FIGURES, *assets]
    for frontier in ("sample", "resampled"):
        for index, point in enumerate(result[frontier]):
            weights = (point["weights"][asset] for asset in assets)
            yield [frontier, index, *(point[figure] for figure in FRONTIER_FIGURES), *weights]


def _orders(result: Json) -> Rows:
    """Every account's sales come before any purchase. A broker's system may not read 1e-06."""
    yield ["account", "asset", "side", "quantity", "price", "value"]
    for side in ("sell", "buy"):
        for account in result["accounts"]:
            for order in account["orders"]:
                if order["side"] == side:
                    quantity, price = (f"{Decimal(str(order[name])):f}" for name in ("quantity", "price"))
                    yield [account["id"], order["asset"], side, quantity, price, f"{order['value']:.2f}"]


TABLES: dict[str, Callable[[Json], Rows]] = {
    "weights": _weights,
    "instruments": _instruments,
    "backtests": _backtest,
    "frontiers": _frontiers,
    "rebalances": _orders,
}
