"""The best weights for one set of names, on a quadratic model of the problem.

    minimise  w'Hw/2 - g'w + sum over limits of (price * level + STIFFNESS/2 * excess^2)
    where     level = slopes @ w + bends @ (|w - centres| - |centres|), and excess is its distance from [low, high]
    over      at most `most` names, each within its bounds and at least `least` in size

Limits are springs, so every set of names has a value, and the search can start outside the limits and walk in.
"""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints, inner

# The model is scaled so that its curvatures, gains and slopes are at most about 1.
STIFFNESS = 1e7
NOISE = 1e-8


class Model(NamedTuple):
    hessian: Floats  # (N, N), positive definite
    gain: Floats  # (N,)
    lower: Floats  # (N,)
    upper: Floats  # (N,)
    least: Floats  # (N,)
    slopes: Floats  # (limits, N)
    bends: Floats  # (limits, N)
    centres: Floats  # (limits, N)
    low: Floats  # (limits,)
    high: Floats  # (limits,)
    prices: Floats  # (limits,): a cost is a limit with a price and no ends


class Point(NamedTuple):
    """A set of names and its optimum. The first `count` entries of the arrays by place describe the names held."""

    names: Ints  # by place, and then the names that may enter
    weights: Floats  # by place
    free: Ints  # by place: whether it lies between two corners, and is not held at one
    ways: Floats  # by place, of a name that may enter: +1 to be bought, -1 to be shorted
    corners: Floats  # (2, by place): the ends of its stretch, where every limit is linear
    gradient: Floats  # by place
    slopes: Floats  # (limits, by place)
    table: Floats  # (by place, by place and one more): the Hessian, swept on the free weights
    curvatures: Floats  # by place: its diagonal
    levels: Floats  # (limits,)
    prices: Floats  # (limits,)
    sides: Ints  # (limits,): +1 while a spring pulls from its top, -1 from its bottom


@inner
def range_of(model: Model, i: int, weight: float) -> tuple[float, float]:
    """Where name i may lie, on the side of this weight."""
    lower, upper, least = model.lower[i], model.upper[i], model.least[i]
    if least == 0:
        return lower, upper
    return (max(lower, least), upper) if weight > 0 else (lower, min(upper, -least))


@inner
def settle(model: Model, point: Point, weights: Floats) -> float:
    """Move the weights that are not 0 to their optimum, by an active-set method. Returns its value."""
    count = len(weights[:0])  # a literal 0 would have every callee compiled twice
    for i in range(len(weights)):
        if weights[i] != 0:
            lower, upper = range_of(model, i, weights[i])
            point.names[count], point.weights[count] = i, min(max(weights[i], lower), upper)
            set_stretch(model, point, count, -1.0 if weights[i] > 0 else 1.0)
            point.free[count] = point.corners[0, count] < point.weights[count] < point.corners[1, count]
            count += 1
    _measure(model, point, count)
    for r in range(len(model.low)):
        point.sides[r] = 1 if point.levels[r] >= model.high[r] else -int(point.levels[r] <= model.low[r])
    _measure(model, point, count)
    value = np.inf
    for _ in range(20 + 4 * (count + len(model.low))):
        tabulate(model, point, count, count)
        arrived = _advance(model, point, count)
        value = _measure(model, point, count)
        if arrived and not _release(model, point, count):
            break
    for k in range(count):
        weights[point.names[k]] = point.weights[k]
    return value


@inner
def set_stretch(model: Model, point: Point, k: int, direction: float) -> None:
    """Take the corners and slopes of the stretch that lies in this direction from the weight at place k."""
    i, weight = point.names[k], point.weights[k]
    below, above = range_of(model, i, weight if weight != 0 else direction)
    for r in range(len(model.low)):
        slope, centre = model.slopes[r, i], model.centres[r, i]
        if model.bends[r, i] != 0 and (weight > centre or (weight == centre and direction > 0)):
            slope, below = slope + model.bends[r, i], max(below, centre)
        elif model.bends[r, i] != 0:
            slope, above = slope - model.bends[r, i], min(above, centre)
        point.slopes[r, k] = slope
    point.corners[0, k], point.corners[1, k] = below, above


@inner
def level_of(model: Model, r: int, i: int, weight: float) -> float:
    centre = model.centres[r, i]
    level: float = model.slopes[r, i] * weight + model.bends[r, i] * (abs(weight - centre) - abs(centre))
    return level


