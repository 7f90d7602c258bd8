"""A counted limit on work, for callers that must not be held up by a request that proves long.

Work is counted in operations, each about a nanosecond of one core: within a factor of three will do.
The count never depends on the clock, and never changes a number: work either ends as it would with
no limit, or raises `OverBudget` and is done again elsewhere.

Python code calls `spend` before a costly step. A compiled kernel is given `left()`, returns early
once it has counted more, and its caller spends the count. An outside solver gets `steps` as its limit on
iterations, and its caller spends what they cost before looking at the status.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

OPERATIONS_PER_SECOND = 1e9  # to count work whose cost is known as an estimate in seconds

_left = ContextVar("operations_left", default=inf)


class OverBudget(BaseException):
    """Not an `Exception`, so that no solver's fallback takes it for a failure and gives another answer."""


@contextmanager
def limit(operations: float) -> Iterator[None]:
    """Allow this thread so many operations. Outside such a block, there is no limit."""
    token = _left.set(operations)
    try:
        yield
    finally:
        _left.reset(token)


def left() -> float:
    return _left.get()


def spend(operations: float) -> None:
    if (before := left()) < inf:
        _left.set(before - operations)
        if operations > before:
            raise OverBudget


def steps(operations_each: float, most: int) -> int:
    """A limit on iterations: `most`, or the fewest that overspend. Raises if not even one can be paid for."""
    if operations_each > left():
        spend(operations_each)
    return int(min(most, left() / operations_each + 1))
