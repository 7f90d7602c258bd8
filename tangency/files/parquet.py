"""Parquet files."""

import numpy as np
import polars as pl
import polars.selectors as cs

from tangency.errors import refusal
from tangency.files.archives import Allowance
from tangency.files.context import ReadContext, quoted_list
from tangency.files.head import Head, date_columns, tidy
from tangency.files.sheet import Sheet, check_size

UNNAMED_INDEX = "__index_level_0__"


def read_parquet(content: bytes, context: ReadContext) -> Sheet:
    scan = pl.scan_parquet(content)
    schema = scan.collect_schema()
    if nested := [name for name, dtype in schema.items() if dtype.is_nested()]:
        message = f"The columns {quoted_list(nested)} are nested. Save one number, date or name in each cell."
        raise refusal("unsupported_file", message)
    rows = scan.select(pl.len()).collect().item()
    check_size(rows, len(schema), context.limits)
    if rows == 0 or not schema:
        raise refusal("empty_file", "The file has no rows. Send a row for each period.")
    frame = scan.collect()
    Allowance(context.limits).spend(int(frame.select(~cs.numeric()).estimated_size()))
    frame.columns = [str(index) for index in range(frame.width)]
    fractional = cs.float() | cs.decimal()
    # Whole numbers become text, as in a CSV file: they may be dates or the names of assets.
    cells = frame.with_columns(cs.datetime().dt.date()).with_columns(
        fractional.cast(pl.Float64), (~fractional).cast(pl.String)
    )
    names = tidy("" if name == UNNAMED_INDEX else name for name in schema)
    first = tidy(None if cell is None else str(cell) for cell in cells.row(0))
    return Sheet(Head([], [names], first, date_columns(first, [names], context)), cells, np.arange(rows) + 1)
