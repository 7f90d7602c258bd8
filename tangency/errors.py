"""Errors that a user can act on."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """One thing wrong with a request: a stable code, and a message with the cause, place and remedy."""

    code: str
    message: str
    field: str | None = None


class TangencyError(Exception):
    """The root of every error that is meant for the user."""


class InputError(TangencyError):
    """The request cannot be answered as it stands."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(" ".join(fault.message for fault in faults))
        self.faults = faults


class TooLargeError(InputError):
    """A body, or what it expands to, is past a limit on bytes."""


def refusal(code: str, message: str, field: str | None = None) -> InputError:
    return InputError(Fault(code, message, field))


def refuse_if_any(faults: Iterable[Fault]) -> None:
    if found := tuple(faults):
        raise InputError(*found)
