"""The one way to solve a problem."""

import numpy as np

from tangency.errors import refusal
from tangency.optimise import conic
from tangency.optimise.formulation import formulate
from tangency.optimise.problem import TOLERANCE, Problem, Solution
from tangency.optimise.programme import InfeasibleError, SolverError, UnboundedError
from tangency.optimise.settling import settle

__all__ = ["Solution", "solve"]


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
    region = problem.region
    if (region.lower > region.upper).any():
        raise InfeasibleError
    guess = np.full(problem.assets, 1 / problem.assets) if start is None else start.weights
    programme = formulate(problem, region.lower, region.upper, guess)
    found = programme.weights_at(conic.minimise(programme))
    for reach in (1e-7, 1e-9, 1e-11):
        weights, _ = settle(problem, found, reach)
        if problem.violation(weights) <= TOLERANCE:
            return Solution(weights)
    raise SolverError("The solver's weights break a limit.")
