"""CSV and its kin: text with a comma, a semicolon, a tab or a bar between cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO, StringIO
from itertools import islice

import numpy as np
import polars as pl
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from service.files.grid import Grid, check_size
from service.files.head import HEAD_ROWS, Head, Row, date_columns, no_table, split_head, starts_table, tidy
from service.files.numbers import only_point_fits
from service.files.reading import Reading
from tangency.errors import InputError, refusal

SEPARATORS = "\t;|,"  # the comma is last, since it also marks decimals
NEWLINE, QUOTE = b'\n"'
FRACTION = re.compile(r"[-+]?[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|0|")


def read_delimited(content: bytes, reading: Reading) -> Grid:
    if not content:
        raise no_table([])
    text = _as_utf8(content, reading)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        head, separator, first_line, offset = _find_head(text, reading)
    except csv.Error as error:
        raise refusal("unreadable_file", f"The file is not CSV ({error}). Save it again as CSV.") from error
    body = text[offset:]
    if b'"' in body:
        body = body.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    width = max(map(len, (*head.header, head.first)))
    lines, widths = _measure_rows(body, separator, width, first_line, reading)
    cells = _read_cells(body, separator, _column_types(head, separator, width, reading))
    if cells.height != len(lines):
        raise _stray_quote("the file")
    return Grid(head, cells, lines, separator, widths)


def _as_utf8(content: bytes, reading: Reading) -> bytes:
    stated = reading.options.encoding
    decoded = UnicodeDammit(content, [stated] if stated else [], user_encodings=["utf-8", "windows-1252"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text or (stated and used != decoded.find_codec(stated)):
        message = (
            f"The file is not {stated or 'UTF-8'} text, gzip, xlsx or Parquet. "
            "Save it as one of these, or set `encoding`."
        )
        raise refusal("unreadable_file", message, "encoding")
    if not stated and not used.startswith("utf"):
        reading.warn("encoding_assumed", f"The text was read as {used}. If names look wrong, set `encoding`.")
    return text.removeprefix("\N{BYTE ORDER MARK}").encode(errors="replace")


def _find_head(text: bytes, reading: Reading) -> tuple[Head, str, int, int]:
    """The head, the separator, and the line number and offset at which the values start."""
    stream = BytesIO(text)
    lines: list[str] = []
    above: dict[str, list[Row]] = {separator: [] for separator in SEPARATORS}
    for raw in islice(stream, HEAD_ROWS):
        check_size(1, max(map(raw.count, SEPARATORS.encode())) // 2, reading.limits)
        line = raw.decode()
        for separator, rows in above.items():
            row = tidy(next(_split([line], separator)) if separator in line or '"' in line else [line])
            if (separator in line or separator == ",") and starts_table(row, rows, reading):
                # Split again as a whole, since a quoted name may hold a line break.
                upper = [tidy(cells) for cells in _split(StringIO("".join(lines)), separator)]
                return split_head(upper, row), separator, len(lines) + 1, stream.tell() - len(raw)
            if any(row):
                rows.append(row)
        lines.append(line)
    raise no_table(max(above.values(), key=lambda rows: sum(len(row) > 1 for row in rows)))


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _measure_rows(
    body: bytes, separator: str, width: int, first_line: int, reading: Reading
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each row's line number and count of fields. polars would pad a short row without a word."""
    codes = np.frombuffer(body, np.uint8)[: len(body) - body.endswith(b"\n")]
    breaks = codes == NEWLINE
    check_size(int(np.count_nonzero(breaks)) + 1, width, reading.limits)
    ends = np.append(np.flatnonzero(breaks), len(codes))
    lines = np.arange(len(ends)) + first_line
    marks = np.equal(codes, ord(separator), out=breaks)
    if b'"' in body:
        inside = np.logical_xor.accumulate(codes == QUOTE)
        continued = inside[np.minimum(ends, len(codes) - 1)]
        if continued.any():
            opening = np.flatnonzero(inside[1:] & ~inside[:-1])
            stray = opening[~np.isin(codes[opening], (ord(separator), NEWLINE, QUOTE))]
            if continued[-1] or continued[np.searchsorted(ends, stray)].any():
                raise _stray_quote(f"line {lines[continued.argmax()]}")
        marks &= ~inside
        ends, lines = ends[~continued], lines[np.append(True, ~continued[:-1])]
    return lines, _count_before(marks, ends) + 1


def _count_before(marks: NDArray[np.bool_], ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """The marks between each end and the one before it, counted 64 at a time."""
    packed = np.append(np.packbits(marks, bitorder="little"), np.zeros(8, np.uint8))
    words = packed[: len(packed) // 8 * 8].view("<u8")
    counts = np.bitwise_count(words)
    word, bit = np.divmod(ends, 64)
    later = np.bitwise_count(words[word] >> bit.astype(np.uint64))
    before: NDArray[np.int64] = np.cumsum(counts, dtype=np.int64)[word] - later
    return np.diff(before, prepend=0)


def _column_types(head: Head, separator: str, width: int, reading: Reading) -> list[type[pl.DataType]]:
    """Float64 for columns that start as plain numbers with a decimal point, which polars reads quickest."""
    mark = reading.options.decimal_mark
    if mark == "comma" or not (mark or separator == "," or any(map(only_point_fits, head.first))):
        return [pl.String] * width
    dated = date_columns(head.first, head.header, reading)
    cells = head.first + [""] * (width - len(head.first))
    return [
        pl.Float64 if FRACTION.fullmatch(cell) and index not in dated else pl.String
        for index, cell in enumerate(cells)
    ]


def _read_cells(body: bytes, separator: str, types: list[type[pl.DataType]]) -> pl.DataFrame:
    """The cells in these types, or all as text if a later row does not fit them."""
    as_text: list[type[pl.DataType]] = [pl.String] * len(types)
    for attempt in [types] if types == as_text else [types, as_text]:
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                body,
                has_header=False,
                separator=separator,
                schema={str(index): dtype for index, dtype in enumerate(attempt)},
                truncate_ragged_lines=True,
                missing_columns="insert",
            )
    raise _stray_quote("the file")


def _stray_quote(where: str) -> InputError:
    message = f"A quotation mark in {where} is unclosed or out of place. Remove it, or save the file again."
    return refusal("unreadable_file", message)
