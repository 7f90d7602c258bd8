"""Affine functions of a programme's variables, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from tangency.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Affine:
    """M functions `constant + dense @ x[:K] + sum(factors * x[variables] for each pick)`.

    The weights are the first variables, so `dense` is mostly (M, N). No variable may be in a row twice.
    """

    constant: Floats  # (M,)
    dense: Floats  # (M, K)
    picks: tuple[tuple[Ints, Floats], ...] = ()  # each (M,) and (M,)

    @staticmethod
    def of(matrix: Floats) -> "Affine":
        """`matrix @ x`, for one row or several."""
        matrix = np.atleast_2d(matrix)
        return Affine(np.zeros(len(matrix)), matrix)

    @staticmethod
    def fixed(values: Floats | float) -> "Affine":
        values = np.atleast_1d(values)
        return Affine(values, np.empty((len(values), 0)))

    @staticmethod
    def picking(variables: Ints) -> "Affine":
        count = len(variables)
        return Affine(np.zeros(count), np.empty((count, 0)), ((variables, np.ones(count)),))

    def __len__(self) -> int:
        return len(self.constant)

    def __getitem__(self, rows: Ints) -> "Affine":
        picks = tuple((variables[rows], factors[rows]) for variables, factors in self.picks)
        return Affine(self.constant[rows], self.dense[rows], picks)

    def __add__(self, other: "Affine | Floats | float") -> "Affine":
        if not isinstance(other, Affine):
            return Affine(self.constant + other, self.dense, self.picks)
        if len(other) != len(self):  # one function is added to each
            other = other[np.zeros(len(self), np.int64)]
        wide, narrow = self.dense, other.dense
        if wide.shape[1] < narrow.shape[1]:
            wide, narrow = narrow, wide
        if narrow.shape[1]:
            wide = wide.copy()
            wide[:, : narrow.shape[1]] += narrow
        return Affine(self.constant + other.constant, wide, self.picks + other.picks)

    def __mul__(self, by: Floats | float) -> "Affine":
        picks = tuple((variables, factors * by) for variables, factors in self.picks)
        return Affine(self.constant * by, self.dense * np.asarray(by)[..., None], picks)

    def __neg__(self) -> "Affine":
        return self * -1.0

    def __sub__(self, other: "Affine | Floats | float") -> "Affine":
        return self + -other

    def at(self, point: Floats) -> Floats:
        values = self.constant + self.dense @ point[: self.dense.shape[1]]
        return sum((factors * point[variables] for variables, factors in self.picks), values)

    def total(self, shares: Floats | float = 1.0) -> "Affine":
        """The one function `shares @ self`, with no picks."""
        shares = np.full(len(self), shares)
        width = max([self.dense.shape[1], *(int(one.max(initial=-1)) + 1 for one, _ in self.picks)])
        row = np.zeros(width)
        row[: self.dense.shape[1]] = shares @ self.dense
        for variables, factors in self.picks:
            row += np.bincount(variables, shares * factors, width)
        return Affine(np.array([shares @ self.constant]), row[None])

    def largest(self) -> Floats:
        """The size of each function's largest coefficient, or 1 if it has none."""
        sizes = np.max([np.abs(self.dense).max(axis=1, initial=0), *(np.abs(f) for _, f in self.picks)], 0)
        return np.where(sizes > 0, sizes, 1.0)
