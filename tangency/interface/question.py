"""A request on its way, whoever then answers it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tangency.intake.binary import Matrix

OnProgress = Callable[[str, float], None]  # what is happening, and the share that is done


class Question(NamedTuple):
    document: bytes | None  # JSON
    files: Sequence[tuple[str | None, bytes]] = ()  # names and contents
    fields: Sequence[tuple[str, str]] = ()  # simple fields as text, as in a query
    matrix: "Matrix | None" = None  # a history that is numbers already, in place of files
    accounts: tuple[str | None, bytes] | None = None  # a file with a row for each position
