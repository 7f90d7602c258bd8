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

from tangency.arrays import Floats, Ints, compiled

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


def minimise(
    hessians: Floats, gains: Floats, polytope: Polytope, starts: Floats, kept: Floats | None = None
) -> Floats:
    """The (B, N) solutions; NaN where the data is not finite or the method did not end.

    `starts` is one feasible point, or one for each problem. With `kept` (B, N), `kept @ w` also stays
    what it is at the start.
    """
    if kept is not None:
        rows = np.vstack([np.zeros_like(polytope.lower), polytope.rows])
        polytope = polytope._replace(rows=rows, low=np.r_[0.0, polytope.low], high=np.r_[0.0, polytope.high])
    arrays = (hessians, gains, np.atleast_2d(starts), gains[:0] if kept is None else kept, *polytope)
    return _minimise_each(*(np.require(array, np.float64, ["C", "W"]) for array in arrays))


@compiled
def _minimise_each(
    hessians: Floats,
    gains: Floats,
    starts: Floats,
    kept: Floats,
    lower: Floats,
    upper: Floats,
    rows: Floats,
    centres: Floats,
    low: Floats,
    high: Floats,
) -> Floats:
    count, size = gains.shape
    solutions, factor, weights = np.full((count, size), np.nan), np.empty((size, size)), starts[0].copy()
    for index in range(count):
        hessian, gain = hessians[index], gains[index]
        if len(starts) > 1:
            weights = starts[index].copy()
        if len(kept):
            rows[0] = kept[index]
            low[0] = high[0] = _dot(rows[0], weights, size)
        sound = np.isfinite(_dot(gain, weights, size))
        for i in range(size):
            sound &= 0 < hessian[i, i] < np.inf
        if sound and _descend(hessian, gain, lower, upper, rows, centres, low, high, weights, factor):
            solutions[index] = weights
        else:
            weights = starts[0].copy()
    return solutions


@compiled
def _descend(
    hessian: Floats,
    gain: Floats,
    lower: Floats,
    upper: Floats,
    rows: Floats,
    centres: Floats,
    low: Floats,
    high: Floats,
    weights: Floats,
    factor: Floats,
) -> bool:
    """Move feasible `weights` to the optimum. Limits are numbered: N weights, then rows, then centres."""
    size, limits = len(weights), len(low)
    free, count = np.empty(size, np.int64), 0
    # For the free weights, in the order of `free`: the corners around each, and its slope in each limit.
    corners, slopes = np.empty((2, size)), np.empty((limits, size))
    vectors, basis = np.zeros((5, size)), np.empty((limits, size))
    gradient, anchor, step, rise, fall = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    side = np.zeros(limits, np.int64)  # +1 while a limit binds at its top, -1 at its bottom
    levels, prices, triangle = np.empty(limits), np.empty(limits), np.empty((limits, limits))

    for i in range(size):
        if lower[i] < weights[i] < upper[i] and not _at_centre(centres, i, weights[i]):
            _set_free(
                i, True, count, hessian, lower, upper, rows, centres, weights, free, corners, slopes, factor
            )
            count += 1
    scale = _refresh(hessian, gain, rows, centres, weights, anchor, gradient, levels)

    anchors = stalled = 0
    for _ in range(1000 + 100 * (size + limits)):
        # The Newton step on the free weights that keeps the binding limits where they are.
        _downhill(gradient, free, count, slopes, side, basis, triangle, step, prices)
        _forward(factor, step, count)
        binding = _gather(slopes, side, count, basis)
        for r in range(binding):
            _forward(factor, basis[r], count)
        _remove_span(basis, binding, step, count, triangle, prices)
        _backward(factor, step, count)
        # Once more, free of the Hessian's rounding, so that a redundant limit never seems to block.
        _remove_span(basis, _gather(slopes, side, count, basis), step, count, triangle, prices)

        length, blocker, rate = _first_block(
            weights, step, free, count, corners, slopes, side, levels, low, high
        )
        moved = 0.0
        for k in range(count if length > 0 else 0):
            i, move = free[k], length * step[k]
            weights[i] += move
            gradient[i] += RIDGE * hessian[i, i] * move
            _add_multiple(gradient, hessian[i], move, size)
            moved = max(moved, abs(move))
        for r in range(limits):
            levels[r] += length * _dot(slopes[r], step, count)
        stalled = 0 if moved > NOISE else stalled + 1

        if blocker >= size:
            side[blocker - size] = 1 if rate > 0 else -1
            continue
        if blocker >= 0:
            weights[free[blocker]] = corners[1 if rate > 0 else 0, blocker]
            _set_fixed(blocker, count, free, corners, slopes, factor)
            count -= 1
            continue

        # This face's optimum is reached: price the binding limits, and release what holds the objective up.
        _downhill(gradient, free, count, slopes, side, basis, triangle, step, prices)
        tolerance = NOISE * scale
        for k in range(count):
            tolerance = max(tolerance, 10 * abs(step[k]))
        _price_weights(gradient, weights, rows, centres, side, prices, rise, fall)
        for k in range(count):
            rise[free[k]] = fall[free[k]] = 0.0
        choice = _best_release(weights, lower, upper, rise, fall, side, prices, low, high, tolerance, stalled)
        if choice >= size:
            side[choice - size] = 0
        elif choice >= 0:
            up = rise[choice] > tolerance and weights[choice] < upper[choice]
            _set_free(
                choice,
                up,
                count,
                hessian,
                lower,
                upper,
                rows,
                centres,
                weights,
                free,
                corners,
                slopes,
                factor,
            )
            count += 1
        else:
            drift = 0.0
            for i in range(size):
                drift = max(drift, abs(weights[i] - anchor[i]))
                anchor[i] = weights[i]
            # The next round would move the answer by about the square of this one's drift.
            if anchors == MOST_ANCHORS or (anchors > 0 and drift < 1e-7):
                _snap(weights, free, count, corners)
                return True
            anchors += 1
            scale = _refresh(hessian, gain, rows, centres, weights, anchor, gradient, levels)
    return False


