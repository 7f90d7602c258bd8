"""Covariances, dense or as factors. Callers need not know which.

A model may be a batch: its arrays then have a leading axis, as have the vectors that it is given.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tangency import linalg
from tangency.arrays import Floats, Ints


class RiskModel(ABC):
    """The covariance V of N assets."""

    @property
    @abstractmethod
    def variances(self) -> Floats:
        """The diagonal of V, as (..., N)."""

    @abstractmethod
    def times(self, weights: Floats) -> Floats:
        """`V w`, for (..., N) weights."""

    @abstractmethod
    def subset(self, columns: Ints) -> "RiskModel":
        """The model of these assets alone."""

    @abstractmethod
    def scaled(self, multiple: float) -> "RiskModel":
        """`multiple * V`, as from a period to a year."""

    def variance(self, weights: Floats) -> Floats:
        """`w'Vw`, for (..., N) weights."""
        variance: Floats = np.maximum(np.vecdot(weights, self.times(weights)), 0)
        return variance


@dataclass(frozen=True, eq=False)
class DenseRisk(RiskModel):
    matrix: Floats  # (..., N, N)

    @property
    def variances(self) -> Floats:
        return linalg.diagonals(self.matrix)

    def times(self, weights: Floats) -> Floats:
        product: Floats = np.matvec(self.matrix, weights)
        return product

    def subset(self, columns: Ints) -> "DenseRisk":
        return DenseRisk(self.matrix[..., columns[:, None], columns])

    def scaled(self, multiple: float) -> "DenseRisk":
        return DenseRisk(self.matrix * multiple)


@dataclass(frozen=True, eq=False)
class FactorRisk(RiskModel):
    """`V = L L' + diag(specific)`, which is never formed. The factors are uncorrelated, with variance 1."""

    loadings: Floats  # (..., N, K)
    specific: Floats  # (..., N)

    @property
    def variances(self) -> Floats:
        variances: Floats = np.vecdot(self.loadings, self.loadings) + self.specific
        return variances

    def times(self, weights: Floats) -> Floats:
        product: Floats = (
            np.matvec(self.loadings, np.vecmat(weights, self.loadings)) + self.specific * weights
        )
        return product

    def subset(self, columns: Ints) -> "FactorRisk":
        return FactorRisk(self.loadings[..., columns, :], self.specific[..., columns])

    def scaled(self, multiple: float) -> "FactorRisk":
        return FactorRisk(self.loadings * multiple**0.5, self.specific * multiple)