@inner
def _measure(model: Model, point: Point, count: int) -> float:
    """Find the levels, their prices, and the gradient of the quadratic part. Returns the value."""
    value = 0.0
    for r in range(len(model.low)):
        level = 0.0
        for k in range(count):
            level += level_of(model, r, point.names[k], point.weights[k])
        pull = 0.0 if point.sides[r] == 0 else level - (model.high[r] if point.sides[r] > 0 else model.low[r])
        point.levels[r], point.prices[r] = level, model.prices[r] + STIFFNESS * pull
        excess = max(level - model.high[r], model.low[r] - level, 0.0)
        value += model.prices[r] * level + STIFFNESS / 2 * excess**2
    for k in range(count):
        point.gradient[k] = gradient_of(model, point, count, point.names[k])
        value += point.weights[k] * (point.gradient[k] - model.gain[point.names[k]]) / 2
    return value


@inner
def gradient_of(model: Model, point: Point, count: int, i: int) -> float:
    total: float = -model.gain[i]
    for k in range(count):
        total += model.hessian[i, np.uintp(point.names[k])] * point.weights[k]
    return total


@inner
def slope_of(point: Point, k: int) -> float:
    """How fast the value rises with the weight at place k, along its stretch."""
    total: float = point.gradient[k]
    for r in range(len(point.prices)):
        total += point.prices[r] * point.slopes[r, k]
    return total


@inner
def tabulate(model: Model, point: Point, count: int, width: int) -> None:
    """Sweep the Hessian on the free weights. The column after the last becomes minus their Newton step."""
    table = point.table
    for j in range(width):
        point.curvatures[j] = model.hessian[point.names[j], point.names[j]]
    for k in range(count):
        row, source = table[k], model.hessian[point.names[k]]
        for j in range(width):
            row[j] = source[np.uintp(point.names[j])]
        row[width] = slope_of(point, k)
    for r in range(len(model.low)):
        if point.sides[r] != 0:
            for j in range(width):
                point.curvatures[j] += STIFFNESS * point.slopes[r, j] ** 2
            for k in range(count):
                _add_multiple(table[k], point.slopes[r], STIFFNESS * point.slopes[r, k], width)
    for p in range(count):
        if point.free[p]:
            row, inverse = table[p], 1 / max(table[p, p], NOISE)
            for j in range(count, width):
                point.curvatures[j] -= row[j] ** 2 * inverse
            row[p] = 1.0
            for j in range(width + 1):
                row[j] *= inverse
            for k in range(count):
                if k != p and (point.free[k] or width > count):
                    multiple, table[k, p] = table[k, p], 0.0
                    _add_multiple(table[k], row, -multiple, width + 1)


@inner
def _add_multiple(target: Floats, source: Floats, multiple: float, count: int) -> None:
    for k in range(count):
        target[k] += multiple * source[k]


@inner
def _advance(model: Model, point: Point, count: int) -> bool:
    """Follow the Newton step until a weight meets a corner or a limit its end. Returns whether none did."""
    length, blocker, side = 1.0, -1, 0
    for k in range(count):
        move = -point.table[k, count] if point.free[k] else 0.0
        point.table[k, count], room = move, (point.corners[int(move > 0), k] - point.weights[k]) / move
        if move != 0 and room < length:
            length, blocker, side = room, k, int(move > 0)
    for r in range(len(model.low)):
        rate = 0.0
        for k in range(count if point.sides[r] == 0 else 0):
            rate += point.slopes[r, k] * point.table[k, count]
        room = ((model.high[r] if rate > 0 else model.low[r]) - point.levels[r]) / rate
        if rate != 0 and room < length:
            length, blocker, side = room, count + r, 1 if rate > 0 else -1
    for k in range(count):
        point.weights[k] += max(length, 0.0) * point.table[k, count]
    if blocker >= count:
        point.sides[blocker - count] = side
    elif blocker >= 0:
        point.weights[blocker], point.free[blocker] = point.corners[side, blocker], 0
    return blocker < 0


@inner
def _release(model: Model, point: Point, count: int) -> bool:
    """Release the spring that pulls the wrong way, or the weight that gains most by moving, if there is one."""
    for r in range(len(model.low)):
        if point.sides[r] * (point.prices[r] - model.prices[r]) < -NOISE and model.low[r] < model.high[r]:
            point.sides[r], point.prices[r] = 0, model.prices[r]
            return True
    best, choice, way = NOISE, -1, 0.0
    for k in range(count):
        for direction in (-1.0, 1.0):
            if not point.free[k]:
                set_stretch(model, point, k, direction)
                gain = -direction * slope_of(point, k)
                if gain > best and point.corners[int(direction > 0), k] != point.weights[k]:
                    best, choice, way = gain, k, direction
    if choice >= 0:
        set_stretch(model, point, choice, way)
        point.free[choice] = 1
    return choice >= 0
