"""The rows, laid out for the kernel."""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats
from tangency.strategies.elastic_net.copies import evened
from tangency.strategies.elastic_net.lanes import aligned_copy, padded, width_of
from tangency.strategies.elastic_net.solver import ROUNDING, Regression, pose

TILE = 32
"""Rows that are fitted together, one to a lane."""

_ROUNDING_ALLOWANCE = 1.01


class Sample(NamedTuple):
    problem: Regression  # of all n rows, but divided by n - 1 as a left-out fit is
    share: float  # 1 / (n - 1)
    rows: Floats  # (n, width)
    tiles: Floats  # (tiles, K, TILE) the same rows, padded with zeros
    ceilings: Floats  # (tiles * TILE,) no less than a row's z'(G + ridge I)^-1 z at any grid point
    inverse_sd: Floats  # (width,) evened over copies


def lay_out(z: Floats, sd: Floats, least_ridge: float, positive: bool) -> Sample:
    n, size = z.shape
    problem = pose(z, n - 1, positive)
    ceilings = _leverages(z, problem.gram[:, :size], least_ridge) * _ROUNDING_ALLOWANCE
    # A tile is checked as closely as its most extreme row needs, so extreme rows share tiles.
    order = np.argsort(ceilings)
    height, width = padded(n, TILE), width_of(size)
    rows = aligned_copy(z.take(order, axis=0), height, width)
    tiles = rows[:, :size].reshape(-1, TILE, size).transpose(0, 2, 1)
    return Sample(
        problem,
        1 / (n - 1),
        rows[:n],
        aligned_copy(tiles, *tiles.shape),
        aligned_copy(ceilings[order], height),
        aligned_copy(evened(1 / sd, z, problem), width),
    )


def _leverages(z: Floats, gram: Floats, ridge: float) -> Floats:
    """At least `z'(G + ridge I)^-1 z` for each row, since the ridge is lowered by what rounding may add to G."""
    lowered = ridge - 10 * ROUNDING * gram.trace()
    try:
        factor = np.linalg.cholesky(gram + lowered * np.eye(len(gram)), upper=True)
    except np.linalg.LinAlgError:
        return np.full(len(z), len(z) - 1.0)
    whitened = z @ np.linalg.inv(factor)
    leverages: Floats = np.einsum("tk,tk->t", whitened, whitened)
    return leverages
