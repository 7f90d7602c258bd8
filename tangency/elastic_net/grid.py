"""Fits over a grid of penalties."""

from dataclasses import dataclass

import numpy as np

from tangency.arrays import Bools, Floats
from tangency.elastic_net.solver import held_out, solve

RIDGE_FLOOR = 1e-9


@dataclass(frozen=True)
class GridFit:
    """The held-out returns' moments at each grid point. They are NaN where it is not usable."""

    mean: Floats
    variance: Floats
    usable: Bools


def leave_one_out(
    z: Floats, sd: Floats, alphas: Floats, lambdas: Floats, *, positive: bool = False
) -> GridFit:
    z = np.ascontiguousarray(z)
    ridges = np.maximum(lambdas * (1 - alphas[:, None]), RIDGE_FLOOR).ravel()
    taus = (lambdas * alphas[:, None]).ravel()
    mean, variance = held_out(
        z, z.T @ z / (len(z) - 1), z.sum(0) / (len(z) - 1), 1 / sd, ridges, taus, positive
    )
    usable = np.isfinite(variance) & fit(
        z, np.repeat(alphas, lambdas.shape[1]), lambdas.ravel(), positive=positive
    ).any(1)
    return GridFit(np.where(usable, mean, np.nan), np.where(usable, variance, np.nan), usable)


def fit(z: Floats, alphas: Floats, lambdas: Floats, *, positive: bool = False) -> Floats:
    ridges = np.maximum(lambdas * (1 - alphas), RIDGE_FLOOR)
    return solve(z.T @ z / len(z), z.mean(0), ridges, lambdas * alphas, positive)
