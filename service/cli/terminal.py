"""What the computing commands print. The answer goes to standard output, and all else to standard error."""

import re
import sys

import typer

from tangency.summary.words import printable


def tell(label: str, message: str) -> None:
    colour = {"error": "red", "warning": "yellow"}.get(label)
    typer.echo(f"{typer.style(f'{label}:', colour)} {printable(message)}", err=True)


def print_data(data: bytes) -> None:
    """Byte for byte, unless a terminal would obey the control characters in some name."""
    if sys.stdout.isatty():
        print(*map(printable, re.split("\r?\n", data.decode("utf-8-sig").rstrip("\r\n"))), sep="\n")
    else:
        sys.stdout.buffer.write(data)
    sys.stdout.flush()
