"""Whole lots, by a descent that moves one asset or two at a time. Every amount is a share of the account's value.

It minimises, in this order: the excess over caps, the shortfall from floors, and

    (w - target)'H(w - target) / 2 + cost of trading / years + borrow * shorts - idle * sum(w)

A weight is the holding plus whole lots, or 0: an order that closes a position may be an odd lot.
"""

from typing import NamedTuple

import numpy as np

from tangency import budget
from tangency.arrays import Floats, Ints, compiled, inner

# The first limits are on the cash spent, gross exposure and turnover. The rest are on `rows @ w`, the net first.
SPENT, GROSS, TURNOVER, ROWS = range(4)
NOISE = 1e-13
LEAST_GAIN = 1e-15
SHORTEST_STEP = 1e-6  # of the first asset of a pair, however fine its lots
NO_STEP = 1e30  # stands for infinity, which would give NaN
MOST_SWEEPS = 100
# With few assets, so many portfolios around the best are all tried.
NEIGHBOURS, WIDEST = 1024, 9

Score = tuple[float, float, float]  # the changes in the excess, the shortfall and the objective


class Lots(NamedTuple):
    hessian: Floats  # (N, N)
    target: Floats  # (N,)
    held: Floats  # (N,)
    lots: Floats  # (N,)
    lower: Floats  # (N,), never passed
    upper: Floats  # (N,), never passed
    floors: Floats  # (N,), met if they can be
    rates: Floats  # (N,): trading d costs `rate * |d| + impact * |d|^1.5`
    impacts: Floats  # (N,)
    rows: Floats  # (M, N)
    low: Floats  # (ROWS + M,), met if they can be
    high: Floats  # (ROWS + M,)
    urgency: Floats  # (ROWS + M,): what a shortfall from `low` counts, where that of an asset counts 1
    years: float
    borrow: float
    idle: float
    least_order: float
    least_size: float


class Point(NamedTuple):
    weights: Floats  # (N,)
    gradient: Floats  # (N,), of the quadratic part
    levels: Floats  # (limits,)
    trial: Floats  # (limits,): the levels after the first move of a pair
    steps: Floats  # (2, N): the shortest move down, and up
    slopes: Floats  # (2, N): how fast the costs rise that way
    constants: Floats  # (3, N): the curvature, its inverse, and a little less than 1 for the cost of trading
    hopes: Floats  # (N,)
    movable: Ints


def descend(lots: Lots, start: Floats, *, first_gain: bool = False) -> Floats:
    """The (N,) weights reached from the lots nearest to `start`; with `first_gain`, by one move at most."""
    weights = start.copy()
    budget.spend(2e4 + _descend(lots, weights, first_gain, budget.left()))
    return weights


@compiled
def _descend(lots: Lots, weights: Floats, first_gain: bool, allowance: float) -> float:
    size, limits, count = len(weights), len(lots.low), 0
    movable = np.empty(size, np.int64)
    for i in range(size):
        below, above = _reach(lots, i, weights[i], -1.0), _reach(lots, i, weights[i], 1.0)
        nearest = below if weights[i] - below <= above - weights[i] else above
        weights[i] = nearest if np.isfinite(nearest) else lots.held[i]
        movable[count] = i
        count += lots.lower[i] < lots.upper[i]
    point = Point(
        weights, np.zeros(size), np.empty(limits), np.empty(limits), np.full((2, size), NO_STEP),
        np.zeros((2, size)), np.ones((3, size)), np.empty(size), movable[:count],
    )  # fmt: skip
    choices, places = np.empty((count, WIDEST)), np.empty((2, count), np.int64)
    work = 0.0
    for _ in range(MOST_SWEEPS):
        _refresh(lots, point)
        moves = 0
        while moves < (1 if first_gain else 4 * count) and _move_one(lots, point):
            moves += 1
        work += size * size + 20.0 * moves * count + count**2 * (4 + 40 * limits * _is_outside(lots, point))
        if (first_gain and moves) or work > allowance:
            break
        if not (_move_pairs(lots, point, first_gain) or _try_neighbours(lots, point, choices, places)):
            break
        if first_gain:
            break
    return work


