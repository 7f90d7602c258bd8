"""An active-set solver for `phi'(G + ridge I)phi/2 - b'phi + tau |phi|_1`.

Every step lowers the objective, and a fit is accepted only once its own gradient shows that it is optimal.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tangency.arrays import Floats
from tangency.strategies.elastic_net.compiling import inlined, step
from tangency.strategies.elastic_net.lanes import (
    SPAN,
    aligned_copy,
    aligned_zeros,
    load,
    replace,
    store,
    total,
    width_of,
    zeros,
)

GRADIENT_TOLERANCE = 1e-12
"""Relative to a column's size. At 1e-9 the ridge floor would no longer split identical columns."""

ROUNDING = 1e-15
"""The relative error of a short sum of products."""

_STEPS_PER_COLUMN = 200


class Regression(NamedTuple):
    gram: Floats  # (K, width) G
    moment: Floats  # (width,) b
    scale: Floats  # (width,) each column's root mean square
    positive: bool


class Fit(NamedTuple):
    """A fit, which is also the start of the next one.

    `factor` has a row for each active column, in `order`. With `L L'` the active block of `G + ridge I`,
    it holds `-L^-1` in the active columns and `L^-1 G` in the others.
    """

    phi: Floats  # (width,)
    gradient: Floats  # (width,) b - (G + ridge I) phi
    signs: Floats  # (width,) 0 where inactive
    factor: Floats  # (K, width)
    order: NDArray[np.uint32]  # (K,) unsigned, which spares numba its test for negative indices
    direction: Floats  # (width,) scratch
    weights: Floats  # (width,) scratch


def pose(z: Floats, divisor: int, positive: bool) -> Regression:
    z = np.ascontiguousarray(z, np.float64)  # BLAS rounds differently in another memory order
    size, width = z.shape[1], width_of(z.shape[1])
    gram, moment = z.T @ z / divisor, np.ones(len(z)) @ z / divisor
    if not np.isfinite(gram).all():
        raise ValueError("The Elastic Net needs finite returns.")
    scale = np.sqrt(gram.diagonal())
    return Regression(
        aligned_copy(gram, size, width),
        aligned_copy(moment, width),
        aligned_copy(scale, width),
        bool(positive),
    )


def zero_solution(size: int) -> Fit:
    memory = aligned_zeros(size + 5, width_of(size))
    phi, gradient, signs, direction, weights = memory[size:]
    return Fit(phi, gradient, signs, memory[:size], np.zeros(size, np.uint32), direction, weights)


@step
def solve(problem: Regression, ridge: float, tau: float, fit: Fit) -> int:
    """Move `fit` to the optimum, and return how many columns are active there."""
    rank = _factorise(problem, ridge, fit)
    _update_gradient(problem, ridge, fit, rank)
    for _ in range(_STEPS_PER_COLUMN * len(problem.gram)):
        blocking = _newton_step(tau, fit, rank)
        if blocking >= 0:
            _deactivate(problem, fit, rank, blocking)
            rank -= 1
        tolerance = _update_gradient(problem, ridge, fit, rank)
        if blocking >= 0 or not _is_stationary(problem, tau, tolerance, fit, rank):
            continue
        entering = _steepest_inactive(problem, tau, tolerance, fit)
        if entering < 0:
            return rank
        fit.signs[entering] = math.copysign(1.0, fit.gradient[entering])
        _extend_factor(problem, ridge, fit, rank, entering)
        rank += 1
    raise ArithmeticError("The Elastic Net did not converge.")


@inlined
def _factorise(problem: Regression, ridge: float, fit: Fit) -> int:
    """Factor the columns that have a sign, and return how many do."""
    rank = 0
    for j in range(len(problem.gram)):
        fit.order[rank] = j
        rank += fit.signs[j] != 0
    for k in range(rank):
        _extend_factor(problem, ridge, fit, k, fit.order[k])
    return rank


@inlined
def _extend_factor(problem: Regression, ridge: float, fit: Fit, rank: int, j: int) -> None:
    """One step of Cholesky's method, which makes column j the last active one."""
    factor, diagonal = fit.factor, problem.gram[j, j]
    pivot = diagonal + ridge
    for k in range(rank):
        fit.weights[k] = factor[k, j]
        pivot -= factor[k, j] ** 2
    inverse_root = 1 / math.sqrt(max(pivot, ridge, ROUNDING * diagonal))
    for at in range(0, factor.shape[1], SPAN):
        row = load(problem.gram, (j, at), SPAN)
        for k in range(rank):
            row = replace(row, fit.order[k] - at, 0.0)
        for k in range(rank):
            earlier = load(factor, (k, at), SPAN)
            row -= earlier * fit.weights[k]
            store(factor, (k, at), replace(earlier, j - at, 0.0))
        store(factor, (rank, at), replace(row, j - at, -1.0) * inverse_root)
    fit.order[rank] = j


