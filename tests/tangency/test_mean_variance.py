"""The fast path, alone, against cvxpy on random mixes of objectives, limits and costs."""

import numpy as np
import pytest

from tangency.estimates.risk import DenseRisk, FactorRisk
from tangency.optimise import mean_variance, quadratic
from tangency.optimise.constraints import Bounds, Distance, Exposures, net_between
from tangency.optimise.costs import Costs
from tangency.optimise.measures import Variance
from tangency.optimise.objectives import MaxRatio, MaxReturn, MinRisk, Utility
from tangency.optimise.problem import Problem, RiskLimit

cp = pytest.importorskip("cvxpy")

SOLVERS = ("active set", "dual", "working set")


def random_problem(rng, solver, size):
    """Equal weights meet every linear limit, except perhaps the cap on turnover."""
    loadings = rng.normal([0.15, 0, 0, 0], 0.05, (size, 4))
    risk = FactorRisk(loadings, rng.uniform(0.1, 0.4, size) ** 2)
    risk = DenseRisk(risk.dense()) if solver == "active set" else risk
    returns, equal = rng.normal(0.06, 0.04, size), np.full(size, 1 / size)
    held = rng.dirichlet(np.ones(size)) * (rng.random(size) < 0.8)
    lower, upper = rng.choice([0, 0, -2 / size]), rng.choice([3 / size, 0.5, np.inf])
    groups = (rng.random((3, size)) < 0.4) * rng.choice([1, 1, 300], (3, 1))
    optional = [
        Exposures(
            "groups", tuple("abc"), groups, groups @ equal * rng.choice([0, 0.9, 1]), groups @ equal * 1.1
        ),
        Distance("max_gross", 0 * equal, rng.choice([1.0, 1.4])),
        Distance("max_turnover", held, rng.uniform(0.4, 1.2)),
    ]
    constraints = [Bounds("bounds", np.full(size, lower), np.full(size, upper))]
    constraints += [one for one in optional if rng.random() < 0.4]
    total, tracking = Variance(risk), Variance(risk, rng.dirichlet(np.full(size, 5.0)))
    measure = tracking if rng.random() < 0.3 else total
    objective = rng.choice(
        [
            MinRisk(measure),
            Utility(measure, returns, 10 ** rng.uniform(-0.5, 1.5)),
            MaxReturn(returns),
            MaxRatio(total, returns),
        ]
    )
    limits = ()
    if isinstance(objective, MaxReturn) or (rng.random() < 0.4 and not isinstance(objective, MaxRatio)):
        limited = tracking if rng.random() < 0.5 else total
        limits = (RiskLimit("limit", limited, limited.size(equal) * rng.uniform(1, 1.3)),)
    has = rng.random(4) < [0.8, 0.3 * (not isinstance(objective, MaxRatio)), 0.5, 0.5]
    costs = Costs(rng.uniform(0, 0.01, size) * has[0], rng.uniform(0, 0.1, size) * has[1], *0.02 * has[2:])
    net = net_between(*rng.choice([(1, 1), (1, 1), (0.7, 1.3), (1, 1.5)]), size)
    return Problem(objective, net, tuple(constraints), limits, held, costs, rng.choice([1, 0.5]))


def best_value(problem):
    """By cvxpy; None if there is none. A ratio is made convex by scaling the weights to a gain of 1."""
    objective, region, costs = problem.objective, problem.region, problem.costs
    is_ratio = isinstance(objective, MaxRatio)
    w, unit = cp.Variable(problem.assets), cp.Variable(nonneg=True) if is_ratio else 1.0

    def deviations(measure):
        root = np.linalg.cholesky(measure.risk.dense()).T
        return root @ (w if measure.reference is None else w - measure.reference)

    capped, trades = np.isfinite(region.upper), cp.abs(w - unit * problem.held)
    limits = [
        w >= unit * region.lower,
        region.rows @ w >= unit * region.low,
        region.rows @ w <= unit * region.high,
    ]
    limits += [w <= unit * region.upper] * bool(capped.any())
    limits += [cp.norm1(w - unit * c) <= unit * r for c, r in zip(region.centres, region.radii, strict=True)]
    limits += [cp.norm(deviations(limit.measure)) <= limit.most for limit in problem.risk_limits]
    trading = costs.linear @ trades + (costs.impact @ trades**1.5 if costs.impact.any() else 0)
    cost = trading / problem.holding_years + costs.borrow * cp.sum(cp.neg(w))
    cost += costs.financing * cp.pos(cp.sum(w) - unit)
    if isinstance(objective, MaxReturn):
        value = cost - objective.returns @ w
    else:
        value = cp.sum_squares(deviations(objective.measure))
    if isinstance(objective, Utility):
        value = objective.risk_aversion / 2 * value + cost - objective.returns @ w
    if is_ratio:
        limits.append(objective.returns @ w - cost >= 1)
    programme = cp.Problem(
        cp.Minimize(value * (1 if is_ratio else 1e3)), limits
    )  # its tolerances suit sizes near 1
    programme.solve("CLARABEL", tol_gap_abs=1e-13, tol_gap_rel=1e-10, tol_feas=1e-11)
    if not np.isfinite(programme.value):
        return None
    return -(programme.value**-0.5) if is_ratio else programme.value / 1e3


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("solver", SOLVERS)
def test_answers_match_cvxpy_from_any_start(solver, monkeypatch):
    monkeypatch.setattr(quadratic, "MANY_ASSETS", 0)
    monkeypatch.setattr(quadratic, "FEW_FACTORS", 1.0 * (solver == "dual"))
    monkeypatch.setattr(quadratic.working_set, "FEWEST_JOINING", 2)
    monkeypatch.setattr(quadratic.working_set, "CROWD", 3)
    if solver == "dual":
        monkeypatch.setattr(quadratic.working_set, "minimise", lambda _, gains, *rest: gains * np.nan)
    rng, compared = np.random.default_rng(SOLVERS.index(solver)), 0
    for _ in range(30):
        problem = random_problem(rng, solver, size := 25)
        found = mean_variance.minimise(problem, rng.normal(0, 0.1, size) if rng.random() < 0.5 else None)
        if found is not None:
            assert problem.violation(found) <= 1e-9
            assert problem.value(found) == pytest.approx(best_value(problem), rel=1e-7, abs=1e-12)
            compared += 1
    assert compared >= 22
