"""What the steps of reading one file share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from api_schemas.files import FileOptions
from tangency.data.meaning import Meaning
from tangency.data.table import listing
from tangency.limits import Limits
from tangency.notices import Notice


@dataclass
class ReadContext:
    """What the caller said about a file, and what the caller must be told."""

    options: FileOptions
    meaning: Meaning
    limits: Limits
    file_stem: str | None = None
    among_several: bool = False
    notices: list[Notice] = field(default_factory=list)

    def warn(self, code: str, message: str, assets: Iterable[str] = ()) -> None:
        self.notices.append(Notice(code=code, message=message, assets=list(assets)))


def quoted(text: str, most: int = 60) -> str:
    """A piece of the file for a message, cut short if it is long."""
    return repr(text if len(text) <= most else text[:most] + "...")


def quoted_list(names: Iterable[str]) -> str:
    return listing([quoted(name) for name in names], most=20)
