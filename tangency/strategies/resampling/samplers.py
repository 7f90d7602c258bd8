"""Ways to redraw the periods of one sample. They differ only in how they draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from tangency.arrays import Floats, Ints
from tangency.catalogue import SamplerName
from tangency.estimates.windows import Windows
from tangency.hashing import uniforms
from tangency.strategies.resampling.block_length import block_lengths

BLOCK_SAMPLERS = ("block", "circular", "stationary")
# Draw d of the little bootstraps belongs to bag d % LITTLE_BAGS, which holds T^0.7 distinct periods.
LITTLE_BAGS = 10


@dataclass(frozen=True)
class Sampler:
    name: SamplerName = "iid"
    seed: int = 0
    block_length: float | None = None
    degrees_of_freedom: float | None = None


class Resamples:
    """The draws of one sampler from one (T, N) sample."""

    def __init__(self, sampler: Sampler, sample: Floats) -> None:
        self.sampler, self.sample = sampler, sample
        self.periods: int = sample.shape[0]
        self.assets: int = sample.shape[1]

    def windows(self, draws: Ints, columns: Ints) -> Windows:
        if self.sampler.name in ("parametric", "max-entropy"):
            made = (
                self._parametric(draws) if self.sampler.name == "parametric" else self._maximum_entropy(draws)
            )
            rows = np.arange(len(draws) * self.periods).reshape(len(draws), -1)
            return Windows(made.reshape(-1, self.assets), rows, columns, is_drawn=True)
        return Windows(self.sample, self.rows(draws), columns, is_drawn=True)

    def rows(self, draws: Ints) -> Ints:
        periods, places = self.periods, np.arange(self.periods)
        if self.sampler.name == "jackknife":
            return places[:-1] + (places[:-1] >= draws[:, None])
        chance = self._uniforms(draws, periods)
        if self.sampler.name == "iid":
            return (chance * periods).astype(np.int64)
        if self.sampler.name == "little-bootstraps":
            bags = self.bags[draws % LITTLE_BAGS]
            return np.take_along_axis(bags, (chance * bags.shape[1]).astype(np.int64), axis=1)
        length = self.block_length
        if self.sampler.name == "stationary":
            fresh = self._uniforms(draws, periods, skip=periods) < 1 / length
            begun = np.maximum.accumulate(fresh * places, axis=1)
        else:
            begun = (places - places % round(length))[None]
        choices = periods - round(length) + 1 if self.sampler.name == "block" else periods
        firsts = np.take_along_axis((chance * choices).astype(np.int64), begun, axis=1)
        rows: Ints = (firsts + places - begun) % periods
        return rows

    @cached_property
    def block_length(self) -> float:
        """The one given, or else the mean of the assets' own best lengths."""
        length = self.sampler.block_length
        if length is None:
            length = block_lengths(self.sample, stationary=self.sampler.name == "stationary").mean()
        return float(np.clip(length, 1, self.periods))

    @cached_property
    def bags(self) -> Ints:
        chance = self._uniforms(-1 - np.arange(LITTLE_BAGS), self.periods)
        return chance.argsort(axis=1)[:, : int(np.ceil(self.periods**0.7))]

    def _uniforms(self, draws: Ints, count: int, skip: int = 0) -> Floats:
        return uniforms(self.sampler.seed, draws, np.arange(skip, skip + count))

    def _parametric(self, draws: Ints) -> Floats:
        """Normal or Student t rows with the sample's mean and covariance."""
        rank = len(self._root)
        noise = scipy.special.ndtri(self._uniforms(draws, self.periods * rank)).reshape(len(draws), -1, rank)
        if freedom := self.sampler.degrees_of_freedom:
            chi_squared = scipy.special.chdtri(
                freedom, self._uniforms(draws, self.periods, skip=-self.periods)
            )
            noise *= np.sqrt((freedom - 2) / chi_squared)[:, :, None]
        rows: Floats = self.sample.mean(axis=0) + noise @ self._root
        return rows

    @cached_property
    def _root(self) -> Floats:
        root: Floats = np.linalg.qr(self.sample - self.sample.mean(axis=0), "r") / np.sqrt(self.periods - 1)
        return root

    def _maximum_entropy(self, draws: Ints) -> Floats:
        """Vinod (2006): new values from each asset's maximum-entropy density, put in the old values' ranks."""
        ranks, lows, widths = self._intervals
        chance = self._uniforms(draws, self.sample.size).reshape(len(draws), self.assets, self.periods)
        within, interval = np.modf(chance * self.periods)
        place = (np.arange(self.assets)[:, None], interval.astype(np.int64))
        values = np.sort(lows[place] + within * widths[place], axis=2)
        return np.take_along_axis(values, ranks[None], axis=2).swapaxes(1, 2)

    @cached_property
    def _intervals(self) -> tuple[Ints, Floats, Floats]:
        """For each asset (N, T): the ranks of its values, and the equally likely intervals around them."""
        series = self.sample.T
        ordered, jumps = np.sort(series), np.sort(np.abs(np.diff(series)))
        trim = jumps.shape[1] // 10
        margin = jumps[:, trim : jumps.shape[1] - trim].mean(axis=1, keepdims=True)
        middles = (ordered[:, 1:] + ordered[:, :-1]) / 2
        widths = np.diff(np.hstack([ordered[:, :1] - margin, middles, ordered[:, -1:] + margin]))
        # These centres keep the sample's mean.
        padded = np.pad(ordered, ((0, 0), (1, 1)), mode="edge")
        centres = (padded[:, :-2] + 2 * ordered + padded[:, 2:]) / 4
        return series.argsort(kind="stable").argsort(), centres - widths / 2, widths
