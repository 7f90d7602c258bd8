"""Any convex problem, as a linear or a conic programme."""

from contextlib import suppress

import numpy as np

from tangency.arrays import Floats
from tangency.optimise import conic, simplex
from tangency.optimise.formulation import formulate
from tangency.optimise.problem import Problem
from tangency.optimise.programme import InfeasibleError, SolverError
from tangency.optimise.settling import settled


def minimise(problem: Problem, guess: Floats | None) -> Floats:
    region = problem.region
    if (region.lower > region.upper).any():
        raise InfeasibleError
    guess = np.full(problem.assets, 1 / problem.assets) if guess is None else guess
    programme = formulate(problem, region.lower, region.upper, guess)
    if programme.is_linear:
        with suppress(SolverError):
            if (weights := settled(problem, programme.weights_at(simplex.minimise(programme)))) is not None:
                return weights
    if (
        weights := settled(problem, programme.weights_at(conic.minimise(programme)), (1e-7, 1e-9))
    ) is not None:
        return weights
    raise SolverError("The solver's weights break a limit.")
