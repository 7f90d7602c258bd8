"""Errors that a user can act on."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass

MOST_FAULTS = 20  # named in one refusal


@dataclass(frozen=True)
class Fault:
    """One thing wrong with a request: a stable code, and a message with the cause, place and remedy."""

    code: str
    message: str
    field: str | None = None
    # A last sentence that is slow to find, such as the nearest name. Only the faults that are shown get theirs.
    hint: Callable[[], str] | None = dataclasses.field(default=None, compare=False)

    def with_hint(self) -> "Fault":
        return Fault(self.code, f"{self.message} {self.hint()}", self.field) if self.hint else self


MORE_FAULTS = Fault("more_faults", "There are more faults. Correct these, and send the request again.")


class TangencyError(Exception):
    """The root of every error that is meant for the user."""


class FaultsError(TangencyError):
    """An error that names each of its `faults`."""

    def __init__(self, *faults: Fault) -> None:
        if len(faults) > MOST_FAULTS:
            faults = (*faults[: MOST_FAULTS - 1], MORE_FAULTS)
        self.faults = tuple(fault.with_hint() for fault in faults)
        super().__init__(" ".join(fault.message for fault in self.faults))

    def __reduce__(self) -> tuple[type, tuple[Fault, ...]]:
        return type(self), self.faults

    @property
    def code(self) -> str:
        """The first fault's, to branch on."""
        return self.faults[0].code


class InputError(FaultsError):
    """The request cannot be answered as it stands."""


class TooLargeError(InputError):
    """A body, or what it expands to, is past a limit on bytes."""


def refusal(code: str, message: str, field: str | None = None) -> InputError:
    return InputError(Fault(code, message, field))


def refuse_if_any(faults: Iterable[Fault]) -> None:
    if found := tuple(faults):
        raise InputError(*found)
