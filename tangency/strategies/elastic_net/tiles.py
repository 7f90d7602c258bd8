"""A tile of left-out fits at once, supposing that each keeps the signs of the fit on all rows."""

from typing import NamedTuple

from tangency.arrays import Floats
from tangency.strategies.elastic_net.compiling import inlined
from tangency.strategies.elastic_net.lanes import aligned_zeros, largest, load, store, zeros
from tangency.strategies.elastic_net.sample import TILE, Sample
from tangency.strategies.elastic_net.tableau import Point, violation

MIN_FREEDOM = 1e-3
"""The update divides by one minus a row's leverage. Below this it would lose too many digits."""


class Tile(NamedTuple):
    whitened: Floats  # (K, TILE) y = L^-1 z on the active columns
    gains: Floats  # (TILE,) 1 / (n - 1 - y'y)
    errors: Floats  # (TILE,) the held-out residual, over n - 1


class HeldOut(NamedTuple):
    fitted: Floats  # (tiles * TILE,) z'phi of each row, under the fit that leaves it out
    exposures: Floats  # (tiles * TILE,) that fit's sum(phi/sd)


def empty_tile(size: int) -> Tile:
    memory = aligned_zeros(size + 2, TILE)
    return Tile(memory[:size], *memory[size:])


@inlined
def fit_tile(sample: Sample, point: Point, index: int, tile: Tile, held_out: HeldOut) -> int:
    """Record the tile's fits. Returns a bit for each row that has too much leverage for this update."""
    fit = point.tableau.fit
    leverage = fitted = response = zeros(TILE)
    for k in range(point.rank):
        whitened = zeros(TILE)
        for i in range(k + 1):
            whitened -= load(sample.tiles, (index, fit.order[i], 0), TILE) * fit.factor[k, fit.order[i]]
        store(tile.whitened, (k, 0), whitened)
        leverage += whitened * whitened
        response += whitened * point.tableau.exposures[k]
        fitted += load(sample.tiles, (index, fit.order[k], 0), TILE) * fit.phi[fit.order[k]]
    freedom = 1.0 - leverage * sample.share
    gains = sample.share / freedom
    errors = (1.0 - fitted) * gains
    store(tile.gains, 0, gains)
    store(tile.errors, 0, errors)
    store(held_out.fitted, index * TILE, fitted - errors * leverage)
    store(held_out.exposures, index * TILE, point.exposure + errors * response)
    return int(~(freedom > MIN_FREEDOM))


@inlined
def reach_of(sample: Sample, index: int, tile: Tile) -> float:
    """By Cauchy-Schwarz, no row of the tile moves column j by more than `sqrt(reach * |swept[j, j]|)`."""
    errors = load(tile.errors, 0, TILE)
    return float(largest(errors * errors * load(sample.ceilings, index * TILE, TILE)))


@inlined
def rows_that_upset(sample: Sample, point: Point, index: int, tile: Tile, j: int) -> int:
    """A bit for each row whose fit breaks column j's optimality condition."""
    tableau, sign = point.tableau, point.tableau.fit.signs[j]
    shifts = load(sample.tiles, (index, j, 0), TILE) * (1 - abs(sign))
    for k in range(point.rank):
        shifts -= load(tile.whitened, (k, 0), TILE) * tableau.fit.factor[k, j]
    values = tableau.values[j] - load(tile.errors, 0, TILE) * shifts
    return int(violation(values, sign, tableau.limits[j], sample.problem.positive) > 0.0)
