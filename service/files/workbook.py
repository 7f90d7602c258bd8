"""xlsx workbooks."""

import zipfile
from io import BytesIO

import fastexcel
import numpy as np
import polars as pl

from service.files.archives import read_member
from service.files.grid import Grid, check_size
from service.files.head import HEAD_ROWS, Row, find_column, no_table, split_head, starts_table, tidy
from service.files.reading import Reading, quoted, quoted_list
from tangency.errors import refusal


def read_workbook(content: bytes, reading: Reading) -> Grid:
    book = fastexcel.read_excel(_with_errors_as_text(content))
    name, text, rows = _choose_sheet(book, reading)
    head = split_head(rows[:-1], rows[-1], reading)
    start = len(rows) - 1
    cells = _at_full_precision(text[start:], _load(book, name, "float").to_polars()[start:])
    return Grid(head, cells, np.arange(start, text.height) + 1)


def _with_errors_as_text(content: bytes) -> bytes:
    """fastexcel reads #DIV/0! and #REF! as empty cells. As text, they are refused with their place."""
    source, copy = zipfile.ZipFile(BytesIO(content)), BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for member in source.infolist():
            target.writestr(member.filename, read_member(source, member).replace(b' t="e"', b' t="str"'))
    return copy.getvalue()


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(book: fastexcel.ExcelReader, reading: Reading) -> tuple[str, pl.DataFrame, list[Row]]:
    """The one sheet with a table: its name, its cells as text, and its rows down to the first of values."""
    names = book.sheet_names
    if reading.options.sheet:
        names = [names[find_column(names, reading.options.sheet, "sheet")]]
    tables, others = [], []
    for name in names:
        sheet = _load(book, name, "string")
        if sheet.visible == "visible" or len(names) == 1:
            check_size(sheet.height - 1, sheet.width, reading.limits)
            text = sheet.to_polars()
            rows, found = _rows_to_first_values(text, reading)
            if found:
                tables.append((name, text, rows))
            others += rows
    if not tables:
        raise no_table(others)
    if len(tables) > 1:
        message = (
            f"Several sheets hold tables: {quoted_list(name for name, *_ in tables)}. Set `sheet` to one."
        )
        raise refusal("ambiguous_sheet", message, "sheet")
    if len(names) > 1:
        reading.warn(
            "sheet_chosen", f"Only the sheet {quoted(tables[0][0])} was read: no other shows a table."
        )
    return tables[0]


def _rows_to_first_values(text: pl.DataFrame, reading: Reading) -> tuple[list[Row], bool]:
    rows: list[Row] = []
    for cells in text.head(HEAD_ROWS).iter_rows(buffer_size=0):
        rows.append(tidy(cells))
        if starts_table(rows[-1], [row for row in rows[:-1] if any(row)], reading):
            return rows, True
    return rows, False


def _at_full_precision(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """fastexcel's text has nine decimals at most, and its numbers cannot show which cells are text."""
    both = pl.DataFrame({"text": pl.concat(text.get_columns()), "exact": pl.concat(numbers.get_columns())})
    rounded = pl.col("text").cast(pl.Float64, strict=False) != pl.col("exact")
    cells = both.select(pl.when(rounded).then(pl.col("exact").cast(pl.String)).otherwise("text")).to_series()
    return pl.DataFrame(
        {str(index): cells.slice(index * text.height, text.height) for index in range(text.width)}
    )
