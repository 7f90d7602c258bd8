"""The convex solvers, against cvxpy, skfolio, closed forms and optimality conditions."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from tangency import budget
from tangency.errors import InputError
from tangency.estimates.risk import DenseRisk, FactorRisk
from tangency.optimise import conic, general, interior, simplex
from tangency.optimise.constraints import Bounds, Distance, Exposures, net_between
from tangency.optimise.costs import Costs
from tangency.optimise.diagnosis import Binding, ConflictingLimitsError, binding, relaxed
from tangency.optimise.feasibility import ROOM
from tangency.optimise.formulation import formulate
from tangency.optimise.measures import (
    CDaR,
    CVaR,
    MaxDrawdown,
    MeanAbsoluteDeviation,
    Semivariance,
    Variance,
    drawdown,
)
from tangency.optimise.objectives import MaxRatio, MaxReturn, MinRisk, RiskBudget, Utility
from tangency.optimise.problem import Problem, RiskLimit
from tangency.optimise.programme import SolverError
from tangency.optimise.solve import solve
from tests.problems import random_problem, stock_returns
from tests.shared_data import needs_shared

N = 8
RNG = np.random.default_rng(1)
RETURNS = 0.0005 + 0.006 * (RNG.normal(size=(203, 1)) + RNG.normal(size=(203, N)) * np.linspace(0.5, 2, N))
COVARIANCE, MEANS = np.cov(RETURNS.T) * 252, np.linspace(0.02, 0.09, N)
VARIANCE, EQUAL, ENDLESS = Variance(DenseRisk(COVARIANCE)), np.full(N, 1 / N), np.full(N, np.inf)
WIDE = 0.01 * (RNG.normal(size=(500, 1)) + RNG.normal(size=(500, 120)) * np.linspace(0.5, 2, 120))
WIDE_RISK = Variance(DenseRisk(np.cov(WIDE.T)))
LONG = Bounds("long_only", np.zeros(N), ENDLESS)


def cap(most):
    return Bounds("max_weight", -ENDLESS, np.full(N, most))


def groups(low, high):
    members = np.arange(N) // 2 == np.arange(4)[:, None]
    return Exposures("groups", tuple("abcd"), 1.0 * members, np.array(low, float), np.array(high, float))


def problem(objective, *limits, net=(1, 1)):
    risks = tuple(one for one in limits if isinstance(one, RiskLimit))
    return Problem(objective, net_between(*net, N), tuple(one for one in limits if one not in risks), risks)


def compare(asked):
    pytest.importorskip("cvxpy")
    from tests.checks import optimiser

    return optimiser.compare(asked)


def refused(asked):
    with pytest.raises(InputError) as caught:
        solve(asked)
    return caught.value


@pytest.mark.parametrize("first", range(0, 30, 10))
def test_random_mixes_match_cvxpy(first):
    outcomes = [compare(random_problem(seed)) for seed in range(first, first + 10)]
    assert outcomes.count("solved") >= 7


def test_assets_left_out_come_back_when_they_are_needed(monkeypatch):
    monkeypatch.setattr(conic, "WORTH_PRICING", 0)
    monkeypatch.setattr(conic, "ASSETS_A_ROUND", 2)
    monkeypatch.setattr(simplex, "ASSETS_A_ROUND", 2)
    assert [compare(random_problem(seed)) for seed in range(40, 55)].count("solved") >= 12


@pytest.mark.filterwarnings("error")
def test_a_leap_to_an_interior_methods_basis_changes_no_answer(monkeypatch):
    monkeypatch.setattr(simplex, "MANY_ENTRIES", 0)
    monkeypatch.setattr(simplex, "DENSE", 0)
    monkeypatch.setattr(simplex, "FEW_PIVOTS", 1)
    monkeypatch.setattr(interior, "USUAL_STEPS", 0)
    assert [compare(random_problem(seed)) for seed in range(60, 80)].count("solved") >= 16


@pytest.mark.parametrize(
    "objective",
    [MinRisk(CVaR(WIDE, 0.95)), MinRisk(Semivariance(WIDE, 252)), RiskBudget(WIDE_RISK, np.ones(120))],
)
def test_large_dense_problems_take_the_short_way(objective, monkeypatch):
    cap = Bounds(
        "max_weight", np.full(120, -np.inf), np.full(120, 0.009 if objective.measure is WIDE_RISK else 1)
    )
    asked = Problem(objective, net_between(1, 1, 120), (cap,))
    with budget.limit(9e7):
        found = solve(asked).weights
    monkeypatch.setattr(simplex, "MANY_ENTRIES", np.inf)
    with budget.limit(9e7), pytest.raises(budget.OverBudget):
        general.minimise(asked, None)
    assert asked.violation(found) <= 1e-9
    assert asked.value(found) == pytest.approx(asked.value(general.minimise(asked, None)), rel=1e-8)


@pytest.mark.parametrize("measure", [CDaR(WIDE[:150, :50], 0.9), MaxDrawdown(WIDE[:150, :50])])
def test_drawdowns_of_many_free_weights_match_cvxpy(measure):
    bounds = Bounds("bounds", np.full(drawdown.MANY_FREE, -0.02), np.full(drawdown.MANY_FREE, 0.05))
    assert compare(Problem(MinRisk(measure), net_between(1, 1, drawdown.MANY_FREE), (bounds,))) == "solved"


@pytest.mark.parametrize("measure", [CVaR(WIDE, 0.95), CDaR(WIDE, 0.95), MaxDrawdown(WIDE)])
@pytest.mark.parametrize("gross", [(), (Distance("max_gross", np.zeros(120), 1.6),)])
def test_a_leap_lands_within_a_few_pivots_of_the_answer(measure, gross, monkeypatch):
    monkeypatch.setattr(interior, "USUAL_STEPS", 0)
    monkeypatch.setattr(simplex, "MOST_PIVOTS", 10)
    bounds = Bounds("bounds", np.full(120, -0.03), np.full(120, 0.05))
    asked = Problem(MinRisk(measure), net_between(1, 1, 120), (bounds, *gross))
    point = simplex.minimise(formulate(asked, bounds.lower, bounds.upper, np.full(120, 1 / 120)))
    assert asked.violation(point[:120]) <= 1e-9


def test_the_measures_are_those_of_skfolio():
    measures = pytest.importorskip("skfolio.measures")

    returns = RETURNS @ EQUAL
    drawdowns = measures.get_drawdowns(returns)
    pairs = [
        (Semivariance(RETURNS, 252), 252 * measures.semi_variance(returns)),
        (MeanAbsoluteDeviation(RETURNS), measures.mean_absolute_deviation(returns)),
        (CVaR(RETURNS, 0.95), measures.cvar(returns, 0.95)),
        (CDaR(RETURNS, 0.9), measures.cdar(drawdowns, 0.9)),
        (MaxDrawdown(RETURNS), measures.max_drawdown(drawdowns)),
    ]
    for measure, expected in pairs:
        assert measure.value(EQUAL) == pytest.approx(expected, rel=1e-12)


def test_a_first_loss_is_a_drawdown():
    assert MaxDrawdown(np.array([[-0.1], [-0.05], [0.3], [-0.12]])).value(np.ones(1)) == pytest.approx(0.15)


@needs_shared
def test_the_least_cvar_of_real_stocks_is_skfolios_and_a_start_changes_only_the_work():
    pytest.importorskip("skfolio")
    from skfolio import RiskMeasure
    from skfolio.optimization import MeanRisk

    def least_cvar(returns):
        long = Bounds("long_only", np.zeros(60), np.full(60, np.inf))
        return Problem(MinRisk(CVaR(returns, 0.95)), net_between(1, 1, 60), (long,))

    before, returns = stock_returns()[:504, :60], stock_returns()[21:525, :60]
    start, theirs = solve(least_cvar(before)), MeanRisk(risk_measure=RiskMeasure.CVAR).fit(returns).weights_
    warm = solve(least_cvar(returns), start).weights
    assert warm == pytest.approx(theirs, abs=1e-4)
    assert warm == pytest.approx(solve(least_cvar(returns)).weights, abs=1e-10)
    assert warm.tobytes() == solve(least_cvar(returns), start).weights.tobytes()


def test_a_subset_has_the_values_of_the_whole():
    for seed in range(30):
        whole = random_problem(seed)
        columns, weights = np.arange(0, whole.assets, 2), np.zeros(whole.assets)
        weights[columns] = np.random.default_rng(seed).dirichlet(np.ones(len(columns)))
        part = whole.subset(columns)
        if not isinstance(whole.objective, RiskBudget):
            assert part.value(weights[columns]) == pytest.approx(whole.value(weights), rel=1e-7)
        for one, other in zip(part.risk_limits, whole.risk_limits, strict=True):
            assert one.measure.value(weights[columns]) == pytest.approx(
                other.measure.value(weights), rel=1e-7
            )


def test_a_ratio_is_held_at_the_net_nearest_1_unless_risk_scales_it_down():
    tangency = np.linalg.solve(COVARIANCE, MEANS)
    tangency /= tangency.sum()
    best = MaxRatio(VARIANCE, MEANS)
    assert solve(problem(best, net=(0, 2))).weights == pytest.approx(tangency, abs=1e-7)
    half = RiskLimit("max_volatility", VARIANCE, VARIANCE.size(tangency) / 2)
    assert solve(problem(best, half, net=(0, 1))).weights == pytest.approx(tangency / 2, abs=1e-7)


@pytest.mark.parametrize("measure", [VARIANCE, Semivariance(RETURNS, 252)])
@pytest.mark.parametrize("net", [(0.1, 1), (0.5, 1), (0.8, 1.6), (0.2, 9)])
def test_the_room_for_the_net_does_not_move_the_best_ratio(measure, net):
    whole, roomy = (solve(problem(MaxRatio(measure, MEANS), LONG, net=one)).weights for one in ((1, 1), net))
    assert roomy == pytest.approx(whole, abs=1e-7)


def test_a_neutral_book_and_an_information_ratio_go_as_far_as_their_limits_allow():
    inverse = np.linalg.inv(COVARIANCE)
    neutral = inverse @ (MEANS - inverse.sum(axis=0) @ MEANS / inverse.sum())
    book = solve(problem(MaxRatio(VARIANCE, MEANS), Distance("max_gross", np.zeros(N), 2), net=(0, 0)))
    assert book.weights == pytest.approx(2 * neutral / np.abs(neutral).sum(), abs=1e-7)
    tracking = Variance(VARIANCE.risk, EQUAL)
    active = solve(problem(MaxRatio(tracking, MEANS), RiskLimit("max_tracking_error", tracking, 0.02)))
    assert active.weights == pytest.approx(EQUAL + 0.02 * neutral / VARIANCE.size(neutral), abs=1e-7)


@pytest.mark.parametrize("measure", [VARIANCE, Semivariance(RETURNS, 252)])
def test_shares_of_risk_are_the_budgets_and_a_banned_asset_has_none(measure):
    budgets, steps = np.arange(1.0, N + 1), 1e-6 * np.eye(N)
    for ban in (np.inf, 0):
        banned = Bounds("max_weight", -ENDLESS, np.r_[ban, ENDLESS[1:]])
        weights = solve(problem(RiskBudget(measure, budgets), banned)).weights
        shares = weights * [measure.value(weights + step) - measure.value(weights - step) for step in steps]
        wanted = budgets * (banned.upper > 0)
        assert shares / shares.sum() == pytest.approx(wanted / wanted.sum(), abs=1e-7)


def test_a_target_inside_the_limits_comes_back_with_its_zeros():
    target = np.r_[0, 0, 0, np.full(5, 0.2)]
    asked = problem(Utility(Variance(VARIANCE.risk, target), np.zeros(N), 3), LONG, cap(0.2))
    assert (general.minimise(asked, None) == target).all()


def test_a_factor_model_is_never_made_dense():
    assets, rng = 1500, np.random.default_rng(0)
    measure = Variance(FactorRisk(rng.normal(0.03, 0.03, (assets, 4)), np.full(assets, 0.05)))
    limits = (Bounds("bounds", np.zeros(assets), np.full(assets, 0.02)),)
    asked = Problem(MaxRatio(measure, rng.normal(0.05, 0.02, assets)), net_between(1, 1, assets), limits)
    tracemalloc.start()
    solve(asked)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * assets**2 / 2


def test_a_conflict_names_only_its_limits_and_the_value_that_works():
    def asked(most):
        limits = RiskLimit("constraints.max_volatility", VARIANCE, most), groups([0] * 4, [1] * 4)
        return problem(MaxReturn(MEANS), LONG, cap(0.9), *limits)

    error = refused(asked(0.01))
    least = VARIANCE.size(solve(replace(asked(1), objective=MinRisk(VARIANCE))).weights)
    assert [one.field for one in error.conflicts] == ["constraints.max_volatility", "net"]
    nearest = error.conflicts[0].nearest
    assert least <= nearest < 1.01 * least
    assert f"the least volatility here is {100 * nearest:.3g}%" in str(error)
    assert error.faults[0].code == "infeasible_constraints"
    for most in (nearest, least):
        assert VARIANCE.size(solve(asked(most)).weights) <= most + 1e-9
    assert isinstance(refused(asked(least - 1e-7)), ConflictingLimitsError)


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ([LONG, cap(0.1)], [("max_weight", None, 0.125), ("net", None, 0.8)]),
        ([cap(0.2), groups([0, 0.5, 0, 0], [1] * 4)], [("groups", "b", 0.4), ("max_weight", None, 0.25)]),
        (
            [groups([0.6, 0, 0.7, 0], [1] * 4), Distance("max_turnover", EQUAL, 0.4), cap(0.9)],
            None,
        ),
        (
            [Distance("max_turnover", EQUAL, 0.1), groups([0.5, -1, -1, -1], [1] * 4)],
            [("max_turnover", None, 0.5), ("groups", "a", 0.3)],
        ),
    ],
)
def test_linear_conflicts(limits, expected):
    error = refused(problem(MinRisk(CVaR(RETURNS, 0.95)), *limits))
    if expected is None:
        assert "More limits conflict" in str(error)
    else:
        assert [(one.field, one.name, one.nearest) for one in error.conflicts] == expected


@pytest.mark.parametrize(
    ("asked", "code", "words"),
    [
        (problem(MaxReturn(MEANS)), "unbounded", "max_volatility"),
        (problem(Utility(CVaR(RETURNS, 0.95), MEANS, 0.1)), "unbounded", "max_gross"),
        (problem(MaxRatio(VARIANCE, MEANS), net=(0, 0)), "unbounded", "max_gross"),
        (problem(MaxRatio(CVaR(RETURNS + 0.1, 0.95), MEANS), LONG), "unbounded", "CVaR of some"),
        (problem(RiskBudget(CVaR(RETURNS + 0.1, 0.95), EQUAL)), "unbounded", "CVaR of some"),
        (problem(MaxRatio(VARIANCE, -MEANS), LONG), "no_positive_return", "-2.00%"),
        (
            problem(RiskBudget(VARIANCE, EQUAL), groups([0] * 4, [0, 1, 1, 1])),
            "infeasible_constraints",
            "every",
        ),
        (problem(RiskBudget(Variance(VARIANCE.risk, EQUAL), EQUAL)), "not_convex", "tracking-error"),
        (problem(Utility(VARIANCE, MEANS, -1), LONG), "not_convex", "risk_aversion"),
        (problem(MaxRatio(Variance(DenseRisk(2 * np.eye(N) - 1)), MEANS)), "not_convex", "semidefinite"),
        (replace(problem(MaxReturn(MEANS), LONG), costs=Costs(-EQUAL, EQUAL)), "not_convex", "cost"),
    ],
)
def test_refusals(asked, code, words):
    error = refused(asked)
    assert (error.faults[0].code, words in str(error)) == (code, True)


def test_wrong_weights_from_a_solver_are_never_an_answer(monkeypatch):
    asked = problem(MaxReturn(MEANS), LONG, RiskLimit("max_cvar", CVaR(RETURNS, 0.95), 0.015))
    right = solve(asked).weights
    monkeypatch.setattr(simplex, "minimise", lambda programme: np.eye(len(programme.lower))[N - 1])
    assert general.minimise(asked, None) == pytest.approx(right, abs=1e-7)
    monkeypatch.setattr(conic, "MOST_ITERATIONS", 2)
    with pytest.raises(SolverError):
        general.minimise(asked, None)


def test_weights_that_highs_rests_on_a_broken_row_are_no_answer(monkeypatch):
    asked, solution = problem(MinRisk(MeanAbsoluteDeviation(RETURNS)), LONG), simplex._Dual.solution
    right = solve(asked).weights

    def allowed_but_poor(dual):
        point, entering = solution(dual)
        return np.r_[EQUAL, point[N:]], entering

    monkeypatch.setattr(simplex._Dual, "solution", allowed_but_poor)
    assert solve(asked).weights == pytest.approx(right, abs=1e-7)


def test_binding_limits():
    asked = problem(MaxReturn(MEANS), cap(0.4), LONG, groups([0] * 4, [1, 1, 1, 0.5]), net=(0, 1))
    found = [one for one in binding(asked, solve(asked).weights) if one.field != "long_only"]
    at_caps = [Binding("max_weight", column=column) for column in (5, 7)]
    assert found == [
        Binding("net"),
        *at_caps,
        Binding("groups", "a"),
        Binding("groups", "b"),
        Binding("groups", "d"),
    ]


def test_relaxed_limits_give_way_just_enough():
    fine = problem(MaxReturn(MEANS), LONG, RiskLimit("max_volatility", VARIANCE, 0.2))
    assert relaxed(fine) is fine
    assert solve(relaxed(problem(MaxReturn(MEANS), LONG, cap(0.1)))).weights == pytest.approx(EQUAL)
    tight = relaxed(problem(MaxReturn(MEANS), LONG, RiskLimit("max_volatility", VARIANCE, 0.01)))
    least = VARIANCE.size(solve(problem(MinRisk(VARIANCE), LONG)).weights)
    assert VARIANCE.size(solve(tight).weights) == pytest.approx(least + ROOM * VARIANCE.scale, abs=1e-8)


@pytest.mark.parametrize("measure", [CDaR(RETURNS, 0.95), Semivariance(RETURNS, 252)])
def test_work_is_counted_and_changes_no_bit(measure):
    asked = problem(RiskBudget(measure, EQUAL) if measure.squared else MinRisk(measure), LONG)
    with pytest.raises(budget.OverBudget), budget.limit(5e5):
        solve(asked)
    with budget.limit(1e9):
        assert solve(asked).weights.tobytes() == solve(replace(asked)).weights.tobytes()
