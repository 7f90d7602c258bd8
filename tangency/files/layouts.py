"""Turn the rows of a table into a column for each asset, from a wide, a long or a price file."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tangency.arrays import Dates, Floats
from tangency.data.meaning import Meaning
from tangency.data.table import PERCENT_SIGNS, PRICE_COLUMN, Table
from tangency.errors import InputError, refusal
from tangency.files import bars
from tangency.files.columns import (
    DatedSheet,
    asset_positions,
    find_asset_column,
    find_value_columns,
    other_measures,
    refuse_other_dates,
    refuse_unread_dates,
)
from tangency.files.context import ReadContext, quoted
from tangency.files.dates import positions
from tangency.files.joining import joined, naming
from tangency.files.names import read_names
from tangency.files.numbers import Numbers, Places, apply_percent_signs, looks_like_number, settled_values
from tangency.files.rows import find_date_column, table_rows
from tangency.files.sheet import Sheet
from tangency.files.side_by_side import tables_side_by_side
from tangency.files.spellings import with_one_spelling
from tangency.files.years import as_one_series

LONGEST_NAME = 200
LETTER_CODE = r"^\.?[A-Z]$"  # how research databases say why a value is missing


def sheet_table(sheet: Sheet, context: ReadContext) -> Table:
    """The sheet's table, or its tables side by side joined on their dates."""
    if not (parts := tables_side_by_side(sheet, context)):
        return _one_table(sheet, context).checked()
    tables = []
    for number, (label, part) in enumerate(parts, 1):
        own = replace(context, file_stem=label, among_several=True, notices=list(context.notices))
        name = label or f"table {number}"
        with naming(name):
            tables.append((name, _one_table(part, own).checked()))
    return joined(tables, context)


def _one_table(whole: Sheet, context: ReadContext) -> Table:
    date_column = find_date_column(whole, context)
    rows, dates = table_rows(whole, date_column, context)
    names = read_names(rows, date_column, context)
    sheet = DatedSheet(**vars(rows), dates=dates, names=names, date_column=date_column, context=context)
    sheet = as_one_series(sheet) or sheet
    if dates is None:
        refuse_unread_dates(sheet)
    columns = [index for index in range(sheet.cells.width) if index != sheet.date_column]
    if (asset_column := find_asset_column(sheet, columns)) is not None:
        return _long_table(sheet, asset_column, [index for index in columns if index != asset_column])
    if context.options.layout is None and (chosen := find_value_columns(sheet, columns)):
        return _field_table(sheet, chosen, columns)
    return _wide_table(sheet, columns)


def _wide_table(sheet: DatedSheet, columns: list[int]) -> Table:
    """Every column of numbers is an asset."""
    context = sheet.context
    refuse_other_dates(sheet, columns, is_wide=True)
    numbers = sheet.numbers(columns)
    kept = asset_positions(sheet, columns, numbers)
    numbers, columns = numbers.only(kept), [columns[position] for position in kept]
    context.limits.check_shape(*numbers.values.shape)
    skipped = other_measures([sheet.names.columns[index] for index in columns], numbers, context)
    kept = [position for position in range(len(columns)) if position not in skipped]
    numbers, columns = numbers.only(kept), [columns[position] for position in kept]
    assets = [sheet.names.columns[index] for index in columns]
    if len(assets) == 1 and context.among_several and assets[0] != context.meaning.risk_free_column:
        assets = [context.file_stem or assets[0]]
    numbers = numbers.excusing(
        [position for position, name in enumerate(assets) if context.is_left_out(name)]
    )
    if context.options.layout is None and (bars.has_fields(assets) or bars.bar_columns(numbers.values)):
        message = (
            "The columns look like fields of one asset, such as its high and low. "
            f"{sheet.choice('value_column', 'holds its closing price or return', columns)} "
            "If each column is an asset, set `layout=wide`."
        )
        raise refusal("ambiguous_columns", message, "value_column")
    values, meaning = _values(numbers, _wide_places(sheet, columns, assets), context)
    return _table(assets, sheet.dates, values, meaning, context)


def _field_table(sheet: DatedSheet, chosen: list[int], columns: list[int]) -> Table:
    """Each asset has several columns, and `chosen` has one of each asset's."""
    context, owners = sheet.context, sheet.names.assets
    refuse_other_dates(sheet, columns, is_wide=owners is not None)
    context.limits.check_shape(sheet.cells.height, len(chosen))
    field = sheet.names.columns[chosen[0]]
    assets = [owners[index] if owners else context.file_stem or field for index in chosen]
    is_price = bars.is_price_field(field) or (not owners and _is_part_of_bar(sheet, chosen[0], columns))
    places = _wide_places(sheet, chosen, assets)
    values, meaning = _values(sheet.numbers(chosen), places, context, field if is_price else None)
    if meaning.kind is None and context.options.value_column is None and len(chosen) < len(columns):
        message = f"Only {quoted(field)} was read. If each column is an asset, set `layout=wide`."
        context.warn("columns_skipped", message)
    table = _table(assets, sheet.dates, values, meaning, context)
    return replace(table, raw_closes=_raw_closes(sheet, chosen) if meaning.kind else None)


