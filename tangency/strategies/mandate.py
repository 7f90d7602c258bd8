"""A user's constraints, as they apply to whichever assets a window can use."""

from dataclasses import dataclass, field, replace

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.optimise.region import Region


@dataclass(frozen=True, eq=False)
class Mandate:
    region: Region  # over all assets
    frozen: Bools  # (N,): today, these keep their holdings
    holdings: Floats  # (N,), today's
    max_turnover: float | None = None
    _regions: dict[tuple[bool, bytes], tuple[Region, bool]] = field(default_factory=dict, init=False)

    @property
    def long_only(self) -> bool:
        return bool((self.region.lower >= 0).all())

    @property
    def frozen_holdings(self) -> Floats:
        return self.holdings * self.frozen

    def _today(self, columns: Ints) -> Region:
        """Today's region, which may be empty. Absent assets hold 0, or what is frozen."""
        region = replace(
            self.region,
            lower=np.where(self.frozen, self.holdings, self.region.lower),
            upper=np.where(self.frozen, self.holdings, self.region.upper),
        )
        return region.restricted(columns, self.frozen_holdings)

    def at(self, columns: Ints, *, is_today: bool) -> tuple[Region, bool]:
        """The region for a window, and whether it had to be relaxed to have a point."""
        key = (is_today, columns.tobytes())
        if key not in self._regions:
            if len(self._regions) > 16:
                self._regions.clear()
            region = self._today(columns) if is_today else self.region.restricted(columns, 0 * self.holdings)
            is_empty = region.start is None
            if is_empty:  # a group with no member left cannot give way, so it goes
                kept = region.rows.any(axis=1)
                region = replace(region, rows=region.rows[kept], low=region.low[kept], high=region.high[kept])
            self._regions[key] = (region.relaxed(), is_empty)
        return self._regions[key]
