"""The optimiser against cvxpy, on seeded random mixes of objectives, measures, limits and costs.

    python -m tests.checks.optimiser [--seeds 2000] [--first 0] [--family all|quadratic|stocks]

The cvxpy model is written from the published definitions, and shares only the problem's data with ours.
"""

import argparse
import sys
import warnings
from collections import Counter
from dataclasses import replace

import cvxpy as cp
import numpy as np

from tangency.errors import InputError
from tangency.estimates.risk import DenseRisk
from tangency.optimise.constraints import Bounds, Exposures
from tangency.optimise.diagnosis import relaxed
from tangency.optimise.measures import CDaR, CVaR, MeanAbsoluteDeviation, Semivariance, Variance
from tangency.optimise.objectives import MaxRatio, MaxReturn, MinRisk, RiskBudget, Utility
from tangency.optimise.refusals import ABSURD
from tangency.optimise.solve import Solution, solve
from tests.problems import FAMILIES, random_problem

RELATIVE, BREACH = 1e-7, 1e-9
# An objective that is 0 at its best has no relative error.
ABSOLUTE = 1e-11
TIGHT = {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}


def size(measure, w, unit, needs):
    """The measure as a cvxpy expression: the root, for a variance. Appends to `needs` what defines it."""
    if isinstance(measure, Variance):
        active = w if measure.reference is None else w - unit * measure.reference
        if isinstance(measure.risk, DenseRisk):
            deviations = np.sqrt(measure.risk.matrix.diagonal())
            values, vectors = np.linalg.eigh(measure.risk.matrix / np.outer(deviations, deviations))
            return cp.norm(((vectors * np.sqrt(np.where(values > 1e-12, values, 0))).T * deviations) @ active)
        own = cp.multiply(np.sqrt(measure.risk.specific), active)
        return cp.norm(cp.hstack([measure.risk.loadings.T @ active, own]))
    returns, periods = measure.scenarios, len(measure.scenarios)
    if isinstance(measure, Semivariance):
        below = cp.neg((returns - returns.mean(axis=0)) @ w)
        return cp.norm(below) * (measure.periods_per_year / (periods - 1)) ** 0.5
    if isinstance(measure, MeanAbsoluteDeviation):
        return cp.norm1((returns - returns.mean(axis=0)) @ w) / periods
    if isinstance(measure, CVaR):
        losses = -returns @ w
    elif isinstance(w, cp.Variable):
        losses = cp.Variable(periods, nonneg=True)
        needs.append(losses >= cp.hstack([0, losses[:-1]]) - returns @ w)
    else:
        path = np.cumsum(returns @ w.value)
        losses = cp.Constant(np.maximum.accumulate(np.maximum(path, 0)) - path)
    if not isinstance(measure, CVaR | CDaR):
        return cp.max(losses)
    tail = (1 - measure.level) * periods
    if isinstance(w, cp.Variable):
        threshold = cp.Variable()
        return threshold + cp.sum(cp.pos(losses - threshold)) / tail
    return cp.Constant(np.sort(losses.value)[::-1] @ np.clip(tail - np.arange(periods), 0, 1) / tail)


def gaps(problem, w, unit, needs):
    """Expressions that are at most 0 inside the limits."""
    found = [size(limit.measure, w, unit, needs) - unit * limit.most for limit in problem.risk_limits]
    for limit in (problem.net, *problem.constraints):
        if isinstance(limit, Bounds):
            levels, low, high = w, limit.lower, limit.upper
        elif isinstance(limit, Exposures):
            levels, low, high = limit.loadings @ w, limit.low, limit.high
        else:
            found.append(cp.norm1(w - unit * limit.centre) - unit * limit.most)
            continue
        for sign, bound in ((-1, low), (1, high)):
            if len(at := np.flatnonzero(np.isfinite(bound))):
                found.append(sign * (levels[at] - unit * bound[at]))
    return found


def cost(problem, w):
    if (costs := problem.costs) is None:
        return 0
    trades = cp.abs(w if problem.holdings is None else w - problem.holdings)
    trading = costs.linear @ trades + (costs.impact @ trades**1.5 if costs.impact.any() else 0)
    carrying = costs.borrow * cp.sum(cp.neg(w)) + costs.financing * cp.pos(cp.sum(w) - 1)
    return trading / problem.holding_years + carrying


def goal(problem, w, needs, ratio=0.0):
    """What is minimised. A ratio is tested by Dinkelbach's rule: none is better if this cannot go below 0."""
    objective = problem.objective
    if isinstance(objective, MaxReturn):
        return cost(problem, w) - objective.returns @ w
    risk, squared = (
        size(objective.measure, w, 1, needs),
        isinstance(objective.measure, Variance | Semivariance),
    )
    if isinstance(objective, MinRisk):
        return risk
    if isinstance(objective, RiskBudget):
        held = np.flatnonzero(objective.budgets)
        return risk, objective.budgets[held] @ cp.log(w[held]) / objective.budgets.sum()
    loss = cost(problem, w) - objective.returns @ w
    if isinstance(objective, Utility):
        return loss + objective.risk_aversion * (cp.square(risk) / 2 if squared else risk)
    if getattr(objective.measure, "reference", None) is not None:
        loss += objective.returns @ objective.measure.reference
    return loss + ratio * risk if isinstance(w, cp.Variable) else loss / risk


def judged(problem, weights):
    """The objective and the worst breach, by the definitions here."""
    w = cp.Constant(weights)
    value = goal(problem, w, [])
    value = np.log(value[0].value) - value[1].value if isinstance(value, tuple) else value.value
    return float(value), max(float(np.max(gap.value)) for gap in gaps(problem, w, 1, []))


