"""What the left-out fits at one grid point share: the fit on all rows, and how it responds to a change."""

from typing import NamedTuple

from tangency.arrays import Floats
from tangency.strategies.elastic_net.compiling import inlined
from tangency.strategies.elastic_net.lanes import (
    SPAN,
    Lanes,
    aligned_zeros,
    load,
    replace,
    store,
    total,
    width_of,
    zeros,
)
from tangency.strategies.elastic_net.sample import Sample
from tangency.strategies.elastic_net.solver import (
    GRADIENT_TOLERANCE,
    ROUNDING,
    Fit,
    Regression,
    solve,
    zero_solution,
)


class Tableau(NamedTuple):
    fit: Fit
    swept: Floats  # (K, width) G + ridge I, swept on the active columns
    diagonal: Floats  # (width,) of `swept`
    values: Floats  # (width,) coefficients where active, gradients elsewhere
    limits: Floats  # (width,) the largest gradient that leaves a column inactive
    safe_reach: Floats  # (width,) a row that reaches no further than this cannot upset the column
    exposures: Floats  # (width,) sum(phi/sd) of each row of the factor


class Point(NamedTuple):
    ridge: float
    tau: float
    rank: int
    exposure: float  # sum(phi/sd)
    noise: float  # an exposure no larger than this is zero but for rounding
    tableau: Tableau


def empty_tableau(size: int) -> Tableau:
    memory = aligned_zeros(size + 5, width_of(size))
    return Tableau(zero_solution(size), memory[:size], *memory[size:])


@inlined
def violation(value: Lanes, sign: Lanes, limit: Lanes, positive: bool) -> Lanes:
    """Above 0 where a coefficient has lost its sign, or an inactive gradient is past its limit."""
    pull = value if positive else abs(value)
    return (1.0 - abs(sign)) * (pull - limit) - sign * value


@inlined
def move_to(tableau: Tableau, sample: Sample, ridge: float, tau: float) -> Point:
    rank = solve(sample.problem, ridge, tau, tableau.fit)
    _sweep(tableau, sample.problem, ridge, rank)
    _measure_margins(tableau, sample.problem, tau)
    for k in range(rank):
        tableau.exposures[k] = active_dot(tableau.fit.factor[k], tableau.fit.signs, sample.inverse_sd)
    exposure = active_dot(tableau.fit.phi, tableau.fit.signs, sample.inverse_sd)
    return Point(ridge, tau, rank, exposure, _exposure_noise(tableau, sample, rank), tableau)


@inlined
def active_dot(values: Floats, signs: Floats, weights: Floats) -> float:
    product = zeros(SPAN)
    for at in range(0, len(signs), SPAN):
        product += load(values, at, SPAN) * abs(load(signs, at, SPAN)) * load(weights, at, SPAN)
    return float(total(product))


@inlined
def _sweep(tableau: Tableau, problem: Regression, ridge: float, rank: int) -> None:
    signs, factor = tableau.fit.signs, tableau.fit.factor
    for at in range(0, len(signs), SPAN):  # outermost, so that one strip of the factor stays in the cache
        for j in range(len(problem.gram)):
            row = replace(load(problem.gram, (j, at), SPAN), j - at, problem.gram[j, j] + ridge)
            row *= (1.0 - abs(load(signs, at, SPAN))) * (1 - abs(signs[j]))
            for k in range(rank):
                row -= load(factor, (k, at), SPAN) * factor[k, j]
            store(tableau.swept, (j, at), row)
    for j in range(len(problem.gram)):
        tableau.diagonal[j] = tableau.swept[j, j]


@inlined
def _measure_margins(tableau: Tableau, problem: Regression, tau: float) -> None:
    fit = tableau.fit
    for at in range(0, len(fit.phi), SPAN):
        signs, scale = load(fit.signs, at, SPAN), load(problem.scale, at, SPAN)
        values = load(fit.phi, at, SPAN) + load(fit.gradient, at, SPAN) * (1.0 - abs(signs))
        limits = tau + GRADIENT_TOLERANCE * scale
        margin = max(0.0 - violation(values, signs, limits, problem.positive), 0.0)
        response = abs(load(tableau.diagonal, at, SPAN)) + ROUNDING * scale * scale
        store(tableau.values, at, values)
        store(tableau.limits, at, limits)
        # Padding gets infinity or NaN here, and nothing reaches past either.
        store(tableau.safe_reach, at, margin * margin / response)


@inlined
def _exposure_noise(tableau: Tableau, sample: Sample, rank: int) -> float:
    """How far the rounding of the gradient can move sum(phi/sd)."""
    fit, size, sensitivity = tableau.fit, 0.0, 0.0
    for k in range(rank):
        j = fit.order[k]
        size += abs(fit.phi[j]) * sample.problem.scale[j]
        sensitivity += (
            abs(active_dot(tableau.swept[j], fit.signs, sample.inverse_sd)) * sample.problem.scale[j]
        )
    return ROUNDING * size * sensitivity
