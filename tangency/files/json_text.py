"""JSON, of a request or of a table: UTF-8, with no key given twice."""

import json
import re
from contextlib import suppress
from typing import Any

from tangency.data.table import repeated
from tangency.errors import refusal, refuse_if_any
from tangency.files.context import quoted
from tangency.limits import Limits

OTHER_VALUES = 10_000  # besides the history: strategies, constraints and so on
MATRIX_START, MATRIX_END = re.compile(rb'"(values|data)"\s*:\s*\[\s*\['), re.compile(rb"\]\s*\]")
ROWS_OF_NUMBERS = re.compile(rb'\[\s*\[[^"{}]*\]')

opens_json = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[\[{]|\[\s*\]\s*$)|\xff\xfe\{\0").match


def check_json_size(document: bytes, limits: Limits) -> None:
    """Parsed values take many times the memory of their text, so count them first."""
    _check_matrix(document, limits)
    allowance = 3 * limits.max_periods + 10 * limits.max_assets + OTHER_VALUES
    if len(document) > limits.max_cells + allowance:
        values = sum(document.count(mark) for mark in b",[{")
        refuse_if_any(limits.excess("max_cells", values - allowance, "values or more in the JSON"))


def _check_matrix(document: bytes, limits: Limits) -> None:
    """The exact size of a request's `values` or of pandas' `data`, if it holds nothing but numbers."""
    if (start := MATRIX_START.search(document)) and (end := MATRIX_END.search(document, start.end())):
        span = start.end(), end.start()
        if document.find(b'"', *span) < 0:
            rows, cells = document.count(b"[", *span) + 1, document.count(b",", *span) + 1
            if start[1] == b"values":  # a file may have more rows and columns than it has periods and assets
                limits.check_shape(rows, cells // rows)
            refuse_if_any(limits.excess("max_cells", cells, "cells"))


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
