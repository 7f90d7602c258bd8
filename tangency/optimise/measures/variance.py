"""Variance, and squared tracking error."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import scipy

from tangency import budget
from tangency.arrays import Floats, Ints
from tangency.errors import refusal
from tangency.estimates.risk import FactorRisk, RiskModel
from tangency.optimise.affine import Affine
from tangency.optimise.measures.base import Measure
from tangency.optimise.programme import Programme


@dataclass(frozen=True, eq=False)
class Variance(Measure):
    """`(w - reference)' V (w - reference) + floor`, with V a year."""

    risk: RiskModel
    reference: Floats | None = None  # (N,)
    floor: float = 0.0  # in a subset, the part of the reference that its assets cannot track

    squared: ClassVar[bool] = True

    @property
    def label(self) -> str:
        return "volatility" if self.reference is None else "tracking error"

    @cached_property
    def scale(self) -> float:
        return float(np.sqrt(self.risk.variances).mean()) or 1.0

    def value(self, weights: Floats) -> float:
        active = weights if self.reference is None else weights - self.reference
        return float(self.risk.variance(active)) + self.floor

    def subset(self, columns: Ints) -> "Variance":
        risk = self.risk.subset(columns)
        if self.reference is None:
            return Variance(risk, None, self.floor)
        # The reference's other assets are replaced by their best hedge among these.
        missing = self.reference.copy()
        missing[columns] = 0
        hedge = risk[None].solve(self.risk.times(missing)[None, None, columns])[0][0, 0]
        missing[columns] = -hedge
        return Variance(
            risk, self.reference[columns] + hedge, self.floor + float(self.risk.variance(missing))
        )

    def enter(self, programme: Programme) -> list[Affine]:
        reference = np.zeros(programme.assets) if self.reference is None else self.reference
        parts = [Affine.of(self._root) - self._root @ reference]
        if isinstance(self.risk, FactorRisk):
            parts.append((programme.weights - reference) * np.sqrt(self.risk.specific))
        if self.floor:
            parts.append(Affine.fixed(self.floor**0.5))
        return [part * (1 / self.scale) for part in parts]

    @cached_property
    def _root(self) -> Floats:
        """R of (rank, N), with `R'R` the covariance, less any specific variances."""
        if isinstance(self.risk, FactorRisk):
            return self.risk.loadings.T
        # The rank is judged on correlations, so that a very quiet asset is not taken for a dependent one.
        deviations = np.sqrt(self.risk.variances)
        budget.spend(len(deviations) ** 3 / 10)
        divisors = np.where(deviations > 0, deviations, 1)
        correlations = self.risk.dense() / np.outer(divisors, divisors)
        factor, order, rank, _ = scipy.linalg.lapack.dpstrf(correlations, tol=1e-13)
        root: Floats = np.triu(factor[:rank])[:, np.argsort(order)]
        if rank < len(order) and np.abs(root.T @ root - correlations).max() > 1e-6:
            raise refusal(
                "not_convex", "The covariance is not positive semidefinite: some variances are negative."
            )
        return root * deviations
