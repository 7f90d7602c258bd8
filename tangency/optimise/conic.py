"""Any programme, by Clarabel's interior-point method."""

from contextlib import suppress
from typing import Any

import numpy as np
import scipy

from tangency import budget
from tangency.arrays import Bools, Floats
from tangency.optimise.affine import Affine
from tangency.optimise.programme import (
    HUGE,
    NO_ANSWER,
    InfeasibleError,
    Programme,
    SolverError,
    UnboundedError,
)

# Each attempt: the gap and residuals that it aims for, and other settings. Near the limit of precision the
# iterates may get worse again, so later attempts stop sooner.
ATTEMPTS: tuple[tuple[float, dict[str, Any]], ...] = (
    (1e-12, {}),
    (1e-10, {"max_step_fraction": 0.9, "static_regularization_constant": 1e-10}),
    (1e-9, {"max_step_fraction": 0.8, "equilibrate_enable": False}),
    (1e-9, {"max_step_fraction": 0.9, "static_regularization_constant": 1e-6}),  # where many answers tie
    (1e-8, {"max_step_fraction": 0.9}),
)
ENOUGH = 1e-9  # when progress stops short of the aim
DOUBT = 1e-7  # the most that the dual residuals may be worth, as a share of the objective
ASSETS_A_ROUND = 40
WORTH_PRICING = 1e7  # operations an iteration
MOST_ITERATIONS = 200
MOST_NEWTON_STEPS = 80
# Clarabel's gap is absolute for an objective below 1, so one below this is scaled up and solved again.
SMALL = 1e-3


def minimise(programme: Programme) -> Floats:
    """The best values of all the variables."""
    first = len(programme.lower)
    for part in programme.squares:
        programme.rows.append((programme.variables(len(part)) - part, True))
    slopes = programme.slopes()
    curvatures = np.where(np.arange(len(slopes)) < first, 0.0, 2.0)
    # Leaving assets out pays only where rows are dense and many, and a logarithm holds every asset anyway.
    kept = programme.likely(ASSETS_A_ROUND)
    if programme.logs is not None or _operations(programme, programme.assets) < WORTH_PRICING:
        kept[: programme.assets] = True
    if programme.logs is not None:
        return _newton(programme, programme.logs, slopes, curvatures, kept)
    scale = float(np.maximum(np.abs(slopes), curvatures).max()) or 1.0
    point = _refined(programme, slopes / scale, curvatures / scale, kept)
    if (value := abs(float((slopes + curvatures * point / 2) @ point))) < SMALL * scale:
        scale = max(value, 1e-6 * scale)
        with suppress(*NO_ANSWER):
            point = _refined(programme, slopes / scale, curvatures / scale, kept)
    return point


def _newton(programme: Programme, logs: Floats, slopes: Floats, curvatures: Floats, kept: Bools) -> Floats:
    """With each logarithm replaced by its parabola at the last answer, until that no longer moves.

    Exponential cones would do it in one solve, but stall at about half the digits.
    """
    held = np.flatnonzero(logs)
    shares = centre = logs[held]
    for _ in range(MOST_NEWTON_STEPS):
        slopes[held], curvatures[held] = -2 * shares / centre, shares / centre**2
        point = _refined(programme, slopes, curvatures, kept)
        if shares @ (point[held] / centre - 1) ** 2 < 1e-11:
            return point
        centre = np.maximum(point[held], centre / 4)
        if (centre / shares).min() < 1e-6:
            raise InfeasibleError  # the limits leave some asset no positive weight
        if centre.sum() > HUGE:
            raise UnboundedError
    raise SolverError("Newton's method did not settle.")


def _refined(programme: Programme, slopes: Floats, curvatures: Floats, kept: Bools) -> Floats:
    """Solve on the `kept` variables, with the others at 0, and add rows and variables until none is missing."""
    while True:
        for part in _blocks(programme):
            for variables, _ in part.picks:
                kept[variables[variables >= programme.assets]] = True
        each = _operations(programme, int(kept[: programme.assets].sum()))
        budget.spend(5e5 + 3 * each + 30 * sum(part.dense.size for part in _blocks(programme)))
        matrix, constants, cones = _constraints(programme, kept)
        status, values, prices = _run(
            slopes[kept], curvatures[kept], (matrix[:, kept], constants, cones), each
        )
        point = np.zeros(len(kept))
        point[kept] = values
        if status == "DualInfeasible":
            if not programme.refine(point / np.abs(point).max()):
                raise UnboundedError
            continue
        if status != "Solved" and kept.all():
            raise InfeasibleError if status == "PrimalInfeasible" else SolverError(f"Clarabel gave {status}.")
        if status not in ("Solved", "PrimalInfeasible"):
            kept[:] = True
            continue
        # A proof of infeasibility is priced as an optimum is, but with no objective.
        reduced = prices @ matrix + slopes if status == "Solved" else prices @ matrix / np.abs(prices).max()
        gaining = np.flatnonzero((reduced < -1e-11) & ~kept & (programme.upper > 0))
        most = max(ASSETS_A_ROUND, int(kept[: programme.assets].sum()))
        kept[gaining[reduced[gaining].argsort(kind="stable")[:most]]] = True
        if status == "PrimalInfeasible" and not len(gaining):
            raise InfeasibleError
        if status == "Solved" and not programme.refine(point) and not len(gaining):
            return point


