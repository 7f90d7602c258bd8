"""Random sets of assets that depend on their names alone, so a new listing changes few of them."""

from functools import lru_cache

import numpy as np

from tangency.arrays import Ints
from tangency.hashing import uniforms

# Draws are balanced in runs of this many.
RUN = 200


def subsets(keys: Ints, size: int, seed: int, draws: Ints, total: int) -> Ints:
    """`size` assets for each of `draws`, out of `total` draws in which each asset appears about as often."""
    if size >= len(keys) or size == 0:
        return np.tile(np.arange(min(size, len(keys))), (len(draws), 1))
    firsts = range(draws[0] // RUN * RUN, draws[-1] + 1, RUN)
    runs = [_balanced(keys.tobytes(), size, seed, first, min(RUN, total - first)) for first in firsts]
    return np.vstack(runs)[draws - firsts[0]]


def partitions(keys: Ints, size: float, seed: int, draws: Ints) -> list[Ints]:
    """Cut the assets, once for each draw, into groups of `size`, and one of what is left.

    Returns one (groups, members) array for each group size, whose rows cycle through the draws.
    `size` need not be whole, so that the cuts move
    smoothly with the number of assets: a whole number of groups would now and then reshuffle them all.
    """
    order = uniforms(seed, draws, keys).argsort(axis=1)
    cuts = np.unique(np.rint(np.arange(size, len(keys), size)).astype(np.int64))
    groups = np.split(order, cuts[cuts < len(keys)], axis=1)
    sizes = sorted({group.shape[1] for group in groups})
    return [np.sort(np.vstack([group for group in groups if group.shape[1] == members])) for members in sizes]


@lru_cache(maxsize=8)
def _balanced(keys: bytes, size: int, seed: int, first: int, count: int) -> Ints:
    """Each draw takes its lowest tickets, after a handicap for each asset that evens out how often it wins."""
    tickets = uniforms(seed, np.arange(first, first + count), np.frombuffer(keys, np.int64).copy())
    fair = count * size / tickets.shape[1]
    for _ in range(8):
        tickets -= np.partition(tickets, (size - 1, size), axis=1)[:, size - 1 : size + 1].mean(axis=1)[
            :, None
        ]
        tickets -= np.quantile(tickets, np.clip((fair - 0.5) / max(count - 1, 1), 0, 1), axis=0) * (count > 1)
    return np.sort(tickets.argpartition(size - 1, axis=1)[:, :size])
