"""An exact solver for stacks of portfolio quadratic programmes.

    minimise  w'Hw/2 - g'w
    over      lower <= w <= upper,  low <= rows @ w <= high,  sum |w - centre| <= high for each centre

It is a primal active-set method. A weight is either fixed at a corner (a bound, or a centre, where an
absolute value bends) or free between two corners, where every limit is linear. Only the free weights
enter the Cholesky factor, so a sparse portfolio of many assets is cheap, and each problem of a stack
starts from the answer to the one before. Every step stays feasible.
"""

from typing import NamedTuple

import numpy as np

from tangency import budget
from tangency.arrays import Floats, Ints, compiled, inner

# A ridge, as a share of each variance, makes singular problems unique: identical assets split evenly.
# Moving its anchor to the answer and solving again then removes its bias.
RIDGE = 1e-9
MOST_ANCHORS = 5
# Relative size below which a slope, a move or a distance to a corner is rounding error.
NOISE = 1e-13
# Steps without progress before choices go by lowest index (Bland's rule), which cannot cycle.
PATIENCE = 30


class Polytope(NamedTuple):
    lower: Floats  # (N,)
    upper: Floats  # (N,)
    rows: Floats  # (M, N)
    centres: Floats  # (C, N)
    low: Floats  # (M + C,), the rows' limits and then the centres'
    high: Floats  # (M + C,)


class Face(NamedTuple):
    """Where the method stands. The first `count` entries of the arrays by place describe the free weights."""

    weights: Floats  # (N,)
    gradient: Floats  # (N,)
    anchor: Floats  # (N,), of the ridge
    gains: Floats  # (2, N): how fast the objective drops as a weight falls, and as it rises
    free: Ints  # by place: the weight
    corners: Floats  # (2, by place): the corner below it, and the one above
    slopes: Floats  # (limits, by place): its slope in each limit
    step: Floats  # by place
    factor: Floats  # upper Cholesky factor of the free weights' Hessian
    sides: Ints  # (limits,): +1 while a limit binds at its top, -1 at its bottom
    levels: Floats  # (limits,)
    prices: Floats  # of the binding limits, in order
    basis: Floats  # scratch: the binding limits' slopes
    triangle: Floats  # scratch: how they were made orthogonal
    work: Floats  # (2,): the operations counted so far, and the most allowed


def minimise(
    hessians: Floats, gains: Floats, polytope: Polytope, starts: Floats, kept: Floats | None = None
) -> Floats:
    """The (B, N) solutions; NaN where the data is not finite or the method did not end.

    `starts` is one feasible point, or one for each problem. With `kept` (B, N), `kept @ w` also stays
    what it is at the start.
    """
    if kept is not None:
        rows = np.vstack([np.zeros_like(polytope.lower), polytope.rows])
        polytope = polytope._replace(
            rows=rows, low=np.append(0.0, polytope.low), high=np.append(0.0, polytope.high)
        )
    arrays = (hessians, gains, np.atleast_2d(starts), gains[:0] if kept is None else kept)
    hessians, gains, starts, kept = map(np.ascontiguousarray, arrays)
    work = np.array([0.0, budget.left()])
    solutions = _minimise_each(hessians, gains, starts, kept, polytope, work)
    budget.spend(work[0])
    return solutions


@compiled
def _minimise_each(
    hessians: Floats, gains: Floats, starts: Floats, kept: Floats, polytope: Polytope, work: Floats
) -> Floats:
    (count, size), limits = gains.shape, len(polytope.low)
    solutions, weights = np.full((count, size), np.nan), starts[0].copy()
    face = Face(
        weights=weights,
        gradient=np.empty(size),
        anchor=np.empty(size),
        gains=np.empty((2, size)),
        free=np.empty(size, np.int64),
        corners=np.empty((2, size)),
        slopes=np.empty((limits, size)),
        step=np.empty(size),
        factor=np.empty((size, size)),
        sides=np.empty(limits, np.int64),
        levels=np.empty(limits),
        prices=np.empty(limits),
        basis=np.empty((limits, size)),
        triangle=np.empty((limits, limits)),
        work=work,
    )
    for index in range(count):
        hessian, gain = hessians[index], gains[index]
        if len(starts) > 1:
            _copy(starts[index], weights, size)
        if len(kept):
            _copy(kept[index], polytope.rows[0], size)
            polytope.low[0] = polytope.high[0] = _dot(kept[index], weights, size)
        sound = np.isfinite(_dot(gain, weights, size))
        for i in range(size):
            sound &= 0 < hessian[i, i] < np.inf
        if sound and _descend(hessian, gain, polytope, face):
            _copy(weights, solutions[index], size)
        else:
            _copy(starts[0], weights, size)
    return solutions


