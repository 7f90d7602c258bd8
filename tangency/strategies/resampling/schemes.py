"""Average a rule over redrawn periods, subsets of assets, or both (Palomar 2025, section 14.3)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.catalogue import Scheme
from tangency.estimates.windows import Blocks, Windows, batch_size
from tangency.flags import FAILURES, Flag
from tangency.optimise.region import Region
from tangency.strategies.resampling.samplers import Resamples, Sampler
from tangency.strategies.resampling.subsets import partitions, subsets
from tangency.strategies.rules import Estimate, Rule, Universe, apply_rule


@dataclass(frozen=True)
class Resampled:
    base: Rule
    scheme: Scheme
    sampler: Sampler
    draws: int
    subset_size: int | None = None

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

    def average(self, draws: int) -> Estimate:
        """The survivors' mean, unless most draws failed: the rest would then be an odd selection."""
        lost = self.failed > draws / 2
        flags = np.where(lost, self.flags | Flag.DRAWS_FAILED, self.flags & ~FAILURES)
        return Estimate(self.total / np.where(lost, np.nan, draws - self.failed)[:, None], flags)


def tally(
    recipe: Resampled,
    windows: Windows,
    universe: Universe,
    keys: Ints,
    draws: range,
    kept: Floats | None = None,
) -> Tally:
    """Add up `draws` in each window. `kept`, (draws, N), receives each draw's weights for the last window."""
    windows = windows.recent(recipe.base.lookback)
    count = windows.count
    result = Tally(np.zeros((count, windows.assets)), np.zeros(count), np.zeros(count, np.int64))
    if recipe.scheme == "partition":
        step = batch_size(round(count * windows.assets * recipe.size(windows.assets) / 8))
        for first in range(0, len(draws), step):
            numbers, rows = np.array(draws[first : first + step]), slice(first, first + step)
            _add_partitions(
                result, recipe, windows, universe, keys, numbers, None if kept is None else kept[rows]
            )
        return result
    for index in range(count):
        for numbers, (weights, flags) in _draw_estimates(
            recipe, windows.sample(index), universe, keys, draws
        ):
            failed = flags & FAILURES != 0
            result.total[index] += weights[~failed].sum(axis=0)
            result.failed[index] += failed.sum()
            result.flags[index] |= np.bitwise_or.reduce(flags)
            if kept is not None:
                kept[numbers - draws.start] = weights
    return result


def draw_universe(universe: Universe, assets: int) -> Universe:
    """A draw obeys only the budget and the ban on short sales; the other limits are for the average."""
    if universe.region is None:
        return universe
    return replace(universe, region=Region.box(assets, 0.0 if universe.long_only else -np.inf))


def _draw_estimates(
    recipe: Resampled, sample: Floats, universe: Universe, keys: Ints, draws: range
) -> Iterator[tuple[Ints, Estimate]]:
    """Batches of draw numbers, with weights over all the sample's assets."""
    periods, assets = sample.shape
    resamples, size = Resamples(recipe.sampler, sample), int(recipe.size(assets))
    fixed = universe.factors if recipe.base.name == "dm" else universe.factors[:0]
    optional = np.delete(np.arange(assets), fixed)
    if size < assets:
        size = min(assets, max(size, len(fixed) + bool(len(fixed))))
        universe = replace(universe, factors=np.arange(len(fixed)))
    universe = draw_universe(universe, size)
    is_made = recipe.sampler.name in ("parametric", "max-entropy")
    step = batch_size(size**2 + periods * (assets if is_made else 1))
    for first in range(0, len(draws), step):
        numbers, columns = np.array(draws[first : first + step]), np.arange(assets)[None]
        if recipe.size(assets) < assets:
            chosen = subsets(keys[optional], size - len(fixed), recipe.sampler.seed, numbers, recipe.draws)
            columns = np.hstack([np.tile(fixed, (len(numbers), 1)), optional[chosen]])
        if recipe.scheme == "subset":
            drawn = Windows(sample, np.arange(periods), np.broadcast_to(columns, (len(numbers), size)))
        else:
            drawn = resamples.windows(numbers, columns)
        estimate = apply_rule(recipe.base, drawn, universe)
        weights = np.zeros((len(numbers), assets))
        weights[np.arange(len(numbers))[:, None], columns] = estimate.weights
        yield numbers, Estimate(weights, estimate.flags)


def _add_partitions(
    result: Tally,
    recipe: Resampled,
    windows: Windows,
    universe: Universe,
    keys: Ints,
    draws: Ints,
    kept: Floats | None,
) -> None:
    count, assets = windows.count, windows.assets
    for groups in partitions(keys, recipe.size(assets), recipe.sampler.seed, draws):
        share = groups.shape[1] / assets
        weights, flags = apply_rule(
            recipe.base, Blocks(windows, groups), draw_universe(universe, groups.shape[1])
        )
        failed = flags & FAILURES != 0
        weights[failed] = 0
        if kept is not None:
            kept[np.arange(len(groups))[:, None] % len(draws), groups] = share * weights[-len(groups) :]
        places = (np.arange(count)[:, None] * assets + groups.ravel()).ravel()
        result.total[:] += share * np.bincount(places, weights.ravel(), count * assets).reshape(count, assets)
        result.failed[:] += share * failed.reshape(count, -1).sum(axis=1)
        result.flags[:] |= np.bitwise_or.reduce(flags.reshape(count, -1), axis=1)
