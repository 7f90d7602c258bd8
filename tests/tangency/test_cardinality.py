"""The search for few names, against enumeration and against OR-Library's best known values."""

from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from tangency.errors import InputError
from tangency.estimates.risk import DenseRisk, FactorRisk
from tangency.optimise.cardinality import relaxation, search
from tangency.optimise.constraints import Bounds, Distance, Exposures, net_between
from tangency.optimise.costs import Costs
from tangency.optimise.measures import CDaR, CVaR, MeanAbsoluteDeviation, Semivariance, Variance
from tangency.optimise.objectives import MaxRatio, MaxReturn, MinRisk, Utility
from tangency.optimise.problem import Problem, RiskLimit
from tangency.optimise.programme import InfeasibleError
from tangency.optimise.solve import attempt, solve
from tests.shared_data import SHARED, needs_shared


def between(lower, upper, size, field="max_weight"):
    return Bounds(field, np.broadcast_to(lower, size) + 0.0, np.broadcast_to(upper, size) + 0.0)


def market(chance, size, periods=60):
    common = chance.normal(0, 0.03, (periods, 2)) @ chance.normal(0.6, 0.5, (2, size))
    return 0.008 + common + chance.normal(0, 1, (periods, size)) * chance.uniform(0.01, 0.06, size)


def random_problem(seed, size=6, quadratic=False):
    chance = np.random.default_rng(seed)
    returns = market(chance, size)
    risk, means = DenseRisk(np.cov(returns.T) * 12), chance.normal(0.06, 0.04, size)
    holdings = chance.dirichlet(np.ones(size)) * (chance.random(size) < 0.6)
    holdings = holdings / holdings.sum() if holdings.any() else np.eye(size)[0]
    measures = [Variance(risk), Variance(risk, chance.dirichlet(np.ones(size)))]
    if not quadratic:
        measures += [
            CVaR(returns, 0.9),
            CDaR(returns, 0.9),
            Semivariance(returns, 12),
            MeanAbsoluteDeviation(returns),
        ]
    measure = measures[chance.integers(len(measures))]
    objectives = [
        MinRisk(measure),
        Utility(measure, means, 4.0),
        MaxReturn(means),
        MaxRatio(measures[0], means),
    ]
    lower, upper = np.full(size, chance.choice([0, 0, -0.3])), np.full(size, chance.choice([0.45, 1]))
    if chance.random() < 0.2:
        lower[0] = upper[0] = holdings[0]
    groups = (np.arange(size) % 3 == np.arange(2)[:, None]) + 0.0
    optional = [
        Exposures("groups", ("a", "b"), groups, np.array([0.2, -np.inf]), np.array([np.inf, 0.3])),
        Distance("max_turnover", holdings, chance.uniform(0.2, 1)),
        Distance("max_gross", np.zeros(size), 1.3),
    ]
    limited = measures[chance.integers(len(measures))]
    limit = RiskLimit("limit", limited, limited.size(np.full(size, 1 / size)) * chance.uniform(1, 1.5))
    costs = Costs(chance.uniform(0, 0.01, size), np.full(size, 0.01 * (not quadratic)), borrow=0.01)
    return Problem(
        objectives[chance.integers(3 if quadratic else 4)],
        net_between(chance.choice([1, 1, 0.8]), 1, size),
        (Bounds("max_weight", lower, upper), *(one for one in optional if chance.random() < 0.4)),
        (limit,) * (not quadratic and chance.random() < 0.4),
        holdings,
        costs if chance.random() < 0.5 else None,
        max_assets=3,
        min_position=chance.choice([0, 0.1, 0.25]),
    )


def enumerated(problem):
    """The least value over every set of names and sides, each solved with the other weights bounded to 0."""
    size, region, least, best = problem.assets, problem.region, problem.least_sizes, np.inf
    sides = (1, -1) if problem.min_position and (region.lower < 0).any() else (1,)
    for count in range(1, problem.max_assets + 1) if problem.min_position else [problem.max_assets]:
        for names, ways in product(combinations(range(size), count), product(sides, repeat=count)):
            lower, upper = np.zeros(size), np.zeros(size)
            for name, way in zip(names, ways, strict=True):
                lower[name] = least[name] if least[name] and way > 0 else -np.inf
                upper[name] = -least[name] if least[name] and way < 0 else np.inf
            if np.minimum(upper, region.upper).sum() >= region.low[0]:
                one = replace(
                    relaxation(problem), constraints=(*problem.constraints, Bounds("", lower, upper))
                )
                with suppress(InfeasibleError):
                    best = min(best, problem.value(attempt(one).weights))
    return best


def check_against_enumeration(problem):
    best = enumerated(problem)
    if best == np.inf:
        with pytest.raises(InputError) as refused:
            solve(problem)
        assert refused.value.faults[0].code != "no_portfolio_found"
        return
    found = solve(problem)
    assert problem.violation(found.weights) <= 1e-9
    assert np.count_nonzero(found.weights) <= problem.max_assets
    assert problem.value(found.weights) == pytest.approx(best, rel=1e-6, abs=1e-9)
    assert found.bound <= best + 1e-8


@pytest.mark.parametrize("seed", range(8))
def test_the_walk_alone_finds_the_best_names_of_a_quadratic_problem(seed, monkeypatch):
    monkeypatch.setattr(search, "FEW_SETS", 0)
    check_against_enumeration(random_problem(seed, quadratic=True))


