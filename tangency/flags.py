"""What can happen to an estimate. Each window carries these as the bits of one integer."""

from enum import IntFlag, auto


class Flag(IntFlag):
    # The estimate does not exist.
    NO_FACTORS = auto()
    TOO_FEW_PERIODS = auto()
    CONSTANT_ASSET = auto()
    SINGULAR = auto()
    ZERO_SUM = auto()
    NOT_STARTED = auto()
    CONSTANT_RETURNS = auto()
    NO_INSTRUMENTS = auto()
    NO_FORECAST = auto()
    NO_SOLUTION = auto()
    DRAWS_FAILED = auto()
    # It exists, and deserves a word.
    CASH = auto()
    NO_POSITIVE_MEAN = auto()
    OWN_LIMITS_DROPPED = auto()
    LIMITS_RELAXED = auto()
    TURNED_LONG = auto()
    NO_USABLE_FIT = auto()
    MODEL_TRIMMED = auto()
    NO_ASSETS = auto()
    TURNOVER_EXCEEDED = auto()
    MOVED = auto()


FAILURES = int(Flag.CASH) - 1


def first_failure(flags: int) -> Flag:
    """Failures are listed causes first, so the lowest bit explains the others."""
    failures = int(flags) & FAILURES
    return Flag(failures & -failures)