def _raw_closes(sheet: DatedSheet, chosen: list[int]) -> Floats | None:
    """Beside adjusted prices, what each share cost on the day, if the file says."""
    names, owners = sheet.names.columns, sheet.names.assets or [""] * sheet.cells.width
    if not bars.is_adjusted(names[chosen[0]]) or not (field := bars.raw_close(set(names))):
        return None
    columns = {owners[index]: index for index, name in enumerate(names) if name == field}
    with suppress(KeyError, InputError):  # they are not needed for weights
        return sheet.numbers([columns[owners[index]] for index in chosen]).values
    return None


def _is_part_of_bar(sheet: DatedSheet, column: int, columns: list[int]) -> bool:
    try:
        return columns.index(column) in bars.bar_columns(sheet.numbers(columns[:12]).values)
    except InputError:  # the other columns need not be readable
        return False


def _long_table(sheet: DatedSheet, asset_column: int, columns: list[int]) -> Table:
    """A row for each date and asset."""
    names, context = sheet.names.columns, sheet.context
    if sheet.dates is None:
        raise refusal("bad_date", "A file with `asset_column` needs a column of dates.", "date_column")
    chosen = find_value_columns(sheet, columns) or [
        index for index in columns if names[index] and any(map(looks_like_number, sheet.sample(index)))
    ]
    if len(chosen) != 1:
        raise sheet.choice("value_column", "holds the returns or prices", chosen or columns)
    refuse_other_dates(sheet, columns, is_wide=False)
    labels = sheet.text(asset_column)
    if (row := labels.index_of("")) is not None:
        message = f"The asset in {sheet.line(row)} has no name. Name it, or set `asset_column` to a column that does."
        raise refusal("bad_value", message)
    assets = labels.unique(maintain_order=True)
    days, day = np.unique(sheet.dates, return_inverse=True)
    context.limits.check_shape(len(days), len(assets))
    slots = day * len(assets) + positions(labels, assets)
    if (counts := np.bincount(slots)).max() > 1:
        first, second = np.flatnonzero(slots == counts.argmax())[:2].tolist()
        message = (
            f"{quoted(labels[first])} on {sheet.dates[first]} is in both {sheet.line(first)} and "
            f"{sheet.line(second)}. Keep one row for each asset and date, or set `asset_column`."
        )
        raise refusal("repeated_date", message, "asset_column")
    places = Places(
        text=lambda row, _: str(sheet.cells[row, chosen[0]]),
        place=lambda row, _: _place(sheet, labels[row], row),
        assets=lambda flags: labels.filter(flags[:, 0]).unique(maintain_order=True).to_list(),
        letter_codes=lambda: sheet.text(chosen[0]).str.contains(LETTER_CODE).to_numpy()[:, None],
    )
    price_field = names[chosen[0]] if bars.is_price_field(names[chosen[0]]) else None
    listed, meaning = _values(sheet.numbers(chosen), places, context, price_field)

    def pivoted(column: Floats) -> Floats:
        values = np.full((len(days), len(assets)), np.nan)
        values.ravel()[slots] = column[:, 0]
        return values

    raw = _raw_closes(sheet, chosen) if meaning.kind else None
    table = _table(assets.to_list(), days, pivoted(listed), meaning, context)
    table = replace(table, raw_closes=None if raw is None else pivoted(raw)).checked()
    return with_one_spelling(table, lambda name: sheet.line(labels.index_of(name) or 0), context)


def _values(
    numbers: Numbers, places: Places, context: ReadContext, price_field: str | None = None
) -> tuple[Floats, Meaning]:
    """The values, and what the file itself says that they are."""
    values = settled_values(numbers, places, context)
    if apply_percent_signs(numbers, places, context):
        context.warn(PERCENT_SIGNS, "Values with a percent sign were read as percentages.")
        return values, Meaning(unit=context.meaning.unit or "decimal")
    # Returns computed from a price file often keep its column's name.
    if price_field is None or np.count_nonzero(values <= 0) > 0.05 * np.count_nonzero(values > 0):
        return values, Meaning()
    if context.meaning.kind not in (None, "prices"):
        message = (
            f"The column {quoted(price_field)} holds prices. Leave out `kind`, or set `value_column` to "
            "another. If it does hold returns, set `layout=wide`."
        )
        raise refusal("conflicting_meaning", message, "kind")
    caveat = "" if bars.is_adjusted(price_field) else ", which may leave out dividends and splits"
    context.warn(PRICE_COLUMN, f"Prices were read from {quoted(price_field)}{caveat}.")
    return values, Meaning(kind="prices")


def _wide_places(sheet: DatedSheet, columns: list[int], assets: list[str]) -> Places:
    return Places(
        text=lambda row, column: str(sheet.cells[row, columns[column]]),
        place=lambda row, column: _place(sheet, assets[column], row),
        assets=lambda flags: [assets[column] for column in np.flatnonzero(flags.any(axis=0))],
        names=assets,
    )


def _place(sheet: DatedSheet, asset: str, row: int) -> str:
    when = "" if sheet.dates is None else f" on {sheet.dates[row]}"
    return f"{quoted(asset)}{when} in {sheet.line(row)}"


def _table(
    assets: list[str], dates: Dates | None, values: Floats, meaning: Meaning, context: ReadContext
) -> Table:
    if len(longest := max(assets, key=len)) > LONGEST_NAME:
        raise refusal(
            "bad_header", f"The name {quoted(longest)} is past {LONGEST_NAME} characters. Shorten it."
        )
    return Table(tuple(assets), dates, values, meaning, tuple(context.notices))