@pytest.mark.parametrize("seed", range(100, 108))
def test_any_small_problem_gets_its_best_names(seed):
    check_against_enumeration(random_problem(seed, size=5))


def least_variance(size, *constraints, **fields):
    risk = DenseRisk(np.cov(market(np.random.default_rng(1), size, 200).T) * 12)
    limits = (between(0, np.inf, size, "long_only"), *constraints)
    return Problem(MinRisk(Variance(risk)), net_between(1, 1, size), limits, **fields)


def test_a_convex_answer_that_meets_the_limits_is_returned_as_it_is():
    convex = solve(least_variance(12)).weights
    found = solve(least_variance(12, max_assets=int(np.count_nonzero(convex)), min_position=1e-6))
    assert (found.weights == convex).all()
    assert found.bound == least_variance(12).value(convex)


def sectors(count, size=40):
    members = (np.arange(size) % count == np.arange(count)[:, None]) + 0.0
    return Exposures("groups", tuple("abcdefghij")[:count], members, np.full(count, 0.05), np.ones(count))


def test_each_group_with_a_floor_gets_its_one_name():
    weights = solve(least_variance(40, sectors(8), max_assets=8, min_position=0.06)).weights
    assert sorted(np.flatnonzero(weights) % 8) == list(range(8))


def test_a_frozen_weight_below_the_least_size_stays():
    frozen = between(np.eye(10)[3] * 0.002, np.where(np.arange(10) == 3, 0.002, 1), 10, "frozen")
    weights = solve(least_variance(10, frozen, min_position=0.1)).weights
    assert weights[3] == 0.002
    assert np.delete(weights, 3)[np.delete(weights, 3) != 0].min() >= 0.1


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (least_variance(40, between(0, 0.1, 40), max_assets=8), "at least 10 names"),
        (least_variance(40, between(0.01, 1, 40), max_assets=8), "40 assets must be held"),
        (least_variance(40, sectors(8), max_assets=6), "`max_assets` of 8, or without `groups`"),
        (least_variance(40, sectors(8), min_position=0.15), "`min_position` of 11%"),
        (
            least_variance(40, Distance("max_turnover", np.full(40, 0.025), 0.5), max_assets=8),
            "`max_assets` of 30",
        ),
    ],
)
def test_a_refusal_gives_the_cause_and_what_would_work(problem, cause):
    with pytest.raises(InputError, match=r"^No portfolio meets") as refused:
        solve(problem)
    assert cause in str(refused.value)


def test_a_limit_on_risk_that_few_names_barely_meet_is_met_and_a_tighter_one_is_not_called_impossible():
    calmest = least_variance(40, max_assets=4)
    measure = calmest.objective.measure
    least = measure.size(solve(calmest).weights)
    bold = replace(calmest, objective=MaxReturn(np.linspace(0, 0.1, 40)))
    weights = solve(replace(bold, risk_limits=(RiskLimit("max_volatility", measure, least * 1.001),))).weights
    assert measure.size(weights) <= least * 1.001 + 1e-9
    with pytest.raises(InputError, match=r"cannot rule one out: the least volatility found"):
        solve(replace(bold, risk_limits=(RiskLimit("max_volatility", measure, least * 0.999),)))


def test_a_factor_model_is_searched_without_its_whole_matrix(monkeypatch):
    chance, size, dense = np.random.default_rng(0), 1200, FactorRisk.dense
    monkeypatch.setattr(FactorRisk, "dense", lambda risk: dense(risk) if risk.specific.size < size else 1 / 0)
    monkeypatch.setattr(search, "WALK_WORK", 1e8)
    risk = FactorRisk(chance.normal(0.03, 0.05, (size, 5)), chance.uniform(0.02, 0.1, size))
    index = chance.dirichlet(np.ones(size))
    problem = replace(least_variance(size), objective=MinRisk(Variance(risk, index)), max_assets=20)
    weights, largest = solve(problem).weights, np.sort(np.argsort(-index)[:20])
    naive = relaxation(problem).subset(largest)
    assert np.count_nonzero(weights) == 20
    assert problem.value(weights) < 0.7 * naive.value(solve(naive).weights)


def or_library(number):
    """Each 20th point of a frontier: the problem with ten names, and the variance without that limit."""
    numbers = np.array((SHARED / f"data/orlib/port{number}.txt").read_text().split(), float)
    size = int(numbers[0])
    means, deviations = numbers[1 : 1 + 2 * size].reshape(-1, 2).T
    *pairs, values = numbers[1 + 2 * size :].reshape(-1, 3).T
    rows, columns = np.array(pairs, int) - 1
    correlations = np.zeros((size, size))
    correlations[rows, columns] = correlations[columns, rows] = values
    objective = MinRisk(Variance(DenseRisk(correlations * np.outer(deviations, deviations))))
    for mean, variance in np.loadtxt(SHARED / f"data/orlib/portef{number}.txt")[19::20]:
        floor = Exposures("min_return", ("return",), means[None], np.array([mean]), np.array([np.inf]))
        limits = (between(0, 1, size), floor)
        yield Problem(objective, net_between(1, 1, size), limits, max_assets=10, min_position=0.01), variance


@needs_shared
@pytest.mark.parametrize(("number", "best_known"), [(1, 0.00321), (2, 2.53139), (3, 1.92117)])
def test_ten_names_match_the_best_known_frontiers(number, best_known):
    excess = [problem.value(solve(problem).weights) / least - 1 for problem, least in or_library(number)]
    assert round(100 * np.mean(excess), 5) == best_known
