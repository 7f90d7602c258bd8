"""Where the active-set method stands: which weights are free, which limits bind, and their factorisations."""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints, inner
from tangency.optimise.quadratic import factorisations as updates
from tangency.optimise.quadratic.factorisations import Span, close_gap, copy, dot, forward, project
from tangency.optimise.quadratic.polytope import Polytope

# A ridge, as a share of each variance, makes singular problems unique: identical assets split evenly.
# Moving its anchor to the answer and solving again then removes its bias.
RIDGE = 1e-9


class Face(NamedTuple):
    """Arrays by place describe the free weights in their first `count` entries, and `rank` limits bind."""

    sizes: Ints  # count and rank
    weights: Floats  # (N,)
    priced: Floats  # (N,): the weights at which the gradient was last computed
    gradient: Floats  # (N,), of the quadratic
    anchor: Floats  # (N,), of the ridge
    gains: Floats  # (2, N): how fast the objective drops as a weight falls, and as it rises
    corners: Floats  # (2, N): the corner below a free weight, and the one above
    slopes: Floats  # (N, limits): a free weight's slope in each limit
    free: Ints  # by place: the weight
    pull: Floats  # by place: the objective's steepest descent, up to a mix of the binding limits' slopes
    step: Floats  # by place
    factor: Floats  # upper Cholesky factor of the free weights' Hessian
    binding: Ints  # the limits that bind, in the order of the spans
    sides: Ints  # (limits,): +1 while a limit binds at its top, -1 at its bottom
    breaches: Ints  # (limits,): +1 while a limit is still above its top, -1 below its bottom
    levels: Floats  # (limits,)
    rates: Floats  # (limits,), along the step
    prices: Floats  # (limits,)
    shares: Floats  # scratch, by binding limit
    plain: Span  # of the binding limits' slopes
    whitened: Span  # of those slopes, solved forward through the factor
    work: Floats  # the operations counted so far, and the most allowed


def empty_face(size: int, limits: int, most_work: float) -> Face:
    rows = min(size, limits) + 1
    vectors, by_limit, marks = (
        np.empty((10, size)),
        np.empty((4, limits + 1)),
        np.empty((3, limits), np.int64),
    )
    bases, triangles = np.empty((2, rows, size)), np.empty((2, rows, rows))
    return Face(
        sizes=np.empty(2, np.int64),
        weights=vectors[0],
        priced=vectors[1],
        gradient=vectors[2],
        anchor=vectors[3],
        gains=vectors[4:6],
        corners=vectors[6:8],
        slopes=np.empty((size, limits)),
        free=np.empty(size, np.int64),
        pull=vectors[8],
        step=vectors[9],
        factor=np.empty((size, size)),
        binding=marks[0],
        sides=marks[1],
        breaches=marks[2],
        levels=by_limit[0],
        rates=by_limit[1],
        prices=by_limit[2],
        shares=by_limit[3],
        plain=Span(bases[0], triangles[0]),
        whitened=Span(bases[1], triangles[1]),
        work=np.array([0.0, most_work]),
    )


@inner
def newton_step(face: Face) -> None:
    """The best move of the free weights that keeps the binding limits where they are."""
    count, rank = face.sizes[0], face.sizes[1]
    # Without the limits' share of the pull, rounding error stays in proportion.
    project(face.plain, rank, face.pull, count, face.shares)
    copy(face.pull, face.step, count)
    forward(face.factor, face.step, count)
    project(face.whitened, rank, face.step, count, face.shares)
    updates.backward(face.factor, face.step, count)
    # Once more, free of the Hessian's rounding, so that a redundant limit never seems to block.
    project(face.plain, rank, face.step, count, face.shares)


@inner
def set_free(i: int, up: bool, hessian: Floats, polytope: Polytope, face: Face) -> None:
    """Free weight i on the stretch above it (or below it)."""
    count, rank, slopes = face.sizes[0], face.sizes[1], face.slopes[i]
    weight, below, above = face.weights[i], polytope.lower[i], polytope.upper[i]
    for r, row in enumerate(polytope.rows):
        slopes[r] = row[i]
    for r, centre in enumerate(polytope.centres, len(polytope.rows)):
        if weight > centre[i] or (up and weight == centre[i]):
            slopes[r], below = 1.0, max(below, centre[i])
        else:
            slopes[r], above = -1.0, min(above, centre[i])
    face.free[count], face.corners[0, i], face.corners[1, i] = i, below, above

    column, half_ridge = face.step, RIDGE * hessian[i, i] / 2
    for k in range(count):
        column[k] = hessian[i, face.free[k]]
    forward(face.factor, column, count)
    for k in range(count):
        face.factor[k, count] = column[k]
    pivot = np.sqrt(half_ridge + max(0.0, half_ridge + hessian[i, i] - dot(column, column, count)))
    face.factor[count, count] = pivot

    entries = face.whitened.triangle[rank]
    for r in range(rank):
        face.plain.triangle[rank, r] = entries[r] = slopes[face.binding[r]]
    updates.products(face.whitened.basis, rank, column, count, face.shares)
    for r in range(rank):
        updates.add_multiple(entries[r:], face.whitened.triangle[r, r:], -face.shares[r], rank - r)
    updates.multiply(entries, 1 / pivot, rank)
    updates.add_entry(face.plain, rank, count)
    updates.add_entry(face.whitened, rank, count)
    face.sizes[0] += 1
    face.work[0] += 100 + (count / 8 + 2 * rank) * (count + 40) / 4


@inner
def set_fixed(place: int, face: Face) -> None:
    count, rank = face.sizes[0], face.sizes[1]
    close_gap(face.free, place, count)
    close_gap(face.pull, place, count)
    updates.drop_entry(face.plain, place, rank, count)
    updates.drop_from_factor(face.factor, place, count, face.whitened, rank)
    face.sizes[0] -= 1


@inner
def bind(limit: int, side: int, least: float, face: Face) -> None:
    """Hold a limit at its level, if more than `least` of its slopes lies outside the span of those held."""
    count, rank = face.sizes[0], face.sizes[1]
    for k in range(count):
        face.plain.basis[rank, k] = face.whitened.basis[rank, k] = face.slopes[face.free[k], limit]
    face.breaches[limit] = 0
    face.work[0] += (count / 8 + 2 * rank) * (count + 40) / 4
    if rank < count and updates.add_vector(face.plain, rank, count) > least:
        forward(face.factor, face.whitened.basis[rank], count)
        updates.add_vector(face.whitened, rank, count)
        face.binding[rank], face.sides[limit] = limit, side
        face.sizes[1] += 1


@inner
def unbind(limit: int, face: Face) -> None:
    count, rank, place = face.sizes[0], face.sizes[1], 0
    while face.binding[place] != limit:
        place += 1
    close_gap(face.binding, place, rank)
    updates.drop_vector(face.plain, place, rank, count)
    updates.drop_vector(face.whitened, place, rank, count)
    face.sides[limit] = 0
    face.sizes[1] -= 1
