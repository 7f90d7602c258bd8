"""A result for a terminal and for a notebook. Whatever a user wrote is shown as text."""

import shutil
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from tangency.summary import Json
from tangency.summary.tables import main_table
from tangency.summary.text_tables import TextTable
from tangency.summary.verdict import verdict
from tangency.summary.words import counted, printable, scope

MOST_ROWS = 30
WIDEST_PROSE = 100
WARNING_STYLE = "border-left: 4px solid #d97706; padding-left: 0.6em"


def as_text(result: Json, most_rows: int | None = None, with_notices: bool = True) -> str:
    """The verdict and the main table. Warnings come last, where a long table cannot scroll them away."""
    conclusion, (lines, rest) = verdict(result), _lines(main_table(result), most_rows)
    notices = [f"{label}: {text}" for label, text in labelled_notices(result)] if with_notices else []
    blocks = [_prose([conclusion.headline, scope(result)]), "\n".join([_columns(lines), *rest])]
    return "\n\n".join(filter(None, [*blocks, _prose(conclusion.reasons), _prose(notices)]))


def as_html(result: Json) -> str:
    conclusion, ([headings, *rows], rest) = verdict(result), _lines(main_table(result), MOST_ROWS)
    notices = labelled_notices(result)
    body = "".join(
        f"<tr>{_tag('th', name)}{''.join(_tag('td', cell) for cell in cells)}</tr>" for name, *cells in rows
    )
    parts = [
        f"<p>{_tag('strong', conclusion.headline)}<br>{_tag('span', scope(result))}</p>",
        *(_tag("p", f"Warning: {text}", WARNING_STYLE) for label, text in notices if label == "warning"),
        f"<table><thead><tr>{''.join(_tag('th', text) for text in headings)}</tr></thead><tbody>{body}</tbody></table>",
        *(_tag("p", text) for text in [*rest, *conclusion.reasons]),
        *(_tag("p", f"Note: {text}") for label, text in notices if label == "note"),
    ]
    # Without these classes, a notebook would typeset a name between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def labelled_notices(result: Json) -> list[tuple[str, str]]:
    skipped = [
        ("warning", f"`{one['name']}` was left out. {one['reason']}") for one in result.get("skipped", ())
    ]
    notices = [(label, one) for label in ("note", "warning") for one in result.get(f"{label}s", ())]
    return [*((label, f"{one['message']} ({one['code']})") for label, one in notices), *skipped]


def fields_text(fields: Json) -> str:
    width = max(map(len, fields), default=0)
    return "\n".join(f"{printable(name):{width}}  {_brief(value)}" for name, value in fields.items())


def records_text(records: Sequence[Json]) -> str:
    if not records:
        return "[]"
    rows = [[_brief(record.get(name)) for name in records[0]] for record in records[:MOST_ROWS]]
    return "\n".join([_columns([list(records[0]), *rows]), *_left_out(len(records) - len(rows))])


def _brief(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"({counted(len(value), 'item')})"
    return f"{value:.6g}" if isinstance(value, float) else printable(str(value))


def _lines(table: TextTable, most_rows: int | None) -> tuple[list[list[str]], list[str]]:
    rows = [[row.name, *row.cells] for row in table.rows[:most_rows]]
    return [table.headings, *rows], _left_out(len(table.rows) - len(rows))


def _left_out(count: int) -> list[str]:
    return [f"... and {counted(count, 'more row')}"] if count else []


def _columns(lines: Sequence[Sequence[str]]) -> str:
    """Never cut or wrapped, which would lose digits."""
    columns = []
    for place, column in enumerate(zip(*lines, strict=True)):
        cells = [printable(cell) for cell in column]
        widest = max(map(_width, cells))
        gaps = (" " * (widest - _width(cell)) for cell in cells)
        columns.append([gap + cell if place else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    headings, *rows = ["  ".join(line) for line in zip(*columns, strict=True)] or [""]
    return "\n".join([headings, "-" * _width(headings), *rows])


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def _prose(paragraphs: Iterable[str]) -> str:
    width = min(shutil.get_terminal_size().columns, WIDEST_PROSE)
    return "\n".join(textwrap.fill(printable(text), width, break_on_hyphens=False) for text in paragraphs)


def _tag(name: str, text: str, style: str = "") -> str:
    styled = f' style="{style}"' if style else ""
    return f"<{name}{styled}>{escape(printable(text))}</{name}>"
