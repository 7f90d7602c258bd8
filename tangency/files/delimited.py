"""CSV and its kin: text with a comma, a semicolon, a tab or a bar between cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO, IncrementalNewlineDecoder, StringIO
from itertools import islice

import numpy as np
import polars as pl
from bs4.dammit import UnicodeDammit

from api_schemas.files import DecimalMark
from tangency.errors import InputError, refusal
from tangency.files import records
from tangency.files.bars import MOST_FIELDS
from tangency.files.context import ReadContext
from tangency.files.head import (
    HEAD_ROWS,
    Head,
    Row,
    is_false_start,
    lacks_row_names,
    no_table,
    split_head,
    starts_table,
    tidy,
)
from tangency.files.numbers import evident_mark, looks_like_number
from tangency.files.sheet import Sheet, check_size
from tangency.files.spaces import with_tabs

SEPARATORS = "\t;|,"  # the comma is last, since it also marks decimals
JSON_START = re.compile(r'\s*\[?\s*\{\s*(?:"|$)')
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # after a byte-order mark's; the last fits any bytes
SPACED = re.compile(r'(?:[.][0-9]+|[0-9]{4}|") +[-.0-9]')  # unlike the groups of one number
PEEKED_BYTES = 100_000
USUAL_MISSING = ["NA", "#N/A", "null"]
FRACTIONS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"[-+]?[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|[-+]?[1-9][eE]-[0-9]+|0|NaN|"),
    "comma": re.compile(r"[-+]?[0-9]*,[0-9]+(?:[eE][-+]?[0-9]+)?|[-+]?[1-9][eE]-[0-9]+|0|NaN|"),
}


def read_delimited(content: bytes, context: ReadContext) -> Sheet:
    text = _as_utf8(content, context)
    try:
        try:
            head, separator, first_line, offset = _find_head(text, context)
        except InputError as error:
            if error.faults[0].code != "no_table" or not _is_spaced(text, context):
                raise
            text = with_tabs(text)
            head, separator, first_line, offset = _find_head(text, context)
    except csv.Error as error:
        raise refusal("unreadable_file", f"The file is not CSV ({error}). Save it again as CSV.") from error
    if has_quotes := text.find(b'"', offset) >= 0:
        text, offset = text[offset:].replace(f'{separator} "'.encode(), f'{separator}"'.encode()), 0
    codes = np.frombuffer(text, np.uint8)[offset : len(text) - text.endswith(b"\n")]
    width = max(map(len, (*head.header, head.first)))
    unlabelled = not head.dated and "." in head.first[0]  # then the first column holds cells too
    check_size(records.count(codes, records.NEWLINE) + 1, width + unlabelled, context.limits)
    lines, widths = records.measure_rows(codes, ord(separator), first_line, has_quotes)
    first = ["" if index in head.dated else cell for index, cell in enumerate(head.first)]
    mark = context.options.decimal_mark or evident_mark(first)
    read = partial(
        pl.read_csv,
        text,
        has_header=False,
        skip_lines=first_line - 1 if offset else 0,
        separator=separator,
        truncate_ragged_lines=True,
        missing_columns="insert",
    )
    cells = None
    with suppress(pl.exceptions.PolarsError):  # a later row does not fit the first one's types
        if (mark or separator == ",") and not context.is_header:
            cells = _read_typed(read, codes, head, width, mark or "point")
    with suppress(pl.exceptions.PolarsError):
        if cells is None:
            cells = read(schema=dict.fromkeys(map(str, range(width)), pl.String))
    if cells is None or cells.height != len(lines):
        raise records.stray_quote("the file")
    return Sheet(head, cells, lines, separator, widths, mark)


def _as_utf8(content: bytes, context: ReadContext) -> bytes:
    """The text as polars wants it: in UTF-8, with a line feed at the end of each line."""
    stated = context.options.encoding
    decoded = UnicodeDammit(content, [stated] if stated else [], user_encodings=ENCODINGS)
    text, used = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text:
        message = (
            "The file is not UTF-8 text, gzip, xlsx or Parquet. Save it as one of these, or set `encoding`."
        )
        raise refusal("unreadable_file", message, "encoding")
    if used != stated and not used.startswith("utf"):
        context.warn("encoding_assumed", f"The text was read as {used}. If names look wrong, set `encoding`.")
    return IncrementalNewlineDecoder(None, translate=True).decode(text, final=True).encode(errors="replace")


def _is_spaced(text: bytes, context: ReadContext) -> bool:
    """Whether the first lines are a table with spaces between its cells."""
    try:
        start = b"".join(islice(BytesIO(text), HEAD_ROWS))[: 10 * PEEKED_BYTES]
        head, separator, *_ = _find_head(with_tabs(start), context)
    except InputError:
        return False
    check_size(text.count(b"\n") - HEAD_ROWS, len(head.first), context.limits)
    return separator == "\t" and bool(head.dated or not any(map(looks_like_number, head.header[-1])))


def _find_head(text: bytes, context: ReadContext) -> tuple[Head, str, int, int]:
    """The head, the separator, and the line number and offset at which the values start."""
    stream = BytesIO(text)
    lines: list[str] = []
    above: dict[str, list[Row]] = {separator: [] for separator in SEPARATORS}
    for raw in islice(stream, HEAD_ROWS):
        check_size(1, max(map(raw.count, SEPARATORS.encode())), context.limits)
        line = raw.decode()
        if JSON_START.match(line):
            message = "This looks like JSON. Send it as one document in UTF-8, with nothing around it."
            raise refusal("invalid_json", message)
        present = [separator for separator in SEPARATORS if separator in line]
        for separator, rows in above.items():
            row = _cells(line, separator) if separator in (present or ",") else [line[:200].strip()]
            # R separates by spaces or tabs, or quotes its names. Elsewhere a short header is a mistake.
            if (
                rows
                and (separator == "\t" or lines[-1].startswith('"'))
                and not context.is_header
                and lacks_row_names(rows[-1], row)
            ):
                rows[-1].insert(0, "")
                lines[-1] = separator + lines[-1]
            if (
                (separator in present or (separator == "," and not present and not SPACED.search(line)))
                and starts_table(row, rows, context)
                and not is_false_start(rows[-1], _rows_from(text, stream.tell(), separator), context)
            ):
                # Split again as a whole, since a quoted name may hold a line break.
                upper = [tidy(cells) for cells in _split(StringIO("".join(lines)), separator)]
                return split_head(upper, row, context), separator, len(lines) + 1, stream.tell() - len(raw)
            if any(row):
                rows.append(row)
        lines.append(line)
    raise no_table(max(above.values(), key=lambda rows: sum(len(row) > 1 for row in rows)))


def _rows_from(text: bytes, offset: int, separator: str) -> Iterator[Row]:
    stream = BytesIO(text)
    stream.seek(offset)
    for _ in range(HEAD_ROWS):
        yield _cells(stream.readline(PEEKED_BYTES).decode(errors="ignore"), separator)


def _cells(line: str, separator: str) -> Row:
    return tidy(next(_split([line], separator), []))


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _read_typed(
    read: Callable[..., pl.DataFrame], codes: records.Codes, head: Head, width: int, mark: DecimalMark
) -> pl.DataFrame | None:
    """Columns that start as plain fractions as Float64, which takes half the time of text and a cast."""
    first = head.first + [""] * (width - len(head.first))
    schema = {
        str(index): pl.Float64
        if index not in head.dated and (FRACTIONS[mark].fullmatch(cell) or cell in USUAL_MISSING)
        else pl.String
        for index, cell in enumerate(first)
    }
    # NA may be a ticker, in a column that starts with a word, or in a long file with one such as 7203.
    texts = [cell for at, cell in enumerate(first) if schema[str(at)] == pl.String and at not in head.dated]
    has_words = any(cell[:1].isalpha() or width <= MOST_FIELDS for cell in texts)
    cells = read(
        schema=schema, decimal_comma=mark == "comma", null_values=None if has_words else USUAL_MISSING
    )
    if mark == "comma":  # polars would also take the point of `1.234` for a decimal mark
        in_text = cells.select(pl.col(pl.String).str.count_matches(".", literal=True)).sum().rows()
        if sum(map(sum, in_text)) != records.count(codes, ord(".")):
            return None
    return cells
