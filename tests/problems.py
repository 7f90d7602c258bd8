"""Seeded random portfolio problems."""

from functools import cache

import numpy as np
import polars as pl

from tangency.estimates.risk import DenseRisk, FactorRisk
from tangency.optimise.constraints import Bounds, Distance, Exposures, net_between
from tangency.optimise.costs import Costs
from tangency.optimise.measures import CDaR, CVaR, MaxDrawdown, MeanAbsoluteDeviation, Semivariance, Variance
from tangency.optimise.objectives import MaxRatio, MaxReturn, MinRisk, RiskBudget, Utility
from tangency.optimise.problem import Problem, RiskLimit
from tests.shared_data import SHARED

FAMILIES = ("all", "quadratic", "stocks")


@cache
def stock_returns():
    """1,439 days of 471 stocks."""
    path = SHARED / "data/stocks/sp500_471_daily_prices.csv.gz"
    prices = pl.read_csv(path, infer_schema_length=None).drop("Date").to_numpy(order="c")
    return prices[1:] / prices[:-1] - 1


def random_returns(rng, family):
    """Plain, badly scaled, with more assets than periods, with twins, or rounded so that many tie."""
    if family == "stocks":
        periods, first = rng.choice([60, 252, 504]), rng.integers(900)
        return stock_returns()[first : first + periods, rng.choice(471, rng.integers(20, 90), replace=False)]
    kind = rng.choice(["plain", "scaled", "singular", "twins", "ties"], p=[0.4, 0.2, 0.15, 0.15, 0.1])
    periods, assets = (
        (rng.integers(8, 20), 30) if kind == "singular" else (rng.integers(50, 160), rng.integers(2, 36))
    )
    market = rng.standard_t(4, (periods, 1)) * rng.uniform(0.3, 1.5, assets)
    returns = 0.0006 + 0.007 * (market + rng.standard_t(4, (periods, assets)))
    if kind == "scaled":
        returns *= 10 ** rng.uniform(-2.5, 0.7, assets)
    if kind == "twins":
        returns[:, -1] = returns[:, 0]
    return returns.round(2) if kind == "ties" else returns


def random_measure(rng, returns, benchmark, quadratic):
    risk = DenseRisk(np.cov(returns.T) * 252)
    if rng.random() < 0.4:
        loadings = rng.normal(0.2, 0.3, (returns.shape[1], 3)) * np.sqrt(risk.variances)[:, None]
        risk = FactorRisk(loadings, risk.variances / 2 * (rng.random(len(loadings)) > rng.choice([0, 0.1])))
    level = rng.choice([0.8, 0.95, 0.99])
    measures = [
        Variance(risk),
        Variance(risk, benchmark),
        Semivariance(returns, 252),
        MeanAbsoluteDeviation(returns),
        CVaR(returns, level),
        CDaR(returns, level),
        MaxDrawdown(returns),
    ]
    return measures[rng.integers(2 if quadratic else len(measures))]


def random_problem(seed, family="all"):
    """Its limits are set around one portfolio, so that most can hold and many bind."""
    rng = np.random.default_rng(seed)
    returns, quadratic = random_returns(rng, family), family == "quadratic"
    assets, means = returns.shape[1], returns.mean(axis=0) * 252 * rng.choice([0.1, 1])
    benchmark, holdings = (rng.dirichlet(np.ones(assets)) * (rng.random(assets) < 0.8) for _ in range(2))
    benchmark[0] += 1 - benchmark.sum()
    measure = random_measure(rng, returns, benchmark, quadratic)
    objectives = [
        MinRisk(measure),
        Utility(measure, means * (rng.random() < 0.8), 10 ** rng.uniform(0, 1.5)),
        MaxReturn(means),
        MaxRatio(measure, means),
        RiskBudget(measure, rng.uniform(0.2, 1, assets)),
    ]
    objective = objectives[
        rng.integers(2 if quadratic else 4 if getattr(measure, "reference", None) is not None else 5)
    ]
    budgeting = isinstance(objective, RiskBudget)
    nets = [(1, 1), (1, 1), (0.5, 1), (0.8, 1.6), (0, 0)]
    low, high = nets[rng.integers(4 if budgeting else 5)]
    inside = rng.dirichlet(np.full(assets, 3.0))
    inside -= (high == 0) / assets

    def room(value):
        return value * rng.choice([0.7, 1, 1.1, 1.5], p=[0.08, 0.12, 0.4, 0.4])

    endless, constraints = np.full(assets, np.inf), []
    if rng.random() < 0.8:
        floor = -0.2 - 1 / assets if high == 0 or rng.random() < 0.3 else 0.0
        constraints.append(Bounds("min_weight", np.full(assets, floor), endless))
    if rng.random() < 0.5:
        constraints.append(Bounds("max_weight", -endless, np.full(assets, room(inside.max()))))
    if rng.random() < 0.15:
        frozen = np.arange(assets) == rng.integers(assets)
        constraints.append(
            Bounds("frozen", np.where(frozen, inside, -np.inf), np.where(frozen, inside, np.inf))
        )
    if rng.random() < 0.5:
        loadings = np.vstack(
            [rng.integers(3, size=assets) == np.arange(3)[:, None], rng.normal(5, 3, assets)]
        )
        levels, widths = loadings @ inside, rng.choice([0, 0.05, 0.2, np.inf], (2, 4), p=[0.1, 0.3, 0.3, 0.3])
        constraints.append(
            Exposures("groups", tuple("abcd"), loadings, levels - widths[0], levels + widths[1])
        )
    for field, centre in (("max_gross", np.zeros(assets)), ("max_turnover", holdings)):
        if rng.random() < 0.35:
            constraints.append(Distance(field, centre, room(np.abs(inside - centre).sum())))
    limited = [
        random_measure(rng, returns, benchmark, quadratic)
        for _ in range(rng.choice([0, 0, 1, 1, 2 - quadratic]))
    ]
    limits = tuple(
        RiskLimit(f"limit {place}", one, room(one.size(inside))) for place, one in enumerate(limited)
    )
    costs = None
    if rng.random() < 0.6:
        on = rng.random(4) < ([1, 0, 0.2, 0.2] if quadratic else [0.8, 0.4, 0.5, 0.5])
        costs = Costs(
            *(rng.uniform(0, 0.01, (2, assets)) * on[:2, None]), *(rng.uniform(0, 0.03, 2) * on[2:])
        )
    net = net_between(low, high, assets)
    return Problem(objective, net, tuple(constraints), limits, holdings, costs, rng.choice([0.25, 1.0]))
