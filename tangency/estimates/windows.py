"""A batch of return samples of one shape, and their moments.

Rolling windows, bootstrap draws and subsets of assets are all such batches, so every rule is written
once, for B samples of T periods and N assets. Moments are computed when first needed, and shared.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.catalogue import Estimator
from tangency.estimates import covariance
from tangency.estimates.moments import Moments, Samples, moments, recent_means
from tangency.estimates.risk import DenseRisk, FactorRisk, RiskModel

Options = tuple[Estimator, float | None, int | None]  # with the half-life and the count of factors

# Numbers in one batch: enough to hide Python's overhead, and few enough to stay near the processor.
BATCH_NUMBERS = 2**18
# Shrinking factors takes their products, which pays only with this many assets for each distinct period.
WIDE = 1.5


def batch_size(numbers_each: int) -> int:
    return max(1, BATCH_NUMBERS // max(1, numbers_each))


class Directions(NamedTuple):
    """The two solutions that every closed-form portfolio mixes."""

    tangent: Floats  # (B, N), V^-1 mu
    safe: Floats  # (B, N), V^-1 1
    singular: Bools  # (B,); those are solved without their dependent assets

    @property
    def safe_mean(self) -> Floats:
        """The minimum-variance portfolio's mean, as (B, 1)."""
        mean: Floats = self.tangent.sum(axis=1, keepdims=True) / self.safe.sum(axis=1, keepdims=True)
        return mean

    @property
    def minimum_variance(self) -> Floats:
        weights: Floats = self.safe / self.safe.sum(axis=1, keepdims=True)
        return weights

    @property
    def bet(self) -> Floats:
        """The long-short portfolio, summing to 0, along which the efficient frontier runs."""
        return self.tangent - self.safe_mean * self.safe

    def squared_slope(self, mean: Floats) -> Floats:
        """The (B,) squared slope of the frontier's asymptote: `(mu - mg)' V^-1 (mu - mg)`."""
        slope: Floats = np.maximum(np.vecdot(mean - self.safe_mean, self.bet), 0)
        return slope


