"""A fund's record as fact sheets show it: a row for each year, and a column for each month or quarter."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from tangency.days import last_days
from tangency.errors import refusal
from tangency.files.columns import DatedSheet, find_asset_column
from tangency.files.context import quoted_list
from tangency.files.head import Head
from tangency.files.names import ColumnNames
from tangency.files.numbers import MISSING

# How each month's name starts in English, German, French, Spanish, Italian, Portuguese and Dutch.
MONTH_STARTS = (
    *("j[aä]n|ene|gen", "f[eé][bv]", "m[aä]a?r|mrz|mrt", "a[pbv]r", "ma[yig]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ckut]t", "nov", "d[eéi][cz]"),
)
MONTH_NAMES = [
    re.compile(rf"(?i)(?:{start})[a-zç]{{0,6}}\.?|m?0?{month}" + ("" if month % 3 else f"|q{month // 3}"))
    for month, start in enumerate(MONTH_STARTS, 1)
]
LONGEST_ROW = 30
LONG_LAYOUT = {"asset_column": "Asset", "value_column": None}


def as_one_series(sheet: DatedSheet) -> DatedSheet | None:
    """The sheet with a row for each month or quarter, if it has a column for each. Totals are left out."""
    names, context, dates = sheet.names.columns, sheet.context, sheet.dates
    if len(names) > LONGEST_ROW or context.options.layout:
        return None
    found = [(at, month) for at, name in enumerate(names) if (month := _month(name))]
    if sum(names[at][0] not in "qQ" for at, _ in found) >= 12:  # the quarters are then totals
        found = [(at, month) for at, month in found if names[at][0] not in "qQ"]
    columns, months = [at for at, _ in found], [month for _, month in found]
    is_numbered = bool(columns) and names[columns[0]][-1].isdigit()
    is_yearly = (
        sheet.date_column is not None and sheet.text(sheet.date_column).str.contains(r"^\d{4}(?:\.0)?$").all()
    )
    is_whole = sorted(months) in ([3, 6, 9, 12], list(range(1, 13)))
    if not (is_whole if is_numbered else len(months) > 3) or not (
        is_yearly or (dates is None and not is_numbered)
    ):
        return None
    if dates is None or not is_whole or _is_fiscal(months):
        message = (
            f"The columns {quoted_list(names[at] for at in columns)} look like parts of a year, not assets. Give "
            "a column `Year` and all its months from January on, or a row for each month. If they are assets, "
            "set `layout=wide`."
        )
        raise refusal("ambiguous_columns", message, "layout")
    owner = find_asset_column(
        sheet, [at for at in range(len(names)) if at not in (*columns, sheet.date_column)]
    )
    name = context.file_stem or "Fund"
    context.warn("calendar_layout", "Each row was read as a year, and its columns as one asset's periods.")

    rows = np.repeat(np.arange(len(dates)), len(months))
    ends = last_days(dates.astype("M8[Y]")[:, None] + (np.asarray(months) - 1).astype("m8[M]"))
    texts = [_text(sheet, at) for at in columns]
    values = pl.concat(texts).gather(np.arange(rows.size).reshape(len(months), -1).T.ravel())
    owners = pl.repeat(name, rows.size, eager=True) if owner is None else sheet.text(owner).gather(rows)
    cells = pl.DataFrame({"0": ends.ravel(), "1": owners, "2": values})
    filled = ~values.str.to_lowercase().is_in(MISSING).to_numpy()
    if not filled.any():
        return None
    header = ["Date", "Asset", "Value"]
    return replace(
        sheet,
        head=Head([], [header], ["", "Asset", "0"], [0]),
        cells=cells.filter(filled),
        lines=sheet.lines[rows][filled],
        dates=ends.ravel()[filled],
        names=ColumnNames(header),
        date_column=0,
        context=replace(context, options=context.options.model_copy(update=LONG_LAYOUT)),
    )


def _is_fiscal(months: list[int]) -> bool:
    """Whether they run on past December, either way, so that a row may span two calendar years."""
    steps = np.diff(months)
    return len(set(steps % 12)) == 1 < len(set(steps))


def _month(name: str) -> int | None:
    return next((month for month, pattern in enumerate(MONTH_NAMES, 1) if pattern.fullmatch(name)), None)


def _text(sheet: DatedSheet, column: int) -> pl.Series:
    """A column as it was written, so that all share one decimal mark."""
    is_parsed = sheet.cells.dtypes[column] != pl.String
    text = sheet.text(column)
    return text.str.replace(".", ",", literal=True) if is_parsed and sheet.decimal_mark == "comma" else text
