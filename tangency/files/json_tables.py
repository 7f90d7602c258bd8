"""Tables in JSON, as pandas and polars write them."""

import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from tangency.errors import InputError, refusal
from tangency.files.context import ReadContext
from tangency.files.dates import could_be_date
from tangency.files.json_text import check_json_size, distinct_keys
from tangency.files.sheet import Sheet, check_size, frame_sheet

Column = tuple[str, list[Any]]

WHOLE_NUMBER = re.compile("-?[0-9]{1,18}")
YEAR = 365 * 86_400_000  # in milliseconds


def read_json(content: bytes, context: ReadContext) -> Sheet:
    check_json_size(content, context.limits)
    try:
        document = json.loads(content.decode("utf-8-sig"), object_pairs_hook=distinct_keys)
    except (ValueError, RecursionError) as error:
        raise refusal("invalid_json", f"Invalid JSON: {error}. Send one document, in UTF-8.") from None
    columns = _columns(document, context)
    if not columns or not columns[0][1] or len({len(cells) for _, cells in columns}) > 1:
        raise _no_table()
    check_size(len(columns[0][1]), len(columns), context.limits)
    frame = pl.DataFrame({str(place): _series(cells) for place, (_, cells) in enumerate(columns)})
    return frame_sheet([name for name, _ in columns], frame, context)


def _columns(document: object, context: ReadContext) -> list[Column]:
    """The named columns, from any of pandas' `orient`s but `values`. The index comes first, with no name."""
    match document:
        case {"columns": list(names), "data": list(rows), **rest} if _all(rows, list):
            if any(len(row) != len(names) for row in rows):
                raise _no_table()
            index = [_index(labels)] if isinstance(labels := rest.get("index"), list) else []
            return index + [(str(name), [row[at] for row in rows]) for at, name in enumerate(names)]
        case {"schema": dict(), "data": list(rows)} | list(rows) if _all(rows, dict):
            return _crosswise(rows, context)
        case dict() if _all(document.values(), list):
            return list(document.items())
        case dict() if _all(document.values(), dict):
            inner = _crosswise(list(document.values()), context)
            if _likeness_to_index(document) > _likeness_to_index(key for key, _ in inner):
                return [_index(list(document)), *inner]
            by_name = zip(*(cells for _, cells in inner), strict=True)
            return [_index([key for key, _ in inner]), *zip(document, map(list, by_name), strict=False)]
    return []


def _crosswise(objects: list[dict[str, Any]], context: ReadContext) -> list[Column]:
    """Each key, with its value in every object."""
    keys = dict.fromkeys(key for one in objects for key in one)
    check_size(max(len(keys), len(objects)), min(len(keys), len(objects)), context.limits)
    return [(key, [one.get(key) for one in objects]) for key in keys]


def _index(labels: list[Any]) -> Column:
    """pandas counts dates in milliseconds, which near 1970 would pass for seconds."""
    if labels and all(WHOLE_NUMBER.fullmatch(str(label)) for label in labels):
        times = np.array([int(label) for label in labels])
        if YEAR < np.abs(times).max() < 300 * YEAR:
            labels = times.astype("datetime64[ms]").astype(str).tolist()
    return "", labels


def _likeness_to_index(keys: Iterable[str]) -> tuple[bool, int]:
    """Assets may be named by numbers too, but by shorter ones than times."""
    last = max(keys, key=len, default="")
    return bool(could_be_date(last) or WHOLE_NUMBER.fullmatch(last)), len(last) if len(last) > 8 else 0


def _series(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells))
    if kinds & {list, dict}:
        raise _no_table()
    if kinds <= {float, type(None)}:
        return pl.Series(cells, dtype=pl.Float64)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _all(items: Any, kind: type) -> bool:
    return all(isinstance(item, kind) for item in items)


def _no_table() -> InputError:
    message = (
        "The JSON is neither a request with a `history` nor a flat table. Send a table as CSV, or as pandas' "
        "`to_json` writes it with `orient` set to `columns`, `split` or `records`."
    )
    return refusal("unsupported_file", message)
