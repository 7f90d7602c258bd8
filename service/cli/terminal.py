"""What the computing commands print. The answer goes to standard output, and all else to standard error."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from service.cli.question import OnProgress
from tangency.summary import Json, tables
from tangency.summary.evidence import Evidence
from tangency.summary.verdict import verdict
from tangency.summary.words import printable, scope

WIDEST_PROSE = 100
UNBOUNDED = 10_000  # Rich would cut digits off a table that is wider than the terminal


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda doing, share: bar.update(task, description=doing, completed=share)


def tell(label: str, message: str) -> None:
    colour = {"error": "red", "warning": "yellow"}.get(label, "")
    Console(stderr=True, soft_wrap=True).print(Text.assemble((f"{label}: ", colour), printable(message)))


def print_table(result: Json) -> None:
    console, conclusion = Console(width=UNBOUNDED), verdict(result)
    content = tables.weights(result) if result["kind"] == "weights" else tables.performance(Evidence(result))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=0, show_edge=False)
    for place, heading in enumerate(content.headings):
        table.add_column(f" {heading}" if place else heading, justify="right" if place else "left")
    for row in content.rows:
        table.add_row(Text(printable(row.name)), *(Text(f" {cell}") for cell in row.cells))
    console.print(_prose(conclusion.headline, "bold"), _prose(scope(result), "dim"), "", sep="\n")
    console.print(table, "")
    console.print(*map(_prose, conclusion.reasons), sep="\n")


def print_data(data: bytes) -> None:
    """Byte for byte, unless a terminal would obey the control characters in some name."""
    if sys.stdout.isatty():
        print(*map(printable, re.split("\r?\n", data.decode("utf-8-sig").rstrip("\r\n"))), sep="\n")
    else:
        sys.stdout.buffer.write(data)
    sys.stdout.flush()


def _prose(text: str, style: str = "") -> Text:
    width = min(shutil.get_terminal_size().columns, WIDEST_PROSE)
    return Text(textwrap.fill(printable(text), width, break_on_hyphens=False), style)
