"""Few names: at most `max_assets` weights are not 0, and each of those is at least `min_position` in size.

The search is a heuristic, except on small problems. It has a fixed seed and stops on counts, so the same
problem always gets the same answer. That answer meets every limit, and comes with the convex bound.
"""

from dataclasses import replace

import numpy as np

from tangency.arrays import Floats
from tangency.errors import Fault
from tangency.optimise.cardinality import models
from tangency.optimise.cardinality.fewest import Fewest, fewest_names
from tangency.optimise.cardinality.search import ConvexSolver, Search, relaxation
from tangency.optimise.objectives import MaxReturn, MinRisk
from tangency.optimise.problem import TOLERANCE, Problem, RiskLimit, Solution
from tangency.optimise.programme import InfeasibleError

__all__ = ["NoNamesError", "choose_names", "eased", "relaxation"]


class NoNamesError(InfeasibleError):
    """The limits hold with enough names, but no allowed set of names was found."""

    def __init__(self, problem: Problem, cause: str, *, is_proved: bool) -> None:
        field = "max_assets" if (problem.max_assets or problem.assets) < problem.assets else "min_position"
        limits = [f"`max_assets` of {problem.max_assets}"] * (field == "max_assets")
        limits += [f"`min_position` of {_percent(problem.min_position)}"] * bool(problem.min_position)
        subject = f"the constraints with {' and '.join(limits)}"
        opening = (
            f"No portfolio meets {subject}"
            if is_proved
            else f"The search found no portfolio that meets {subject}, though it cannot rule one out"
        )
        code = "infeasible_constraints" if is_proved else "no_portfolio_found"
        self.fault = Fault(code, f"{opening}: {cause}.", f"constraints.{field}")
        super().__init__(self.fault.message)


def choose_names(problem: Problem, start: Solution | None, solver: ConvexSolver) -> Solution:
    """The best weights found for a problem that is not convex. `solver` answers those that are."""
    relaxed = solver(relaxation(problem), start).weights
    bound = problem.value(relaxed)
    if problem.violation(relaxed) <= TOLERANCE:
        return Solution(relaxed, bound)
    search = Search(problem, solver, relaxed)
    if cause := _plain_cause(search):
        raise NoNamesError(problem, cause, is_proved=True)
    search.walk(enough=bound + 1e-12 * abs(bound))
    if search.is_small and (search.best is None or not models.is_quadratic(problem)):
        search.branch()
    if search.best is None:
        search.accept(_within_limits(search))
        assert search.best is not None
        search.consider(search.best)
        search.walk()
    assert search.best is not None
    return Solution(search.best, min(bound, search.value))


def eased(problem: Problem) -> Problem:
    """With a tenth more names, at half the size. Step by step, that ends in a convex problem."""
    most, least = problem.max_assets, problem.min_position
    return replace(
        problem, max_assets=most and most + 1 + most // 10, min_position=least / 2 * (least > 1e-3)
    )


def _plain_cause(search: Search) -> str | None:
    """What counting alone rules out."""
    region, required, most = search.problem.region, search.required, search.most
    if stuck := int((required & ~search.may_buy & ~search.may_short).sum()):
        return f"{stuck} of the assets must be held, but are capped below that size"
    if required.sum() > most:
        return f"{required.sum()} assets must be held, for their floors or for limits on trading them"
    caps = np.where(search.may_buy | required, region.upper, 0)
    reach = np.cumsum(np.r_[0, caps[np.lexsort((-caps, ~required))]])
    if reach[most] < region.low[0] - TOLERANCE:
        enough = np.flatnonzero(reach >= region.low[0] - TOLERANCE)
        remedy = f". It takes at least {enough[0]} names" if len(enough) else ""
        return (
            f"the caps of the names allowed add up to {_percent(reach[most])}, "
            f"but the portfolio needs {_percent(region.low[0])}{remedy}"
        )
    return None


def _within_limits(failed: Search) -> Floats:
    """Some weights that meet every limit: first the linear ones, then each limit on risk, by minimising it."""
    problem, solver = failed.problem, failed.solver
    linear = replace(problem, objective=MaxReturn(np.zeros(problem.assets)), risk_limits=(), costs=None)
    search = _any_names(linear, failed)
    if search.best is None:
        fewest = fewest_names(linear)
        if fewest.weights is None or not search.consider(fewest.weights):
            search.raise_any_failure()
            is_proved = failed.is_complete or fewest.at_least > search.most
            raise NoNamesError(problem, _linear_cause(linear, failed, fewest), is_proved=is_proved)
    weights = search.best
    assert weights is not None
    for place, limit in enumerate(problem.risk_limits):
        if limit.measure.size(weights) > limit.most + TOLERANCE:
            calmest = replace(
                linear, objective=MinRisk(limit.measure), risk_limits=problem.risk_limits[:place]
            )
            search = Search(calmest, solver, solver(relaxation(calmest), None).weights)
            search.accept(weights)
            search.walk()
            if failed.is_complete:
                search.branch()
            assert search.best is not None
            weights = search.best
            if limit.measure.size(weights) > limit.most + TOLERANCE:
                raise NoNamesError(problem, _risk_cause(limit, weights), is_proved=failed.is_complete)
    return weights


def _any_names(linear: Problem, failed: Search) -> Search:
    search = Search(linear, failed.solver, failed.relaxed)
    if _plain_cause(search) is None:
        search.walk(enough=0.0)
    return search


def _linear_cause(linear: Problem, failed: Search, fewest: Fewest) -> str:
    """The changes that were tried, and work."""

    def works(**changes: object) -> bool:
        return _any_names(replace(linear, **changes), failed).best is not None  # type: ignore[arg-type]

    remedies = []
    if fewest.weights is not None and (count := np.count_nonzero(fewest.weights)) > failed.most:
        remedies.append(f"with a `max_assets` of {count}")
    sizes = (float(f"{linear.min_position * share:.2g}") for share in (0.9, 0.75, 0.5, 0.25, 0.1, 0.01))
    if size := next((size for size in sizes if size and works(min_position=size)), None):
        remedies.append(f"with a `min_position` of {_percent(size)}")
    for field in dict.fromkeys(one.field for one in linear.constraints):
        rest = tuple(one for one in linear.constraints if one.field != field)
        if not field.endswith("long_only") and works(constraints=rest):
            remedies.append(f"without {_title(field)}")
    return f"the linear limits can be met {', or '.join(remedies) or 'with more names, or smaller ones'}"


def _risk_cause(limit: RiskLimit, weights: Floats) -> str:
    least = limit.measure.size(weights)
    step = 10 ** (np.floor(np.log10(abs(least) or 1)) - 3)  # rounded up, so that the figure works as a limit
    return (
        f"the least {limit.measure.label} found with such names is {_percent(np.ceil(least / step) * step)}, "
        f"and {_title(limit.field)} is {_percent(limit.most)}"
    )


def _title(field: str) -> str:
    return f"`{field.removeprefix('constraints.')}`"


def _percent(share: float) -> str:
    return f"{share * 100:.6g}%"
