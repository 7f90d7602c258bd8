"""An exact solver for stacks of portfolio quadratic programmes with dense Hessians.

It is a primal active-set method. A weight is either fixed at a corner (a bound, or a centre, where an
absolute value bends) or free between two corners, where every limit and fee is linear. Only the free weights
enter the Cholesky factor, so a sparse portfolio of many assets is cheap, and each problem of a stack
starts from the answer to the one before, and with the same Hessian from its factors too. A limit that the
start breaks is fined until it is met; one that is met stays so.
"""

from typing import NamedTuple

import numpy as np

from tangency import budget
from tangency.arrays import Bools, Floats, entry_point, inner
from tangency.optimise.quadratic.face import (
    RIDGE,
    Face,
    bind,
    empty_face,
    newton_step,
    set_fixed,
    set_free,
    unbind,
)
from tangency.optimise.quadratic.factorisations import add_multiple, backward, copy, dot, multiply, project
from tangency.optimise.quadratic.polytope import SLACK, Pinned, Polytope

MOST_ANCHORS = 5
# Relative size below which a slope, a move or a distance to a corner is rounding error.
NOISE = 1e-13
# Steps without progress before choices go by lowest index (Bland's rule), which cannot cycle.
PATIENCE = 30
# A limit's price counts this many times a weight's gain. Under many groups, that saves up to half of the steps.
LIMITS_FIRST = 5
# The fine on a breach rises by up to this multiple, before the limits are taken to conflict.
HIGHEST_FINE = 1e8


class Found(NamedTuple):
    """Where each problem ended."""

    weights: Floats  # (problems, N)
    prices: Floats  # (problems, limits); a pinned row's comes first
    solved: Bools  # (problems,)

    @property
    def answers(self) -> Floats:
        return np.where(self.solved[:, None], self.weights, np.nan)


def minimise(
    hessians: Floats, gains: Floats, polytope: Polytope, starts: Floats, pinned: Pinned | None = None
) -> Found:
    """Minimise `w'Hw/2 - g'w` plus fees, for (B, N, N) Hessians with P gains each, from 1 or B `starts`."""
    if pinned is not None:
        polytope = polytope.with_row(pinned[0][0], 0.0)
    pins = gains[:0] if pinned is None else np.column_stack(pinned)
    hessians, gains, starts, pins = (  # any other type of array would be compiled for anew
        np.require(array, np.float64, ("C", "W")) for array in (hessians, gains, starts, pins)
    )
    (count, size), limits = gains.shape, len(polytope.low)
    found = Found(np.empty((count, size)), np.zeros((count, limits)), np.empty(count, np.bool_))
    face = empty_face(size, limits, budget.left())
    _minimise_each(hessians, gains, starts, pins, polytope, face, found)
    budget.spend(face.work[0])
    return found


