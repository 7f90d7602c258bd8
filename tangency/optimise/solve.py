"""The one way to solve a problem."""

from collections.abc import Callable

from tangency.arrays import Floats
from tangency.errors import refusal
from tangency.optimise import general
from tangency.optimise.problem import Problem, Solution
from tangency.optimise.programme import InfeasibleError, UnboundedError
from tangency.optimise.settling import settled

__all__ = ["Solution", "attempt", "solve"]

# Solvers that use a problem's structure. Each takes the weights of a start, and gives None to pass.
FAST_PATHS: tuple[Callable[[Problem, Floats | None], Floats | None], ...] = ()


def solve(problem: Problem, start: Solution | None = None) -> Solution:
    """The weights with the least `problem.value`, within `TOLERANCE` of every limit.

    `start` is the answer to a like problem on the same assets. It may save time, and need not be feasible.
    """
    try:
        return attempt(problem, start)
    except InfeasibleError:
        raise refusal("infeasible_constraints", "No portfolio meets the constraints.") from None
    except UnboundedError:
        raise refusal("unbounded", "The objective has no best value.") from None


def attempt(problem: Problem, start: Solution | None = None) -> Solution:
    """As `solve`, but with a bare `InfeasibleError` or `UnboundedError`, which cost no diagnosis."""
    guess = None if start is None else start.weights
    for path in FAST_PATHS:
        if (found := path(problem, guess)) is not None and (weights := settled(problem, found)) is not None:
            return Solution(weights)
    return Solution(general.minimise(problem, guess))
