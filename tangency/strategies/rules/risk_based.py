"""Long-only rules that spread risk and ignore the means."""

import numpy as np

from tangency.arrays import Floats, Ints, compiled
from tangency.estimates.covariance import with_variances
from tangency.strategies.rules.inputs import Inputs
from tangency.strategies.rules.optimised import long_tangency


def inverse_volatility(inputs: Inputs) -> Floats:
    return inputs.normalised(1 / np.sqrt(inputs.risk.variances))


def maximum_diversification(inputs: Inputs) -> Floats:
    """The highest ratio of the assets' weighted volatilities to the portfolio's."""
    return long_tangency(inputs.risk, np.sqrt(inputs.risk.variances))


def risk_parity(inputs: Inputs) -> Floats:
    """Equal risk contributions: minimise `x'Vx/2 - sum(log x)` by damped Newton steps (Spinu 2013)."""
    risk = inputs.risk
    holdings = 1 / np.sqrt(risk.variances)
    holdings *= np.sqrt(inputs.assets / risk.variance(holdings))[:, None]
    unsettled = np.arange(len(holdings))
    for _ in range(200):
        current = holdings[unsettled]
        gradient = risk.times(current) - 1 / current
        step = risk.plus_diagonal(current**-2).solve(gradient[:, None])[0][:, 0]
        change = np.abs(step / current).max(axis=1)
        holdings[unsettled] -= step / (1 + change[:, None])
        moving = (change > 1e-8) | (np.abs(gradient * current).max(axis=1) > 1e-6)
        if not moving.all():
            unsettled, risk = unsettled[moving], risk[moving]
        if not len(unsettled):
            break
    holdings[unsettled] = np.nan  # some long-only mix has no risk at all
    return inputs.normalised(holdings)


def hierarchical_risk_parity(inputs: Inputs) -> Floats:
    """Lopez de Prado (2016): order the assets by single linkage, and split the budget down the list."""
    from scipy.cluster import hierarchy  # slow to import, and most requests never need it

    covariance, weights = inputs.risk.dense(), inputs.ones
    if inputs.assets > 1:
        above = np.triu(np.ones((inputs.assets, inputs.assets), np.bool_), 1)
        correlations = np.nan_to_num(with_variances(covariance, np.ones(inputs.assets))[:, above])
        for index, distances in enumerate(np.sqrt(np.clip((1 - correlations) / 2, 0, 1))):
            order = hierarchy.leaves_list(hierarchy.linkage(distances, "single")).astype(np.int64)
            _bisect(covariance[index], order, weights[index])
    return weights


@compiled
def _bisect(covariance: Floats, order: Ints, weights: Floats) -> None:
    clusters = [order]
    while clusters:
        cluster = clusters.pop()
        if len(cluster) > 1:
            left, right = cluster[: len(cluster) // 2], cluster[len(cluster) // 2 :]
            left_risk, right_risk = _cluster_variance(covariance, left), _cluster_variance(covariance, right)
            for half, other_risk in ((left, right_risk), (right, left_risk)):
                for i in half:
                    weights[i] *= other_risk / (left_risk + right_risk)
                clusters.append(half)


@compiled
def _cluster_variance(covariance: Floats, members: Ints) -> float:
    """The variance of the members' inverse-variance portfolio."""
    total = variance = 0.0
    for i in members:
        total += 1 / covariance[i, i]
        for j in members:
            variance += covariance[i, j] / (covariance[i, i] * covariance[j, j])
    return variance / total**2
