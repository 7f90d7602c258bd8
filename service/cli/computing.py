"""The commands that compute, one for each kind of request."""

import json
import sys
from contextlib import closing
from enum import StrEnum
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from api_schemas.kinds import KINDS, Kind
from service.cli import options, terminal
from service.cli.exits import Exit, exit_for
from service.csv_answers import result_csv
from tangency.errors import FaultsError, TangencyError
from tangency.interface import display
from tangency.interface.progress import reporting
from tangency.interface.question import OnProgress, Question

COMMANDS = {kind.call: kind for kind in KINDS.values()}
STANDARD_INPUT = Path("-")


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def _check_report_path(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".html", ".htm"):  # or `--report *.csv` would overwrite a history
        raise typer.BadParameter("The report's name must end in .html.")
    if path and not path.parent.is_dir():
        raise typer.BadParameter("Its folder does not exist.")
    return path


Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FILE",
        help="CSV, xlsx or Parquet: one table, or a file for each asset. `-` is standard input.",
        exists=True,
        dir_okay=False,
        allow_dash=True,
    ),
]
Output = Annotated[Format, typer.Option("--format", help="What to print. Warnings go to standard error.")]
Report = Annotated[
    Path | None,
    typer.Option(
        help="Also write the HTML report here.", dir_okay=False, writable=True, callback=_check_report_path
    ),
]
Document = Annotated[
    Path | None,
    typer.Option(help="A JSON file with any other fields of the API's request.", exists=True, dir_okay=False),
]
Url = Annotated[
    str | None,
    typer.Option(
        envvar="TANGENCY_URL", help="Have this service compute it. Its key goes in TANGENCY_API_KEY."
    ),
]
Strict = Annotated[
    bool, typer.Option("--strict", metavar="", help=f"Exit with {Exit.WARNED} if there is any warning.")
]


def command(kind: Kind) -> Any:
    """The kind's command: these options, and one for each field of its request."""

    def run(
        files: Files = None,
        output: Output = Format.TABLE,
        report: Report = None,
        request: Document = None,
        url: Url = None,
        strict: Strict = False,
        **fields: Any,
    ) -> None:
        if not (files or any(fields.values()) or request):
            raise typer.BadParameter("Give the history.", param_hint="FILE")
        try:
            accounts = options.take_accounts_file(fields)
            document, texts = options.split(kind, request.read_bytes() if request else None, fields)
            question = Question(document, [_read(file) for file in files or ()], texts, accounts=accounts)
            with reporting(None, delay=0) as on_progress:
                result = _answer(kind, question, url, on_progress)
            warned = _present(result, output)
            if report:
                _write_report(result, report)
                terminal.tell("report", str(report))
        except TangencyError as error:
            messages = (
                [fault.message for fault in error.faults] if isinstance(error, FaultsError) else [str(error)]
            )
            for message in messages:
                terminal.tell("error", message)
            if named := options.named_in(messages, kind):
                terminal.tell("options", ", ".join(named))
            raise typer.Exit(exit_for(error)) from None
        if strict and warned:
            raise typer.Exit(Exit.WARNED)

    *own, _ = signature(run).parameters.values()
    run.__signature__ = signature(run).replace(parameters=[*own, *options.parameters(kind)])  # type: ignore[attr-defined]
    alone = typer.Typer(add_completion=False)
    alone.command(kind.call, help=f"{kind.summary}.", epilog=options.EPILOG)(run)
    return typer.main.get_command(alone)


def _read(file: Path) -> tuple[str | None, bytes]:
    return (None, sys.stdin.buffer.read()) if file == STANDARD_INPUT else (file.name, file.read_bytes())


def _answer(kind: Kind, question: Question, url: str | None, on_progress: OnProgress) -> bytes:
    if url:
        from tangency.interface.remote import Connection

        with closing(
            Connection(url)
        ) as connection:  # the key is never an option, which other users could read
            return connection.answer(kind.name, question, on_progress)
    from tangency.interface import local

    return local.answer(kind.name, question, on_progress)


def _present(result: bytes, output: Format) -> bool:
    """Print the result, and say whether it has warnings."""
    parsed = json.loads(result)
    try:
        if output is Format.TABLE:
            print(display.as_text(parsed, with_notices=False), flush=True)
        else:
            terminal.print_data(result_csv(parsed) if output is Format.CSV else result + b"\n")
    finally:  # last, where a long table cannot scroll them away; and even if `head` has closed the pipe
        for label, text in display.labelled_notices(parsed):
            terminal.tell(label, text)
    return bool(parsed["warnings"])


def _write_report(result: bytes, path: Path) -> None:
    from service.report.document import render_report

    try:
        path.write_bytes(render_report(result))
    except OSError as error:
        raise TangencyError(f"The report could not be written: {error}") from None
