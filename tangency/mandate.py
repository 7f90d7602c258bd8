"""A user's constraints, as they apply to whichever assets a window can use."""

from dataclasses import dataclass, field, replace

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.region import Region


@dataclass(frozen=True, eq=False)
class Mandate:
    region: Region  # over all assets
    long_only: bool
    frozen: Bools  # (N,): today, these keep their holdings
    holdings: Floats  # (N,), today's
    max_turnover: float | None = None
    _regions: dict[tuple[bool, bytes], tuple[Region, bool]] = field(default_factory=dict, init=False)

    @property
    def frozen_holdings(self) -> Floats:
        return self.holdings * self.frozen

    def today(self, columns: Ints) -> Region:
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
            strict = self.today(columns) if is_today else self._past(columns)
            self._regions[key] = (strict.relaxed(), strict.start is None)
        return self._regions[key]

    def _past(self, columns: Ints) -> Region:
        region = self.region.restricted(columns, np.zeros_like(self.holdings))
        present = region.rows.any(axis=1)
        return replace(region, rows=region.rows[present], low=region.low[present], high=region.high[present])