@inner
def _reach(lots: Lots, i: int, weight: float, way: float) -> float:
    """The first weight that asset i can have, from this one on, up (+1) or down (-1); infinite if there is none."""
    held, near, far = way * lots.held[i], lots.lower[i], lots.upper[i]
    if way < 0:
        near, far = -far, -near
    at = max(way * weight, near)
    for _ in range(4):
        found = held + np.ceil((at - held - NOISE) / lots.lots[i]) * lots.lots[i]
        if at <= NOISE and found >= -NOISE:
            found = 0.0
        if found > far + NOISE:
            break
        if 0 < abs(found - held) < lots.least_order - NOISE:
            at = held if found < held else held + lots.least_order
        elif 0 < abs(found) < lots.least_size - NOISE and near < far:
            at = 0.0 if found < 0 else lots.least_size
        else:
            return float(way * found + 0.0)
    return way * np.inf


@inner
def _fee(lots: Lots, i: int, weight: float) -> float:
    trade = abs(weight - lots.held[i])
    return float(trade * (lots.rates[i] + (lots.impacts[i] * np.sqrt(trade) if lots.impacts[i] else 0.0)))


@inner
def _level(lots: Lots, r: int, i: int, weight: float) -> float:
    if r >= ROWS:
        return float(lots.rows[r - ROWS, i] * weight)
    trade = float(weight - lots.held[i])
    return trade + _fee(lots, i, weight) if r == SPENT else abs(weight) if r == GROSS else abs(trade)


@inner
def _over(amount: float) -> float:
    return amount if amount > NOISE else 0.0


@inner
def _is_outside(lots: Lots, point: Point) -> bool:
    excess = 0.0
    for r in range(len(lots.low)):
        excess += _over(point.levels[r] - lots.high[r]) + _over(lots.low[r] - point.levels[r])
    for i in point.movable:
        excess += _over(lots.floors[i] - point.weights[i]) * (point.steps[1, i] < NO_STEP)
    return excess > 0


@inner
def _refresh(lots: Lots, point: Point) -> None:
    size = len(point.weights)
    for r in range(len(lots.low)):
        point.levels[r] = 0.0
        for i in range(size):
            point.levels[r] += _level(lots, r, i, point.weights[i])
    for i in point.movable:
        total = 0.0
        for j in range(size):
            total += lots.hessian[i, j] * (point.weights[j] - lots.target[j])
        point.gradient[i], curvature = total, max(lots.hessian[i, i], LEAST_GAIN)
        point.constants[0, i], point.constants[1, i] = curvature, 1 / curvature
        point.constants[2, i] = 1 / (1 + lots.rates[i] + 2 * lots.impacts[i])
        _look_around(lots, point, i)


@inner
def _look_around(lots: Lots, point: Point, i: int) -> None:
    weight, trade = point.weights[i], point.weights[i] - lots.held[i]
    rate = (lots.rates[i] + 1.5 * lots.impacts[i] * np.sqrt(abs(trade))) / lots.years
    for side in range(2):
        way = 2.0 * side - 1
        point.steps[side, i] = min(abs(_reach(lots, i, weight + way * 10 * NOISE, way) - weight), NO_STEP)
        shorting = -lots.borrow if weight < 0 or (weight == 0 and way < 0) else 0.0
        point.slopes[side, i] = (rate if way * trade >= 0 else -rate) + way * (shorting - lots.idle)


@inner
def _move(lots: Lots, point: Point, i: int, weight: float) -> None:
    change, row = weight - point.weights[i], lots.hessian[i]
    for r in range(len(lots.low)):
        point.levels[r] += _level(lots, r, i, weight) - _level(lots, r, i, point.weights[i])
    for j in range(len(row)):
        point.gradient[j] += change * row[j]
    point.weights[i] = weight


