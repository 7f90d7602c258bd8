"""Find where a table starts, below any titles, from the first rows of a file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from tangency.errors import InputError, refusal
from tangency.files.context import ReadContext, quoted, quoted_list
from tangency.files.dates import could_be_date, is_compact_date, is_worded_date
from tangency.files.numbers import is_missing, looks_like_number

Row = list[str]

HEAD_ROWS = 200
DATE_NAME = re.compile(
    r"(?i)date|datum|fecha|time|month|year|period|quarter|week|yyyy|caldt|^(?:day|dt|data|index)$|^unnamed"
)
DATE_OR_TIME = re.compile(r"(?i)(?:^|[\W_]|trade|open|close)(?:dates?|(?:date)?time(?:stamp)?)\W*$|^ts$")


@dataclass(frozen=True)
class Head:
    titles: list[Row]  # what was skipped above the header
    header: list[Row]  # one row, or more
    first: Row  # the first row of values
    dated: list[int]  # the columns in which that row has a date


def tidy(cells: Iterable[str | None]) -> Row:
    return [" ".join(cell.split()) if cell else "" for cell in cells]


def filled_width(row: Row) -> int:
    return next((index for index in range(len(row), 0, -1) if row[index - 1]), 0)


def date_columns(row: Row, above: Sequence[Row], context: ReadContext) -> list[int]:
    """The columns of this row that hold a date. A bare number needs a fitting name or place."""
    leftmost = next((index for index, cell in enumerate(row) if cell), 0)
    wanted = (context.options.date_column or "").casefold()

    def is_date(index: int) -> bool:
        if is_worded_date(row[index]) or (index == leftmost and is_compact_date(row[index])):
            return True
        names = [names[index] for names in above[-2:] if index < len(names) and names[index]]
        if not names:
            return index == leftmost and any(above)
        # A price such as 1234.5 is no date, even for a fund that has "Year" in its name.
        named = index == leftmost or row[index].isdigit()
        return any(name.casefold() == wanted or (named and DATE_NAME.search(name)) for name in names)

    return [index for index, cell in enumerate(row) if could_be_date(cell) and is_date(index)]


def starts_table(row: Row, above: Sequence[Row], context: ReadContext) -> bool:
    """Whether this is a row of values with a header over it. `above` has no empty rows."""
    if not above or not any(row):
        return False
    if context.is_header:
        return context.is_header(above[-1])
    width = max(map(filled_width, above[-3:]))
    if dated := date_columns(row, above, context):
        others = [cell for index, cell in enumerate(row) if index not in dated]
        has_values = any(map(looks_like_number, others)) or all(map(is_missing, others))
        # Text in place of a value must not make a header of the first row.
        is_dated = dated == [0] or any(names_dates(above[-1][at]) for at in dated if at < len(above[-1]))
        return width > 1 and len(row) > 1 and (has_values or (is_dated and not runs_across(row)))
    all_numbers = all(looks_like_number(cell) or is_missing(cell) for cell in row)
    return all_numbers and any(map(looks_like_number, row)) and filled_width(above[-1]) >= filled_width(row)


def is_false_start(header: Row, below: Iterable[Row], context: ReadContext) -> bool:
    """Whether what began a table was a report's details, such as its period, with the real header to come."""
    if context.is_header:
        return False
    later_header = None
    for row in islice(filter(any, below), 8):
        if any(map(looks_like_number, row)) and date_columns(row, [later_header or header], context):
            return later_header is not None
        if row != header and filled_width(row) > 1 and any(map(DATE_NAME.fullmatch, row)):
            later_header = row
    return False


def lacks_row_names(header: Row, row: Row) -> bool:
    """Whether the header starts over the second column: R leaves out a name for the rows' own."""
    if len(header) != len(row) - 1 or not all(header) or not row[-1]:
        return False
    is_date = is_worded_date(row[0]) or is_compact_date(row[0])
    return row[0] == "1" or bool(is_date and not names_dates(header[0]))


