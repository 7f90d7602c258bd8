"""A batch of return samples of one shape, and their moments.

Rolling windows, bootstrap draws and subsets of assets are all such batches, so every rule is written
once, for B samples of T periods and N assets. Moments are computed when first needed, and shared.
"""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from tangency import covariance, linalg
from tangency.arrays import Floats, Ints, compiled

Estimator = Literal["sample", "ledoit-wolf", "oas", "ewma", "qis"]

# Numbers in one batch: enough to hide Python's overhead, and few enough to stay near the processor.
BATCH_NUMBERS = 2**18
CENTRED_NUMBERS = 2**16


def batch_size(numbers_each: int) -> int:
    return max(1, BATCH_NUMBERS // max(1, numbers_each))


class Moments(NamedTuple):
    mean: Floats  # (B, N)
    covariance: Floats  # (B, N, N), divisor T
    fourth: Floats  # (B,), the mean of |z_t|^4 over standardised rows


class Windows:
    """Sample b is `source[rows[b]][:, columns[b]]`. One row of `rows` or `columns` serves all samples."""

    def __init__(self, source: Floats, rows: Ints, columns: Ints) -> None:
        self.source = np.ascontiguousarray(source)
        self.rows, self.columns = np.array(rows, ndmin=2, order="C"), np.array(columns, ndmin=2, order="C")
        self.count = max(len(self.rows), len(self.columns))
        self.periods: int = self.rows.shape[1]
        self.assets: int = self.columns.shape[1]
        self._covariances: dict[tuple[Estimator, float | None], Floats] = {}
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
        sample: Floats = self.source.take(rows, axis=0).take(columns, axis=1)
        return sample

    def recent(self, periods: int | None) -> "Windows":
        """The last `periods` of each sample."""
        if periods is None or periods >= self.periods:
            return self
        if periods not in self._recent:
            self._recent[periods] = Windows(self.source, self.rows[:, -periods:], self.columns)
        return self._recent[periods]

    @property
    def mean(self) -> Floats:
        return self._moments.mean

    def covariance(self, estimator: Estimator = "sample", half_life: float | None = None) -> Floats:
        key = (estimator, half_life)
        if key not in self._covariances:
            with np.errstate(divide="ignore", invalid="ignore"):  # a constant asset is flagged by the rule
                self._covariances[key] = self._estimate(estimator, half_life)
        return self._covariances[key]

    def _estimate(self, estimator: Estimator, half_life: float | None) -> Floats:
        if half_life is None:
            moments, periods = self._moments, float(self.periods)
        else:
            weights = 0.5 ** (np.arange(self.periods)[::-1] / half_life)
            weights /= weights.sum()
            # As many equally weighted periods as would give the same noise.
            moments, periods = self._weighted_moments(weights), 1 / (weights @ weights)
        match estimator:
            case "ledoit-wolf":
                return covariance.ledoit_wolf(moments.covariance, periods, moments.fourth)
            case "oas":
                return covariance.oracle_approximating(moments.covariance, periods)
            case "qis":
                return covariance.quadratic_inverse(moments.covariance, self.periods)
        return moments.covariance

    @cached_property
    def _moments(self) -> Moments:
        return self._weighted_moments(np.full(self.periods, 1 / self.periods))

    def _weighted_moments(self, weights: Floats) -> Moments:
        count, assets = self.count, self.assets
        moments = Moments(np.empty((count, assets)), np.empty((count, assets, assets)), np.empty(count))
        step = max(1, CENTRED_NUMBERS // (self.periods * assets))
        scratch = np.empty((min(step, count), self.periods, assets))
        for first in range(0, count, step):
            centred = scratch[: count - first]
            _centre(
                self.source, self.rows, self.columns, weights, first, centred, moments.mean, moments.fourth
            )
            np.matmul(centred.mT, centred, out=moments.covariance[first : first + step])
        return moments


class Blocks(Windows):
    """Each group of each parent sample, with the parent's moments cut to the group."""

    def __init__(self, parent: Windows, groups: Ints) -> None:
        self.parent, self.groups = parent, np.ascontiguousarray(groups)
        self.count, self.periods, self.assets = parent.count * len(groups), parent.periods, groups.shape[1]
        self._covariances = {}

    def sample(self, index: int) -> Floats:
        sample, group = divmod(index, len(self.groups))
        return self.parent.sample(sample)[:, self.groups[group]]

    @cached_property
    def mean(self) -> Floats:
        return self.parent.mean.take(self.groups, axis=1).reshape(self.count, self.assets)

    def _estimate(self, estimator: Estimator, half_life: float | None) -> Floats:
        return linalg.blocks(self.parent.covariance(estimator, half_life), self.groups)


@compiled
def _centre(
    source: Floats,
    rows: Ints,
    columns: Ints,
    weights: Floats,
    first: int,
    centred: Floats,
    means: Floats,
    fourth: Floats,
) -> None:
    """Fill `centred` with samples from `first` on, less their means and times the root of each weight."""
    count, periods, assets = centred.shape
    mean, precision, roots = np.empty(assets), np.empty(assets), np.sqrt(weights)
    for offset in range(count):
        index, sample = first + offset, centred[offset]
        taken, chosen = rows[index % len(rows)], columns[index % len(columns)]
        adjacent = (chosen == np.arange(assets)).all()  # a plain copy vectorises, and a gather does not
        mean[:] = 0.0
        precision[:] = 0.0
        for t in range(periods):
            row, line, weight = source[taken[t]], sample[t], weights[t]
            if adjacent:
                for i in range(assets):
                    line[i] = row[i]
            else:
                for i in range(assets):
                    line[i] = row[np.uintp(chosen[i])]
            for i in range(assets):
                mean[i] += weight * line[i]
        for t in range(periods):
            line, root = sample[t], roots[t]
            for i in range(assets):
                line[i] = (line[i] - mean[i]) * root
                precision[i] += line[i] ** 2
        for i in range(assets):
            means[index, i] = mean[i]
            precision[i] = 1 / precision[i]
        total = 0.0
        for t in range(periods):
            line, length = sample[t], 0.0
            for i in range(assets):
                length += line[i] ** 2 * precision[i]
            total += length**2 / weights[t] if weights[t] > 0 else 0.0
        fourth[index] = total
