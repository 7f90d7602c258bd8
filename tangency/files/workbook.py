"""xlsx workbooks."""

import html
import re
import zipfile
from collections.abc import Callable
from io import BytesIO

import fastexcel
import numpy as np
import polars as pl

from tangency.errors import refusal
from tangency.files.archives import read_member
from tangency.files.context import ReadContext, quoted, quoted_list
from tangency.files.head import (
    HEAD_ROWS,
    Row,
    find_column,
    is_false_start,
    no_table,
    split_head,
    starts_table,
    tidy,
)
from tangency.files.sheet import Sheet, check_size

PERCENT_FORMATS = (b"9", b"10")
OWN_FORMAT = re.compile(rb'<(?:\w+:)?numFmt\b(?=[^>]*\bformatCode="([^"]*)")[^>]*\bnumFmtId="(\d+)"')
LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')  # in a format: text, an escape, padding, or a colour
CELL_FORMAT = re.compile(rb'(<(?:\w+:)?xf\b[^>]*\bnumFmtId=")(\d+)')
DATE_FORMAT = b"14"


def read_workbook(content: bytes, context: ReadContext) -> Sheet:
    book = _open(content, _errors_as_text)
    name, text, rows = _choose_sheet(book, context)
    head = split_head(rows[:-1], rows[-1], context)
    start = len(rows) - 1

    def numbers(source: fastexcel.ExcelReader) -> pl.Series:
        return _end_to_end(_load(source, name, "float").to_polars()[start:])

    # fastexcel's text has nine decimals at most, and its numbers cannot show which cells are text.
    cells = pl.DataFrame({"text": _end_to_end(text[start:]), "exact": numbers(book)})
    exact = pl.col("exact")
    rounded = pl.col("text").cast(pl.Float64, strict=False) != exact
    cell = pl.when(rounded).then(exact.cast(pl.String)).otherwise("text")
    meaning = context.meaning
    # A cell that shows 1.2% holds 0.012, which must not be divided again, nor pass for a price.
    if "percent" in (meaning.unit, meaning.risk_free_unit) or meaning.kind == "prices":
        shown_as_percent = exact.is_not_null() & numbers(_open(content, _percentages_as_dates)).is_null()
        cell = pl.when(shown_as_percent).then((exact * 100).cast(pl.String) + "%").otherwise(cell)
    joined, height = cells.select(cell).to_series(), text.height - start
    columns = {str(index): joined.slice(index * height, height) for index in range(text.width)}
    return Sheet(head, pl.DataFrame(columns), np.arange(start, text.height) + 1)


def _open(content: bytes, edit: Callable[[bytes], bytes]) -> fastexcel.ExcelReader:
    """The workbook, with each of its parts edited."""
    source, copy = zipfile.ZipFile(BytesIO(content)), BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for member in source.infolist():
            target.writestr(member.filename, edit(read_member(source, member)))
    return fastexcel.read_excel(copy.getvalue())


def _errors_as_text(part: bytes) -> bytes:
    """fastexcel reads #DIV/0! and #REF! as empty cells. As text, they are refused with their place."""
    return part.replace(b' t="e"', b' t="str"')


def _percentages_as_dates(part: bytes) -> bytes:
    """The only format that fastexcel tells of is a date's: it gives no number for such a cell."""
    if b"cellXfs" not in part:
        return _errors_as_text(part)
    own = OWN_FORMAT.findall(part.partition(b"cellXfs")[0])  # those of conditional formats come later
    percent = {*PERCENT_FORMATS, *(number for code, number in own if _shows_hundredths(code))}
    return CELL_FORMAT.sub(lambda match: match[1] + (DATE_FORMAT if match[2] in percent else match[2]), part)


def _shows_hundredths(code: bytes) -> bool:
    """A format multiplies by 100 if it has a percent sign anywhere but in a literal."""
    return "%" in LITERAL.sub("", html.unescape(code.decode(errors="replace")))


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _end_to_end(cells: pl.DataFrame) -> pl.Series:
    return pl.concat(cells.get_columns(), rechunk=True)


def _choose_sheet(book: fastexcel.ExcelReader, context: ReadContext) -> tuple[str, pl.DataFrame, list[Row]]:
    """The one sheet with a table: its name, its cells as text, and its rows down to the first of values."""
    names = book.sheet_names
    if context.options.sheet:
        names = [names[find_column(names, context.options.sheet, "sheet")]]
    tables, others = [], []
    for name in names:
        sheet = _load(book, name, "string")
        if sheet.visible == "visible" or len(names) == 1:
            check_size(sheet.height - 1, sheet.width, context.limits)
            text = sheet.to_polars()
            rows, found = _rows_to_first_values(text, context)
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
        context.warn(
            "sheet_chosen", f"Only the sheet {quoted(tables[0][0])} was read: no other shows a table."
        )
    return tables[0]


def _rows_to_first_values(text: pl.DataFrame, context: ReadContext) -> tuple[list[Row], bool]:
    rows: list[Row] = []
    for cells in text.head(HEAD_ROWS).iter_rows(buffer_size=0):
        rows.append(tidy(cells))
        above = [row for row in rows[:-1] if any(row)]
        below = map(tidy, text.slice(len(rows), HEAD_ROWS).iter_rows(buffer_size=0))
        if starts_table(rows[-1], above, context) and not is_false_start(above[-1], below, context):
            return rows, True
    return rows, False