@inner
def _score(lots: Lots, point: Point, levels: Floats, i: int, weight: float, gradient: float) -> Score:
    """What it changes to give asset i this weight, from these levels and this gradient."""
    now, excess = point.weights[i], 0.0
    shortfall = _over(lots.floors[i] - weight) - _over(lots.floors[i] - now)
    for r in range(len(levels)):
        before, low, high = levels[r], lots.low[r], lots.high[r]
        after = before + _level(lots, r, i, weight) - _level(lots, r, i, now)
        excess += _over(after - high) - _over(before - high)
        shortfall += lots.urgency[r] * (_over(low - after) - _over(low - before))
    value = (weight - now) * (gradient - lots.idle + (weight - now) * lots.hessian[i, i] / 2)
    value += (_fee(lots, i, weight) - _fee(lots, i, now)) / lots.years
    return excess, shortfall, value + lots.borrow * (min(now, 0.0) - min(weight, 0.0))


@inner
def _sum(first: Score, second: Score) -> Score:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


@inner
def _is_better(score: Score, other: Score) -> bool:
    if abs(score[0] - other[0]) > NOISE / 10:
        return score[0] < other[0]
    if abs(score[1] - other[1]) > NOISE / 100:
        return score[1] < other[1]
    return score[2] < other[2] - LEAST_GAIN


@inner
def _best_weight(lots: Lots, point: Point, levels: Floats, i: int, gradient: float) -> tuple[Score, float]:
    """Asset i's best weight while the others stay: its own optimum, brought within the limits, and rounded."""
    now, held, curvature = point.weights[i], lots.held[i], max(lots.hessian[i, i], LEAST_GAIN)
    rate = (lots.rates[i] + 1.5 * lots.impacts[i] * np.sqrt(abs(now - held))) / lots.years
    ideal = now - (gradient - lots.idle - lots.borrow * (now < 0)) / curvature
    ideal = min(max(held, ideal - rate / curvature), ideal + rate / curvature)
    ideal = min(max(ideal, lots.floors[i], lots.lower[i]), lots.upper[i])
    for turn in range(3 * len(levels)):  # floors, and then caps twice, since the first few bend
        r = len(levels) - 1 - turn % len(levels)
        level = levels[r] + _level(lots, r, i, ideal) - _level(lots, r, i, now)
        gap = max(lots.low[r] - level, 0.0) if turn < len(levels) else min(lots.high[r] - level, 0.0)
        if gap != 0:
            centre = held if r == TURNOVER else 0.0
            slope = np.sign(ideal - centre) if r in (GROSS, TURNOVER) else lots.rows[max(r - ROWS, 0), i]
            slope = 1 + np.sign(ideal - held) * lots.rates[i] if r == SPENT else slope
            if slope != 0:
                ideal += (max(gap, -abs(ideal - centre)) if r in (GROSS, TURNOVER) else gap) / slope
    best, choice = (0.0, 0.0, 0.0), now
    for way in (-1.0, 1.0):
        weight = _reach(lots, i, ideal, way)
        if np.isfinite(weight) and weight != now:
            score = _score(lots, point, levels, i, weight, gradient)
            if _is_better(score, best):
                best, choice = score, weight
    return best, choice


@inner
def _find_hopes(lots: Lots, point: Point, levels: Floats, row: Floats, change: float, to_beat: float) -> bool:
    """Bound each asset's best change in the objective, within the cash and the net, after a `change` in another.

    Says whether any is below `to_beat`. Nearly all the time is spent here, so the loop has no branch.
    """
    falls, rises, down, up = point.steps[0], point.steps[1], point.slopes[0], point.slopes[1]
    curvatures, inverses, shares = point.constants[0], point.constants[1], point.constants[2]
    cash, spare = lots.high[SPENT] - levels[SPENT] + NOISE, levels[ROWS] - lots.low[ROWS] + NOISE
    gradients, hopes, count = point.gradient, point.hopes, 0
    for j in range(len(row)):
        gradient = gradients[j] + change * row[j]
        slope, least = down[j] - gradient, _larger(falls[j], -cash * shares[j])
        step = _larger(least, -_larger(slope * inverses[j], -spare))
        selling = step * (slope + step * curvatures[j] / 2) if least <= spare else NO_STEP
        slope, least, most = up[j] + gradient, _larger(rises[j], -spare), cash * (3 - 2 * shares[j])
        step = _larger(least, -_larger(slope * inverses[j], -most))
        buying = step * (slope + step * curvatures[j] / 2) if least <= most else NO_STEP
        hopes[j] = -_larger(-buying, -selling)
        count += hopes[j] < to_beat
    return count > 0