def _run(
    slopes: Floats, curvatures: Floats, constraints: tuple[Any, ...], each: float
) -> tuple[str, Floats, Floats]:
    """Clarabel's status, and its primal and dual values; `each` is the cost of an iteration."""
    import clarabel

    hessian = scipy.sparse.diags_array(curvatures, format="csc")
    for aim, changes in ATTEMPTS:
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.max_iter = budget.steps(each, MOST_ITERATIONS)
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = aim
        settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = settings.reduced_tol_feas = ENOUGH
        settings.reduced_tol_infeas_rel = 1e-7
        for name, value in changes.items():
            setattr(settings, name, value)
        answer = clarabel.DefaultSolver(hessian, slopes, *constraints, settings).solve()
        budget.spend(each * answer.iterations)
        status, point, prices = (
            str(answer.status).removeprefix("Almost"),
            np.array(answer.x),
            np.array(answer.z),
        )
        if status in ("InsufficientProgress", "NumericalError"):
            # Near the end Clarabel's own slacks may drift from `b - A x`, while x and the prices are right.
            gap = abs(answer.obj_val - answer.obj_val_dual) / max(abs(answer.obj_val), 1)
            status = "Solved" if gap <= ENOUGH and _breach(point, *constraints) <= ENOUGH / 10 else status
        if status == "Solved":
            # Clarabel's residuals are relative to the variables, so huge ones can hide a wrong objective.
            doubt = np.abs(curvatures * point + slopes + prices @ constraints[0]) @ np.abs(point)
            status = status if doubt <= DOUBT * max(abs(answer.obj_val), 1) else "Inexact"
        if status in ("Solved", "PrimalInfeasible", "DualInfeasible"):
            break
    return status, point, prices


def _breach(point: Floats, matrix: "scipy.sparse.csc_array", constants: Floats, cones: list[Any]) -> float:
    """How far `b - A x` is outside the cones: the zero cone, the positive one, and then second-order cones."""
    ends = np.cumsum([cone.dim for cone in cones])
    equal, positive, rest = np.split(constants - matrix @ point, ends[:2])
    heads = ends[1:-1] - ends[1]
    tops = rest[heads]
    rest[heads] = 0
    norms = np.sqrt(np.add.reduceat(rest**2, heads)) if len(heads) else tops
    return float(np.concatenate([np.abs(equal), -positive, norms - tops]).max(initial=0))


def _blocks(programme: Programme) -> list[Affine]:
    return [rows for rows, _ in programme.rows] + [part for cones in programme.cones for part in cones.parts]


def _operations(programme: Programme, assets: int) -> float:
    """Of one iteration on so many assets, which factorises the dense rows."""
    blocks = _blocks(programme)
    dense = sum(len(block) for block in blocks if block.dense.size)
    return 1e3 * (assets + 2 * sum(map(len, blocks))) + dense * assets * (100 + min(dense, assets) / 4)


def _constraints(programme: Programme, kept: Bools) -> tuple["scipy.sparse.csc_array", Floats, list[Any]]:
    """Clarabel's A, b and cones, for `b - A x` in the cones. Only the `kept` variables' bounds are in them."""
    import clarabel

    lower, upper = programme.lower, programme.upper
    variables, pinned, free = (
        Affine.picking(np.arange(len(lower))),
        kept & (lower == upper),
        kept & (lower < upper),
    )
    equal = [(variables - lower)[np.flatnonzero(pinned)], *(rows for rows, just in programme.rows if just)]
    positive = [
        (variables - lower)[np.flatnonzero(free & np.isfinite(lower))],
        (-variables + upper)[np.flatnonzero(free & np.isfinite(upper))],
        *(rows for rows, just in programme.rows if not just),
    ]
    blocks = [(equal, 1), (positive, 1)]
    cones = [clarabel.ZeroConeT(sum(map(len, equal))), clarabel.NonnegativeConeT(sum(map(len, positive)))]
    for parts, each in programme.cones:
        count = len(parts[0]) if each else 1
        size = sum(map(len, parts)) // count
        cones += [clarabel.SecondOrderConeT(size)] * count
        blocks.append((parts, count))
    entries, constants, first = [], [], 0
    for parts, count in blocks:
        # The rows of each cone must be neighbours.
        places = np.arange(sum(map(len, parts))).reshape(count, -1).T.ravel()
        ends = np.cumsum([len(part) for part in parts])
        for part, rows in zip(parts, np.split(first + places, ends[:-1]), strict=True):
            row, column = np.nonzero(part.dense)
            entries.append((rows[row], column, part.dense[row, column]))
            entries += [(rows, picked, factors) for picked, factors in part.picks]
        constants.append(np.concatenate([part.constant for part in parts])[np.argsort(places)])
        first += len(places)
    row, column, values = map(np.concatenate, zip(*entries, strict=True))
    matrix = scipy.sparse.csc_array((-values, (row, column)), shape=(first, len(lower)))
    matrix.eliminate_zeros()
    return matrix, np.concatenate(constants), cones
