"""Average a rule over redrawn periods, subsets of assets, or both (Palomar 2025, section 14.3)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.catalogue import Scheme
from tangency.estimates.refit import Covariance
from tangency.estimates.windows import Blocks, Windows, batch_size
from tangency.flags import FAILURES, Flag
from tangency.strategies.optimal import Optimal
from tangency.strategies.resampling.samplers import Resamples, Sampler
from tangency.strategies.resampling.subsets import partitions, subsets
from tangency.strategies.rules import Rule
from tangency.strategies.strategy import Instrument, Targets, Universe


@dataclass(frozen=True)
class Resampled(Instrument):
    base: Rule | Optimal
    scheme: Scheme
    sampler: Sampler
    draws: int
    subset_size: int | None = None

    @property
    def floor(self) -> float:
        return self.base.floor

    @property
    def is_invested(self) -> bool:
        return self.base.is_invested

    @property
    def first(self) -> int:
        return self.base.first

    def own_covariance(self, periods: int, assets: int) -> Covariance:
        return self.base.own_covariance(periods, assets)

    def targets(self, windows: Windows, universe: Universe) -> Targets:
        return tally(self, windows, universe, range(self.draws)).average(self.draws)

    def size(self, assets: int) -> float:
        """Assets in one solve."""
        if self.scheme == "bagging":
            return assets
        default = assets**0.7 if self.scheme == "partition" else np.ceil(assets**0.7)
        return float(min(assets, self.subset_size or default))


class Tally(NamedTuple):
    """Draws added up for each of B windows. Tallies of different draws add up too."""

    total: Floats  # (B, N), over the draws that succeeded
    failed: Floats  # (B,); a partition counts the share of its assets whose group failed
    flags: Ints  # (B,), of any draw

    def average(self, draws: int) -> Targets:
        """The survivors' mean, unless most draws failed: the rest would then be an odd selection."""
        lost = self.failed > draws / 2
        flags = np.where(lost, self.flags | Flag.DRAWS_FAILED, self.flags & ~FAILURES)
        return Targets(self.total / np.where(lost, np.nan, draws - self.failed)[:, None], flags, self.failed)


def tally(
    resampled: Resampled, windows: Windows, universe: Universe, draws: range, kept: Floats | None = None
) -> Tally:
    """Add up `draws` in each window. `kept`, (draws, N), receives each draw's weights for the last window."""
    windows = windows.recent(resampled.base.lookback)
    count = windows.count
    result = Tally(np.zeros((count, windows.assets)), np.zeros(count), np.zeros(count, np.int64))
    if resampled.scheme == "partition":
        step = batch_size(round(count * windows.assets * resampled.size(windows.assets) / 8))
        for first in range(0, len(draws), step):
            numbers, rows = np.array(draws[first : first + step]), slice(first, first + step)
            _add_partitions(
                result, resampled, windows, universe, numbers, None if kept is None else kept[rows]
            )
        return result
    for index in range(count):
        for numbers, (weights, flags, _) in _draws(resampled, windows.sample(index), universe, index, draws):
            failed = flags & FAILURES != 0
            result.total[index] += weights[~failed].sum(axis=0)
            result.failed[index] += failed.sum()
            result.flags[index] |= np.bitwise_or.reduce(flags) & ~Flag.MOVED
            if kept is not None:
                kept[numbers - draws.start] = weights
    return result


def _draws(
    resampled: Resampled, sample: Floats, universe: Universe, window: int, draws: range
) -> Iterator[tuple[Ints, Targets]]:
    """Batches of draw numbers, with weights over all the sample's assets."""
    (periods, assets), base, seed = sample.shape, resampled.base, resampled.sampler.seed
    resamples, size = Resamples(resampled.sampler, sample), int(resampled.size(assets))
    fixed = universe.factors if isinstance(base, Rule) and base.name == "dm" else universe.factors[:0]
    optional = np.delete(np.arange(assets), fixed)
    if size < assets:
        size = min(assets, max(size, len(fixed) + bool(len(fixed))))
        universe = replace(universe, factors=np.arange(len(fixed)))
    is_made = resampled.sampler.name in ("parametric", "max-entropy")
    step = batch_size(size**2 + periods * (assets if is_made else 1))
    for first in range(0, len(draws), step):
        numbers, columns = np.array(draws[first : first + step]), np.arange(assets)[None]
        if resampled.size(assets) < assets:
            chosen = subsets(universe.keys[optional], size - len(fixed), seed, numbers, resampled.draws)
            columns = np.hstack([np.tile(fixed, (len(numbers), 1)), optional[chosen]])
        if resampled.scheme == "subset":
            drawn = Windows(sample, np.arange(periods), np.broadcast_to(columns, (len(numbers), size)))
        else:
            drawn = resamples.windows(numbers, columns)
        targets = base.targets_within(drawn, universe.drawn(np.full(len(numbers), window), columns))
        weights = np.zeros((len(numbers), assets))
        weights[np.arange(len(numbers))[:, None], columns] = targets.weights
        yield numbers, Targets(weights, targets.flags)


def _add_partitions(
    result: Tally,
    resampled: Resampled,
    windows: Windows,
    universe: Universe,
    draws: Ints,
    kept: Floats | None,
) -> None:
    count, assets = windows.count, windows.assets
    for groups in partitions(universe.keys, resampled.size(assets), resampled.sampler.seed, draws):
        share = groups.shape[1] / assets
        drawn = universe.drawn(np.arange(count).repeat(len(groups)), np.tile(groups, (count, 1)))
        weights, flags, _ = resampled.base.targets_within(Blocks(windows, groups), drawn)
        failed = flags & FAILURES != 0
        weights[failed] = 0
        if kept is not None:
            kept[np.arange(len(groups))[:, None] % len(draws), groups] = share * weights[-len(groups) :]
        places = (np.arange(count)[:, None] * assets + groups.ravel()).ravel()
        result.total[:] += share * np.bincount(places, weights.ravel(), count * assets).reshape(count, assets)
        result.failed[:] += share * failed.reshape(count, -1).sum(axis=1)
        result.flags[:] |= np.bitwise_or.reduce(flags.reshape(count, -1), axis=1) & ~Flag.MOVED