@inner
def _descend(hessian: Floats, gain: Floats, polytope: Polytope, face: Face) -> bool:
    """Move feasible weights to the optimum. What can block or be released is a weight, or N + a limit."""
    weights, size, count = face.weights, len(gain), 0
    face.sides[:] = 0
    face.anchor[:] = 0.0
    for i in range(size):
        if not _at_corner(polytope, i, weights[i]):
            if not _afford(face, size + count * count / 4):
                return False
            _set_free(i, True, count, hessian, polytope, face)
            count += 1
    scale, anchors, stalled = _refresh(hessian, gain, polytope, face), 0, 0

    for _ in range(1000 + 100 * (size + len(face.sides))):
        if not _afford(face, _step_operations(face, count)):
            return False
        _newton_step(face, count)
        length, blocker, rate = _first_block(polytope, face, count)
        stalled = 0 if _advance(hessian, face, count, length) > NOISE else stalled + 1
        if blocker >= size:
            face.sides[blocker - size] = 1 if rate > 0 else -1
            continue
        if blocker >= 0:
            weights[face.free[blocker]] = face.corners[int(rate > 0), blocker]
            _set_fixed(blocker, count, face)
            count -= 1
            continue

        # This face's optimum is reached: release whatever holds the objective up.
        tolerance = max(NOISE * scale, 10 * _price(polytope, face, count))
        choice = _best_release(polytope, face, tolerance, stalled >= PATIENCE)
        if choice >= size:
            face.sides[choice - size] = 0
        elif choice >= 0:
            _set_free(choice, face.gains[1, choice] > tolerance, count, hessian, polytope, face)
            count += 1
        else:
            drift = 0.0
            for i in range(size):
                drift = max(drift, abs(weights[i] - face.anchor[i]))
                face.anchor[i] = weights[i]
            # The next round would move the answer by about the square of this one's drift.
            if anchors == MOST_ANCHORS or (anchors > 0 and drift < 1e-7):
                _snap(face, count)
                return True
            scale, anchors = _refresh(hessian, gain, polytope, face), anchors + 1
    return False


@inner
def _afford(face: Face, operations: float) -> bool:
    face.work[0] += operations
    return bool(face.work[0] <= face.work[1])


@inner
def _step_operations(face: Face, count: int) -> float:
    size, limits, binding = len(face.weights), len(face.sides), 0
    for side in face.sides:
        binding += side != 0
    lengths = (count + binding + 20) * size + (count + 40) * (
        2 * limits + (binding + 2) * (count / 2 + 4 * binding)
    )
    return lengths / 4  # the loops are vectorised


@inner
def _refresh(hessian: Floats, gain: Floats, polytope: Polytope, face: Face) -> float:
    """Compute the gradient and each limit's level afresh. Returns the size of the gradient's terms."""
    weights, size, risk, reward = face.weights, len(gain), 0.0, 0.0
    for i in range(size):
        face.gradient[i] = RIDGE * hessian[i, i] * (weights[i] - face.anchor[i]) - gain[i]
        reward = max(reward, abs(gain[i]))
    for i in range(size):
        if weights[i] != 0:
            _add_multiple(face.gradient, hessian[i], weights[i], size)
            risk += hessian[i, i] * abs(weights[i])
    for r, row in enumerate(polytope.rows):
        face.levels[r] = _dot(row, weights, size)
    for r, centre in enumerate(polytope.centres, len(polytope.rows)):
        face.levels[r] = 0.0
        for i in range(size):
            face.levels[r] += abs(weights[i] - centre[i])
    return risk + reward


@inner
def _newton_step(face: Face, count: int) -> None:
    """The best move of the free weights that keeps the binding limits where they are."""
    _steepest_step(
        face, count
    )  # without the limits' share of the gradient, rounding error stays in proportion
    _forward(face.factor, face.step, count)
    binding = _gather_binding(face, count)
    for r in range(binding):
        _forward(face.factor, face.basis[r], count)
    _remove_span(face, binding, count)
    _backward(face.factor, face.step, count)
    # Once more, free of the Hessian's rounding, so that a redundant limit never seems to block.
    _remove_span(face, _gather_binding(face, count), count)


