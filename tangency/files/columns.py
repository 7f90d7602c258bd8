"""What each column of a table is: its dates, its assets, its values, or something to skip."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from tangency.arrays import Dates, Floats
from tangency.errors import InputError, refusal
from tangency.files import bars
from tangency.files.context import OWN_COLUMN, ReadContext, quoted, quoted_list
from tangency.files.dates import is_compact_date, is_worded_date
from tangency.files.head import find_column, names_dates, unread_date
from tangency.files.names import ColumnNames
from tangency.files.numbers import Numbers, is_missing, looks_like_number, parse_numbers
from tangency.files.sheet import Sheet

ASSET_NAMES = ("ticker", "symbol", "asset", "tic", "isin", "cusip", "ric", "permno", "gvkey", "secid")
DECORATED_NUMBER = re.compile(r"\D{0,5}\d[\d\s]*[.,][\d.,]+\D{0,5}")


@dataclass(frozen=True, kw_only=True)
class DatedSheet(Sheet):
    """A table's rows with their dates, and its columns with their names."""

    dates: Dates | None
    names: ColumnNames
    date_column: int | None
    context: ReadContext

    def numbers(self, columns: list[int]) -> Numbers:
        if not columns:
            raise refusal("no_table", "The file has dates but no values. Add a column for each asset.")
        series = self.cells.get_columns()
        cells = [series[index] for index in columns]  # `select` and `drop` are slow on a wide frame
        return parse_numbers(cells, self.context.options.decimal_mark or self.decimal_mark, self.separator)

    def sample(self, column: int) -> list[str]:
        cells = self.cells.to_series(column).drop_nulls().head(20)
        return [text for cell in cells if not is_missing(text := str(cell).strip())]

    def starts_with_word(self, column: int) -> bool:
        first = self.head.first[column : column + 1]
        return any(cell and not looks_like_number(cell) and not is_worded_date(cell) for cell in first)

    def choice(self, option: str, role: str, columns: list[int]) -> InputError:
        choices = quoted_list(filter(None, (self.names.columns[index] for index in columns)))
        return refusal("ambiguous_columns", f"Set `{option}` to the column that {role}: {choices}.", option)


def find_asset_column(sheet: DatedSheet, columns: list[int]) -> int | None:
    """The column that names each row's asset, if the file is long."""
    options, names = sheet.context.options, sheet.names.columns
    if options.asset_column:
        return find_column(names, options.asset_column, "asset_column")
    if options.layout or sheet.dates is None:
        return None
    dtypes = sheet.cells.dtypes
    text = [index for index in columns if dtypes[index] == pl.String]
    repeats = 1 - len(np.unique(sheet.dates)) / len(sheet.dates)
    if repeats and names[sheet.date_column or 0].lower() == "year" and "month" in map(str.lower, names):
        raise refusal("bad_date", "The year and the month are in two columns. Join them in one, as 2024-01.")
    found = [index for index in text if bars.key(names[index]) in ASSET_NAMES]
    found = [index for index in found if repeats or sheet.starts_with_word(index)]
    if not found and repeats > 0.2:  # fewer are a wide file's mistakes
        words = filter(sheet.starts_with_word, text)
        found = [index for index in words if sheet.cells.to_series(index).n_unique() > 1]
        if not found and text and len(columns) > 1:
            raise sheet.choice("asset_column", "names the assets, or remove the repeated dates", text)
    if len(found) > 1:
        groups = sheet.cells[:, found]
        if {column.n_unique() for column in groups} != {groups.n_unique()}:
            raise sheet.choice("asset_column", "names the assets", found)
    return min(found, key=lambda index: not sheet.starts_with_word(index), default=None)


def find_value_columns(sheet: DatedSheet, columns: list[int]) -> list[int]:
    """The columns of the field that the caller named, or of a price file's closing price."""
    names = [sheet.names.columns[index] for index in columns]
    context, distinct = sheet.context, list(dict.fromkeys(filter(None, names)))
    wanted, field = context.options.value_column, bars.closing_field(distinct)
    # Files from several sources name their columns differently, and the others may need no help.
    is_plain = context.among_several and (
        field or len(distinct) == 1 or context.meaning.risk_free_column in distinct
    )
    if wanted and (not is_plain or wanted.strip().casefold() in map(str.casefold, distinct)):
        field = distinct[find_column(distinct, wanted, "value_column")]
        return [index for index, name in zip(columns, names, strict=True) if name == field]
    if wanted:
        context.warn(OWN_COLUMN, f"Files with no column {quoted(wanted)} were read as if it were not named.")
    if field and (other := bars.unread_adjustment(distinct, field)):
        message = (
            f"{quoted(other)} suggests that {quoted(field)} is not adjusted for splits and dividends. Set "
            f"`value_column` to a column of adjusted prices, or to {quoted(field)} if it needs no adjustment."
        )
        raise refusal("ambiguous_columns", message, "value_column")
    return [index for index, name in zip(columns, names, strict=True) if name == field]