def oracle(problem, ratio=0.0, feasible_only=False):
    """cvxpy's status, weights and the sum of its dual prices."""
    w, needs = cp.Variable(problem.assets), []
    budgeting = isinstance(problem.objective, RiskBudget) and not feasible_only
    unit = cp.Variable(nonneg=True) if budgeting else 1
    limits = [gap <= 0 for gap in gaps(problem, w, unit, needs)]
    if budgeting:
        measure = problem.objective.measure
        held = np.flatnonzero(problem.objective.budgets)
        spread = problem.objective.budgets[held] @ cp.log(w[held]) / problem.objective.budgets.sum()
        target, needs = size(measure, w, unit, needs) / measure.scale - spread, [*needs, w >= 0]
    else:
        target = 0 if feasible_only else goal(problem, w, needs, ratio)
    model = cp.Problem(cp.Minimize(target), limits + needs)
    for options in (TIGHT, {}):
        try:
            model.solve("CLARABEL", **options)
        except cp.SolverError:
            continue
        status = model.status.removesuffix("_inaccurate")
        if status == "optimal":
            return (
                status,
                w.value / (unit.value if budgeting else 1),
                sum(np.sum(one.dual_value) for one in limits),
            )
        if status in ("infeasible", "unbounded"):
            return status, None, 0
    return "failed", None, 0


def compare(problem, start=None):
    """What kind of outcome it had. Raises AssertionError where cvxpy shows it to be wrong."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            weights = solve(problem, start).weights
        except InputError as error:
            return check_refusal(problem, error)
        ours, breach = judged(problem, weights)
        assert breach <= BREACH, f"breach of {breach:.2e}"
        region = problem.region
        apart = np.abs(weights - [region.lower, region.upper, problem.held, 0 * weights]).min(axis=0)
        assert not ((apart > 0) & (apart < 1e-9)).any(), f"dust of {apart[apart > 0].min():.1e}"
        status, theirs, prices = oracle(problem, max(-ours, 0))
        if status == "failed":
            return "cvxpy failed"
        assert status == "optimal", f"cvxpy finds it {status}"
        best, their_breach = judged(problem, theirs)
    if isinstance(problem.objective, MinRisk) and problem.objective.measure.squared:
        ours, best = ours**2, best**2
    assert np.isclose(problem.value(weights), ours, rtol=1e-8, atol=ABSOLUTE), "the values differ"
    if their_breach > 1e-7 or not np.isfinite(best):
        return "cvxpy failed"
    if isinstance(problem.objective, MaxRatio):
        prices /= max(problem.objective.measure.size(theirs), 1e-300)
    # What cvxpy gained by passing a limit is not held against us. A logarithm's error is already relative.
    allowed = RELATIVE * (1 if isinstance(problem.objective, RiskBudget) else abs(best)) + ABSOLUTE
    assert ours - best <= allowed + prices * max(their_breach, 0), f"{ours!r} against {best!r}"
    return "solved"


def check_remedies(problem, error):
    """The relaxed problem, and each nearest value of a limit on risk or on distance, must leave no conflict."""
    remedied = [relaxed(problem)]
    for one in [] if "More limits" in str(error) else error.conflicts:
        if one.nearest is not None and any(
            hasattr(limit, "most") and limit.field == one.field for limit in problem.limits
        ):
            moved = [
                tuple(
                    replace(limit, most=one.nearest) if limit.field == one.field else limit
                    for limit in limits
                )
                for limits in (problem.constraints, problem.risk_limits)
            ]
            remedied.append(replace(problem, constraints=moved[0], risk_limits=moved[1]))
    for other in remedied:
        try:
            assert judged(other, solve(other).weights)[1] <= BREACH
        except InputError as again:
            assert not hasattr(again, "conflicts"), f"{error} But then: {again}"


def check_refusal(problem, error):
    code, objective = error.faults[0].code, problem.objective
    status = oracle(problem, feasible_only=True)[0]
    if status == "failed":
        return "cvxpy failed"
    if hasattr(error, "conflicts"):
        assert status == "infeasible", f"{error}, but cvxpy finds weights"
        check_remedies(problem, error)
        return code
    assert status == "optimal", f"{error}, but cvxpy finds it {status}"
    if code == "no_positive_return":
        status, theirs, _ = oracle(problem)
        assert status == "optimal" and not judged(problem, theirs)[0] < -1e-4, str(error)
    elif not isinstance(objective, MaxRatio | RiskBudget):
        status, theirs, _ = oracle(problem)
        assert code == "unbounded" and (status != "optimal" or np.abs(theirs).max() > ABSURD / 2), str(error)
    elif code == "unbounded" and problem.region.is_bounded:
        _, theirs, _ = oracle(replace(problem, objective=MinRisk(objective.measure)))
        assert objective.measure.size(theirs) < 1e-6, str(error)
    else:
        return f"{code}, unconfirmed"
    return code


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--family", choices=FAMILIES, default="all")
    options, outcomes = parser.parse_args(), Counter()
    for seed in range(options.first, options.first + options.seeds):
        problem = random_problem(seed, options.family)
        start = (
            Solution(np.random.default_rng(seed).dirichlet(np.full(problem.assets, 0.01)))
            if seed % 3 == 0
            else None
        )
        try:
            outcomes[compare(problem, start)] += 1
        except (AssertionError, ArithmeticError) as error:
            outcomes["WRONG" if isinstance(error, AssertionError) else "FAILED"] += 1
            kinds = (
                type(one).__name__ for one in (problem.objective, getattr(problem.objective, "measure", None))
            )
            print(f"seed {seed}, {' of '.join(kinds)}: {error}", flush=True)
    print(dict(outcomes))
    return int(outcomes["WRONG"] + outcomes["FAILED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
