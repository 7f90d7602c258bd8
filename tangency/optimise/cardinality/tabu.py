"""A tabu search for the names to hold, on a quadratic model of the problem.

    minimise  w'Hw/2 - g'w + sum over limits of (price * level + STIFFNESS/2 * excess^2)
    where     level = slopes @ w + bends @ (|w - centres| - |centres|), and excess is its distance from [low, high]
    over      at most `most` names, each within its bounds and at least `least` in size

Limits are springs, so every set of names has a value, and the search can start outside the limits and walk in.
A step predicts every swap, addition and removal from the current optimum's tableau, solves the most promising,
and takes the best, even if it is worse. Names that have just moved then stay put for some steps.
"""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints, compiled, inner

# The model is scaled so that its curvatures, gains and slopes are at most about 1.
STIFFNESS = 1e7
NOISE = 1e-8
# Moves solved in a step: the fewest, and the most while predictions keep proving too hopeful.
FEWEST_TRIALS, MOST_TRIALS = 3, 24
# The most further steps for which a name must stay out, or in. Longer bars did worse on OR-Library's problems.
STAY_OUT, STAY_IN = 8, 6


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


def search(
    model: Model, start: Floats, most: int, steps: int, patience: int, keep: int
) -> tuple[Floats, int]:
    """The `keep` best portfolios met in `steps` moves from `start`, or until `patience` moves bring no gain.

    Also returns the moves made.
    """
    assets, limits = len(start), len(model.low)
    width = most + 2 * assets + 1
    point = Point(
        names=np.zeros(width, np.int64),
        weights=np.zeros(width),
        free=np.zeros(width, np.int64),
        ways=np.zeros(width),
        corners=np.zeros((2, width)),
        gradient=np.zeros(width),
        slopes=np.zeros((limits, width)),
        table=np.zeros((most + 1, width)),
        curvatures=np.zeros(width),
        levels=np.zeros(limits),
        prices=np.zeros(limits),
        sides=np.zeros(limits, np.int64),
    )
    found, values = np.zeros((keep, assets)), np.full(keep, np.inf)
    scores, until = np.zeros((width, most + 1)), np.zeros(assets, np.int64)
    taken = _walk(
        model, point, np.array([start] * 3), until, scores, scores.copy(), found, values, steps, patience
    )
    return found[np.argsort(values, kind="stable")[: np.isfinite(values).sum()]], taken


