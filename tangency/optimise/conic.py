"""Any programme, by Clarabel's interior-point method."""

from typing import Any

import numpy as np
from scipy import sparse

from tangency.arrays import Floats
from tangency.optimise.affine import Affine
from tangency.optimise.programme import InfeasibleError, Programme, SolverError, UnboundedError

# The gap and the residuals that are aimed for, and those that still count when progress stops.
AIM, ENOUGH = 1e-12, 1e-8
# What to change, in turn, when the method stalls.
ATTEMPTS: tuple[dict[str, Any], ...] = (
    {},
    {"max_step_fraction": 0.9, "static_regularization_constant": 1e-10},
    {"max_step_fraction": 0.8, "equilibrate_enable": False},
)


def minimise(programme: Programme) -> Floats:
    """The best values of all the variables."""
    for part in programme.squares:
        programme.rows.append((programme.variables(len(part)) - part, True))
    while True:
        point, bounded = _run(programme)
        if not programme.refine(point):
            if not bounded:
                raise UnboundedError
            return point


def _run(programme: Programme) -> tuple[Floats, bool]:
    """The optimum over the rows so far and True, or a direction of endless gain and False."""
    import clarabel

    count = len(programme.lower)
    slopes, curvatures = programme.slopes(), np.zeros(count)
    curvatures[count - sum(map(len, programme.squares)) :] = 2
    scale = max(np.abs(slopes).max(), curvatures.max()) or 1.0
    constraints = _constraints(programme)
    for changes in ATTEMPTS:
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = AIM
        settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = settings.reduced_tol_feas = ENOUGH
        for name, value in changes.items():
            setattr(settings, name, value)
        hessian = sparse.diags_array(curvatures / scale, format="csc")
        answer = clarabel.DefaultSolver(hessian, slopes / scale, *constraints, settings).solve()
        status = str(answer.status).removeprefix("Almost")
        if status == "PrimalInfeasible":
            raise InfeasibleError
        if status in ("Solved", "DualInfeasible"):
            return np.array(answer.x), status == "Solved"
    raise SolverError(f"Clarabel stopped with {answer.status}.")


def _constraints(programme: Programme) -> tuple[sparse.csc_array, Floats, list[Any]]:
    """Clarabel's A, b and cones, for `b - A x` in the cones."""
    import clarabel

    lower, upper = programme.lower, programme.upper
    variables, pinned = Affine.picking(np.arange(len(lower))), lower == upper
    equal = [(variables - lower)[np.flatnonzero(pinned)], *(rows for rows, just in programme.rows if just)]
    positive = [
        (variables - lower)[np.flatnonzero(~pinned & np.isfinite(lower))],
        (-variables + upper)[np.flatnonzero(~pinned & np.isfinite(upper))],
        *(rows for rows, just in programme.rows if not just),
    ]
    blocks = [(equal, 1), (positive, 1)]
    cones = [clarabel.ZeroConeT(sum(map(len, equal))), clarabel.NonnegativeConeT(sum(map(len, positive)))]
    for kind, parts, each in programme.cones:
        count = len(parts[0]) if each else 1
        size = sum(map(len, parts)) // count
        cones += [clarabel.SecondOrderConeT(size) if kind == "norm" else clarabel.ExponentialConeT()] * count
        blocks.append((parts, count))
    entries, constants, first = [], [], 0
    for parts, count in blocks:
        # The rows of each cone must be neighbours.
        places = np.arange(sum(map(len, parts))).reshape(count, -1).T.ravel()
        for part, rows in zip(
            parts, np.split(first + places, np.cumsum([len(p) for p in parts])), strict=False
        ):
            row, column = np.nonzero(part.dense)
            entries.append((rows[row], column, part.dense[row, column]))
            entries += [(rows, picked, factors) for picked, factors in part.picks]
        constants.append(np.concatenate([part.constant for part in parts])[np.argsort(places)])
        first += len(places)
    row, column, values = map(np.concatenate, zip(*entries, strict=True))
    matrix = sparse.csc_array((-values, (row, column)), shape=(first, len(lower)))
    matrix.eliminate_zeros()
    return matrix, np.concatenate(constants), cones
