"""Where a table's columns lack values."""

from dataclasses import dataclass

import numpy as np

from tangency.data.table import Table


@dataclass(frozen=True)
class AssetGap:
    """The rows without a value before an asset's first, between its first and last, and after its last."""

    asset: str
    before: int
    within: int
    after: int


def asset_gaps(table: Table) -> list[AssetGap]:
    present = ~np.isnan(table.values)
    gaps = []
    for column in np.flatnonzero(~present.all(axis=0)):
        rows = np.flatnonzero(present[:, column]).tolist()
        before, after = (rows[0], len(present) - 1 - rows[-1]) if rows else (len(present), 0)
        gaps.append(AssetGap(table.assets[column], before, len(present) - len(rows) - before - after, after))
    return gaps
