"""Covariances, dense or as factors. Callers need not know which.

A model may be a batch: its arrays then have a leading axis, as have the vectors that it is given.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tangency import linalg
from tangency.arrays import Bools, Floats, Ints

# What picks from a batch, as it would from an array. None makes a batch of one model.
Index = int | slice | Ints | Bools | None


class RiskModel(ABC):
    """The covariance V of N assets."""

    @property
    @abstractmethod
    def variances(self) -> Floats:
        """The diagonal of V, as (..., N)."""

    @abstractmethod
    def dense(self) -> Floats:
        """V itself, as (..., N, N), for methods that need every entry. Take a subset first where one will do."""

    @abstractmethod
    def times(self, weights: Floats) -> Floats:
        """`V w`, for (..., N) weights."""

    @abstractmethod
    def subset(self, columns: Ints) -> "RiskModel":
        """The model of these assets alone."""

    @abstractmethod
    def scaled(self, multiple: float) -> "RiskModel":
        """`multiple * V`, as from a period to a year."""

    @abstractmethod
    def plus_diagonal(self, variances: Floats) -> "RiskModel":
        """`V + diag(variances)`."""

    @abstractmethod
    def shrunk(self, share: Floats | float) -> "RiskModel":
        """`(1 - share) V + share diag(V)`, with one share, or one for each model of a batch."""

    @abstractmethod
    def __getitem__(self, index: Index) -> "RiskModel":
        """One model of a batch, or several."""

    def variance(self, weights: Floats) -> Floats:
        """`w'Vw`, for (..., N) weights."""
        variance: Floats = np.maximum(np.vecdot(weights, self.times(weights)), 0)
        return variance

    def solve(self, sides: Floats) -> tuple[Floats, Bools]:
        """`V^-1 b` for a batch of B models and (B, S, N) right sides, and which models are singular.

        Those are solved without their dependent assets, which get 0.
        """
        return linalg.solve(self.dense(), sides)

    def blocks(self, groups: Ints) -> "RiskModel":
        """From a batch of B models, the batch of B * G models of each of (G, size) groups of assets."""
        return DenseRisk(linalg.blocks(self.dense(), groups))


@dataclass(frozen=True, eq=False)
class DenseRisk(RiskModel):
    matrix: Floats  # (..., N, N)

    @property
    def variances(self) -> Floats:
        return self.matrix.diagonal(0, -2, -1)

    def dense(self) -> Floats:
        return self.matrix

    def times(self, weights: Floats) -> Floats:
        product: Floats = weights @ self.matrix if self.matrix.ndim == 2 else np.matvec(self.matrix, weights)
        return product

    def subset(self, columns: Ints) -> "DenseRisk":
        return DenseRisk(self.matrix[..., columns[:, None], columns])

    def scaled(self, multiple: float) -> "DenseRisk":
        return DenseRisk(self.matrix * multiple)

    def plus_diagonal(self, variances: Floats) -> "DenseRisk":
        matrix = self.matrix.copy()
        linalg.diagonals(matrix)[:] += variances
        return DenseRisk(matrix)

    def shrunk(self, share: Floats | float) -> "DenseRisk":
        matrix = self.matrix * (1 - np.asarray(share))[..., None, None]
        linalg.diagonals(matrix)[:] = self.variances
        return DenseRisk(matrix)

    def __getitem__(self, index: Index) -> "DenseRisk":
        return DenseRisk(self.matrix[index])


@dataclass(frozen=True, eq=False)
class FactorRisk(RiskModel):
    """`V = c X X' + diag(specific)`, which is never formed. The factors are uncorrelated, each with variance c."""

    exposures: Floats  # (..., N, K)
    specific: Floats  # (..., N)
    # Where its maker knows them, these spare a pass over many exposures.
    known_variances: Floats | None = None
    # (..., K, K): `X' diag(1 / variances) X`, only where the same share of every asset's variance is specific.
    known_products: Floats | None = None
    factor_variance: Floats | float = (
        1.0  # (..., 1): c, so that a scaled or shrunk model shares its exposures
    )

    @staticmethod
    def of(exposures: Floats, factor_covariance: Floats, specific: Floats) -> "FactorRisk":
        """`V = X F X' + diag(specific)`, for (N, K) exposures X and a semidefinite (K, K) covariance F."""
        # The root is taken of the correlations, so that factors in small units keep their precision.
        deviations = np.sqrt(factor_covariance.diagonal())
        units = np.where(deviations > 0, deviations, 1)
        values, vectors = np.linalg.eigh(factor_covariance / np.outer(units, units))
        return FactorRisk(exposures * deviations @ (vectors * np.sqrt(np.maximum(values, 0))), specific)

    @cached_property
    def loadings(self) -> Floats:
        """The L of `V = L L' + diag(specific)`."""
        is_unit = np.all(self.factor_variance == 1)
        return self.exposures if is_unit else self.exposures * np.sqrt(self.factor_variance)[..., None]

    @cached_property
    def variances(self) -> Floats:
        if self.known_variances is not None:
            return self.known_variances
        variances: Floats = self.factor_variance * np.vecdot(self.exposures, self.exposures) + self.specific
        return variances

    @property
    def has_specific_risk(self) -> bool:
        """Whether every asset has enough of it to divide by, without losing precision."""
        return not (self.specific <= 1e-6 * self.variances).any()

    def dense(self) -> Floats:
        return self._matrix

    @cached_property
    def _matrix(self) -> Floats:
        matrix = self.loadings @ self.loadings.mT
        linalg.diagonals(matrix)[:] += self.specific
        return matrix

    def times(self, weights: Floats) -> Floats:
        if self.exposures.ndim == 2:
            return (
                weights @ self.exposures * self.factor_variance @ self.exposures.T + self.specific * weights
            )
        common: Floats = np.matvec(self.exposures, np.vecmat(weights, self.exposures) * self.factor_variance)
        return common + self.specific * weights

    def subset(self, columns: Ints) -> "FactorRisk":
        exposures = self.exposures[..., columns, :]
        return FactorRisk(exposures, self.specific[..., columns], factor_variance=self.factor_variance)

    def scaled(self, multiple: float) -> "FactorRisk":
        specific, variances = self.specific * multiple, self.variances * multiple
        return FactorRisk(self.exposures, specific, variances, None, self.factor_variance * multiple)

    def plus_diagonal(self, variances: Floats) -> "FactorRisk":
        specific, variances = self.specific + variances, self.variances + variances
        return FactorRisk(self.exposures, specific, variances, None, self.factor_variance)

    def shrunk(self, share: Floats | float) -> "FactorRisk":
        kept = 1 - (shares := np.asarray(share)[..., None])
        specific = kept * self.specific + shares * self.variances
        return FactorRisk(
            self.exposures, specific, self.variances, self.known_products, kept * self.factor_variance
        )

    def __getitem__(self, index: Index) -> "FactorRisk":
        factor_variance = np.broadcast_to(self.factor_variance, (*self.specific.shape[:-1], 1))[index]
        return FactorRisk(
            self.exposures[index], self.specific[index], self.variances[index], None, factor_variance
        )

    def solve(self, sides: Floats) -> tuple[Floats, Bools]:
        """By Woodbury's identity, where that is precise."""
        if not self.has_specific_risk:
            return super().solve(sides)
        specific, exposures = self.specific[:, None], self.exposures[:, None]
        common = np.asarray(self.factor_variance)[..., None]
        if self.known_products is None:
            scaled = self.exposures * np.sqrt(common / specific.mT)
            products = scaled.mT @ scaled
        else:
            products = self.known_products * (common * self.variances[:, None, :1] / specific[:, :, :1])
        linalg.diagonals(products)[:] += 1
        explained, singular = linalg.solve(products, np.vecmat(sides / specific, exposures) * common)
        return (sides - np.matvec(exposures, explained)) / specific, singular

    def blocks(self, groups: Ints) -> RiskModel:
        size, factors = groups.shape[1], self.exposures.shape[-1]
        if factors >= size:
            return super().blocks(groups)
        loadings = self.loadings[:, groups].reshape(len(self.loadings) * len(groups), size, factors)
        return FactorRisk(loadings, self.specific[:, groups].reshape(-1, size))
