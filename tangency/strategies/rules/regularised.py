"""Rules that tune a penalty on the weights by cross-validation inside each window."""

import numpy as np

from tangency.arrays import Floats
from tangency.estimates.risk import DenseRisk
from tangency.estimates.windows import Windows
from tangency.flags import Flag
from tangency.optimise.region import Region
from tangency.strategies.rules.inputs import Inputs
from tangency.strategies.tuning import PenaltyGrid, tune

FEWEST_PERIODS = 12
FOLDS = 10
# Caps as multiples of the least possible norm: that of a long-only portfolio, or of equal weights.
CAPS = 2 ** np.linspace(0, 4.5, 19)
ASSET_GRID = PenaltyGrid(alphas=(0.01, 0.1, 0.3, 0.6, 1.0), lambdas=20, highest=0.95)


def minimum_variance_with_capped_norm(inputs: Inputs) -> Floats:
    """The cap is the one with the lowest held-out variance over ten folds of consecutive periods."""
    weights = inputs.ones
    if inputs.periods < FEWEST_PERIODS:
        inputs.flag(Flag.TOO_FEW_PERIODS)
        return weights
    capped = _one_norm_path if inputs.rule.norm == 1 else _two_norm_path
    folds = np.array_split(np.arange(inputs.periods), FOLDS)
    for index, covariance in enumerate(inputs.risk.dense()):
        sample = inputs.windows.sample(index)
        trained = [Windows.stacked(np.delete(sample, fold, axis=0)).risk().dense()[0] for fold in folds]
        *paths, final = capped(np.array([*trained, covariance]))
        held_out = np.vstack([sample[fold] @ path.T for fold, path in zip(folds, paths, strict=True)])
        weights[index] = final[held_out.var(axis=0).argmin()]
        inputs.flag(Flag.NO_SOLUTION, (np.arange(len(weights)) == index) & np.isnan(held_out).any())
    return weights


def asset_net(inputs: Inputs) -> Floats:
    weights = inputs.ones / inputs.assets
    if inputs.periods < FEWEST_PERIODS:
        inputs.flag(Flag.TOO_FEW_PERIODS)
        return weights
    inputs.risk  # noqa: B018  (flags constant assets, which cannot be standardised)
    for index in np.flatnonzero(inputs.flags == 0).tolist():
        if tuned := tune(inputs.windows.sample(index), ASSET_GRID):
            weights[index] = tuned.coefficients
        else:
            inputs.flags[index] |= Flag.NO_USABLE_FIT
    return weights


def _one_norm_path(covariances: Floats) -> Floats:
    """The (B, caps, N) minimum-variance weights under each cap on the sum of absolute weights."""
    origin, path = np.zeros(covariances.shape[:2]), list[Floats]()
    for cap in CAPS:
        region = Region.box(covariances.shape[1]).within(origin[0], cap)
        path.append(region.minimise(DenseRisk(covariances), origin, path[-1] if path else None))
        if (np.abs(path[-1]).sum(axis=1) < cap - 1e-6).all():  # it binds nowhere, and nor will those above it
            break
    path += path[-1:] * (len(CAPS) - len(path))
    return np.stack(path, axis=1)


def _two_norm_path(covariances: Floats) -> Floats:
    """The same under caps on the Euclidean norm: each is a ridge on the covariance, found by bisection."""
    values, vectors = np.linalg.eigh(covariances)
    values = np.maximum(values / values[:, -1:], 0)[:, None, :]
    loadings = vectors.sum(axis=1)[:, None, :]
    low, high = np.full((2, len(values), len(CAPS), 1), np.array([-25.0, 40.0]).reshape(2, 1, 1, 1))
    for _ in range(45):
        middle = (low + high) / 2
        rotated = loadings / (values + np.exp(middle))
        rotated /= np.vecdot(rotated, loadings)[..., None]
        over = (np.vecdot(rotated, rotated) * values.shape[2] > CAPS**2)[..., None]
        low, high = np.where(over, middle, low), np.where(over, high, middle)
    weights: Floats = rotated @ vectors.mT
    weights[:, 0] = 1 / values.shape[2]  # the tightest cap leaves only equal weights
    return weights
