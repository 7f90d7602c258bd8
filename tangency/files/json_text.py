"""JSON, of a request or of a table: UTF-8, with no key given twice."""

import json
import re
from contextlib import suppress
from typing import Any

import numpy as np

from tangency.data.table import repeated
from tangency.errors import refusal, refuse_if_any
from tangency.files.context import quoted
from tangency.files.records import count
from tangency.limits import Limits

OTHER_VALUES = 10_000  # besides the history: strategies, constraints and so on
MATRIX_START = re.compile(rb'"(values|data)"\s*:\s*(?=\[\s*\[)')
LONGEST_INDENT = 1_000
ROWS_OF_NUMBERS = re.compile(rb'\[\s*\[[^"{}]*\]')

opens_json = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[\[{]|\[\s*\]\s*$)|\xff\xfe\{\0").match


def find_matrix(document: bytes) -> tuple[bytes, slice] | None:
    """The key and the place of a request's `values` or of pandas' `data`, if it holds no text and no object."""
    if not (start := MATRIX_START.search(document)):
        return None
    # Looking for one byte is many times as fast as any pattern.
    stop = min(
        (at for mark in b'"{}' if (at := document.find(mark, start.end())) >= 0), default=len(document)
    )
    end = document.rfind(b"]", start.end(), stop) + 1
    is_closed = document[max(start.end(), end - LONGEST_INDENT) : end - 1].rstrip().endswith(b"]")
    return (start[1], slice(start.end(), end)) if end and is_closed else None


def check_json_size(document: bytes, limits: Limits) -> None:
    """Parsed values take many times the memory of their text, so count them first."""
    codes, values = np.frombuffer(document, np.uint8), 0
    key, span = find_matrix(document) or (None, slice(0, 0))
    if key:
        rows, cells = count(codes[span], ord("[")) - 1, count(codes[span], ord(",")) + 1
        if key == b"values":  # a file may have more rows and columns than it has periods and assets
            limits.check_shape(rows, cells // rows)
        refuse_if_any(limits.excess("max_cells", cells, "cells"))
        values = rows + cells
    allowance = 3 * limits.max_periods + 10 * limits.max_assets + OTHER_VALUES
    if len(document) > limits.max_cells + allowance:
        values += sum(
            count(part, mark) for part in (codes[: span.start], codes[span.stop :]) for mark in b",[{"
        )
        refuse_if_any(limits.excess("max_cells", values - allowance, "values or more in the JSON"))


def refuse_repeated_keys(document: bytes) -> None:
    """For JSON that another parser has accepted. Rows of numbers, which are most of it, are not parsed again."""
    with suppress(ValueError):
        json.loads(ROWS_OF_NUMBERS.sub(b"[]", document), object_pairs_hook=distinct_keys)


def distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object of JSON. Parsers keep a repeated key's last value, and lose the others in silence."""
    if len(whole := dict(pairs)) < len(pairs):
        key = repeated(key for key, _ in pairs)[0]
        raise refusal("repeated_field", f"The key {quoted(key)} is twice in one JSON object. Give it once.")
    return whole
