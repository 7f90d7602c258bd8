"""Which rows of a sheet are the table, and the date of each."""

import numpy as np
import polars as pl

from tangency.arrays import Bools, Dates
from tangency.errors import InputError, refusal, refuse_if_any
from tangency.files.context import ReadContext, quoted
from tangency.files.dates import ANY_DATE, as_compared, plain_iso_dates, read_dates
from tangency.files.head import Row, filled_width, find_column
from tangency.files.numbers import is_missing, looks_like_number
from tangency.files.sheet import Sheet
from tangency.limits import Limits

MOST_ROWS_SKIPPED = 1_000


def find_date_column(sheet: Sheet, context: ReadContext) -> int | None:
    head = sheet.head
    names = [
        next((row[index] for row in reversed(head.header) if index < len(row) and row[index]), "")
        for index in range(sheet.cells.width)
    ]
    if context.options.date_column:
        return find_column(names, context.options.date_column, "date_column")
    return min(
        head.dated,
        key=lambda index: (names[index].lower() != "date", head.first[index].isdigit()),
        default=None,
    )


def table_rows(sheet: Sheet, date_column: int | None, context: ReadContext) -> tuple[Sheet, Dates | None]:
    """The rows of the first table, without empty rows, totals or footnotes, and their dates."""
    if sheet.head.titles:
        first = quoted(" ".join(filter(None, sheet.head.titles[0])))
        context.warn("rows_skipped", f"Text above the header was skipped, starting with {first}.")
    _check_periods(sheet, date_column, context.limits)
    dates = None
    if date_column is None:
        sheet = _undated_rows(sheet, context)
    elif (
        context.options.date_format or (dates := plain_iso_dates(sheet.cells.to_series(date_column))) is None
    ):
        sheet = _dated_rows(sheet, date_column, context)
        dates = read_dates(sheet.text(date_column), sheet.line, context)
    _refuse_ragged(sheet)
    return sheet, dates


def _check_periods(sheet: Sheet, date_column: int | None, limits: Limits) -> None:
    """Refuse what is clearly past the limit before any date is read. The finished table is checked exactly."""
    most = limits.max_periods + MOST_ROWS_SKIPPED
    if sheet.cells.height > most and (
        date_column is None or sheet.cells.to_series(date_column).head(2 * most).n_unique() > most
    ):
        refuse_if_any(limits.excess("max_periods", sheet.cells.height, "rows"))


def _empty(cells: pl.DataFrame) -> Bools:
    blank = pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""
    return cells.select(pl.all_horizontal(blank)).to_series().to_numpy()


def _undated_rows(sheet: Sheet, context: ReadContext) -> Sheet:
    filled = ~_empty(sheet.cells)
    if not filled.any():
        raise refusal("empty_file", "The file has no values. Send a row for each period.")
    if not filled[: np.flatnonzero(filled)[-1]].all():
        context.warn(
            "rows_skipped", f"Empty rows were skipped, starting with {sheet.line(int(filled.argmin()))}."
        )
    return sheet.only(filled)


def _dated_rows(sheet: Sheet, date_column: int, context: ReadContext) -> Sheet:
    labels = sheet.text(date_column)
    distinct = labels.unique()
    undated = distinct.filter(~as_compared(distinct).str.contains(ANY_DATE))
    if undated.is_empty():
        return sheet
    dated = ~labels.is_in(undated.implode()).to_numpy()
    others = np.flatnonzero(~dated)
    others = others[~_empty(sheet.cells[others])].tolist()
    notes: list[int] = []  # rows without a date, since the last row with one
    for row in others[:MOST_ROWS_SKIPPED]:
        cells = sheet.row(row)
        if _is_header(cells, sheet) and not notes:
            continue  # files pasted end to end repeat their header
        if notes and dated[notes[-1] : row].any():
            break
        _refuse_lost_date(sheet, row, date_column, dated)
        notes.append(row)
    if len(others) > MOST_ROWS_SKIPPED and not (notes and dated[notes[0] :].any()):
        raise _not_a_date(labels[others[0]], sheet.line(others[0]))
    if notes:
        _leave_rest(sheet, labels, dated, notes, context)
        dated[notes[0] :] = False
    if not dated.any():
        raise _not_a_date(labels[0], sheet.line(0))
    return sheet.only(dated)


def _is_header(cells: Row, sheet: Sheet) -> bool:
    return any(cells[: filled_width(cells)] == row[: filled_width(row)] for row in sheet.head.header)


def _refuse_lost_date(sheet: Sheet, row: int, date_column: int, dated: Bools) -> None:
    """Numbers beside a word of their own are a total or an average. Any others have lost their date."""
    cells = sheet.row(row)
    label = cells[date_column]
    if not (numbers := [cell for cell in cells if looks_like_number(cell)]):
        return
    words = [at for at, cell in enumerate(cells[: date_column + 1]) if cell and cell not in numbers]
    if label:
        is_total = not (is_missing(label) or any(map(str.isdigit, label)))
    else:  # a long file's row has its asset there, as the rows with dates do
        is_total = len(words) == date_column and any(
            cells[at] not in sheet.text(at).filter(dated) for at in words
        )
    if not is_total:
        raise _not_a_date(label, sheet.line(row))


def _leave_rest(
    sheet: Sheet, labels: pl.Series, dated: Bools, notes: list[int], context: ReadContext
) -> None:
    """Warn of the footnotes or further tables that start at `notes`. Refuse if the table goes on below."""
    end = notes[0]
    if not dated[end:].any():
        first = quoted(" ".join(filter(None, sheet.row(end))))
        context.warn("rows_skipped", f"Rows below the table were skipped, from {first} in {sheet.line(end)}.")
        return
    resumed = labels[end + int(dated[end:].argmax())]
    last_note = sheet.row(notes[-1])
    has_header = _is_header(last_note, sheet) or (
        filled_width(last_note) > 1 and sheet.lines[end] + 1 < sheet.lines[end + int(dated[end:].argmax())]
    )
    if not has_header or (len(resumed) == len(labels[0]) and resumed not in labels[:end]):
        raise _not_a_date(next(filter(None, sheet.row(end))), sheet.line(end))
    context.warn("tables_skipped", f"Only the first table was read. Another starts at {sheet.line(end)}.")


def _not_a_date(label: str, line: str) -> InputError:
    cause = f"{quoted(label)} in {line} is not a date" if label else f"The date in {line} is empty"
    return refusal("bad_date", f"{cause}. Give the row a date such as 2024-01-31, or delete it.")


def _refuse_ragged(sheet: Sheet) -> None:
    if sheet.widths is None:
        return
    named = max(map(filled_width, sheet.head.header))
    usual = max(named, int(np.median(sheet.widths)))
    if (ragged := sheet.widths != usual).any():
        row = int(ragged.argmax())
        message = (
            f"There are {sheet.widths[row]} fields in {sheet.line(row)}, where {usual} are expected. "
            "Give every row one field for each column, and quote numbers that hold the separator."
        )
        raise refusal("ragged_rows", message)
