"""pandas and polars objects, as plain labels and numbers. Neither library is loaded unless the caller did."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tangency.days import last_days

Days = NDArray[np.datetime64]

NUMERIC = "fiu"  # NumPy's kinds
SMALLEST_DATE = 170_001  # an unnamed index of whole numbers holds dates such as 202401, or else row numbers


class Frame(NamedTuple):
    columns: list[Any]
    rows: Any  # the caller's own labels, or None if the rows are only numbered
    values: NDArray[np.float64]


def library_of(value: object) -> str | None:
    """`pandas` or `polars`, for a frame or a series of either."""
    for name in ("pandas", "polars"):
        if (module := sys.modules.get(name)) and isinstance(value, module.DataFrame | module.Series):
            return name
    return None


def is_frame(value: object) -> bool:
    return bool(library_of(value)) and len(value.shape) == 2  # type: ignore[attr-defined]


def split(value: Any, with_flags: bool = True) -> Frame | None:
    """The numbers of a frame or a series, and what labels its rows: the index, or the one other column.

    None if it has any other shape. `with_flags` counts true and false as 1 and 0.
    """
    return (_split_pandas if library_of(value) == "pandas" else _split_polars)(value, with_flags)


def records(frame: Any) -> list[dict[str, Any]]:
    """A dict for each row, without its empty cells. A named index is one more column."""
    if library_of(frame) == "polars":
        rows = frame.to_dicts()
    else:
        rows = frame.reset_index(drop=not any(frame.index.names)).to_dict("records")
    return [{name: cell for name, cell in row.items() if not is_missing(cell)} for row in rows]


def is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return True
    return value is None or (isinstance(value, float) and value != value)


def as_csv(value: Any) -> bytes:
    """For the file reader, which knows long tables, bars and every spelling of a date. Doubles keep their bits."""
    frame = value if is_frame(value) else value.to_frame()
    if library_of(frame) == "polars":
        return bytes(frame.write_csv().encode())
    return bytes(frame.to_csv(index=not _is_numbered(frame.index)).encode())


def days_of(labels: Any) -> Days | None:
    """The day of each label, or None unless they are plainly dates.

    A period is its last day, and a moment is its day on its own clock.
    """
    if library_of(labels) == "polars":
        labels = labels.dt.date() if labels.dtype.base_type().__name__ == "Datetime" else labels
    elif pandas := sys.modules.get("pandas"):
        labels = pandas.Index(labels) if isinstance(labels, pandas.Series) else labels
        if isinstance(labels, pandas.PeriodIndex):
            labels = labels.asfreq("D", how="end").to_timestamp()
        elif isinstance(labels, pandas.DatetimeIndex) and labels.tz:
            labels = labels.tz_localize(None)
    array = np.asarray(labels)
    if array.ndim != 1:
        return None
    if array.dtype.kind == "M":
        return last_days(array) if _is_coarse(array) else array.astype("datetime64[D]")
    with suppress(TypeError, ValueError):
        return np.array([day_of(label).isoformat() for label in array.tolist()], "datetime64[D]")
    return None


def day_of(label: Any) -> date:
    if isinstance(label, datetime):
        return label.date()
    return label if isinstance(label, date) else date.fromisoformat(label)


def texts(labels: Sequence[Any]) -> list[str]:
    return [str(label) for label in labels]


def _is_coarse(dates: Days) -> bool:
    return np.datetime_data(dates.dtype)[0] in ("Y", "M")


def _is_numbered(index: Any) -> bool:
    return index.dtype.kind in "iu" and index.name is None and (index.empty or index.max() < SMALLEST_DATE)


def _split_pandas(value: Any, with_flags: bool) -> Frame | None:
    frame = value if value.ndim == 2 else value.to_frame()
    if frame.columns.nlevels > 1 or frame.index.nlevels > 1:
        return None
    rows, values = None if _is_numbered(frame.index) else frame.index, frame.to_numpy()
    if values.dtype.kind not in NUMERIC:
        frame = frame.infer_objects()
        numeric = np.array([dtype.kind in NUMERIC + "b" * with_flags for dtype in frame.dtypes], np.bool_)
        if (others := np.flatnonzero(~numeric)).size > (rows is None):
            return None
        if others.size:
            rows = sys.modules["pandas"].Index(frame.iloc[:, others[0]])
        frame = frame.iloc[:, numeric]
        values = frame.to_numpy(np.float64, na_value=np.nan)
    return Frame(frame.columns.tolist(), rows, np.array(values, np.float64, order="C"))


def _split_polars(value: Any, with_flags: bool) -> Frame | None:
    import polars as pl

    frame = value if is_frame(value) else value.to_frame()
    others = [
        name
        for name, dtype in frame.schema.items()
        if not (dtype.is_numeric() or (with_flags and dtype == pl.Boolean))
    ]
    if len(others) > 1:
        return None
    numbers = frame.drop(others)
    if not all(dtype == pl.Float64 for dtype in numbers.dtypes):
        numbers = numbers.cast(pl.Float64)
    values = np.array(numbers.to_numpy(), np.float64, order="C")
    return Frame(numbers.columns, frame[others[0]] if others else None, values)
