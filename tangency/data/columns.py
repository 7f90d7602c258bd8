"""Figures of each column of a table, over the values that it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tangency.arrays import Bools, Floats, compiled
from tangency.data.table import listing


@dataclass(eq=False)
class Columns:
    """Each figure is (N,), and NaN for an empty column. `stills` counts values that are missing, 0 or repeated."""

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
        if not names:
            return np.zeros(len(self.names), np.bool_)
        members = set(names)
        return np.array([name in members or "*" in members for name in self.names], np.bool_)

    def __post_init__(self) -> None:
        self.count, total, squares, self.lowest, self.highest, negatives, self.stills = _sums(
            np.ascontiguousarray(self.values)
        )
        self.mean, self.negative_share = total / self.count, negatives / self.count
        self.deviation = np.sqrt(np.maximum(squares / self.count - self.mean**2, 0))

    @cached_property
    def annual_mean(self) -> Floats:
        return self.mean * self.year

    @cached_property
    def volatility(self) -> Floats:
        return self.deviation * float(np.sqrt(self.year))

    @property
    def t_statistic(self) -> Floats:
        return self.mean / self.deviation * np.sqrt(self.count)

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
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2 if len(values) else 0.0


@compiled
def _sums(values: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
    """Each column's count, sum, sum of squares, least, greatest, negatives and stills, in one pass."""
    width = values.shape[1]
    count, total, squares, negatives = np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width)
    lowest, highest, stills = np.full(width, np.inf), np.full(width, -np.inf), np.zeros(width)
    for t in range(len(values)):
        for i in range(width):
            value = values[t, i]
            known = value if value == value else 0.0
            count[i] += value == value
            total[i] += known
            squares[i] += known * known
            negatives[i] += value < 0
            stills[i] += (known == 0) | (value == values[t - 1, i])
            lowest[i] = value if value < lowest[i] else lowest[i]
            highest[i] = value if value > highest[i] else highest[i]
    for i in range(width):
        if count[i] == 0:
            lowest[i] = highest[i] = np.nan
    return count, total, squares, lowest, highest, negatives, stills