@step
def _deactivate(problem: Regression, fit: Fit, rank: int, position: int) -> None:
    """Drop a column, by rotating it into the factor's last row."""
    factor, j = fit.factor, fit.order[position]
    fit.phi[j] = fit.signs[j] = 0.0
    for k in range(position, rank - 1):
        length = math.sqrt(factor[k, j] ** 2 + factor[k + 1, j] ** 2)
        sine, cosine = factor[k, j] / length, factor[k + 1, j] / length
        for at in range(0, factor.shape[1], SPAN):
            upper, lower = load(factor, (k, at), SPAN), load(factor, (k + 1, at), SPAN)
            store(factor, (k, at), upper * cosine - lower * sine)
            store(factor, (k + 1, at), upper * sine + lower * cosine)
        fit.order[k] = fit.order[k + 1]
    for k in range(rank - 1):
        factor[k, j] = 0.0
        for i in range(k + 1):
            factor[k, j] -= factor[k, fit.order[i]] * problem.gram[j, fit.order[i]]


@inlined
def _update_gradient(problem: Regression, ridge: float, fit: Fit, rank: int) -> float:
    """Recompute the gradient from scratch, and return how exactly it can be known."""
    size = zeros(SPAN)
    for at in range(0, len(fit.phi), SPAN):
        phi = load(fit.phi, at, SPAN)
        gradient = load(problem.moment, at, SPAN) - phi * ridge
        for k in range(rank):
            gradient -= load(problem.gram, (fit.order[k], at), SPAN) * fit.phi[fit.order[k]]
        store(fit.gradient, at, gradient)
        size += abs(phi) * load(problem.scale, at, SPAN)
    return max(GRADIENT_TOLERANCE, ROUNDING * float(total(size)))


@inlined
def _newton_step(tau: float, fit: Fit, rank: int) -> int:
    """Head for the optimum under the present signs. Returns the position that hits zero first, or -1."""
    _newton_direction(tau, fit, rank)
    length, blocking = 1.0, -1
    for k in range(rank):
        j = fit.order[k]
        if fit.signs[j] * (fit.phi[j] + length * fit.direction[j]) < 0:
            length, blocking = -fit.phi[j] / fit.direction[j], k
    for at in range(0, len(fit.phi), SPAN):
        signs = load(fit.signs, at, SPAN)
        moved = load(fit.phi, at, SPAN) + load(fit.direction, at, SPAN) * length
        # Where two columns hit zero together, rounding can carry one past it.
        store(fit.phi, at, signs * max(signs * moved, 0.0))
    return blocking


@inlined
def _newton_direction(tau: float, fit: Fit, rank: int) -> None:
    for k in range(rank):
        product = zeros(SPAN)
        for at in range(0, len(fit.phi), SPAN):
            signs = load(fit.signs, at, SPAN)
            residual = load(fit.gradient, at, SPAN) * abs(signs) - signs * tau
            product += load(fit.factor, (k, at), SPAN) * residual
        fit.weights[k] = total(product)
    for at in range(0, len(fit.phi), SPAN):
        direction = zeros(SPAN)
        for k in range(rank):
            direction += load(fit.factor, (k, at), SPAN) * fit.weights[k]
        store(fit.direction, at, direction * abs(load(fit.signs, at, SPAN)))


@inlined
def _is_stationary(problem: Regression, tau: float, tolerance: float, fit: Fit, rank: int) -> bool:
    stationary = True
    for k in range(rank):
        j = fit.order[k]
        stationary &= abs(fit.gradient[j] - tau * fit.signs[j]) <= tolerance * problem.scale[j]
    return stationary


@inlined
def _steepest_inactive(problem: Regression, tau: float, tolerance: float, fit: Fit) -> int:
    """The inactive column whose gradient is furthest past tau, or -1."""
    steepest, worst = -1, 0.0
    for j in range(len(problem.gram)):
        pull = fit.gradient[j] if problem.positive else abs(fit.gradient[j])
        excess = pull - tau - tolerance * problem.scale[j]
        if excess > worst and fit.signs[j] == 0:
            steepest, worst = j, excess
    return steepest
