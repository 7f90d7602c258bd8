"""Text with spaces between its cells, as R writes it."""

import polars as pl

from tangency.files.dates import MONTH, YEAR

CELL = rf'(?i)"[^"]*"|(?:{MONTH} {YEAR}|{YEAR} q[1-4])\b|\S+(?: [0-9]{{2}}:[0-9]{{2}}\S*)?'


def with_tabs(text: bytes) -> bytes:
    """The text with one tab between cells. A quoted name, `Jan 2024` and a date with its time are one cell each."""
    lines = pl.Series([text.decode(errors="ignore")]).str.split("\n").explode()
    return str(lines.str.extract_all(CELL).list.join("\t").str.join("\n").item()).encode()
