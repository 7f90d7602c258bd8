"""Turn the rows of a table into a column for each asset, from a wide, a long or a price file."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from api_schemas.files import PERCENT_SIGNS, PRICE_COLUMN
from api_schemas.history import Meaning
from service.files import bars
from service.files.dates import is_worded_date, positions
from service.files.grid import Grid
from service.files.head import DATE_NAME, date_columns, find_column
from service.files.names import Names, read_names
from service.files.numbers import (
    Cells,
    Numbers,
    apply_percent_signs,
    is_missing,
    looks_like_number,
    parse_numbers,
    settled_values,
)
from service.files.reading import Reading, quoted, quoted_list
from service.files.rows import find_date_column, table_rows
from tangency.arrays import Dates, Floats
from tangency.errors import InputError, refusal
from workers.table import Table

ASSET_NAMES = (
    "ticker",
    "symbol",
    "asset",
    "tic",
    "isin",
    "cusip",
    "ric",
    "permno",
    "gvkey",
    "secid",
    "assetid",
)
LONGEST_NAME = 200


def grid_table(grid: Grid, reading: Reading) -> Table:
    date_column = find_date_column(grid, reading)
    grid, dates = table_rows(grid, date_column, reading)
    names = read_names(grid, date_column, reading)
    columns = [index for index in range(grid.cells.width) if index != date_column]
    sheet = Sheet(grid, dates, names, date_column, reading)
    if (asset_column := sheet.asset_column(columns)) is not None:
        return sheet.long_table(asset_column, [index for index in columns if index != asset_column])
    return sheet.wide_table(columns)


@dataclass(frozen=True)
class Sheet:
    """A table's rows with their dates and its columns with their names, in a layout still to be found."""

    grid: Grid
    dates: Dates | None
    names: Names
    date_column: int | None
    reading: Reading

    def asset_column(self, columns: list[int]) -> int | None:
        """The column that names each row's asset, if the file is long."""
        options, names = self.reading.options, self.names.columns
        if options.asset_column:
            return find_column(names, options.asset_column, "asset_column")
        if options.layout or self.dates is None:
            return None
        dtypes = self.grid.cells.dtypes
        text = [index for index in columns if dtypes[index] == pl.String]
        repeats = len(np.unique(self.dates)) < len(self.dates)
        found = [index for index in text if bars.key(names[index]) in ASSET_NAMES]
        found = [index for index in found if repeats or self._starts_with_word(index)]
        if not found and repeats:
            found = [index for index in text if self._starts_with_word(index)]
        if len(found) > 1:
            groups = self.grid.cells[:, found]
            if any(column.n_unique() != groups.n_unique() for column in groups):
                raise self._choose("asset_column", "names the assets", found)
        if not found and 2 * len(np.unique(self.dates)) <= len(self.dates) and len(columns) > 1:
            raise self._choose("asset_column", "names the assets, since the dates are repeated", columns)
        return min(found, key=lambda index: not self._starts_with_word(index), default=None)

    def long_table(self, asset_column: int, columns: list[int]) -> Table:
        if self.dates is None:
            raise refusal("bad_date", "A file with `asset_column` needs a column of dates.", "date_column")
        column = self._value_column(columns)
        if column is None:
            numeric = [index for index in columns if self._has_numbers(index)]
            if len(numeric) != 1:
                raise self._choose("value_column", "holds the returns or prices", numeric or columns)
            column = numeric[0]
        self._refuse_other_dates(columns, unless_named_date=True)
        labels = self.grid.text(asset_column)
        if (row := labels.index_of("")) is not None:
            raise refusal(
                "bad_value", f"The asset in {self.grid.line(row)} has no name. Name it, or delete the row."
            )
        distinct = labels.unique(maintain_order=True)
        days, day = np.unique(self.dates, return_inverse=True)
        self.reading.limits.check_shape(len(days), len(distinct))
        slot = day * len(distinct) + positions(labels, distinct)
        if (counts := np.bincount(slot)).max() > 1:
            first, second = np.flatnonzero(slot == counts.argmax())[:2].tolist()
            message = (
                f"{quoted(labels[first])} on {self.dates[first]} is in both {self.grid.line(first)} and "
                f"{self.grid.line(second)}. Keep one row for each asset and date, or set `asset_column`."
            )
            raise refusal("repeated_date", message, "asset_column")
        cells = self._cells([column], lambda row, _: str(labels[row]))
        listed, meaning = self._values(self._parse([column]), cells, self.names.columns[column], is_long=True)
        values = np.full((len(days), len(distinct)), np.nan)
        values.ravel()[slot] = listed[:, 0]
        return self._table(distinct.to_list(), days, values, meaning)

    def wide_table(self, columns: list[int]) -> Table:
        names, assets = self.names.columns, self.names.assets
        chosen = None if self.reading.options.layout else self._value_column(columns)
        if chosen is None:
            return self._table_of_all(columns)
        self._refuse_other_dates(columns, unless_named_date=assets is None)
        field = names[chosen]
        picked = [index for index in columns if names[index] == field]
        owners = [assets[index] if assets else self.reading.file_stem or field for index in picked]
        self.reading.limits.check_shape(self.grid.cells.height, len(picked))
        cells = self._cells(picked, lambda _, column: owners[column])
        is_bar = not assets and not bars.is_price_field(field) and self._is_bar(chosen, columns)
        values, meaning = self._values(self._parse(picked), cells, field, is_bar=is_bar)
        return self._table(owners, self.dates, values, meaning)

    def _table_of_all(self, columns: list[int]) -> Table:
        """Every column of numbers is an asset."""
        self._refuse_other_dates(columns, unless_named_date=False)
        self.reading.limits.check_shape(self.grid.cells.height, 1)
        numbers = self._parse(columns)
        kept = self._asset_positions(numbers, columns)
        numbers, columns = numbers.only(kept), [columns[position] for position in kept]
        self.reading.limits.check_shape(*numbers.values.shape)
        if self.reading.options.layout is None and bars.bar_columns(numbers.values):
            error = self._choose("value_column", "holds the closing price", columns)
            message = f"The columns look like one asset's open, high, low and close. {error}"
            raise refusal(
                "ambiguous_columns", f"{message} If each is an asset, set `layout=wide`.", "value_column"
            )
        owners = [self.names.columns[index] for index in columns]
        if len(owners) == 1 and self.reading.among_several:
            owners = [self.reading.file_stem or owners[0]]
        values, meaning = self._values(numbers, self._cells(columns, lambda _, column: owners[column]), None)
        return self._table(owners, self.dates, values, meaning)

    def _asset_positions(self, numbers: Numbers, columns: list[int]) -> list[int]:
        """Which of the columns are assets, rather than notes, row numbers or nothing at all."""
        names, values = [self.names.columns[index] for index in columns], numbers.values
        # Text such as `1.5M` is a number that could not be read, and is refused later with its place.
        notes = [at for at in numbers.text_columns() if not self._has_fractions(columns[at])]
        counters = [
            at for at in np.flatnonzero(np.isin(values[0], (0, 1))).tolist() if _counts(values[:, at])
        ]
        for at, name in enumerate(names):
            if (not name or name.startswith("Unnamed: ")) and at not in notes + counters:
                if np.isnan(values[:, at]).all():
                    notes.append(at)
                elif at == 0 and _rises_in_whole_steps(values[:, at]):
                    counters.append(at)
                else:
                    message = (
                        f"Column {columns[at] + 1} has numbers but no name. Name it or delete it, "
                        "and quote any numbers that hold the separator."
                    )
                    raise refusal("bad_header", message)
        skipped = {*notes, *counters}
        if labels := [names[at] for at in sorted(skipped) if names[at] or at in counters]:
            message = f"Columns of text or row numbers were skipped: {quoted_list(labels)}."
            self.reading.warn("columns_skipped", message, filter(None, labels))
        kept = [at for at in range(len(columns)) if at not in skipped]
        if not kept:
            raise refusal("no_table", f"None of the columns holds numbers: {quoted_list(names)}.")
        if self.dates is None and DATE_NAME.fullmatch(names[kept[0]]):
            message = (
                f"The column {quoted(names[kept[0]])} holds no dates. Write them as YYYY-MM-DD, or delete it."
            )
            raise refusal("bad_date", message)
        return kept

    def _value_column(self, columns: list[int]) -> int | None:
        """The column that the caller named, or a price file's closing price."""
        names = [self.names.columns[index] for index in columns]
        if wanted := self.reading.options.value_column:
            distinct = list(dict.fromkeys(names))
            return columns[names.index(distinct[find_column(distinct, wanted, "value_column")])]
        closing = bars.closing_field([name for name in names if name])
        return None if closing is None else columns[names.index(closing)]

    def _values(
        self, numbers: Numbers, cells: Cells, field: str | None, is_long: bool = False, is_bar: bool = False
    ) -> tuple[Floats, Meaning]:
        """The values, and what the file itself says that they are."""
        reading = self.reading
        values = settled_values(numbers, cells, reading, letter_codes=is_long)
        if apply_percent_signs(numbers, cells, reading):
            reading.warn(PERCENT_SIGNS, "Values with a percent sign were read as percentages.")
            return values, Meaning(unit=reading.meaning.unit or "decimal")
        # Returns computed from a price file often keep its column's name.
        if not field or not (is_bar or bars.is_price_field(field)) or (values <= 0).mean() > 0.05:
            return values, Meaning()
        if reading.meaning.kind not in (None, "prices"):
            message = f"The column {quoted(field)} holds prices. Leave out `kind`, or set `value_column` to another."
            raise refusal("conflicting_meaning", message, "kind")
        caveat = "" if bars.key(field) in bars.ADJUSTED else ", which may leave out dividends and splits"
        reading.warn(PRICE_COLUMN, f"Prices were read from {quoted(field)}{caveat}.")
        return values, Meaning(kind="prices")

    def _table(self, assets: list[str], dates: Dates | None, values: Floats, meaning: Meaning) -> Table:
        if len(longest := max(assets, key=len)) > LONGEST_NAME:
            raise refusal(
                "bad_header", f"The name {quoted(longest)} is past {LONGEST_NAME} characters. Shorten it."
            )
        return Table(tuple(assets), dates, values, meaning, tuple(self.reading.notices)).checked()

    def _parse(self, columns: list[int]) -> Numbers:
        if not columns:
            raise refusal("no_table", "The file has dates but no values. Add a column for each asset.")
        return parse_numbers(self.grid.cells[:, columns], self.grid.separator, self.reading)

    def _cells(self, columns: list[int], asset: Callable[[int, int], str]) -> Cells:
        def place(row: int, column: int) -> str:
            when = "" if self.dates is None else f" on {self.dates[row]}"
            return f"{quoted(asset(row, column))}{when} in {self.grid.line(row)}"

        return Cells(lambda row, column: str(self.grid.cells[row, columns[column]]), asset, place)

    def _refuse_other_dates(self, columns: list[int], unless_named_date: bool) -> None:
        """Tables side by side have dates of their own, and must not be read against the first one's."""
        head, reading = self.grid.head, self.reading
        if reading.options.date_column:
            return
        if self.date_column is None:
            others = [index for index in columns if any(map(is_worded_date, self._sample(index)))]
        elif unless_named_date and self.names.columns[self.date_column].lower() == "date":
            others = [index for index in columns if self.names.columns[index].lower() == "date"]
        else:
            others = [index for index in date_columns(head.first, head.header, reading) if index in columns]
        if self.date_column is not None:
            labels = self.grid.text(self.date_column)
            others = [index for index in others if not self.grid.text(index).equals(labels)]
        if others:
            message = (
                f"Column {others[0] + 1}, {quoted(self.names.columns[others[0]])}, has dates of its own. Set "
                "`date_column` to the column that dates every row, or send each table as a file of its own."
            )
            raise refusal("ambiguous_columns", message, "date_column")

    def _is_bar(self, column: int, columns: list[int]) -> bool:
        try:
            return columns.index(column) in bars.bar_columns(self._parse(columns[:12]).values)
        except InputError:  # the other columns need not be readable
            return False

    def _sample(self, column: int) -> list[str]:
        cells = self.grid.cells.to_series(column).drop_nulls().head(20)
        return [text for cell in cells if not is_missing(text := str(cell).strip())]

    def _starts_with_word(self, column: int) -> bool:
        first = self.grid.head.first[column : column + 1]
        return any(cell and not looks_like_number(cell) and not is_worded_date(cell) for cell in first)

    def _has_numbers(self, column: int) -> bool:
        if not self.names.columns[column]:
            return False
        return any(map(looks_like_number, self._sample(column)))

    def _has_fractions(self, column: int) -> bool:
        return any(re.fullmatch(r"\D{0,5}[\d\s]+[.,][\d.,]+\D{0,5}", cell) for cell in self._sample(column))

    def _choose(self, option: str, role: str, columns: list[int]) -> InputError:
        choices = quoted_list(filter(None, (self.names.columns[index] for index in columns)))
        return refusal("ambiguous_columns", f"Set `{option}` to the column that {role}: {choices}.", option)


def _counts(values: Floats) -> bool:
    return len(values) > 3 and bool((np.diff(values) == 1).all())


def _rises_in_whole_steps(values: Floats) -> bool:
    return bool(
        np.isfinite(values).all() and (values % 1 == 0).all() and len(np.unique(values)) == len(values)
    )