def refuse_unread_dates(sheet: DatedSheet) -> None:
    """Without its dates, a table would be used in the order of its rows, which may be newest first."""
    for index, name in enumerate(sheet.names.columns):
        if names_dates(name) and (sample := sheet.sample(index)):
            is_count = sample in ([str(start + n) for n in range(len(sample))] for start in (0, 1))
            is_returns = index > 0 and any(cell.startswith(("-", "0.", "0,")) for cell in sample)
            if not is_count and not is_returns:
                raise unread_date(name, sheet.text(index)[0])


def refuse_other_dates(sheet: DatedSheet, columns: list[int], is_wide: bool) -> None:
    """Tables side by side have dates of their own, and must not be read against the first one's."""
    names = sheet.names.columns
    if sheet.context.options.date_column:
        return
    if sheet.date_column is None:
        others = [index for index in columns if any(map(is_worded_date, sheet.sample(index)))]
    else:
        # Beside a column called Date, a record of one asset may hold dates of other things.
        is_settled = not is_wide and names[sheet.date_column].lower() == "date"
        others = [
            index
            for index in sheet.head.dated
            if index != sheet.date_column
            and (is_worded_date(sheet.head.first[index]) or is_compact_date(sheet.head.first[index]))
            and not (is_settled and names[index].lower() != "date")
            and not sheet.text(index).equals(sheet.text(sheet.date_column))
        ]
    if others:
        message = (
            f"Column {others[0] + 1}, {quoted(names[others[0]])}, has dates of its own. If one column dates "
            "every value of a row, set `date_column` to it. If tables stand side by side, start each with a "
            "column named Date, or send each as a file of its own."
        )
        raise refusal("ambiguous_columns", message, "date_column")


def asset_positions(sheet: DatedSheet, columns: list[int], numbers: Numbers) -> list[int]:
    """Which of the columns are assets, rather than notes, row numbers, more dates or nothing at all."""
    head, values = sheet.head, numbers.values
    names = [sheet.names.columns[index] for index in columns]
    # Text such as `1.5M` is a number that could not be read, and is refused later with its place.
    skipped = {
        at
        for at in numbers.text_columns()
        if not any(map(DECORATED_NUMBER.fullmatch, sheet.sample(columns[at])))
        or any(map(is_worded_date, sheet.sample(columns[at])))
    }
    skipped |= {at for at in np.flatnonzero(np.isin(values[0], (0, 1))).tolist() if _counts(values[:, at])}
    empty = set()
    for at, name in enumerate(names):
        is_unnamed = not name or name.startswith("Unnamed: ")
        is_label = (
            columns[at] in head.dated or name.lower() in bars.CALENDAR_NAMES or (is_unnamed and at == 0)
        )
        if at in skipped or (
            is_label and _are_whole(values[:, at]) and (sheet.dates is not None or is_unnamed)
        ):
            skipped.add(at)
        elif is_unnamed and np.isnan(values[:, at]).all():
            empty.add(at)
        elif is_unnamed:
            message = (
                f"Column {columns[at] + 1} has numbers but no name. Name it or delete it, "
                "and quote any numbers that hold the separator."
            )
            raise refusal("bad_header", message)
    skipped -= {at for at in skipped if names[at] in (sheet.context.meaning.exclude or ())}
    if skipped:
        labels = [names[at] or f"column {columns[at] + 1}" for at in sorted(skipped)]
        message = f"Columns of text, dates or row numbers were skipped: {quoted_list(labels)}."
        sheet.context.warn("columns_skipped", message, labels)
    kept = [at for at in range(len(columns)) if at not in skipped and at not in empty]
    if not kept:
        raise refusal("no_table", f"None of the columns holds numbers: {quoted_list(names)}.")
    return kept


def other_measures(names: list[str], numbers: Numbers, context: ReadContext) -> list[int]:
    """The columns that stand beside prices and are none: counts, sizes and percentages."""
    used = [at for at, name in enumerate(names) if not context.is_left_out(name)]
    sizes, found = list[int](), set[int]()
    if context.options.layout is None:
        sizes, found = bars.sizes_and_details(names, numbers.values, used)
    if context.meaning.kind == "prices" and numbers.percent is not None:
        found |= set(np.flatnonzero(numbers.percent.any(axis=0)).tolist())
    found = {at for at in found if not context.is_named(names[at])}
    rest = [at for at in used if at not in found and names[at] != context.meaning.risk_free_column]
    if not found or not rest:
        return []
    if len(rest) > 1 and (size := next((names[at] for at in sizes if at in found), None)):
        message = (
            f"{quoted(size)} is a count or a size, so the columns look like fields of one asset. Set `value_column` "
            f"to the one that holds its price or return: {quoted_list(names[at] for at in rest)}. "
            f"If those are assets, `exclude` or delete {quoted(size)}."
        )
        raise refusal("ambiguous_columns", message, "value_column")
    labels = [names[at] for at in sorted(found)]
    message = f"Counts, sizes, percentages or raw closes beside prices were skipped: {quoted_list(labels)}."
    context.warn("columns_skipped", message, labels)
    return sorted(found)


def _counts(values: Floats) -> bool:
    return len(values) > 3 and np.array_equal(values, values[0] + np.arange(len(values)))


def _are_whole(values: Floats) -> bool:
    return bool((np.floor(values) == values).all())
