"""A file's cells, whatever kind of file it was."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from api_schemas.files import DecimalMark
from tangency.arrays import Bools, Ints
from tangency.errors import refuse_if_any
from tangency.files.context import ReadContext
from tangency.files.head import Head, Row, date_columns, tidy
from tangency.limits import Limits

FIELDS_PER_ASSET = 8  # open, high, low, close and so on


@dataclass(frozen=True)
class Sheet:
    head: Head
    cells: pl.DataFrame  # from the first row of values on; columns "0", "1" and so on, String or Float64
    lines: Ints  # each row's number, as an editor or a spreadsheet shows it
    separator: str | None = None  # of a text file
    widths: Ints | None = None  # the fields in each row of a text file
    decimal_mark: DecimalMark | None = None  # if the first row of a text file shows it

    def only(self, rows: Bools) -> "Sheet":
        widths = None if self.widths is None else self.widths[rows]
        return replace(self, cells=self.cells.filter(pl.Series(rows)), lines=self.lines[rows], widths=widths)

    def text(self, column: int) -> pl.Series:
        return self.cells.to_series(column).cast(pl.String).str.strip_chars().fill_null("")

    def row(self, row: int) -> Row:
        return tidy(None if cell is None else str(cell) for cell in self.cells.row(row))

    def line(self, row: int) -> str:
        return f"{'row' if self.separator is None else 'line'} {self.lines[row]}"


def frame_sheet(names: Iterable[str], cells: pl.DataFrame, context: ReadContext) -> Sheet:
    """The sheet of a format that keeps its names apart from its values."""
    header, first = tidy(names), tidy(None if cell is None else str(cell) for cell in cells.row(0))
    head = Head([], [header], first, date_columns(first, [header], context))
    return Sheet(head, cells, np.arange(cells.height) + 1)


def check_size(rows: int, columns: int, limits: Limits) -> None:
    """Refuse what cannot fit the limits, before its cells are read."""
    too_wide = columns - 1 > limits.max_assets * FIELDS_PER_ASSET
    refuse_if_any(
        (limits.excess("max_assets", columns - 1, "columns") if too_wide else [])
        + limits.excess("max_cells", rows * max(columns - 1, 1), "cells")
    )
