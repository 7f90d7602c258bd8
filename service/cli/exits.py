"""How a computing command ends."""

from enum import IntEnum

from tangency.errors import TangencyError


class Exit(IntEnum):
    """0 is success; Typer itself gives 2 for a wrong option, and 130 for Ctrl-C."""

    FAILED = 1
    REFUSED = 3
    UNAVAILABLE = 4
    WARNED = 5


class CommandError(TangencyError):
    """There is no result. Each message is one cause, with its remedy."""

    def __init__(self, code: Exit, *messages: str) -> None:
        super().__init__(*messages)
        self.code, self.messages = code, messages