class Windows:
    """Sample b is `source[rows[b]][:, columns[b]]`. One row of `rows` or `columns` serves all samples."""

    def __init__(self, source: Floats, rows: Ints, columns: Ints, *, is_drawn: bool = False) -> None:
        self.is_drawn = is_drawn
        self.series = np.ascontiguousarray(source.T)  # no copy, if the source is in Fortran order
        self.rows, self.columns = np.array(rows, ndmin=2, order="C"), np.array(columns, ndmin=2, order="C")
        self.count = max(len(self.rows), len(self.columns))
        self.periods: int = self.rows.shape[1]
        self.assets: int = self.columns.shape[1]
        self._risks: dict[Options, RiskModel] = {}
        self._directions: dict[Options, Directions] = {}
        self._recent: dict[int, Windows] = {}

    @staticmethod
    def stacked(samples: Floats) -> "Windows":
        """From a (B, T, N) array, or from one (T, N) sample."""
        periods, assets = samples.shape[-2:]
        source = samples.reshape(-1, assets)
        return Windows(source, np.arange(len(source)).reshape(-1, periods), np.arange(assets))

    @staticmethod
    def rolling(returns: Floats, ends: Ints, periods: int, columns: Ints) -> "Windows":
        """The `periods` rows before each of `ends`."""
        return Windows(returns, ends[:, None] + np.arange(-periods, 0), columns)

    def sample(self, index: int) -> Floats:
        rows, columns = self.rows[index % len(self.rows)], self.columns[index % len(self.columns)]
        is_run = _is_run(rows)  # which is copied many times faster
        if is_run and (len(columns), len(rows)) == self.series.shape and _is_run(columns):
            return self.series.T
        sample: Floats = (
            self.series[columns, rows[0] : rows[-1] + 1] if is_run else self.series[columns[:, None], rows]
        )
        return sample.T

    def recent(self, periods: int | None) -> "Windows":
        """The last `periods` of each sample."""
        if periods is None or periods >= self.periods:
            return self
        if periods not in self._recent:
            self._recent[periods] = Windows(self.series.T, self.rows[:, -periods:], self.columns)
        return self._recent[periods]

    @property
    def mean(self) -> Floats:
        return self._moments.mean

    def recent_mean(self, shares: Floats) -> Floats:
        """The (B, N) means of each sample's last periods, weighted by `shares`."""
        return recent_means(Samples(self.series, self.rows, self.columns), shares)

    def risk(
        self, estimator: Estimator = "sample", half_life: float | None = None, factor_count: int | None = None
    ) -> RiskModel:
        """The batch of each sample's covariance, for one period."""
        key = (estimator, half_life, factor_count)
        if key not in self._risks:
            with np.errstate(divide="ignore", invalid="ignore"):  # a constant asset is flagged by the rule
                self._risks[key] = self._estimate(*key)
        return self._risks[key]

    def directions(
        self, estimator: Estimator = "sample", half_life: float | None = None, factor_count: int | None = None
    ) -> Directions:
        key = (estimator, half_life, factor_count)
        if key not in self._directions:
            sides = np.stack([self.mean, np.ones_like(self.mean)], axis=1)
            solutions, singular = self.risk(*key).solve(sides)
            self._directions[key] = Directions(solutions[:, 0], solutions[:, 1], singular)
        return self._directions[key]

    def _estimate(self, estimator: Estimator, half_life: float | None, factor_count: int | None) -> RiskModel:
        if half_life is None:
            found, periods = self._moments, float(self.periods)
        else:
            weights = 0.5 ** (np.arange(self.periods)[::-1] / half_life)
            weights /= weights.sum()
            # As many equally weighted periods as would give the same noise.
            found, periods = self._weighted_moments(weights), 1 / float(weights @ weights)
        sample = found.sample
        if estimator == "factor":
            return covariance.principal_factors(sample, periods, factor_count)
        width = WIDE if estimator in ("ledoit-wolf", "oas") else 1
        if isinstance(sample, FactorRisk) and self.assets <= width * sample.exposures.shape[-1]:
            sample = DenseRisk(sample.dense())
        match estimator:
            case "ledoit-wolf":
                return covariance.ledoit_wolf(sample, periods, found.fourth, is_drawn=self.is_drawn)
            case "oas":
                return covariance.oracle_approximating(sample, periods, is_drawn=self.is_drawn)
            case "qis":
                return DenseRisk(covariance.quadratic_inverse(sample.dense(), self.periods))
        return sample

    @cached_property
    def _moments(self) -> Moments:
        return self._weighted_moments(np.full(self.periods, 1 / self.periods))

    def _weighted_moments(self, weights: Floats) -> Moments:
        return moments(Samples(self.series, self.rows, self.columns), weights)


class Blocks(Windows):
    """Each group of each parent sample, with the parent's moments cut to the group."""

    def __init__(self, parent: Windows, groups: Ints) -> None:
        self.parent, self.groups = parent, np.ascontiguousarray(groups)
        self.count, self.periods, self.assets = parent.count * len(groups), parent.periods, groups.shape[1]
        self._risks, self._directions = {}, {}

    def sample(self, index: int) -> Floats:
        sample, group = divmod(index, len(self.groups))
        return self.parent.sample(sample)[:, self.groups[group]]

    @cached_property
    def mean(self) -> Floats:
        return self._cut(self.parent.mean)

    def recent_mean(self, shares: Floats) -> Floats:
        return self._cut(self.parent.recent_mean(shares))

    def _cut(self, values: Floats) -> Floats:
        return values.take(self.groups, axis=1).reshape(self.count, self.assets)

    def _estimate(self, estimator: Estimator, half_life: float | None, factor_count: int | None) -> RiskModel:
        return self.parent.risk(estimator, half_life, factor_count).blocks(self.groups)


def _is_run(numbers: Ints) -> bool:
    return numbers.tobytes() == np.arange(numbers[0], numbers[0] + len(numbers)).tobytes()
