"""The history as a Python caller has it: a frame, an array, or the paths of files."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tangency.errors import refusal
from tangency.files import bars
from tangency.intake.binary import Matrix
from tangency.interface import frames
from tangency.interface.labels import Labels

RATE_COLUMN = "risk_free"
MOST_RATES_A_PERIOD = 1.5  # a rate's calendar may have other holidays, but not another frequency


class Source(NamedTuple):
    labels: Labels
    matrix: Matrix | None = None
    files: tuple[tuple[str | None, bytes], ...] = ()


def source_of(history: Any, fields: dict[str, Any], has_file_options: bool) -> Source:
    """Where the numbers come from. What it uses of the history's `fields` is taken out of them."""
    if library := frames.library_of(history):
        source = _frame(history, library, fields, has_file_options)
    elif paths := _paths(history):
        source = Source(Labels(), files=tuple((path.name, path.read_bytes()) for path in paths))
    else:
        source = _array(history, fields)
    return _with_rates(source, fields)


def _paths(history: Any) -> list[Path]:
    items = history if isinstance(history, list | tuple) else [history]
    return (
        [Path(item).expanduser() for item in items]
        if all(isinstance(one, str | PathLike) for one in items)
        else []
    )


def _frame(history: Any, library: str, fields: Mapping[str, Any], has_file_options: bool) -> Source:
    """A plain table goes as it is. Any other is read as the same table in a file would be."""
    if given := [name for name in ("assets", "dates", "values") if name in fields]:
        message = f"A frame has its own labels and values. Leave out `{given[0]}`, or give an array."
        raise refusal("conflicting_history", message, f"history.{given[0]}")
    frame = None if has_file_options else frames.split(history, with_flags=False)
    if frame is not None and not bars.may_hold_other_than_assets(frames.texts(frame.columns), frame.values):
        days = None if frame.rows is None else frames.days_of(frame.rows)
        if days is not None or (frame.rows is None and not _may_hold_dates(frame)):
            matrix = Matrix(frames.texts(frame.columns), days, frame.values)
            header = history.columns if history.shape[1:] == (len(frame.columns),) else None
            return Source(Labels(library, frame.columns, frame.rows, days, header), matrix)
    columns = list(getattr(history, "columns", ()))
    return Source(Labels(library, columns), files=((None, frames.as_csv(history)),))


def _may_hold_dates(frame: frames.Frame) -> bool:
    """Whether some column is whole numbers that only rise or only fall, as 202401 and row numbers do."""
    whole = frame.values[:, (frame.values[:2] % 1 == 0).all(axis=0)]
    steps = np.diff(whole, axis=0)
    return bool(((steps > 0).all(axis=0) | (steps < 0).all(axis=0)).any())


def _array(history: Any, fields: dict[str, Any]) -> Source:
    """Whatever is not plainly numbers stays in the fields, and is checked as JSON is."""
    if history is None:
        return Source(Labels())
    if not isinstance(history, np.ndarray | list | tuple):
        message = f"The history is a {type(history).__name__}. Give a frame, an array, or the path of a file."
        raise refusal("invalid_field", message, "history")
    if "assets" not in fields and len(history) and isinstance(history[0], np.ndarray | list | tuple):
        fields["assets"] = range(len(history[0]))
    columns = list(fields.get("assets", ()))
    days = frames.days_of(fields["dates"]) if "dates" in fields else None
    is_table = isinstance(history, np.ndarray) and history.ndim == 2 and history.dtype.kind in frames.NUMERIC
    if not is_table or ("dates" in fields and days is None):
        fields["values"] = history
        return Source(Labels(None, columns))
    del fields["assets"]
    fields.pop("dates", None)
    values = np.asarray(np.ma.filled(np.array(history, np.float64, order="C", subok=True), np.nan))
    return Source(Labels(None, columns), Matrix(frames.texts(columns), days, values))


def _with_rates(source: Source, fields: dict[str, Any]) -> Source:
    """A dated `risk_free` is matched to the history by date, never by position."""
    rates = frames.split(fields["risk_free"]) if frames.library_of(fields.get("risk_free")) else None
    if rates is None or rates.rows is None:
        return source
    matrix, days = source.matrix, frames.days_of(rates.rows)
    if matrix is None or matrix.dates is None or days is None or len(rates.columns) != 1:
        message = (
            "A labelled `risk_free` must be one dated series, beside a frame with dates. "
            "Otherwise make it a column of the history, and name it in `risk_free_column`."
        )
        raise refusal("invalid_field", message, "history.risk_free")
    if len(matrix.dates) != len(matrix.values) or not len(matrix.dates) or "risk_free_column" in fields:
        return source  # for the request's own checks to refuse
    by_day = dict(zip(days.tolist(), rates.values[:, 0].tolist(), strict=True))
    within = np.count_nonzero((days >= matrix.dates.min()) & (days <= matrix.dates.max()))
    if len(by_day) < len(days) or within > MOST_RATES_A_PERIOD * len(matrix.dates):
        message = "`risk_free` has more rates than the history has periods. Give one for each period."
        raise refusal("invalid_field", message, "history.risk_free")
    column = [by_day.get(day, np.nan) for day in matrix.dates.tolist()]
    del fields["risk_free"]
    fields["risk_free_column"] = RATE_COLUMN
    values = np.column_stack([matrix.values, column])
    return source._replace(matrix=Matrix([*matrix.assets, RATE_COLUMN], matrix.dates, values))
