"""The search for the best names. A model proposes them, and the convex solver gives each set its true value."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import comb

import numpy as np

from tangency import budget
from tangency.arrays import Bools, Floats
from tangency.optimise.cardinality import models, tabu
from tangency.optimise.constraints import Bounds
from tangency.optimise.problem import TOLERANCE, Problem, Solution
from tangency.optimise.programme import InfeasibleError, SolverError

ConvexSolver = Callable[[Problem, Solution | None], Solution]

# Multiplications for one walk, and for all of a search's: 50 names of 471 get about 1,000 steps a walk.
WALK_WORK, ALL_WORK = 2.7e9, 4e9
MOST_ROUNDS = 24
# Where the model is only a guide, a round that brings nothing is followed by the next (is it long?, caution).
ROUNDS = ((True, 1.0), (False, 1.0), (False, 3.0), (True, 3.0), (False, 10.0))
# With so few sets of names, branching is sure to end within its nodes.
FEW_SETS = 1000
MOST_NODES = 4 * FEW_SETS


def relaxation(problem: Problem) -> Problem:
    return replace(problem, max_assets=None, min_position=0.0)


class Search:
    """The best portfolio found so far, and the ways to look for a better one."""

    def __init__(self, problem: Problem, solver: ConvexSolver, relaxed: Floats) -> None:
        self.problem, self.solver, self.relaxed = problem, solver, relaxed
        self.best: Floats | None = None
        self.value = np.inf
        self.is_complete = False  # every set of names has been ruled out, or is no better
        self.most = min(problem.assets, problem.assets if problem.max_assets is None else problem.max_assets)
        region, least = problem.region, problem.least_sizes
        self.required = (region.lower > 0) | (region.upper < 0)
        self.may_buy = (region.upper > 0) & (region.upper >= least)
        self.may_short = (region.lower < 0) & (region.lower <= -least)
        self._convex, self._tried = relaxation(problem), set[bytes]()
        self._failure: SolverError | None = None

    def consider(self, weights: Floats) -> bool:
        """Solve for these names, each on its side, and say whether that is the best so far."""
        sides = np.sign(weights) if self.problem.min_position else weights != 0
        if (key := sides.astype(np.int8).tobytes()) in self._tried:
            return False
        self._tried.add(key)
        found = self._solved(self._convex, weights, weights != 0)
        return found is not None and self.accept(found)

    def accept(self, weights: Floats) -> bool:
        """Keep weights that meet every limit and are the best so far."""
        if self.problem.violation(weights) > TOLERANCE:
            return False
        value = self.problem.value(weights)
        if self.best is not None and not value < self.value - 1e-12 * abs(self.value):
            return False
        self.best, self.value = weights, value
        return True

    def walk(self, enough: float = -np.inf) -> None:
        """Improve by rounds of tabu search, until they bring nothing or the value is down to `enough`."""
        problem, start, is_exact = self.problem, self._rounded(), models.is_quadratic(self.problem)
        if not is_exact or np.count_nonzero(start) > models.MOST_HELD:
            self.consider(start)
        misses, work, prices = 0, ALL_WORK, None
        for _ in range(MOST_ROUNDS):
            if self.value <= enough or misses == (1 if is_exact else len(ROUNDS)) or work <= 0:
                return
            is_long, caution = ROUNDS[misses]
            start = start if self.best is None else self.best
            prices = self._limit_prices() if prices is None or not misses else prices
            near = models.expand(
                problem, self.relaxed if self.best is None else start, prices * caution, caution
            )
            columns, others = models.worth_searching(problem, near, start, self.relaxed), start.copy()
            if not len(columns):
                self.consider(start)
                return
            others[columns] = 0
            most = min(self.most - int(np.count_nonzero(others)), len(columns), 2 * models.MOST_HELD)
            held = min(most, max(int(np.count_nonzero(start[columns])), 10))
            step_work = max(held, 10) ** 2 * (len(columns) + 12 * held)
            is_whole = is_exact and not np.delete(problem.region.lower < problem.region.upper, columns).any()
            steps = int(WALK_WORK / step_work / (1 if is_whole else 2 if is_exact else 8)) if is_long else 4
            patience = min(4 * len(columns), 1000 if is_exact else 60)
            model = models.model_of(problem, near, columns, others)
            steps = budget.steps(step_work / 3, max(steps, 4))
            proposals, taken = tabu.search(model, start[columns], most, steps, patience, 8)
            budget.spend(taken * step_work / 3)
            work, improved = work - taken * step_work, False
            for proposal in proposals:
                others[columns] = proposal
                improved |= self.consider(others)
                if is_exact and (improved or self._is_best(others)):
                    break
            if is_whole:
                return
            misses = 0 if improved else misses + 1

    @property
    def is_small(self) -> bool:
        names = int(((self.may_buy | self.may_short) & ~self.required).sum())
        sides = 2 if self.problem.min_position and (self.may_buy & self.may_short).any() else 1
        counts = range(min(self.most - int(self.required.sum()), names, 12) + 1)
        return sum(comb(names, count) * sides**count for count in counts) <= FEW_SETS

    def branch(self) -> None:
        """Branch and bound, depth first. A node holds some names on a side, and bars others."""
        allowed, least = self.may_buy | self.may_short, self.problem.least_sizes
        nodes = [(np.where(self.may_buy, 1.0, -1.0) * self.required, allowed)]
        for _ in range(MOST_NODES):
            if not nodes:
                self.is_complete = self._failure is None
                return
            sides, allowed = nodes.pop()
            if np.count_nonzero(sides) >= self.most:
                allowed = sides != 0
            weights = self._solved(self._convex, sides * np.maximum(least, 1e-6), allowed)
            if weights is None or self.problem.value(weights) >= self.value - 1e-9 * min(
                abs(self.value), 1e9
            ):
                continue
            sizes = np.abs(weights) * (sides == 0)
            if self.accept(weights) or not sizes.any():
                continue
            name = int(sizes.argmax())
            is_name, side = np.arange(len(sides)) == name, np.sign(weights[name])
            nodes.append((sides, allowed & ~is_name))
            for way in (-side, side) if least[name] else (side,):
                if (self.may_buy if way > 0 else self.may_short)[name]:
                    nodes.append((sides + way * is_name, allowed))

    def raise_any_failure(self) -> None:
        """A search that found nothing may not blame the limits for a solver's failure."""
        if self._failure is not None:
            raise self._failure

    def _is_best(self, weights: Floats) -> bool:
        return self.best is not None and np.array_equal(np.sign(weights), np.sign(self.best))

    def _rounded(self) -> Floats:
        """The largest names of the convex answer, as many as its capital can give their least size."""
        region, relaxed, least = self.problem.region, self.relaxed, self.problem.least_sizes
        sizes = np.abs(relaxed) * np.where(relaxed > 0, self.may_buy, self.may_short)
        order = np.lexsort((-sizes, ~self.required))[: self.most]
        raised = np.maximum(sizes, least)[order]
        fits = np.cumsum(raised) - raised / 2 <= np.abs(relaxed).sum()
        kept, start = order[self.required[order] | (fits & (sizes[order] > 0))], np.zeros_like(relaxed)
        start[kept] = np.where(relaxed[kept] < 0, -1, 1) * np.maximum(sizes, least)[kept]
        return np.where((start != 0) | self.required, np.clip(start, region.lower, region.upper), 0)

    def _solved(self, convex: Problem, sides: Floats, allowed: Bools) -> Floats | None:
        """The optimum over the `allowed` names, with those that have a side at their least size or more."""
        columns, weights = np.flatnonzero(allowed), np.zeros(convex.assets)
        if (self.required & ~allowed).any():
            return None
        if not len(columns):
            return weights if convex.violation(weights) <= TOLERANCE else None
        part, guess = convex.subset(columns), sides[columns]
        if self.problem.min_position:
            least = self.problem.least_sizes[columns]
            floors = Bounds(
                "min_position", np.where(guess > 0, least, -np.inf), np.where(guess < 0, -least, np.inf)
            )
            part = replace(part, constraints=(*part.constraints, floors))
        try:
            with suppress(InfeasibleError):
                weights[columns] = self.solver(part, Solution(guess)).weights
                return weights
        except SolverError as failure:
            self._failure = failure.with_traceback(None)
        return None

    def _limit_prices(self) -> Floats:
        """What a unit more of each limited measure is worth, on the best names or else on all.

        A limit with room to spare gets a small price, since other names may reach it.
        """
        convex, prices = self._convex, []
        weights = self.relaxed if self.best is None else self.best
        sides, value = weights * (self.best is not None), convex.value(weights)
        for limit in convex.risk_limits:
            most = limit.most + 0.01 * (abs(limit.most) or limit.measure.scale)
            room = most**2 - limit.most**2 if limit.measure.squared else most - limit.most
            loose = tuple(replace(one, most=most) if one is limit else one for one in convex.risk_limits)
            found = self._solved(replace(convex, risk_limits=loose), sides, weights != 0)
            gain = 0.0 if found is None else value - convex.value(found)
            prices.append(max(gain, 1e-4 * abs(value)) / room if np.isfinite(value) else 0.0)
        return np.array(prices)
