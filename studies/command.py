"""What the study commands share: their options, their input files, and how they fail."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from api_schemas.files import FileOptions
from tangency.data.meaning import Meaning
from tangency.data.table import Table
from tangency.errors import TangencyError
from tangency.files import File, read_table
from tangency.limits import Limits

Out = Annotated[Path, typer.Option(help="The folder for the report, tables and plots.", file_okay=False)]
Url = Annotated[str | None, typer.Option(help="A running service.", show_default="starts its own")]
Key = Annotated[str | None, typer.Option(help="That service's API key.", envvar="TANGENCY_KEY")]


def run(study: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(study)
    try:
        app()
    except (TangencyError, OSError) as error:
        sys.exit(str(error))


def read(path: Path, meaning: Meaning, sheet: str | None = None) -> Table:
    """A file, as the service itself would read it."""
    table = read_table([File(path.name, path.read_bytes())], FileOptions(sheet=sheet), meaning, Limits())
    for notice in table.notices:
        print(f"{path.name}: {notice.message}", file=sys.stderr)
    return replace(table, meaning=table.meaning.overlaid(meaning))
