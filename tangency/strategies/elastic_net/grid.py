"""Fits over a grid of penalties.

A fit on m rows minimises `|1 - z phi|^2/(2m) + lambda (alpha |phi|_1 + (1 - alpha) |phi|^2/2)`,
over `phi >= 0` if `positive`. A fit that cannot be shown to be optimal raises `ArithmeticError`.
"""

from dataclasses import dataclass

import numpy as np

from tangency.arrays import Bools, Floats, Ints, compiled, entry_point
from tangency.strategies.elastic_net.copies import evened
from tangency.strategies.elastic_net.held_out import Workspace, empty_workspace, hold_out_each_row
from tangency.strategies.elastic_net.sample import Sample, lay_out
from tangency.strategies.elastic_net.solver import (
    GRADIENT_TOLERANCE,
    Fit,
    Regression,
    pose,
    solve,
    zero_solution,
)

RIDGE_FLOOR = 1e-9
"""The least `lambda (1 - alpha)`: it makes the fit unique when columns are identical."""


@dataclass(frozen=True)
class GridFit:
    """The n held-out returns `z_t'phi / |sum(phi/sd)|` at each of P grid points."""

    mean: Floats  # (P,) NaN where not usable
    variance: Floats  # (P,) divisor n - 1; NaN where not usable
    usable: Bools  # (P,) False where a left-out fit has sum(phi/sd) = 0, or the fit on all rows is 0


def leave_one_out(
    z: Floats, sd: Floats, alphas: Floats, lambdas: Floats, *, positive: bool = False
) -> GridFit:
    """Cross-validate `z` (n, K), already divided by `sd`, at `alphas` (A,) by `lambdas` (A, L)."""
    ridges, taus = _penalties(alphas[:, None], lambdas)
    sample = lay_out(z, sd, ridges.min(), positive)
    points = np.flatnonzero(taus < _least_tau_for_zero(sample))
    mean, variance = np.full((2, len(taus)), np.nan)
    _cross_validate(sample, ridges, taus, points, empty_workspace(sample), mean, variance)
    return GridFit(mean, variance, ~np.isnan(mean))


def fit(z: Floats, alphas: Floats, lambdas: Floats, *, positive: bool = False) -> Floats:
    """phi (Q, K) on all rows of `z` (n, K), at the paired points `alphas` (Q,) and `lambdas` (Q,)."""
    ridges, taus = _penalties(alphas, lambdas)
    problem, phi = pose(z, len(z), positive), np.empty((len(taus), z.shape[1]))
    _fit_each(problem, ridges, taus, zero_solution(z.shape[1]), phi)
    return evened(phi, z, problem)


def _penalties(alphas: Floats, lambdas: Floats) -> tuple[Floats, Floats]:
    """The ridge and lasso parts, flat."""
    ridges, taus = np.maximum(lambdas * (1.0 - alphas), RIDGE_FLOOR), lambdas * alphas
    if not (np.isfinite(ridges) & (taus >= 0)).all():
        raise ValueError("The Elastic Net's penalties must be finite and not negative.")
    return ridges.ravel(), taus.ravel().astype(np.float64)


def _least_tau_for_zero(sample: Sample) -> float:
    """From here up the fit on all rows is 0. The margin keeps a grid's first lambda out despite rounding."""
    problem = sample.problem
    means = problem.moment / (1 + sample.share)
    pulls = means if problem.positive else np.abs(means)
    return float((pulls - GRADIENT_TOLERANCE * problem.scale).max())


@entry_point
def _fit_each(problem: Regression, ridges: Floats, taus: Floats, solution: Fit, phi: Floats) -> None:
    for point in range(len(taus)):
        solve(problem, ridges[point], taus[point], solution)
        for j in range(phi.shape[1]):
            phi[point, j] = solution.phi[j]


@entry_point
def _cross_validate(
    sample: Sample,
    ridges: Floats,
    taus: Floats,
    points: Ints,
    work: Workspace,
    mean: Floats,
    variance: Floats,
) -> None:
    fitted, exposures = work.held_out
    for point in points:
        noise = hold_out_each_row(sample, ridges[point], taus[point], work)
        mean[point], variance[point] = _moments(fitted, exposures, len(sample.rows), noise)


@compiled
def _moments(fitted: Floats, exposures: Floats, n: int, noise: float) -> tuple[float, float]:
    """Mean and variance of the first n returns, which overwrite `fitted`. NaN if an exposure is zero."""
    total, zero_exposures = 0.0, 0
    for t in range(n):
        zero_exposures += abs(exposures[t]) <= noise
        fitted[t] /= abs(exposures[t])
        total += fitted[t]
    mean, squares = total / n, 0.0
    for t in range(n):
        squares += (fitted[t] - mean) ** 2
    return (np.nan, np.nan) if zero_exposures else (mean, squares / (n - 1))
