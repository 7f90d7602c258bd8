"""One left-out fit whose signs differ from the fit on all rows: pivot columns in or out until it is optimal.

The row's own swept matrix is never formed. It is the shared one, less a rank-one update for leaving
the row out and another for each pivot.
"""

import math
from typing import NamedTuple

from tangency.arrays import Floats
from tangency.strategies.elastic_net.compiling import inlined
from tangency.strategies.elastic_net.lanes import (
    SPAN,
    Lanes,
    aligned_zeros,
    first_lane,
    largest,
    load,
    replace,
    store,
    width_of,
    zeros,
)
from tangency.strategies.elastic_net.sample import TILE, Sample
from tangency.strategies.elastic_net.tableau import Point, violation
from tangency.strategies.elastic_net.tiles import Tile

MIN_PIVOT = 1e-6
"""Relative to the terms that a pivot is the difference of. Below this it has lost too many digits."""

_OPTIMAL, _UNSTABLE = -1, -2


class RowFit(NamedTuple):
    updates: Floats  # (most updates, width)
    weights: Floats  # (most updates,) of each update's outer product
    multipliers: Floats  # (most updates,) of each update in the pivot's column
    values: Floats  # (width,) coefficients where active, gradients elsewhere
    signs: Floats  # (width,)
    shared: Floats  # (width,) 1 until a pivot replaces that row and column of the shared matrix


def empty_row_fit(size: int) -> RowFit:
    most_updates = 2 * size + 2
    memory = aligned_zeros(most_updates + 3, width_of(size))
    weights, multipliers = aligned_zeros(2, most_updates)
    return RowFit(memory[:most_updates], weights, multipliers, *memory[most_updates:])


@inlined
def pivot_to_optimum(sample: Sample, point: Point, tile: Tile, t: int, upset: int, row: RowFit) -> bool:
    """Fit without row t, which upsets column `upset`. False if the pivots cycle or lose accuracy."""
    _leave_out(sample, point, tile, t, row)
    # Nine rows in ten need only this pivot, and with a constant depth its loops unroll.
    upset = _pivot(sample, point, row, upset, 1)
    depth = 2
    while upset >= 0 and depth < len(row.updates):
        upset = _pivot(sample, point, row, upset, depth)
        depth += 1
    return upset == _OPTIMAL


@inlined
def _leave_out(sample: Sample, point: Point, tile: Tile, t: int, row: RowFit) -> None:
    tableau, lane = point.tableau, t % TILE
    for at in range(0, len(row.values), SPAN):
        signs = load(tableau.fit.signs, at, SPAN)
        shift = load(sample.rows, (t, at), SPAN) * (1.0 - abs(signs))
        for k in range(point.rank):
            shift -= load(tableau.fit.factor, (k, at), SPAN) * tile.whitened[k, lane]
        store(row.updates, (0, at), shift)
        store(row.values, at, load(tableau.values, at, SPAN) - shift * tile.errors[lane])
        store(row.signs, at, signs)
        store(row.shared, at, zeros(SPAN) + 1.0)
    row.weights[0] = tile.gains[lane]


@inlined
def _pivot(sample: Sample, point: Point, row: RowFit, j: int, depth: int) -> int:
    """Move column j in or out, as update number `depth`. Returns the column that is then most upset."""
    if not _weigh_pivot(sample, point, row, j, depth):
        return _UNSTABLE
    old_sign, shared = row.signs[j], row.shared[j]
    new_sign = math.copysign(1 - abs(old_sign), row.values[j])
    move = (row.values[j] - point.tau * new_sign) * row.weights[depth]
    upset, worst = _OPTIMAL, 0.0
    for at in range(0, len(row.values), SPAN):
        column = replace(_take_column(point, row, j, shared, depth, at), j - at, 2 * abs(old_sign) - 1)
        values = replace(load(row.values, at, SPAN), j - at, point.tau * old_sign) - column * move
        signs = replace(load(row.signs, at, SPAN), j - at, new_sign)
        store(row.updates, (depth, at), column)
        store(row.values, at, values)
        store(row.signs, at, signs)
        excess = violation(values, signs, load(point.tableau.limits, at, SPAN), sample.problem.positive)
        if excess > worst:
            worst = largest(excess)
            upset = at + first_lane(excess >= worst)
    return upset


@inlined
def _weigh_pivot(sample: Sample, point: Point, row: RowFit, j: int, depth: int) -> bool:
    """Set the multipliers and the new update's weight. False if the pivot cannot be trusted."""
    pivot = point.tableau.diagonal[j] * row.shared[j]
    terms = abs(pivot) + (1 - abs(row.signs[j])) * sample.problem.gram[j, j]
    for d in range(depth):
        row.multipliers[d] = row.updates[d, j] * row.weights[d]
        term = row.multipliers[d] * row.updates[d, j]
        pivot -= term
        terms += abs(term)
    row.weights[depth] = 1 / pivot
    return bool(abs(pivot) > MIN_PIVOT * terms)


@inlined
def _take_column(point: Point, row: RowFit, j: int, shared: float, depth: int, at: int) -> Lanes:
    """Part of column j of the row's swept matrix. It is cleared there, for the new update to replace."""
    mask = load(row.shared, at, SPAN)
    column = load(point.tableau.swept, (j, at), SPAN) * mask * shared
    store(row.shared, at, replace(mask, j - at, 0.0))
    for d in range(depth):
        update = load(row.updates, (d, at), SPAN)
        column -= update * row.multipliers[d]
        store(row.updates, (d, at), replace(update, j - at, 0.0))
    return column
