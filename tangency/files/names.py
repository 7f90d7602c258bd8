"""The names of a table's columns, from a header of one row or several."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate, permutations

from tangency.files.bars import assets_and_fields, closing_field
from tangency.files.context import ReadContext, quoted_list
from tangency.files.head import DATE_NAME, Row
from tangency.files.sheet import Sheet

UNIT = re.compile(r"[(\[].*[)\]]|(?:in )?(?:%|percent|pct|USD|EUR|GBP|CHF|JPY|[$€£¥])|")


@dataclass(frozen=True)
class ColumnNames:
    """For each column, its name, and its asset if the header gives each asset several columns."""

    columns: Row
    assets: Row | None = None


def read_names(sheet: Sheet, date_column: int | None, context: ReadContext) -> ColumnNames:
    names = _as_written(sheet, date_column, context)
    if not (context.rate_in_any_case and (rate := context.meaning.risk_free_column)):
        return names
    return replace(
        names, columns=[rate if one.casefold() == rate.casefold() else one for one in names.columns]
    )


def _as_written(sheet: Sheet, date_column: int | None, context: ReadContext) -> ColumnNames:
    width = sheet.cells.width
    rows = [row + [""] * (width - len(row)) for row in sheet.head.header]
    used = [index for index in range(width) if index != date_column and any(row[index] for row in rows)]
    rows = [row for row in rows if any(row[index] for index in used)] or rows
    if context.options.layout is None and (names := _fields_by_asset(rows, used, context)):
        return names
    if len(rows) == 1:
        return ColumnNames(rows[0])

    def merit(row: Row) -> tuple[bool, ...]:
        cells = [row[index] for index in used]
        is_units = all(map(UNIT.fullmatch, cells))
        is_uniform = len(cells) > 1 and len(set(cells)) == 1
        beside_date = date_column is not None and bool(DATE_NAME.search(row[date_column]))
        return not is_uniform, all(cells), beside_date, not is_units, len(set(cells)) == len(cells)

    best = max(reversed(rows), key=merit)
    shown = quoted_list(best[index] for index in used[:3])
    context.warn(
        "rows_skipped", f"The header has {len(rows)} rows. Names were read from the one with {shown}."
    )
    return ColumnNames(best)


def _fields_by_asset(rows: list[Row], used: list[int], context: ReadContext) -> ColumnNames | None:
    """A row of fields with a row of assets, or one row that has both in each name."""
    if len(rows) == 1 and used and (split := assets_and_fields([rows[0][index] for index in used])):
        assets, fields = ([""] * len(rows[0]) for _ in split)
        for index, asset, field in zip(used, *split, strict=True):
            assets[index], fields[index] = asset, field
        return ColumnNames(fields, assets)
    # A merged cell has its text in the first of its columns.
    spread = [*(list(accumulate(row, _carried)) for row in rows[:-1]), rows[-1]]
    wanted = (context.options.value_column or "").casefold()
    for of_fields, of_assets in permutations(reversed(range(len(rows))), 2):
        fields, owners = ([spread[row][index] for index in used] for row in (of_fields, of_assets))
        is_details = len(set(owners)) == 1 and not all(rows[of_assets][index] for index in used)
        if (
            (closing_field(fields) or (wanted and wanted in map(str.casefold, fields)))
            and len(set(zip(fields, owners, strict=True))) == len(used)
            and not (is_details or any(map(UNIT.fullmatch, owners)))
        ):
            return ColumnNames(_only(spread[of_fields], used), spread[of_assets])
    return None


def _only(row: Row, columns: list[int]) -> Row:
    kept = set(columns)
    return [cell if index in kept else "" for index, cell in enumerate(row)]


def _carried(left: str, cell: str) -> str:
    return cell or left