@inner
def _steepest_step(face: Face, count: int) -> None:
    """Split the free weights' steepest descent into the binding limits' prices, and the step that they allow."""
    for k in range(count):
        face.step[k] = -face.gradient[face.free[k]]
    _remove_span(face, _gather_binding(face, count), count)


@inner
def _first_block(polytope: Polytope, face: Face, count: int) -> tuple[float, int, float]:
    """The share of the step that is feasible, what stops it (a free weight's place, or N + a limit), and how."""
    step, free, length, blocker, blocked_rate, negligible = face.step, face.free, 1.0, -1, 0.0, NOISE
    for k in range(count):
        negligible = max(negligible, 100 * NOISE * abs(step[k]))
    for r in range(len(face.sides)):
        rate = _dot(face.slopes[r], step, count)
        if face.sides[r] == 0 and abs(rate) > negligible:
            room = max(0.0, ((polytope.high[r] if rate > 0 else polytope.low[r]) - face.levels[r]) / rate)
            if room < length:
                length, blocker, blocked_rate = room, len(free) + r, rate
    for k in range(count):
        if abs(step[k]) > negligible:
            room = max(0.0, (face.corners[int(step[k] > 0), k] - face.weights[free[k]]) / step[k])
            if room < length or (room == length and 0 <= blocker < count and free[k] < free[blocker]):
                length, blocker, blocked_rate = room, k, step[k]
    return length, blocker, blocked_rate


@inner
def _advance(hessian: Floats, face: Face, count: int, length: float) -> float:
    """Take this share of the step. Returns the largest move."""
    largest = 0.0
    for k in range(count if length > 0 else 0):
        i, move = face.free[k], length * face.step[k]
        face.weights[i] += move
        face.gradient[i] += RIDGE * hessian[i, i] * move
        _add_multiple(face.gradient, hessian[i], move, len(hessian))
        largest = max(largest, abs(move))
    for r in range(len(face.sides)):
        face.levels[r] += length * _dot(face.slopes[r], face.step, count)
    return largest


@inner
def _price(polytope: Polytope, face: Face, count: int) -> float:
    """Find the binding limits' prices, and each fixed weight's gains. Returns the rounding error left in them."""
    _steepest_step(face, count)
    weights, fall, rise, size, binding = face.weights, face.gains[0], face.gains[1], len(face.weights), 0
    for i in range(size):
        fall[i], rise[i] = face.gradient[i], -face.gradient[i]
    for r in range(len(face.sides)):
        if face.sides[r] == 0:
            continue
        price = face.prices[binding]
        binding += 1
        if r < len(polytope.rows):
            _add_multiple(fall, polytope.rows[r], price, size)
            _add_multiple(rise, polytope.rows[r], -price, size)
        else:
            centre = polytope.centres[r - len(polytope.rows)]
            for i in range(size):
                fall[i] -= price if weights[i] <= centre[i] else -price
                rise[i] -= price if weights[i] >= centre[i] else -price
    for i in range(size):
        fall[i] *= weights[i] > polytope.lower[i]
        rise[i] *= weights[i] < polytope.upper[i]
    error = 0.0
    for k in range(count):
        fall[face.free[k]] = rise[face.free[k]] = 0.0
        error = max(error, abs(face.step[k]))
    return error


@inner
def _best_release(polytope: Polytope, face: Face, tolerance: float, first_will_do: bool) -> int:
    """What pays best to release; -1 at the optimum."""
    best, choice, binding = tolerance, -1, 0
    for r in range(len(face.sides)):
        if face.sides[r] != 0:
            benefit = -face.sides[r] * face.prices[binding]
            binding += 1
            if benefit > best and polytope.low[r] < polytope.high[r]:
                best, choice = np.inf if first_will_do else benefit, len(face.weights) + r
    for i in range(len(face.weights)):
        benefit = max(face.gains[0, i], face.gains[1, i])
        if benefit > best:
            best, choice = np.inf if first_will_do else benefit, i
    return choice