@compiled
def _refresh(
    hessian: Floats,
    gain: Floats,
    rows: Floats,
    centres: Floats,
    weights: Floats,
    anchor: Floats,
    gradient: Floats,
    levels: Floats,
) -> float:
    """Compute the gradient and each limit's level afresh. Returns the size of the gradient's terms."""
    size, risk, reward = len(weights), 0.0, 0.0
    for i in range(size):
        gradient[i] = RIDGE * hessian[i, i] * (weights[i] - anchor[i]) - gain[i]
        reward = max(reward, abs(gain[i]))
    for i in range(size):
        if weights[i] != 0:
            _add_multiple(gradient, hessian[i], weights[i], size)
            risk += hessian[i, i] * abs(weights[i])
    for r in range(len(rows)):
        levels[r] = _dot(rows[r], weights, size)
    for c in range(len(centres)):
        levels[len(rows) + c] = np.abs(weights - centres[c]).sum()
    return risk + reward


@compiled
def _downhill(
    gradient: Floats,
    free: Ints,
    count: int,
    slopes: Floats,
    side: Ints,
    basis: Floats,
    triangle: Floats,
    step: Floats,
    prices: Floats,
) -> None:
    """Split the free weights' steepest descent into the binding limits' `prices`, and the `step` that they allow."""
    for k in range(count):
        step[k] = -gradient[free[k]]
    _remove_span(basis, _gather(slopes, side, count, basis), step, count, triangle, prices)


@compiled
def _first_block(
    weights: Floats,
    step: Floats,
    free: Ints,
    count: int,
    corners: Floats,
    slopes: Floats,
    side: Ints,
    levels: Floats,
    low: Floats,
    high: Floats,
) -> tuple[float, int, float]:
    """The share of the step that is feasible, what stops it (a place in `free`, or N + a limit), and how."""
    length, blocker, blocked_rate, negligible = 1.0, -1, 0.0, NOISE
    for k in range(count):
        negligible = max(negligible, 100 * NOISE * abs(step[k]))
    for r in range(len(levels)):
        rate = _dot(slopes[r], step, count)
        if side[r] == 0 and abs(rate) > negligible:
            room = max(0.0, ((high[r] if rate > 0 else low[r]) - levels[r]) / rate)
            if room < length:
                length, blocker, blocked_rate = room, len(weights) + r, rate
    for k in range(count):
        if abs(step[k]) > negligible:
            room = max(0.0, (corners[1 if step[k] > 0 else 0, k] - weights[free[k]]) / step[k])
            if room < length or (room == length and 0 <= blocker < count and free[k] < free[blocker]):
                length, blocker, blocked_rate = room, k, step[k]
    return length, blocker, blocked_rate


@compiled
def _price_weights(
    gradient: Floats,
    weights: Floats,
    rows: Floats,
    centres: Floats,
    side: Ints,
    prices: Floats,
    rise: Floats,
    fall: Floats,
) -> None:
    """The rate at which the objective drops as each weight rises, and as it falls."""
    size, binding = len(weights), 0
    for i in range(size):
        rise[i], fall[i] = -gradient[i], gradient[i]
    for r in range(len(side)):
        if side[r] == 0:
            continue
        price = prices[binding]
        binding += 1
        if r < len(rows):
            _add_multiple(rise, rows[r], -price, size)
            _add_multiple(fall, rows[r], price, size)
        else:
            centre = centres[r - len(rows)]
            for i in range(size):
                rise[i] -= price if weights[i] >= centre[i] else -price
                fall[i] -= price if weights[i] <= centre[i] else -price


@compiled
def _best_release(
    weights: Floats,
    lower: Floats,
    upper: Floats,
    rise: Floats,
    fall: Floats,
    side: Ints,
    prices: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
    stalled: int,
) -> int:
    """The weight, or N + the limit, whose release pays best; -1 at the optimum."""
    best, choice, binding = tolerance, -1, 0
    for r in range(len(side)):
        if side[r] != 0:
            benefit = -side[r] * prices[binding]
            binding += 1
            if benefit > best and low[r] < high[r]:
                best, choice = (benefit if stalled < PATIENCE else np.inf), len(weights) + r
    for i in range(len(weights)):
        benefit = max(rise[i] if weights[i] < upper[i] else 0.0, fall[i] if weights[i] > lower[i] else 0.0)
        if benefit > best:
            best, choice = (benefit if stalled < PATIENCE else np.inf), i
    return choice


