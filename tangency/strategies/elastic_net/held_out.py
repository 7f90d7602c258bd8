"""Every left-out fit at one grid point, each by the cheapest of three exact ways: tile, pivots or solver."""

from typing import NamedTuple

from tangency.arrays import Floats
from tangency.strategies.elastic_net.compiling import inlined, step
from tangency.strategies.elastic_net.lanes import SPAN, aligned_zeros, first_lane, load, store
from tangency.strategies.elastic_net.pivoting import RowFit, empty_row_fit, pivot_to_optimum
from tangency.strategies.elastic_net.sample import TILE, Sample
from tangency.strategies.elastic_net.solver import Fit, Regression, solve, zero_solution
from tangency.strategies.elastic_net.tableau import Point, Tableau, active_dot, empty_tableau, move_to
from tangency.strategies.elastic_net.tiles import (
    HeldOut,
    Tile,
    empty_tile,
    fit_tile,
    reach_of,
    rows_that_upset,
)


class Workspace(NamedTuple):
    tableau: Tableau
    tile: Tile
    row: RowFit
    own_problem: Regression
    own_fit: Fit
    held_out: HeldOut


def empty_workspace(sample: Sample) -> Workspace:
    size, width = sample.problem.gram.shape
    return Workspace(
        empty_tableau(size),
        empty_tile(size),
        empty_row_fit(size),
        sample.problem._replace(gram=aligned_zeros(size, width), moment=aligned_zeros(width)),
        zero_solution(size),
        HeldOut(*aligned_zeros(2, len(sample.ceilings))),
    )


@inlined
def hold_out_each_row(sample: Sample, ridge: float, tau: float, work: Workspace) -> float:
    """Fill `work.held_out`. Returns the size below which one of its exposures is zero."""
    point = move_to(work.tableau, sample, ridge, tau)
    for index in range(len(sample.tiles)):
        present = (1 << min(TILE, len(sample.rows) - index * TILE)) - 1
        unsettled = present & fit_tile(sample, point, index, work.tile, work.held_out)
        unsettled |= _correct_tile(sample, point, index, present & ~unsettled, work)
        while unsettled:
            _refit(sample, point, index * TILE + first_lane(unsettled), work)
            unsettled &= unsettled - 1
    return point.noise


@inlined
def _correct_tile(sample: Sample, point: Point, index: int, rows: int, work: Workspace) -> int:
    """Pivot those of `rows` that upset a column. Returns the ones that pivoting did not settle."""
    reach, unsettled = reach_of(sample, index, work.tile), 0
    for at in range(0, len(sample.inverse_sd), SPAN):
        in_reach = reach > load(point.tableau.safe_reach, at, SPAN)
        while in_reach and rows:
            j = at + first_lane(in_reach)
            upsetting = rows & rows_that_upset(sample, point, index, work.tile, j)
            unsettled |= _pivot_rows(sample, point, index, upsetting, j, work)
            rows &= ~upsetting
            in_reach &= in_reach - 1
    return unsettled


@inlined
def _pivot_rows(sample: Sample, point: Point, index: int, rows: int, upset: int, work: Workspace) -> int:
    unsettled = 0
    while rows:
        lane = first_lane(rows)
        t = index * TILE + lane
        if pivot_to_optimum(sample, point, work.tile, t, upset, work.row):
            _record(sample, t, work.row.values, work.row.signs, work.held_out)
        else:
            unsettled |= 1 << lane
        rows &= rows - 1
    return unsettled


@step
def _refit(sample: Sample, point: Point, t: int, work: Workspace) -> None:
    """Solve without row t from its own Gram matrix."""
    whole, own = sample.problem, work.own_problem
    for at in range(0, len(own.moment), SPAN):
        row = load(sample.rows, (t, at), SPAN) * sample.share
        store(own.moment, at, load(whole.moment, at, SPAN) - row)
        for j in range(len(own.gram)):
            store(own.gram, (j, at), load(whole.gram, (j, at), SPAN) - row * sample.rows[t, j])
        store(work.own_fit.phi, at, load(point.tableau.fit.phi, at, SPAN))
        store(work.own_fit.signs, at, load(point.tableau.fit.signs, at, SPAN))
    solve(own, point.ridge, point.tau, work.own_fit)
    _record(sample, t, work.own_fit.phi, work.own_fit.signs, work.held_out)


@inlined
def _record(sample: Sample, t: int, values: Floats, signs: Floats, held_out: HeldOut) -> None:
    fitted, exposure = active_dot(values, signs, sample.rows[t]), active_dot(values, signs, sample.inverse_sd)
    held_out.fitted[t], held_out.exposures[t] = fitted, exposure