@inner
def _set_free(i: int, up: bool, count: int, hessian: Floats, polytope: Polytope, face: Face) -> None:
    """Free weight i on the stretch above it (or below it), and give the factor its column."""
    weight, below, above = face.weights[i], polytope.lower[i], polytope.upper[i]
    for r, row in enumerate(polytope.rows):
        face.slopes[r, count] = row[i]
    for r, centre in enumerate(polytope.centres, len(polytope.rows)):
        if weight > centre[i] or (up and weight == centre[i]):
            face.slopes[r, count], below = 1.0, max(below, centre[i])
        else:
            face.slopes[r, count], above = -1.0, min(above, centre[i])
    face.free[count], face.corners[0, count], face.corners[1, count] = i, below, above
    column, half_ridge = face.step, RIDGE * hessian[i, i] / 2
    for k in range(count):
        column[k] = hessian[i, face.free[k]]
    _forward(face.factor, column, count)
    for k in range(count):
        face.factor[k, count] = column[k]
    face.factor[count, count] = np.sqrt(
        half_ridge + max(0.0, half_ridge + hessian[i, i] - _dot(column, column, count))
    )


@inner
def _set_fixed(place: int, count: int, face: Face) -> None:
    """Drop a free weight, and make the factor triangular again by plane rotations."""
    _copy(face.free[place + 1 :], face.free[place:], count - place - 1)
    for by_place in (face.corners, face.slopes):
        for row in by_place:
            _copy(row[place + 1 :], row[place:], count - place - 1)
    for k in range(count):
        first = max(place, k - 1)
        _copy(face.factor[k, first + 1 :], face.factor[k, first:], count - first - 1)
    for k in range(place, count - 1):
        top, bottom = face.factor[k, k : count - 1], face.factor[k + 1, k : count - 1]
        radius = np.sqrt(top[0] ** 2 + bottom[0] ** 2)
        cosine, sine = top[0] / radius, bottom[0] / radius
        for j in range(len(top)):
            top[j], bottom[j] = cosine * top[j] + sine * bottom[j], cosine * bottom[j] - sine * top[j]


@inner
def _snap(face: Face, count: int) -> None:
    for k in range(count):
        i, below, above = face.free[k], face.corners[0, k], face.corners[1, k]
        if face.weights[i] < below + NOISE:
            face.weights[i] = below
        elif face.weights[i] > above - NOISE:
            face.weights[i] = above


@inner
def _at_corner(polytope: Polytope, i: int, weight: float) -> bool:
    found = not polytope.lower[i] < weight < polytope.upper[i]
    for centre in polytope.centres:
        found |= centre[i] == weight
    return found


@inner
def _gather_binding(face: Face, count: int) -> int:
    """Copy the binding limits' slopes to the basis, and count them."""
    binding = 0
    for r in range(len(face.sides)):
        if face.sides[r] != 0:
            _copy(face.slopes[r], face.basis[binding], count)
            binding += 1
    return binding


@inner
def _remove_span(face: Face, rank: int, count: int) -> None:
    """Leave in the step its least-squares residual on the basis, and in the prices the coefficients."""
    for r in range(rank):
        row = face.basis[r]
        square = _dot(row, row, count)
        for later in range(r + 1, rank):
            face.triangle[r, later] = _dot(row, face.basis[later], count) / square
            _add_multiple(face.basis[later], row, -face.triangle[r, later], count)
        face.prices[r] = _dot(row, face.step, count) / square
        _add_multiple(face.step, row, -face.prices[r], count)
    for r in range(rank - 1, -1, -1):
        for later in range(r + 1, rank):
            face.prices[r] -= face.triangle[r, later] * face.prices[later]


@inner
def _forward(factor: Floats, vector: Floats, count: int) -> None:
    for k in range(count):
        vector[k] *= 1 / factor[k, k]
        _add_multiple(vector[k + 1 :], factor[k, k + 1 :], -vector[k], count - k - 1)


@inner
def _backward(factor: Floats, vector: Floats, count: int) -> None:
    for k in range(count - 1, -1, -1):
        vector[k] = (vector[k] - _dot(factor[k, k + 1 :], vector[k + 1 :], count - k - 1)) * (
            1 / factor[k, k]
        )


@inner
def _dot(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += left[k] * right[k]
    return total


@inner
def _add_multiple(target: Floats, source: Floats, multiple: float, count: int) -> None:
    for k in range(count):
        target[k] += multiple * source[k]


@inner
def _copy(source: Floats | Ints, target: Floats | Ints, count: int) -> None:
    for k in range(count):
        target[k] = source[k]
