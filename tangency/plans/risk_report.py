"""The risk of a portfolio, and the limits that it sits on, as an answer gives them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from api_schemas import results
from api_schemas.constraints import Constraints, Exposure, Group
from api_schemas.estimates import OwnRiskModel
from tangency.arrays import Floats
from tangency.backtesting.simulator import drawdowns, log_wealth
from tangency.estimates.refit import Estimates
from tangency.estimates.risk import FactorRisk
from tangency.optimise import diagnosis
from tangency.optimise.measures import CVaR, MaxDrawdown
from tangency.optimise.problem import Problem
from tangency.plans.mandates import Assets
from tangency.plans.own_estimates import model_rows


def portfolio_risk(
    weights: Floats,
    estimates: Estimates,
    assets: Assets,
    constraints: Constraints,
    benchmark: Floats | None = None,
    level: float | None = None,
    model: OwnRiskModel | None = None,
) -> results.PortfolioRisk:
    """For (M,) weights. A holding that the window cannot use counts in the groups, but has no measured risk."""
    history, columns, risk = assets.history, estimates.columns, estimates.risk
    held, shares = weights[columns], np.zeros(len(weights))
    covariances = risk.times(held)
    variance = max(float(held @ covariances), 0.0)
    shares[columns] = held * covariances / (variance or np.inf)
    figures: dict[str, Any] = {}
    if history.periods:
        returns, whole = estimates.scenarios @ held, np.ones(1)
        figures["cvar"] = CVaR(returns[:, None], level or constraints.cvar_level).value(whole)
        figures["max_drawdown"] = (
            drawdowns(log_wealth(returns, history.risk_free[-len(returns) :])).max() + 0.0
        )
        figures["max_summed_drawdown"] = MaxDrawdown(returns[:, None]).value(whole)
    if benchmark is not None:
        figures["tracking_error_annual"] = risk.variance(held - benchmark[columns]) ** 0.5
        figures["beta"] = covariances @ benchmark[columns] / (risk.variance(benchmark[columns]) or np.inf)
    if constraints.groups:
        levels = _levels(constraints.groups, weights, benchmark, assets)
        figures["groups"] = [
            results.GroupWeight(name=name, weight=own, active_weight=active) for name, own, active in levels
        ]
    if constraints.exposures:
        levels = _levels(constraints.exposures, weights, benchmark, assets)
        figures["exposures"] = [
            results.ExposureLevel(name=name, exposure=own, active_exposure=active)
            for name, own, active in levels
        ]
    if (model and model.exposures) or (estimates.covariance.estimator == "factor" and not model):
        figures["factors"] = _factors(
            held, None if benchmark is None else benchmark[columns], estimates, assets, model
        )
    return results.PortfolioRisk(
        volatility_annual=variance**0.5,
        effective_assets=np.abs(weights).sum() ** 2 / (weights @ weights) if weights.any() else None,
        contributions=assets.by_name(shares) if variance else None,
        **figures,
    )


def binding(problem: Problem, weights: Floats, names: Sequence[str]) -> list[dict[str, str | None]]:
    """The limits that (n,) weights sit on. `names` are those of the problem's assets."""
    found = []
    for field, name, column in diagnosis.binding(problem, weights):
        if field == "net":
            field = "max_net" if weights.sum() > (problem.net.low[0] + problem.net.high[0]) / 2 else "min_net"
        if field != "strategy":
            asset = None if column is None else names[column]
            found.append({"constraint": field.removeprefix("constraints."), "asset": asset, "name": name})
    return found


def _levels(
    limits: Sequence[Group | Exposure], weights: Floats, benchmark: Floats | None, assets: Assets
) -> list[tuple[str, float, float | None]]:
    rows = ((one.name, assets.loadings(one)) for one in limits)
    return [
        (name, float(row @ weights), None if benchmark is None else float(row @ (weights - benchmark)))
        for name, row in rows
    ]


def _factors(
    weights: Floats,
    benchmark: Floats | None,
    estimates: Estimates,
    assets: Assets,
    model: OwnRiskModel | None,
) -> list[results.FactorExposure] | None:
    """The caller's factors, or the statistical ones, each of which has a volatility of 1."""
    risk = estimates.risk
    if model:
        loadings = np.array(model.exposures)[model_rows(model, assets.history)[estimates.columns]]
        between = np.array(model.factor_covariance)
    elif isinstance(risk, FactorRisk):
        loadings, between = risk.loadings, np.eye(risk.loadings.shape[1])
    else:
        return None
    exposures, variance = weights @ loadings, float(risk.variance(weights))
    names = (model and model.factors) or [f"factor {number}" for number in range(1, len(exposures) + 1)]
    active = [None] * len(names) if benchmark is None else ((weights - benchmark) @ loadings).tolist()
    return [
        results.FactorExposure(
            name=name, exposure=own, active_exposure=gap, contribution=part / variance if variance else None
        )
        for name, own, gap, part in zip(
            names, exposures, active, exposures * (between @ exposures), strict=True
        )
    ]
