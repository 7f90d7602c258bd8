"""Parquet files."""

import json
import re

import numpy as np
import polars as pl
import polars.selectors as cs

from tangency.days import ONE_DAY
from tangency.errors import refusal
from tangency.files.archives import Allowance
from tangency.files.context import ReadContext, quoted, quoted_list
from tangency.files.dates import MONTHS
from tangency.files.sheet import Sheet, check_size, frame_sheet

UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS_IN = {"m": 1, "q": 3, "y": 12, "a": 12}


def read_parquet(content: bytes, context: ReadContext) -> Sheet:
    scan = pl.scan_parquet(content)
    schema = scan.collect_schema()
    if nested := [name for name, dtype in schema.items() if dtype.is_nested()]:
        message = f"The columns {quoted_list(nested)} are nested. Save one number, date or name in each cell."
        raise refusal("unsupported_file", message)
    rows = scan.select(pl.len()).collect().item()
    unlabelled = all(dtype.is_float() for dtype in schema.values())  # then every column holds cells
    check_size(rows, len(schema) + unlabelled, context.limits)
    if rows == 0 or not schema:
        raise refusal("empty_file", "The file has no rows. Send a row for each period.")
    frame = scan.collect()
    Allowance(context.limits).spend(int(frame.select(~cs.numeric()).estimated_size()))
    frame.columns = [str(index) for index in range(frame.width)]
    timed = [column for column in frame if isinstance(column.dtype, pl.Datetime | pl.Extension)]
    fractional = cs.float() | cs.decimal()
    # Whole numbers become text, as in a CSV file: they may be dates or the names of assets.
    cells = frame.with_columns(map(_plain_times, timed)).with_columns(
        fractional.cast(pl.Float64), (~fractional).cast(pl.String)
    )
    return frame_sheet((UNNAMED_INDEX.sub("", name) for name in schema), cells, context)


def _plain_times(column: pl.Series) -> pl.Series:
    """Periods as their last days, and moments as their local dates. Only UTC's may be another day's midnight."""
    dtype = column.dtype
    if isinstance(dtype, pl.Extension):
        if dtype.ext_name() != "pandas.period":
            return column.ext.storage()
        return _period_ends(column.ext.storage(), json.loads(dtype.ext_metadata() or "")["freq"])
    zone = getattr(dtype, "time_zone", None)
    if offset := re.fullmatch(r"([-+])(\d\d):(\d\d)", zone or ""):  # polars knows no such zone
        seconds = int(f"{offset[1]}60") * (60 * int(offset[2]) + int(offset[3]))
        return ((column.dt.epoch("s") + seconds) // 86_400).cast(pl.Date)
    if zone in (None, "UTC", "Etc/UTC") and column.dt.hour().sum():
        return column.dt.to_string("%F %T+00:00" if zone else "%F %T")
    return column.dt.date()


def _period_ends(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas numbers periods from the one in which 1970 begins; weeks and years may end on any day or month."""
    span, _, end = frequency.lower().partition("-")
    numbers = ordinals.fill_null(0).to_numpy()
    if span in MONTHS_IN:
        months = (numbers + 1) * MONTHS_IN[span] + MONTHS.index(end or "dec") - 11
        days = months.astype("datetime64[M]").astype("datetime64[D]") - ONE_DAY
    elif span == "w":
        days = np.datetime64("1969-12-22") + ONE_DAY * (7 * numbers + (WEEKDAYS.index(end) + 1) % 7 + 6)
    elif span in ("d", "b"):
        week = "1111111" if span == "d" else "1111100"
        days = np.busday_offset(np.datetime64("1970-01-01"), numbers, weekmask=week)
    else:
        message = f"The periods have the frequency {quoted(frequency)}. Save a row for each day, or longer."
        raise refusal("unsupported_file", message)
    return pl.Series(ordinals.name, days).set(ordinals.is_null(), None)