def names_dates(name: str) -> bool:
    """Whether a column's name leaves no doubt that it holds dates, as `10 Year` does."""
    return bool(DATE_NAME.fullmatch(name) or DATE_OR_TIME.search(name))


def unread_date(name: str, example: str) -> InputError:
    message = (
        f"The column {quoted(name)} holds {quoted(example)}, which is not understood as a date. "
        "Write the dates as YYYY-MM-DD, or delete the column."
    )
    return refusal("bad_date", message)


def runs_across(row: Row) -> bool:
    dates = sum(bool(is_worded_date(cell)) for cell in row)
    return dates > 2 and dates >= filled_width(row) - 2


def split_head(rows: Sequence[Row], first: Row, context: ReadContext) -> Head:
    """Tell the header from the titles, among the rows above the first row of values."""
    if context.is_header:
        *titles, names = filter(any, rows)
        return Head(titles, [names], first, [])
    rows = list(rows)
    header: list[Row] = []
    while rows and len(header) < 8:
        width = max(map(filled_width, header), default=0)
        if width > 1 and not _continues_header(rows[-1], width, first):
            break
        if any(row := rows.pop()):
            header.insert(0, row)
    dated = date_columns(first, header, context)
    if header and _has_values(header, first, dated):
        message = (
            f"The row {quoted(', '.join(header[-1]))} is neither a header nor a date with values below one. "
            "Correct or delete it, or put a row of names above it."
        )
        raise refusal("bad_header", message)
    return Head([row for row in rows if any(row)], header, first, dated)


def _continues_header(row: Row, width: int, first: Row) -> bool:
    fits = len(row) >= width and 2 <= filled_width(row) <= max(width, filled_width(first))
    return fits and not any(map(is_worded_date, row))


def _has_values(header: list[Row], first: Row, dated: list[int]) -> bool:
    """Whether the header's last row is really one of values. Whole numbers may be names, as 7203 is."""
    *upper, last = header
    numbers = [cell for cell in last if looks_like_number(cell)]
    if not numbers or not all(map(str.isdigit, numbers)):
        return bool(numbers)
    if not dated:
        return all(map(str.isdigit, last + first))
    label = "".join(last[dated[0] : dated[0] + 1])
    return bool(label and (could_be_date(label) or any(DATE_NAME.search(row[0]) for row in upper)))


def no_table(rows: Sequence[Row]) -> InputError:
    """Why no row starts a table."""
    rows = [row for row in rows if any(row)]
    if not rows:
        return refusal("empty_file", "The file is empty. Send a header and a row for each period.")
    if any(map(runs_across, rows)):
        return refusal("no_table", "The dates run across a row. Transpose the table: a row for each date.")
    example = next((row for row in rows[1:] if any(map(looks_like_number, row))), None)
    header = next((row for row in rows if len(row) > 1 and names_dates(row[0])), None)
    if header and example and len(example) == len(header) and example[0] and not could_be_date(example[0]):
        return unread_date(header[0], example[0])
    if example is None:
        cause = f"No row of values was found below {quoted(', '.join(rows[0]))}."
    else:
        cause = f"No header and date were found for rows such as {quoted(', '.join(example))}."
    remedy = "Send a row of names, then rows of a date (such as 2024-01-31) and numbers, separated by commas."
    return refusal("no_table", f"{cause} {remedy}")


def find_column(names: Sequence[str], wanted: str, option: str) -> int:
    """The one column that an option names, in any letter case."""
    found = [index for index, name in enumerate(names) if name == wanted] or [
        index for index, name in enumerate(names) if name.casefold() == wanted.strip().casefold()
    ]
    if len(found) != 1:
        choices = quoted_list(filter(None, names))
        how_many = "more than one" if found else "none"
        raise refusal("unknown_column", f"`{option}` is {quoted(wanted)}: {how_many} of {choices}.", option)
    return found[0]
