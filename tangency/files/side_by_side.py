"""Tables side by side, each with its own dates, as Bloomberg's and other spreadsheet add-ins lay them out."""

import re
from dataclasses import replace
from itertools import pairwise

from tangency.files.context import ReadContext
from tangency.files.dates import is_compact_date, is_worded_date
from tangency.files.head import Head, Row, filled_width
from tangency.files.numbers import is_missing, looks_like_number
from tangency.files.sheet import Sheet

DATE_WORD = re.compile(r"(?i)dates?(?:[._ ]?\d+$)?|[\W_]")


def tables_side_by_side(sheet: Sheet, context: ReadContext) -> list[tuple[str | None, Sheet]]:
    """Each table, with the name above it if its columns do not name the asset. Empty if there is but one."""
    head, width = sheet.head, sheet.cells.width
    starts = [at for at in head.dated if is_worded_date(head.first[at]) or is_compact_date(head.first[at])]
    if len(starts) < 2 or context.options.date_column or not head.header:
        return []
    if any(head.first[: starts[0]]):
        ends_with_dates = max(map(filled_width, (head.first, head.header[-1]))) == starts[-1] + 1
        return tables_side_by_side(_mirrored(sheet), context)[::-1] if ends_with_dates else []
    spans = [slice(*ends) for ends in pairwise([*starts, width])]
    *upper, last = (row + [""] * (width - len(row)) for row in (*head.titles, *head.header))
    names = [last[span] for span in spans]
    if not all(map(_has_values, (head.first[span] for span in spans))) or not _are_alike(names):
        return []
    context.limits.check_shape(1, len(spans))
    labels: list[str | None] = [None] * len(spans)
    if len({tuple(filter(None, own[1:])) for own in names}) < len(spans):
        texts = ([next(filter(None, row[span][1::-1]), "") for span in spans] for row in (*upper, last))
        labels = next(([*row] for row in texts if all(row) and len(set(row)) == len(row)), labels)
    return [
        (label, _part(sheet, span, ["Date", own[1] or label or "", *own[2:]]))
        for label, span, own in zip(labels, spans, names, strict=True)
    ]


def _mirrored(sheet: Sheet) -> Sheet:
    head, width = sheet.head, sheet.cells.width

    def turned(row: Row) -> Row:
        return (row + [""] * width)[:width][::-1]

    dated = [width - 1 - at for at in reversed(head.dated)]
    head = Head([*map(turned, head.titles)], [*map(turned, head.header)], turned(head.first), dated)
    return replace(sheet, head=head, cells=sheet.cells[:, ::-1])


def _has_values(first: Row) -> bool:
    return len(first) > 1 and (looks_like_number(first[1]) or is_missing(first[1]))


def _are_alike(names: list[Row]) -> bool:
    """Whether each date dates the columns after it. A record's `Date` and `Ex date` do not."""
    owners = [DATE_WORD.sub("", own[0]).lower() for own in names]
    return len({re.sub(r"\d+$", "", owner) for owner in owners}) == 1 or all(
        not own[1] or (owner and owner in DATE_WORD.sub("", own[1]).lower())
        for owner, own in zip(owners, names, strict=True)
    )


def _part(sheet: Sheet, span: slice, names: Row) -> Sheet:
    return replace(sheet, head=Head([], [names], sheet.head.first[span], [0]), cells=sheet.cells[:, span])
