"""The commands that compute from files: `weights` and `backtest`."""

import json
import sys
from collections.abc import Callable
from enum import StrEnum
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli import options
from service.cli.exits import CommandError, Exit
from service.cli.question import OnProgress, Question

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
    list[Path],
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


def command(kind: str) -> Callable[..., None]:
    """The command for the route `kind`: these options, and one for each of the route's simple fields."""

    def run(
        files: Files,
        output: Output = Format.TABLE,
        report: Report = None,
        request: Document = None,
        url: Url = None,
        strict: Strict = False,
        **fields: Any,
    ) -> None:
        from service.cli import terminal

        document = request.read_bytes() if request else None
        question = Question(kind, document, [_read(file) for file in files], options.as_fields(fields))
        try:
            with terminal.progress_bar() as on_progress:
                result = _answer(question, url, on_progress)
            warned = _present(result, output)
            if report:
                _write_report(result, report)
                terminal.tell("report", str(report))
        except CommandError as error:
            for message in error.messages:
                terminal.tell("error", message)
            if named := options.named_in(error.messages, kind):
                terminal.tell("options", ", ".join(named))
            raise typer.Exit(error.code) from None
        if strict and warned:
            raise typer.Exit(Exit.WARNED)

    *own, _ = signature(run).parameters.values()
    run.__signature__ = signature(run).replace(parameters=[*own, *options.parameters(kind)])  # type: ignore[attr-defined]
    return run


def _read(file: Path) -> tuple[str | None, bytes]:
    return (None, sys.stdin.buffer.read()) if file == STANDARD_INPUT else (file.name, file.read_bytes())


def _answer(question: Question, url: str | None, on_progress: OnProgress) -> bytes:
    if url:
        from service.cli import remote

        return remote.answer(url, question, on_progress)
    from service.cli import local

    return local.answer(question, on_progress)


def _present(result: bytes, output: Format) -> bool:
    """Print the result, and say whether it has warnings."""
    from service.cli import terminal
    from service.csv_answers import result_csv

    parsed = json.loads(result)
    try:
        if output is Format.TABLE:
            terminal.print_table(parsed)
        else:
            terminal.print_data(result_csv(parsed) if output is Format.CSV else result + b"\n")
    finally:  # last, where a long table cannot scroll them away; and even if `head` has closed the pipe
        for warning in parsed["warnings"]:
            terminal.tell("warning", f"{warning['message']} ({warning['code']})")
    return bool(parsed["warnings"])


def _write_report(result: bytes, path: Path) -> None:
    from service.report.document import render_report

    try:
        path.write_bytes(render_report(result))
    except OSError as error:
        raise CommandError(Exit.FAILED, f"The report could not be written: {error}") from None