@entry_point
def _minimise_each(
    hessians: Floats,
    gains: Floats,
    starts: Floats,
    pins: Floats,
    polytope: Polytope,
    face: Face,
    found: Found,
) -> None:
    size, weights, each = gains.shape[1], face.weights, len(gains) // max(1, len(hessians))
    for index in range(len(gains)):
        hessian, gain = hessians[index // each], gains[index]
        if index == 0 or (index % each == 0 and len(starts) > 1) or not found.solved[index - 1]:
            copy(starts[index // each % len(starts)], weights, size)
        total = dot(gain, weights, size)
        keeps_face = index % each > 0 and found.solved[index - 1]
        if len(pins):
            for i in range(size):
                keeps_face &= pins[index, i] == polytope.rows[0, i]
            if keeps_face and face.sides[0]:
                unbind(face.sides[0] * 0, face)  # a literal 0 would have it compiled twice
            copy(pins[index], polytope.rows[0], size)
            polytope.low[0] = polytope.high[0] = pins[index, size]
            total += dot(pins[index], pins[index], size + 1)
        sound = np.isfinite(total)
        for i in range(size):
            sound &= 0 < hessian[i, i] < np.inf
        if sound and not keeps_face:
            _take_face(hessian, polytope, face)
        found.solved[index] = sound and _descend(hessian, gain, polytope, face)
        copy(weights, found.weights[index], size)
        copy(face.prices, found.prices[index], len(face.sides) if sound else 0)


@inner
def _descend(hessian: Floats, gain: Floats, polytope: Polytope, face: Face) -> bool:
    """Move the weights to the optimum. What can block or be released is a weight, or N + a limit."""
    weights, size, limits = face.weights, len(gain), len(face.sides)
    scale, first_fine = _begin(hessian, gain, polytope, face)
    anchors, stalled, fine, kept = 0, 0, first_fine, 0
    is_breached = _is_breached(polytope, face)
    _pull(polytope, face, fine)

    for _ in range(1000 + 100 * (size + limits)):
        face.work[0] += 5 * size + (face.sizes[0] + 40) * (face.sizes[0] + limits + 12 * face.sizes[1]) / 4
        if face.work[0] > face.work[1]:
            break
        newton_step(face)
        length, blocker, rate = _first_block(polytope, face)
        stalled = 0 if _advance(face, length) > NOISE else stalled + 1
        if blocker >= size:
            side = face.breaches[blocker - size] or (1 if rate > 0 else -1)
            bind(blocker - size, side, 0.0, face)
        elif blocker >= 0:
            weights[face.free[blocker]] = face.corners[int(rate > 0), face.free[blocker]]
            set_fixed(blocker, face)
        if blocker >= 0:
            kept -= 1
            continue

        # This face's optimum is reached: release what holds the objective up, the more the better releases fared.
        _update_gradient(hessian, face)
        was_breached, is_breached = is_breached, _is_breached(polytope, face)
        tolerance = max(NOISE * scale, 10 * _price(polytope, face, fine))
        most, kept = 1 if stalled >= PATIENCE else max(1, 2 * kept), 0
        while kept < most and _release(hessian, polytope, face, tolerance, stalled >= PATIENCE):
            kept += 1
        if kept == 0 and is_breached:
            fine *= 100
            if fine > HIGHEST_FINE * first_fine:
                break
        elif kept == 0 and not was_breached:  # else one more step removes the rounding of the fines
            drift = 0.0
            for i in range(size):
                drift = max(drift, abs(weights[i] - face.anchor[i]))
                face.anchor[i] = weights[i]
            # The next round would move the answer by about the square of this one's drift.
            if anchors == MOST_ANCHORS or (anchors > 0 and drift < 1e-7):
                _snap(face)
                return True
            scale, anchors = _refresh(hessian, gain, polytope, face), anchors + 1
        _pull(polytope, face, fine)
    return False


@inner
def _take_face(hessian: Floats, polytope: Polytope, face: Face) -> None:
    """Clip the weights, and free those that are off their corners. No limit binds yet."""
    weights = face.weights
    face.sizes[:], face.sides[:] = 0, 0
    for i in range(len(weights)):
        weights[i] = min(max(weights[i], polytope.lower[i]), polytope.upper[i])
        is_free = polytope.lower[i] < weights[i] < polytope.upper[i] and face.work[0] <= face.work[1]
        for centre in polytope.centres:
            is_free &= centre[i] != weights[i]
        if is_free:
            set_free(i, is_free, hessian, polytope, face)


@inner
def _begin(hessian: Floats, gain: Floats, polytope: Polytope, face: Face) -> tuple[float, float]:
    """Find which other limits bind or are broken. Returns the size of the gradient's terms, and a fine."""
    riskiest = 0.0
    for i in range(len(gain)):
        face.anchor[i], riskiest = 0.0, max(riskiest, hessian[i, i])
    scale = _refresh(hessian, gain, polytope, face)
    for r in range(len(face.sides)):
        over, under = face.levels[r] - polytope.high[r], polytope.low[r] - face.levels[r]
        side = 1 if over > under else -1
        face.breaches[r] = side * (max(over, under) > SLACK and not face.sides[r])
        if not face.sides[r] and -NOISE <= max(over, under) <= SLACK and face.work[0] <= face.work[1]:
            bind(r, side, 1e-6, face)
    return scale or riskiest, scale + riskiest


@inner
def _refresh(hessian: Floats, gain: Floats, polytope: Polytope, face: Face) -> float:
    """Compute the gradient and each limit's level afresh. Returns the size of the gradient's terms."""
    weights, size, risk, reward = face.weights, len(gain), 0.0, 0.0
    for i in range(size):
        face.gradient[i], face.priced[i] = -RIDGE * hessian[i, i] * face.anchor[i] - gain[i], 0.0
        risk, reward = risk + hessian[i, i] * abs(weights[i]), max(reward, abs(gain[i]))
    _update_gradient(hessian, face)
    for r, row in enumerate(polytope.rows):
        face.levels[r] = dot(row, weights, size)
    for c, centre in enumerate(polytope.centres):
        distance = 0.0
        for i in range(size):
            distance, reward = distance + abs(weights[i] - centre[i]), max(reward, polytope.fees[c, i])
        face.levels[len(polytope.rows) + c] = distance
    return risk + reward


@inner
def _update_gradient(hessian: Floats, face: Face) -> None:
    for i in range(len(hessian)):
        move = face.weights[i] - face.priced[i]
        if move != 0:
            face.gradient[i] += RIDGE * hessian[i, i] * move
            add_multiple(face.gradient, hessian[i], move, len(hessian))
            face.priced[i] = face.weights[i]
            face.work[0] += len(hessian) / 4


@inner
def _pull(polytope: Polytope, face: Face, fine: float) -> None:
    """The steepest descent of the free weights: of the quadratic, the fees and the fines."""
    count = face.sizes[0]
    for k in range(count):
        i = face.free[k]
        face.pull[k] = -face.gradient[i]
        for c in range(len(polytope.centres)):
            face.pull[k] -= polytope.fees[c, i] * face.slopes[i, len(polytope.rows) + c]
    for r, breach in enumerate(face.breaches):
        for k in range(count if breach else 0):
            face.pull[k] -= breach * fine * face.slopes[face.free[k], r]


@inner
def _first_block(polytope: Polytope, face: Face) -> tuple[float, int, float]:
    """The share of the step that can be taken, what stops it (a free weight's place, or N + a limit), and how."""
    count, limits = face.sizes[0], len(face.sides)
    step, free, length, blocker, blocked_rate, negligible = face.step, face.free, 1.0, -1, 0.0, NOISE
    face.rates[:] = 0.0
    for k in range(count):
        negligible = max(negligible, 100 * NOISE * abs(step[k]))
        add_multiple(face.rates, face.slopes[free[k]], step[k], limits)
    for r in range(limits):
        rate, breach = face.rates[r], face.breaches[r]
        if face.sides[r] == 0 and abs(rate) > negligible and rate * breach <= 0:
            at_top = breach > 0 if breach else rate > 0
            room = max(0.0, ((polytope.high[r] if at_top else polytope.low[r]) - face.levels[r]) / rate)
            if room < length:
                length, blocker, blocked_rate = room, len(free) + r, rate
    for k in range(count):
        if abs(step[k]) > negligible:
            room = max(0.0, (face.corners[int(step[k] > 0), free[k]] - face.weights[free[k]]) / step[k])
            if room < length or (room == length and 0 <= blocker < count and free[k] < free[blocker]):
                length, blocker, blocked_rate = room, k, step[k]
    return length, blocker, blocked_rate


@inner
def _advance(face: Face, length: float) -> float:
    """Take this share of the step, which leaves the rest of the pull. Returns the largest move."""
    largest = 0.0
    for k in range(face.sizes[0]):
        face.weights[face.free[k]] += length * face.step[k]
        largest = max(largest, length * abs(face.step[k]))
    multiply(face.pull, 1 - length, face.sizes[0])
    add_multiple(face.levels, face.rates, length, len(face.sides))
    return largest


@inner
def _price(polytope: Polytope, face: Face, fine: float) -> float:
    """Find the limits' prices, and each fixed weight's gains. Returns the rounding error left in them."""
    count, rank = face.sizes[0], face.sizes[1]
    _pull(polytope, face, fine)
    project(face.plain, rank, face.pull, count, face.shares)
    backward(face.plain.triangle, face.shares, rank)
    for r, breach in enumerate(face.breaches):
        face.prices[r] = breach * fine
    for r in range(rank):
        face.prices[face.binding[r]] = face.shares[r]
    weights, fall, rise, size = face.weights, face.gains[0], face.gains[1], len(face.weights)
    copy(face.gradient, fall, size)
    for r, row in enumerate(polytope.rows):
        if face.prices[r] != 0:
            add_multiple(fall, row, face.prices[r], size)
    for i in range(size):
        rise[i] = -fall[i]
    for c, centre in enumerate(polytope.centres):
        for i in range(size):
            price = face.prices[len(polytope.rows) + c] + polytope.fees[c, i]
            fall[i] -= price if weights[i] <= centre[i] else -price
            rise[i] -= price if weights[i] >= centre[i] else -price
    for i in range(size):
        fall[i] *= weights[i] > polytope.lower[i]
        rise[i] *= weights[i] < polytope.upper[i]
    error = 0.0
    for k in range(count):
        fall[face.free[k]] = rise[face.free[k]] = 0.0
        error = max(error, abs(face.pull[k]))
    return error


@inner
def _release(hessian: Floats, polytope: Polytope, face: Face, tolerance: float, first_will_do: bool) -> bool:
    """Release what pays best, if anything pays."""
    best, choice, size = tolerance, -1, len(face.weights)
    for r in range(len(face.sides)):
        benefit = -LIMITS_FIRST * face.sides[r] * face.prices[r]
        if benefit > max(best, LIMITS_FIRST * tolerance) and polytope.low[r] < polytope.high[r]:
            best, choice = np.inf if first_will_do else benefit, size + r
    for i in range(size):
        benefit = max(face.gains[0, i], face.gains[1, i])
        if benefit > best:
            best, choice = np.inf if first_will_do else benefit, i
    if choice >= size:
        unbind(choice - size, face)
    elif choice >= 0:
        set_free(choice, face.gains[1, choice] > tolerance, hessian, polytope, face)
        face.gains[0, choice] = face.gains[1, choice] = 0.0
    return choice >= 0


@inner
def _is_breached(polytope: Polytope, face: Face) -> bool:
    """Whether any limit is still broken. One that repeats others is met along with them, without blocking."""
    found = False
    for r in range(len(face.sides)):
        face.breaches[r] *= not polytope.low[r] - SLACK <= face.levels[r] <= polytope.high[r] + SLACK
        found |= face.breaches[r] != 0
    return found


@inner
def _snap(face: Face) -> None:
    for i in face.free[: face.sizes[0]]:
        if face.weights[i] < face.corners[0, i] + NOISE:
            face.weights[i] = face.corners[0, i]
        elif face.weights[i] > face.corners[1, i] - NOISE:
            face.weights[i] = face.corners[1, i]