@compiled
def _set_free(
    i: int,
    up: bool,
    count: int,
    hessian: Floats,
    lower: Floats,
    upper: Floats,
    rows: Floats,
    centres: Floats,
    weights: Floats,
    free: Ints,
    corners: Floats,
    slopes: Floats,
    factor: Floats,
) -> None:
    """Free weight i on the stretch above it (or below it), and give the factor its column."""
    free[count], corners[0, count], corners[1, count] = i, lower[i], upper[i]
    for r in range(len(rows)):
        slopes[r, count] = rows[r, i]
    for c in range(len(centres)):
        above = weights[i] > centres[c, i] or (up and weights[i] == centres[c, i])
        slopes[len(rows) + c, count] = 1.0 if above else -1.0
        if above:
            corners[0, count] = max(corners[0, count], centres[c, i])
        else:
            corners[1, count] = min(corners[1, count], centres[c, i])
    column = factor[count]  # the factor is upper triangular, so this row's start is spare
    for k in range(count):
        column[k] = hessian[i, free[k]]
    _forward(factor, column, count)
    for k in range(count):
        factor[k, count] = column[k]
    unexplained = max(0.0, hessian[i, i] - _dot(column, column, count) + RIDGE * hessian[i, i] / 2)
    factor[count, count] = np.sqrt(unexplained + RIDGE * hessian[i, i] / 2)


@compiled
def _set_fixed(place: int, count: int, free: Ints, corners: Floats, slopes: Floats, factor: Floats) -> None:
    """Drop a free weight, and make the factor triangular again by plane rotations."""
    for k in range(place, count - 1):
        free[k], corners[0, k], corners[1, k] = free[k + 1], corners[0, k + 1], corners[1, k + 1]
        for r in range(len(slopes)):
            slopes[r, k] = slopes[r, k + 1]
    for row in range(count):
        tail = factor[row, max(place, row - 1) : count]
        for k in range(len(tail) - 1):
            tail[k] = tail[k + 1]
    for row in range(place, count - 1):
        top, bottom = factor[row, row : count - 1], factor[row + 1, row : count - 1]
        radius = np.sqrt(top[0] ** 2 + bottom[0] ** 2)
        cosine, sine = top[0] / radius, bottom[0] / radius
        for k in range(len(top)):
            top[k], bottom[k] = cosine * top[k] + sine * bottom[k], cosine * bottom[k] - sine * top[k]


@compiled
def _snap(weights: Floats, free: Ints, count: int, corners: Floats) -> None:
    for k in range(count):
        if weights[free[k]] < corners[0, k] + NOISE:
            weights[free[k]] = corners[0, k]
        elif weights[free[k]] > corners[1, k] - NOISE:
            weights[free[k]] = corners[1, k]


@compiled
def _at_centre(centres: Floats, i: int, weight: float) -> bool:
    found = False
    for c in range(len(centres)):
        found |= centres[c, i] == weight
    return found


@compiled
def _gather(slopes: Floats, side: Ints, count: int, basis: Floats) -> int:
    """Copy the binding limits' slopes to `basis`, and count them."""
    binding = 0
    for r in range(len(side)):
        if side[r] != 0:
            for k in range(count):
                basis[binding, k] = slopes[r, k]
            binding += 1
    return binding


@compiled
def _remove_span(
    basis: Floats, rank: int, vector: Floats, count: int, triangle: Floats, shares: Floats
) -> None:
    """Leave in `vector` its least-squares residual on `basis`, and in `shares` the coefficients."""
    for r in range(rank):
        row = basis[r]
        square = _dot(row, row, count)
        for later in range(r + 1, rank):
            triangle[r, later] = _dot(row, basis[later], count) / square
            _add_multiple(basis[later], row, -triangle[r, later], count)
        shares[r] = _dot(row, vector, count) / square
        _add_multiple(vector, row, -shares[r], count)
    for r in range(rank - 1, -1, -1):
        for later in range(r + 1, rank):
            shares[r] -= triangle[r, later] * shares[later]


@compiled
def _forward(factor: Floats, vector: Floats, count: int) -> None:
    for k in range(count):
        vector[k] /= factor[k, k]
        _add_multiple(vector[k + 1 :], factor[k, k + 1 :], -vector[k], count - k - 1)


@compiled
def _backward(factor: Floats, vector: Floats, count: int) -> None:
    for k in range(count - 1, -1, -1):
        vector[k] = (vector[k] - _dot(factor[k, k + 1 :], vector[k + 1 :], count - k - 1)) / factor[k, k]


@compiled
def _dot(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += left[k] * right[k]
    return total


@compiled
def _add_multiple(target: Floats, source: Floats, multiple: float, count: int) -> None:
    for k in range(count):
        target[k] += multiple * source[k]
