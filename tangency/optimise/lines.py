"""The interior method's matrix, whose dense lines, the assets', are kept apart from the many sparse ones."""

from collections.abc import Callable

import numpy as np
import scipy

from tangency.arrays import Floats

FEW_ENTRIES = 10
LIFT = 1 + 1e-13  # of a diagonal, so that lines may repeat


class Lines:
    """A, with its lines in `order`: first the `count` dense ones."""

    def __init__(self, matrix: "scipy.sparse.csr_array") -> None:
        is_dense = np.diff(matrix.indptr) > FEW_ENTRIES
        self.order, self.count = np.argsort(~is_dense, kind="stable"), int(is_dense.sum())
        self.dense, self.sparse = matrix[is_dense].toarray(), matrix[~is_dense]
        # A sum over many sparse lines, such as the gross exposure, would fill their product.
        self.sums = np.bincount(self.sparse.indices, minlength=matrix.shape[1]) > FEW_ENTRIES

    def times(self, point: Floats) -> Floats:
        return np.concatenate([self.dense @ point, self.sparse @ point])

    def weighed(self, duals: Floats) -> Floats:
        return np.asarray(duals[: self.count] @ self.dense + duals[self.count :] @ self.sparse)

    def solver(self, diagonal: Floats) -> Callable[[Floats], Floats]:
        """For `A diag(diagonal) A'`. The sparse lines are eliminated first, which leaves a small dense system."""
        roots, count = np.sqrt(diagonal), self.count
        dense, sparse = self.dense * roots, (self.sparse * roots).tocsc()
        normal, across = dense @ dense.T, sparse @ dense.T
        normal[np.diag_indices_from(normal)] *= LIFT
        inner = _bordered(sparse[:, ~self.sums], sparse[:, self.sums])
        shares = inner(across)
        outer = scipy.linalg.cho_factor(normal - across.T @ shares, check_finite=False)

        def solve(side: Floats) -> Floats:
            first = scipy.linalg.cho_solve(outer, side[:count] - side[count:] @ shares, check_finite=False)
            return np.concatenate([first, inner(side[count:]) - shares @ first])

        return solve


def _bordered(thin: "scipy.sparse.csc_array", sums: "scipy.sparse.csc_array") -> Callable[[Floats], Floats]:
    """A solver for `thin thin' + sums sums'`, in which each of the few `sums` is one more unknown."""
    (size, more), corner = sums.shape, thin @ thin.T
    corner.setdiag(corner.diagonal() * LIFT)
    whole = scipy.sparse.block_array([[corner, sums], [sums.T, -scipy.sparse.eye_array(more)]], format="csc")
    try:
        factor = scipy.sparse.linalg.splu(whole, "MMD_AT_PLUS_A", 0.0)
    except RuntimeError as singular:
        raise scipy.linalg.LinAlgError from singular
    return lambda side: factor.solve(np.concatenate([side, np.zeros((more, *side.shape[1:]))]))[:size]
