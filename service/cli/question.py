"""A computing request as the command line has it, whoever then answers it."""

from collections.abc import Callable
from typing import NamedTuple

OnProgress = Callable[[str, float], None]  # what is happening, and the share that is done


class Question(NamedTuple):
    kind: str
    document: bytes | None
    files: list[tuple[str | None, bytes]]  # names and contents
    fields: list[tuple[str, str]]