@compiled
def _walk(
    model: Model, point: Point, portfolios: Floats, until: Ints, scores: Floats, sizes: Floats,
    found: Floats, values: Floats, steps: int, patience: int,
) -> int:  # fmt: skip
    current, trial, chosen = portfolios[0], portfolios[1], portfolios[2]
    assets, random, improved = len(current), len(current), 0
    moves = np.empty((MOST_TRIALS, 4))
    best = _settle(model, point, current)
    _remember(current, best, found, values)
    for step in range(1, steps + 1):
        count, value = assets + 1, 0.0
        while count != _count(current):  # settling can bring a weight to 0
            count = _count(current)
            value = _settle(model, point, current)
        # A limit with one end may go slack, which a spring cannot foresee: some steps count its price alone.
        for r in range(len(model.low) if step % 5 == 0 else 0):
            point.sides[r] *= model.low[r] == model.high[r]
        width = _predict(model, point, current, count, scores, sizes)
        listed = _shortlist(point, count, width, scores, sizes, until, step, best - value - NOISE**2, moves)
        lowest = np.inf
        for k in range(listed):
            if k >= FEWEST_TRIALS and value + moves[k, 0] >= lowest - NOISE**2:
                break
            leaving, entering = int(moves[k, 1]), int(moves[k, 2])
            for i in range(assets):
                trial[i] = moves[k, 3] if i == entering else 0.0 if i == leaving else current[i]
            reached = _settle(model, point, trial)
            _remember(trial, reached, found, values)
            barred = (leaving >= 0 and until[leaving] > step) or (entering >= 0 and until[entering] > step)
            moved = leaving >= 0 or trial[entering] != 0
            if moved and reached < lowest and (not barred or _is_below(reached, best)):
                lowest = reached
                for i in range(assets):
                    chosen[i] = trial[i]
        if _is_below(lowest, best):
            best, improved = lowest, step
        if step - improved >= patience:
            return step
        for i in range(assets if lowest < np.inf else 0):
            if (chosen[i] == 0) != (current[i] == 0):
                random = random * 48271 % 2147483647  # tenures that vary break cycles
                longest = min((assets - count) // 2, STAY_OUT) if chosen[i] == 0 else min(count // 2, STAY_IN)
                until[i] = step + 2 + random % (1 + longest)
            current[i] = chosen[i]
    return steps


@inner
def _count(weights: Floats) -> int:
    count = 0
    for weight in weights:
        count += weight != 0
    return count


@inner
def _is_below(value: float, other: float) -> bool:
    return value < other - 1e-11 * abs(value) - NOISE**2


@inner
def _remember(weights: Floats, value: float, found: Floats, values: Floats) -> None:
    worst = 0
    for k in range(len(values)):
        if not (_is_below(value, values[k]) or _is_below(values[k], value)):
            return
        worst = k if values[k] > values[worst] else worst
    if value < values[worst]:
        values[worst] = value
        for i in range(len(weights)):
            found[worst, i] = weights[i]


@inner
def _range(model: Model, i: int, weight: float) -> tuple[float, float]:
    """Where name i may lie, on the side of this weight."""
    lower, upper, least = model.lower[i], model.upper[i], model.least[i]
    if least == 0:
        return lower, upper
    return (max(lower, least), upper) if weight > 0 else (lower, min(upper, -least))


@inner
def _settle(model: Model, point: Point, weights: Floats) -> float:
    """Move the weights that are not 0 to their optimum, by an active-set method. Returns its value."""
    count = len(weights[:0])  # a literal 0 would have every callee compiled twice
    for i in range(len(weights)):
        if weights[i] != 0:
            lower, upper = _range(model, i, weights[i])
            point.names[count], point.weights[count] = i, min(max(weights[i], lower), upper)
            _set_stretch(model, point, count, -1.0 if weights[i] > 0 else 1.0)
            point.free[count] = point.corners[0, count] < point.weights[count] < point.corners[1, count]
            count += 1
    _measure(model, point, count)
    for r in range(len(model.low)):
        point.sides[r] = 1 if point.levels[r] >= model.high[r] else -int(point.levels[r] <= model.low[r])
    _measure(model, point, count)
    value = np.inf
    for _ in range(20 + 4 * (count + len(model.low))):
        _tabulate(model, point, count, count)
        arrived = _advance(model, point, count)
        value = _measure(model, point, count)
        if arrived and not _release(model, point, count):
            break
    for k in range(count):
        weights[point.names[k]] = point.weights[k]
    return value


@inner
def _set_stretch(model: Model, point: Point, k: int, direction: float) -> None:
    """Take the corners and slopes of the stretch that lies in this direction from the weight at place k."""
    i, weight = point.names[k], point.weights[k]
    below, above = _range(model, i, weight if weight != 0 else direction)
    for r in range(len(model.low)):
        slope, centre = model.slopes[r, i], model.centres[r, i]
        if model.bends[r, i] != 0 and (weight > centre or (weight == centre and direction > 0)):
            slope, below = slope + model.bends[r, i], max(below, centre)
        elif model.bends[r, i] != 0:
            slope, above = slope - model.bends[r, i], min(above, centre)
        point.slopes[r, k] = slope
    point.corners[0, k], point.corners[1, k] = below, above


@inner
def _level(model: Model, r: int, i: int, weight: float) -> float:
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
            level += _level(model, r, point.names[k], point.weights[k])
        pull = 0.0 if point.sides[r] == 0 else level - (model.high[r] if point.sides[r] > 0 else model.low[r])
        point.levels[r], point.prices[r] = level, model.prices[r] + STIFFNESS * pull
        excess = max(level - model.high[r], model.low[r] - level, 0.0)
        value += model.prices[r] * level + STIFFNESS / 2 * excess**2
    for k in range(count):
        point.gradient[k] = _gradient(model, point, count, point.names[k])
        value += point.weights[k] * (point.gradient[k] - model.gain[point.names[k]]) / 2
    return value


@inner
def _gradient(model: Model, point: Point, count: int, i: int) -> float:
    total: float = -model.gain[i]
    for k in range(count):
        total += model.hessian[i, np.uintp(point.names[k])] * point.weights[k]
    return total


@inner
def _slope(point: Point, k: int) -> float:
    """How fast the value rises with the weight at place k, along its stretch."""
    total: float = point.gradient[k]
    for r in range(len(point.prices)):
        total += point.prices[r] * point.slopes[r, k]
    return total


@inner
def _tabulate(model: Model, point: Point, count: int, width: int) -> None:
    """Sweep the Hessian on the free weights. The column after the last becomes minus their Newton step."""
    table = point.table
    for j in range(width):
        point.curvatures[j] = model.hessian[point.names[j], point.names[j]]
    for k in range(count):
        row, source = table[k], model.hessian[point.names[k]]
        for j in range(width):
            row[j] = source[np.uintp(point.names[j])]
        row[width] = _slope(point, k)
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
                _set_stretch(model, point, k, direction)
                gain = -direction * _slope(point, k)
                if gain > best and point.corners[int(direction > 0), k] != point.weights[k]:
                    best, choice, way = gain, k, direction
    if choice >= 0:
        _set_stretch(model, point, choice, way)
        point.free[choice] = 1
    return choice >= 0


@inner
def _predict(model: Model, point: Point, weights: Floats, count: int, scores: Floats, sizes: Floats) -> int:
    """Score each move as if the free weights alone answered it. Returns the number of places in use.

    Row j is the name that enters, at the weight in `sizes`, and column k the place that leaves. The last are none.
    """
    width, most = count, scores.shape[1] - 1
    for k in range(count):
        if not point.free[k]:
            _set_stretch(model, point, k, -1.0 if point.weights[k] > 0 else 1.0)
    for i in range(len(weights)):
        for side in (1.0, -1.0):
            lower, upper = _range(model, i, side)
            if weights[i] == 0 and lower <= upper and (upper > 0 if side > 0 else lower < 0):
                point.names[width], point.weights[width], point.ways[width] = i, 0.0, side
                _set_stretch(model, point, width, side)
                point.gradient[width] = _gradient(model, point, count, i)
                width += 1
    _tabulate(model, point, count, width)

    removals = scores[width]
    removals[count] = 0.0 if count < most else np.inf
    for k in range(count):
        i, weight, diagonal = point.names[k], point.weights[k], point.table[k, k]
        change = weight**2 / 2 * (1 / diagonal if point.free[k] else diagonal) - weight * point.gradient[k]
        for r in range(len(model.low)):
            change -= point.prices[r] * _level(model, r, i, weight)
        removals[k] = change if model.lower[i] <= 0 <= model.upper[i] else np.inf
    for j in range(count, width):
        i, side = point.names[j], point.ways[j]
        lower, upper = _range(model, i, side)
        least, largest = (max(lower, 0.0), upper) if side > 0 else (max(-upper, 0.0), -lower)
        # Past the first corner, such as the weight held now, the value rises faster.
        corner, slope, extra = (
            min(abs(point.corners[int(side > 0), j]), largest),
            side * _slope(point, j),
            0.0,
        )
        for r in range(len(model.low)):
            extra += 2 * point.prices[r] * model.bends[r, i] * (side * model.centres[r, i] > 0)
        for k in range(count + 1):
            linear, curvature = slope, max(point.curvatures[j], NOISE)
            if k < count and point.free[k]:
                share = point.table[k, j] / point.table[k, k]
                linear, curvature = (
                    linear - side * point.weights[k] * share,
                    curvature + point.table[k, j] * share,
                )
            elif k < count:
                linear -= side * point.weights[k] * point.table[k, j]
            size = max(min(-linear / curvature, corner), -(linear + extra) / curvature)
            size = min(max(size, least), largest)
            change = size * (linear + size * curvature / 2) + extra * max(size - corner, 0.0)
            scores[j, k], sizes[j, k] = removals[k] + change if size > 0 else np.inf, side * size
    removals[count] = np.inf
    return width


@inner
def _shortlist(
    point: Point, count: int, width: int, scores: Floats, sizes: Floats, until: Ints, step: int, record: float,
    moves: Floats,
) -> int:  # fmt: skip
    """List the best moves in order, as (score, leaving, entering, its weight). A barred one must promise a `record`."""
    listed = 0
    for j in range(count, width + 1):
        entering = point.names[j] if j < width else -1
        for k in range(count + 1):
            score, leaving = scores[j, k], point.names[k] if k < count else -1
            if not score < (moves[-1, 0] if listed == len(moves) else np.inf):
                continue
            if score >= record and (
                (j < width and until[entering] > step) or (k < count and until[leaving] > step)
            ):
                continue
            place, listed = min(listed, len(moves) - 1), min(listed + 1, len(moves))
            while place > 0 and moves[place - 1, 0] > score:
                for column in range(4):
                    moves[place, column] = moves[place - 1, column]
                place -= 1
            moves[place, 0], moves[place, 1], moves[place, 2], moves[place, 3] = (
                score,
                leaving,
                entering,
                sizes[j, k],
            )
    return listed
