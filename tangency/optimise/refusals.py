"""Objectives that have no answer, though their limits can hold."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tangency.errors import InputError, refusal
from tangency.optimise import general
from tangency.optimise.constraints import Bounds
from tangency.optimise.feasibility import shortfall
from tangency.optimise.measures import Variance
from tangency.optimise.objectives import MaxRatio, MaxReturn, MinRisk, RiskBudget, Utility
from tangency.optimise.problem import TOLERANCE, Problem, RiskLimit
from tangency.optimise.programme import NO_ANSWER, UnboundedError

# A weight of this many times the capital is no answer, and one of less than this share of it no position.
ABSURD, TOKEN = 1e2, 1e-6


def check_convex(problem: Problem) -> None:
    """Refuse what no method here can solve to a proven optimum."""
    objective, costs = problem.objective, problem.costs
    if isinstance(objective, Utility) and objective.risk_aversion < 0:
        raise refusal(
            "not_convex", "A negative risk_aversion seeks risk, which is not convex.", "risk_aversion"
        )
    if costs is not None and min(costs.linear.min(), costs.impact.min(), costs.borrow, costs.financing) < 0:
        raise refusal("not_convex", "A negative cost rewards trading or borrowing, which is not convex.")
    if not isinstance(objective, RiskBudget):
        return
    if isinstance(objective.measure, Variance) and objective.measure.reference is not None:
        message = (
            "risk-budget with tracking-error is not convex. Budget the variance, and set max_tracking_error."
        )
        raise refusal("not_convex", message, "risk_measure")
    if objective.budgets.min() < 0 or not objective.budgets.any():
        raise refusal(
            "not_convex", "risk-budget is convex only for budgets of 0 or more, not all 0.", "budgets"
        )
    if not problem.is_convex:
        message = "risk-budget holds every asset, so it is not convex with max_assets or min_position."
        raise refusal("not_convex", message, "objective")


def check_size(problem: Problem) -> None:
    """Refuse a ratio that only gets better as its bet shrinks to nothing, which no solver would see soon."""
    ratio, costs = problem.objective, problem.costs
    if not isinstance(ratio, MaxRatio) or costs is None or not costs.impact.any():
        return
    if problem.cost(ratio.origin) <= TOLERANCE and problem.violation(ratio.origin) <= TOLERANCE:
        message = (
            "max-ratio has no best value here: the smaller its positions, or its active weights, the less it pays "
            "for impact. Use max-return with max_volatility or max_tracking_error, which gives them a size."
        )
        raise refusal("unbounded", message, "objective")


def check_objective(problem: Problem, *, endless: bool) -> None:
    """Refuse with the reason, if the objective is why a solver gave no answer or called it `endless`."""
    objective, reach = problem.objective, np.full(problem.assets, ABSURD)
    boxed = replace(problem, constraints=(*problem.constraints, Bounds("", -reach, reach)))
    if isinstance(objective, RiskBudget):
        _check_budgets(problem, objective)
    elif isinstance(objective, MaxRatio):
        _check_ratio(problem, objective)
    elif not endless and not problem.region.is_bounded:
        with suppress(*NO_ANSWER):
            endless = np.abs(general.minimise(boxed, None)).max() > ABSURD / 2
    if endless and isinstance(objective, MaxRatio | RiskBudget) and problem.region.is_bounded:
        raise _riskless(objective)
    if endless:
        remedies = "max_gross, long_only or max_weight"
        if isinstance(objective, MaxReturn) and not problem.risk_limits:
            remedies = f"a limit on risk, such as max_volatility; or {remedies}"
        message = (
            f"The objective has no best value: nothing limits the size of the positions. Set {remedies}."
        )
        raise refusal("unbounded", message, "constraints.max_gross")


def _check_budgets(problem: Problem, objective: RiskBudget) -> None:
    wanted = (objective.budgets > 0) & (problem.region.upper > 0)
    holding = Bounds("", np.where(wanted, TOKEN, 0), np.full(problem.assets, np.inf))
    if not wanted.any() or shortfall(problem.assets, (*problem.limits, holding))[0] > TOLERANCE:
        message = "risk-budget must hold every asset that has a budget, and the constraints allow no such portfolio."
        raise refusal("infeasible_constraints", message, "constraints")
    safest = replace(
        problem, objective=MinRisk(objective.measure), constraints=(*problem.constraints, holding)
    )
    with suppress(*NO_ANSWER):
        if objective.measure.size(general.minimise(safest, None)) <= 10 * TOKEN * objective.measure.scale:
            raise _riskless(objective)


def _check_ratio(problem: Problem, ratio: MaxRatio) -> None:
    def most_gain(*limits: RiskLimit) -> float:
        richest = replace(
            problem, objective=MaxReturn(ratio.returns), risk_limits=problem.risk_limits + limits
        )
        try:
            return -richest.value(general.minimise(richest, None)) - ratio.to_beat
        except NO_ANSWER as error:
            return np.inf if isinstance(error, UnboundedError) else np.nan

    if (most := most_gain()) <= TOLERANCE:
        over = " over the benchmark's" if ratio.to_beat else ""
        message = (
            f"max-ratio needs a portfolio whose expected return{over} is positive after costs, and the most "
            f"here is {round(most, 6) + 0.0:.2%} a year. Change the forecast, or use min-risk."
        )
        raise refusal("no_positive_return", message, "objective")
    if (
        most_gain(RiskLimit("", ratio.measure, TOKEN * ratio.measure.scale))
        > 1e-3 * np.abs(ratio.returns).mean()
    ):
        raise _riskless(ratio)


def _riskless(objective: MaxRatio | RiskBudget) -> InputError:
    message = (
        f"The objective has no best value: the {objective.measure.label} of some allowed portfolio is 0 or less. "
        "Use a longer history, leave out riskless assets, or set long_only or a tighter max_weight."
    )
    return refusal("unbounded", message, "objective")
