"""Linear algebra on stacks of symmetric matrices."""

import numpy as np
import scipy

from tangency.arrays import Bools, Floats, Ints, compiled

# A column is dependent if the earlier ones explain all but this share of its variance.
DEPENDENT = 1e-10
# From this size on, LAPACK's blocking outweighs the cost of calling it once a matrix.
LAPACK_SIZE = 48


def solve(matrices: Floats, sides: Floats) -> tuple[Floats, Bools]:
    """Solve (B, N, N) semidefinite systems for (B, K, N) right sides, and say which are singular.

    A singular system is solved without its dependent columns, which get 0.
    """
    matrices, solutions = np.ascontiguousarray(matrices), np.array(sides, order="C")
    singular = np.zeros(len(matrices), np.bool_)
    if matrices.shape[-1] < LAPACK_SIZE:
        _solve_each(matrices, solutions, singular)
        return solutions, singular
    for index, matrix in enumerate(matrices):
        factor, solution, info = scipy.linalg.lapack.dposv(matrix.T, solutions[index].T, lower=True)
        if info == 0 and (factor.diagonal() ** 2 > DEPENDENT * matrix.diagonal()).all():
            solutions[index] = solution.T
        else:
            one = slice(index, index + 1)
            _solve_each(matrices[one], solutions[one], singular[one])
    return solutions, singular


@compiled
def _solve_each(matrices: Floats, sides: Floats, singular: Bools) -> None:
    size = matrices.shape[1]
    factor, reciprocal = np.empty((size, size)), np.empty(size)
    for index in range(len(matrices)):
        for j in range(size):
            pivot = matrices[index, j, j]
            for k in range(j):
                pivot -= factor[j, k] ** 2
            independent = pivot > DEPENDENT * matrices[index, j, j]
            singular[index] |= not independent
            reciprocal[j] = 1 / np.sqrt(pivot) if independent else 0.0
            for i in range(j + 1, size):
                total = matrices[index, j, i]
                for k in range(j):
                    total -= factor[i, k] * factor[j, k]
                factor[i, j] = total * reciprocal[j]
        for side in range(sides.shape[1]):
            for i in range(size):
                total = sides[index, side, i]
                for k in range(i):
                    total -= factor[i, k] * sides[index, side, k]
                sides[index, side, i] = total * reciprocal[i]
            for i in range(size - 1, -1, -1):
                value = sides[index, side, i] * reciprocal[i]
                sides[index, side, i] = value
                for k in range(i):
                    sides[index, side, k] -= factor[i, k] * value


@compiled
def blocks(matrices: Floats, groups: Ints) -> Floats:
    """The diagonal block of each of G groups in each of B matrices, as (B * G, size, size)."""
    count, size = groups.shape
    result = np.empty((len(matrices) * count, size, size))
    for index in range(len(result)):
        matrix, members = matrices[index // count], groups[index % count]
        for i in range(size):
            for j in range(i + 1):  # half of the reads, which mostly miss the cache
                result[index, i, j] = result[index, j, i] = matrix[np.uintp(members[i]), np.uintp(members[j])]
    return result


def diagonals(matrices: Floats) -> Floats:
    """A writable view of each matrix's diagonal."""
    view: Floats = np.einsum("...ii->...i", matrices)
    return view


def pair_moments(first: Floats, second: Floats) -> tuple[Floats, Floats, float]:
    """Both means, both standard deviations, and the covariance."""
    pair = np.stack([first, second])
    means = pair.mean(axis=1)
    pair -= means[:, None]
    covariance = pair @ pair.T / (len(first) - 1)
    return means, np.sqrt(covariance.diagonal()), covariance[0, 1]
