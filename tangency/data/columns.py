"""Figures of each column of a table, over the values that it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.data.table import listing


@dataclass(frozen=True, eq=False)
class Columns:
    """Each figure is (N,), NaN for an empty column, and computed when first asked for."""

    names: Sequence[str]
    values: Floats  # (T, N); NaN is missing
    year: float

    def only(self, mask: Bools) -> "Columns":
        return Columns(self.named(mask), self.values[:, mask], self.year)

    def named(self, mask: Bools) -> list[str]:
        return [self.names[column] for column in np.flatnonzero(mask).tolist()]

    def listed(self, mask: Bools) -> str:
        return listing(self.named(mask))

    def among(self, names: Sequence[str] | None) -> Bools:
        """Which columns are among these names, of which `*` stands for all."""
        members = set(names or ())
        return np.array(
            [name in members for name in self.names] if members else np.zeros(len(self.names)), np.bool_
        ) | ("*" in members)

    @cached_property
    def count(self) -> Ints:
        if not np.isnan(self.values.sum()):
            return np.full(len(self.names), len(self.values))
        counts: Ints = len(self.values) - np.isnan(self.values).sum(axis=0)
        return counts

    @cached_property
    def _filled(self) -> Floats:
        is_complete = (self.count == len(self.values)).all()
        return self.values if is_complete else np.where(np.isnan(self.values), 0, self.values)

    @cached_property
    def mean(self) -> Floats:
        means: Floats = self._filled.sum(axis=0) / self.count
        return means

    @cached_property
    def deviation(self) -> Floats:
        squares = np.einsum("ti,ti->i", self._filled, self._filled) / self.count
        deviations: Floats = np.sqrt(np.maximum(squares - self.mean**2, 0))
        return deviations

    @cached_property
    def lowest(self) -> Floats:
        lowest: Floats = np.fmin.reduce(self.values)
        return lowest

    @cached_property
    def highest(self) -> Floats:
        highest: Floats = np.fmax.reduce(self.values)
        return highest

    @property
    def annual_mean(self) -> Floats:
        return self.mean * self.year

    @property
    def volatility(self) -> Floats:
        return self.deviation * float(np.sqrt(self.year))

    @property
    def t_statistic(self) -> Floats:
        return self.mean / self.deviation * np.sqrt(self.count)

    @cached_property
    def negative_share(self) -> Floats:
        shares: Floats = (self.values < 0).sum(axis=0) / self.count
        return shares

    @cached_property
    def skewness(self) -> Floats:
        skewness: Floats = np.nansum(((self.values - self.mean) / self.deviation) ** 3, axis=0) / self.count
        return skewness

    @cached_property
    def steps(self) -> "Columns":
        """The changes from one value to the next."""
        return Columns(self.names, np.diff(self.values, axis=0), self.year)

    @property
    def persistence(self) -> Floats:
        """About the correlation of each value with the one before: near 0 for returns, and 1 for levels."""
        return 1 - (self.steps.deviation / self.deviation) ** 2 / 2

    def has_decimals(self, most: int) -> Bools:
        """Whether all of a column's values are rounded to so many decimals."""

        def rounded(values: Floats) -> Bools:
            scaled = values * 10**most
            fits: Bools = np.logical_and.reduce(~(np.abs(scaled - scaled.round()) > 1e-9))
            return fits

        fits = rounded(self.values[:: max(1, len(self.values) // 8)])
        fits[fits] = rounded(self.values[:, fits])
        return fits


def median(values: Floats) -> float:
    return float(np.median(values)) if len(values) else 0.0
