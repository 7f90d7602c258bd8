"""The one way to solve a problem."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tangency.arrays import Floats
from tangency.errors import InputError, refusal
from tangency.optimise import diagnosis, general, mean_variance, refusals, semivariance
from tangency.optimise.budgeting import exact_budgets, limited_budgets
from tangency.optimise.cardinality import NoNamesError, choose_names, relaxation
from tangency.optimise.feasibility import NEAR_MISS, admitting, shortfall
from tangency.optimise.problem import TOLERANCE, Problem, Solution
from tangency.optimise.programme import NO_ANSWER, UnboundedError
from tangency.optimise.scale import rescaled
from tangency.optimise.settling import settled

__all__ = ["Solution", "attempt", "solve"]

# Solvers that use a problem's structure. Each takes the weights of a start, and gives None to pass.
FAST_PATHS: tuple[Callable[[Problem, Floats | None], Floats | None], ...] = (
    mean_variance.minimise,
    semivariance.minimise,
    exact_budgets,
    limited_budgets,
)


def solve(problem: Problem, start: Solution | None = None) -> Solution:
    """The weights with the least `problem.value`, within `TOLERANCE` of every limit.

    `start` is the answer to a like problem on the same assets. It may save time, and need not be feasible.
    A problem with no answer raises an `InputError` that says why, and so does a solver's failure.
    """
    refusals.check_convex(problem)
    try:
        return attempt(problem, start)
    except NoNamesError as error:
        raise InputError(error.fault) from None
    except NO_ANSWER as error:
        failure = type(error)
    # No solver's word is taken for it: a programme that always has an answer says whether the limits can hold.
    gap, closest = shortfall(problem.assets, problem.limits)
    if gap > NEAR_MISS:
        raise diagnosis.conflict(problem)
    refusals.check_objective(relaxation(problem), endless=failure is UnboundedError)
    with suppress(*NO_ANSWER):
        solution = attempt(_with_room(problem, closest), start)
        if (weights := settled(problem, solution.weights)) is not None:
            return replace(solution, weights=weights)
    message = (
        "No solver reached an answer that can be trusted. That can happen when a limit leaves almost no room: "
        "loosen the limits on risk a little."
    )
    raise refusal("solver_failed", message, "constraints")


def attempt(problem: Problem, start: Solution | None = None) -> Solution:
    """As `solve`, but with a bare `InfeasibleError` or `UnboundedError`, which cost no diagnosis."""
    if not problem.is_convex:
        refusals.check_convex(problem)
        return choose_names(problem, start, attempt)
    guess = None if start is None else start.weights
    for path in FAST_PATHS:
        if (found := path(problem, guess)) is None or (weights := settled(problem, found)) is None:
            continue
        if (sized := rescaled(problem, weights)) is weights or (
            weights := settled(problem, sized)
        ) is not None:
            return Solution(weights)
    refusals.check_size(problem)
    return Solution(general.minimise(problem, guess))


def _with_room(problem: Problem, weights: Floats) -> Problem:
    """Limits that only just hold leave an interior method no interior. These are wider, within the tolerance."""
    margin = TOLERANCE / 4
    return replace(
        problem,
        net=admitting(problem.net, weights),
        constraints=tuple(admitting(one, weights, margin) for one in problem.constraints),
        risk_limits=tuple(admitting(one, weights, margin) for one in problem.risk_limits),
    )
