"""A history's rolling windows, in batches that can use the same assets."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Ints
from tangency.data.history import Availability, History
from tangency.estimates.windows import Windows, batch_size


class Batch(NamedTuple):
    """Consecutive windows with the same usable assets."""

    places: slice  # among the ends that were asked for
    ends: Ints
    columns: Ints
    windows: Windows


def batches(history: History, window: int, ends: Ints, excused: Bools) -> Iterator[Batch]:
    """The windows before `ends`. The one that ends the history, today's, is a batch of its own."""
    usable = history.availability(window, ends, excused) == Availability.USABLE
    changes = (usable[1:] != usable[:-1]).any(axis=1) | (ends[1:] == history.periods)
    for first, stop in pairwise([0, *(np.flatnonzero(changes) + 1), len(ends)]):
        columns = np.flatnonzero(usable[first])
        holes = (
            not history.is_complete
            and not history.known[ends[first] - window : ends[stop - 1], columns].all()
        )
        step = batch_size(len(columns) ** 2 + window * (len(columns) if holes else 1))
        for start in range(first, stop, step):
            places = slice(start, min(start + step, stop))
            if holes:
                filled = [history.filled(slice(end - window, end), columns) for end in ends[places]]
                windows = Windows.stacked(np.stack(filled))
            else:
                windows = Windows.rolling(history.by_asset, ends[places], window, columns)
            yield Batch(places, ends[places], columns, windows)
