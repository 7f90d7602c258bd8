"""What the steps of reading one file share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from api_schemas.files import FileOptions
from tangency.data.meaning import Options
from tangency.data.table import listing
from tangency.limits import Limits
from tangency.notices import Notice

OWN_COLUMN = "own_column"  # the code by which one of several files says that it lacks `value_column`


@dataclass
class ReadContext:
    """What the caller said about a file, and what the caller must be told."""

    options: FileOptions
    meaning: Options
    limits: Limits
    file_stem: str | None = None
    among_several: bool = False
    rate_in_any_case: bool = False  # once no column has proved to have `risk_free_column` to the letter
    is_header: Callable[[list[str]], bool] | None = None  # for a table whose rows are not periods
    notices: list[Notice] = field(default_factory=list)

    def is_left_out(self, name: str) -> bool:
        """Whether the request does without this column, so that nothing in it is a fault."""
        include, exclude = self.meaning.include, self.meaning.exclude or ()
        is_selected = (include is None or name in include) and name not in exclude
        return not is_selected and name != self.meaning.risk_free_column

    def is_named(self, name: str) -> bool:
        """Whether the request speaks of this column, which must then be in the table."""
        meaning = self.meaning
        return (
            name in (meaning.include or ())
            or name in (meaning.exclude or ())
            or name == meaning.risk_free_column
        )

    def warn(self, code: str, message: str, assets: Iterable[str] = ()) -> None:
        self.notices.append(Notice(code=code, message=message, assets=list(assets)))


def quoted(text: str, most: int = 60) -> str:
    """A piece of the file for a message, cut short if it is long."""
    return repr(text if len(text) <= most else text[:most] + "...")


def quoted_list(names: Iterable[str]) -> str:
    return listing([quoted(name) for name in names], most=20)