@inner
def _larger(first: float, second: float) -> float:
    return first if first > second else second


@inner
def _move_one(lots: Lots, point: Point) -> bool:
    """Make the best move of one asset, if any helps."""
    best, chosen, choice, is_outside = (0.0, 0.0, 0.0), -1, 0.0, _is_outside(lots, point)
    _find_hopes(lots, point, point.levels, point.gradient, 0.0, 0.0)
    for i in point.movable:
        if is_outside or point.hopes[i] < best[2]:
            score, weight = _best_weight(lots, point, point.levels, i, point.gradient[i])
            if _is_better(score, best):
                best, chosen, choice = score, i, weight
    if chosen >= 0:
        _move(lots, point, chosen, choice)
        _look_around(lots, point, chosen)
    return chosen >= 0


@inner
def _move_pairs(lots: Lots, point: Point, first_gain: bool) -> bool:
    """Step each asset each way, with the best answer of one other. A step that helps is followed by a longer one."""
    moved, is_outside = False, _is_outside(lots, point)
    for i in point.movable:
        for way in (-1.0, 1.0):
            step = SHORTEST_STEP
            while step < 1:
                weight = _reach(lots, i, point.weights[i] + way * step, way)
                step = 2 * abs(weight - point.weights[i])
                if not (np.isfinite(weight) and _move_pair(lots, point, i, weight, is_outside)):
                    break
                if first_gain:
                    return True
                moved, is_outside = True, _is_outside(lots, point)
    return moved


@inner
def _move_pair(lots: Lots, point: Point, i: int, weight: float, is_outside: bool) -> bool:
    first, change = _score(lots, point, point.levels, i, weight, point.gradient[i]), weight - point.weights[i]
    for r in range(len(lots.low)):
        point.trial[r] = point.levels[r] + _level(lots, r, i, weight) - _level(lots, r, i, point.weights[i])
    best, partner, choice = (0.0, 0.0, 0.0), -1, 0.0
    if not (_find_hopes(lots, point, point.trial, lots.hessian[i], change, -first[2]) or is_outside):
        return False
    for j in point.movable:
        if j != i and (is_outside or first[2] + point.hopes[j] < best[2]):
            gradient = point.gradient[j] + change * lots.hessian[i, j]
            second, answer = _best_weight(lots, point, point.trial, j, gradient)
            if _is_better(_sum(first, second), best):
                best, partner, choice = _sum(first, second), j, answer
    if partner >= 0:
        for asset, reached in ((i, weight), (partner, choice)):
            _move(lots, point, asset, reached)
            _look_around(lots, point, asset)
    return partner >= 0


@inner
def _try_neighbours(lots: Lots, point: Point, choices: Floats, places: Ints) -> bool:
    """Try every portfolio within a few lots of this one, as an odometer turns, and move to the best."""
    count = len(point.movable)
    width = min(int(NEIGHBOURS ** (1 / max(count, 1)) + 1e-9), WIDEST)
    if width < 3:
        return False
    for k, i in enumerate(point.movable):
        low = high = choices[k, 0] = point.weights[i]
        for place in range(1, width):
            below, above = (
                _reach(lots, i, low - SHORTEST_STEP, -1.0),
                _reach(lots, i, high + SHORTEST_STEP, 1.0),
            )
            if np.isfinite(below) and (place % 2 == 1 or not np.isfinite(above)):
                low = choices[k, place] = below
            else:
                high = choices[k, place] = above if np.isfinite(above) else high
        places[0, k] = places[1, k] = 0
    best = total = (0.0, 0.0, 0.0)
    for _ in range(width**count):
        for k, i in enumerate(point.movable):
            places[0, k] = (places[0, k] + 1) % width
            weight = choices[k, places[0, k]]
            total = _sum(total, _score(lots, point, point.levels, i, weight, point.gradient[i]))
            _move(lots, point, i, weight)
            if places[0, k]:
                break
        if _is_better(total, best):
            best = total
            for k in range(count):
                places[1, k] = places[0, k]
    moved = False
    for k, i in enumerate(point.movable):
        moved |= choices[k, places[1, k]] != choices[k, 0]
        point.weights[i] = choices[k, places[1, k]]
    return moved
