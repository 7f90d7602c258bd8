"""How a computing command ends."""

from enum import IntEnum

from tangency.errors import InputError, TangencyError
from tangency.interface.errors import NotFoundError, UnauthorizedError, UnavailableError


class Exit(IntEnum):
    """0 is success; Typer itself gives 2 for a wrong option, and 130 for Ctrl-C."""

    FAILED = 1
    REFUSED = 3
    UNAVAILABLE = 4
    WARNED = 5


def exit_for(error: TangencyError) -> Exit:
    if isinstance(error, InputError):
        return Exit.REFUSED
    is_away = isinstance(error, UnavailableError | UnauthorizedError | NotFoundError)
    return Exit.UNAVAILABLE if is_away else Exit.FAILED
