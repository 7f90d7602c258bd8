"""A tabu search for the names to hold, on the model of `springs`.

A step predicts every swap, addition and removal from the current optimum's tableau, solves the most promising,
and takes the best, even if it is worse. Names that have just moved then stay put for some steps.
"""

import numpy as np

from tangency.arrays import Floats, Ints, entry_point, inner
from tangency.optimise.cardinality.springs import (
    NOISE,
    Model,
    Point,
    gradient_of,
    level_of,
    range_of,
    set_stretch,
    settle,
    slope_of,
    tabulate,
)

# Moves solved in a step: the fewest, and the most while predictions keep proving too hopeful.
FEWEST_TRIALS, MOST_TRIALS = 3, 24
# The most further steps for which a name must stay out, or in. Longer bars did worse on OR-Library's problems.
STAY_OUT, STAY_IN = 8, 6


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


@entry_point
def _walk(
    model: Model, point: Point, portfolios: Floats, until: Ints, scores: Floats, sizes: Floats,
    found: Floats, values: Floats, steps: int, patience: int,
) -> int:  # fmt: skip
    current, trial, chosen = portfolios[0], portfolios[1], portfolios[2]
    assets, random, improved = len(current), len(current), 0
    moves = np.empty((MOST_TRIALS, 4))
    best = settle(model, point, current)
    _remember(current, best, found, values)
    for step in range(1, steps + 1):
        count, value = assets + 1, 0.0
        while count != _count(current):  # settling can bring a weight to 0
            count = _count(current)
            value = settle(model, point, current)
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
            reached = settle(model, point, trial)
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
def _predict(model: Model, point: Point, weights: Floats, count: int, scores: Floats, sizes: Floats) -> int:
    """Score each move as if the free weights alone answered it. Returns the number of places in use.

    Row j is the name that enters, at the weight in `sizes`, and column k the place that leaves. The last are none.
    """
    width, most = count, scores.shape[1] - 1
    for k in range(count):
        if not point.free[k]:
            set_stretch(model, point, k, -1.0 if point.weights[k] > 0 else 1.0)
    for i in range(len(weights)):
        for side in (1.0, -1.0):
            lower, upper = range_of(model, i, side)
            if weights[i] == 0 and lower <= upper and (upper > 0 if side > 0 else lower < 0):
                point.names[width], point.weights[width], point.ways[width] = i, 0.0, side
                set_stretch(model, point, width, side)
                point.gradient[width] = gradient_of(model, point, count, i)
                width += 1
    tabulate(model, point, count, width)

    removals = scores[width]
    removals[count] = 0.0 if count < most else np.inf
    for k in range(count):
        i, weight, diagonal = point.names[k], point.weights[k], point.table[k, k]
        change = weight**2 / 2 * (1 / diagonal if point.free[k] else diagonal) - weight * point.gradient[k]
        for r in range(len(model.low)):
            change -= point.prices[r] * level_of(model, r, i, weight)
        removals[k] = change if model.lower[i] <= 0 <= model.upper[i] else np.inf
    for j in range(count, width):
        i, side = point.names[j], point.ways[j]
        lower, upper = range_of(model, i, side)
        least, largest = (max(lower, 0.0), upper) if side > 0 else (max(-upper, 0.0), -lower)
        # Past the first corner, such as the weight held now, the value rises faster.
        corner, slope, extra = (
            min(abs(point.corners[int(side > 0), j]), largest),
            side * slope_of(point, j),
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
