"""The limits on an account, and how they give way to positions that it may not trade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.optimise.constraints import Bounds, Distance, Exposures, Linear, net_between, region_of
from tangency.optimise.problem import RiskLimit
from tangency.optimise.region import Region

# A limit holds after rounding if it is passed by no more than this.
NOISE = 1e-11
BANS = "frozen, no_buy, no_sell or min_order_value"


class Miss(NamedTuple):
    """A limit that weights do not meet."""

    field: str
    is_cap: bool  # a limit on short sales is one too
    name: str | None = None  # of a group or an exposure
    columns: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class AccountLimits:
    """Limits on M weights, of which the n in `columns` have a measured risk and may be bought."""

    columns: Ints
    assets: int
    constraints: tuple[Linear, ...] = ()  # on all M
    risk_limits: tuple[RiskLimit, ...] = ()  # on the n
    net: tuple[float, float] | None = None  # the least and the most, if either was given
    min_net: float | None = None  # as it was given
    max_assets: int | None = None
    min_position: float = 0.0
    max_turnover: float | None = None
    max_trade: Floats | None = None  # (n,)

    @cached_property
    def others(self) -> Ints:
        return np.delete(np.arange(self.assets), self.columns)

    @cached_property
    def whole_region(self) -> Region:
        return region_for(self.constraints, self.assets)

    @cached_property
    def plain(self) -> tuple[tuple[Linear, ...], Region]:
        """Those on the n of an account that keeps no other asset, and may trade them all."""
        constraints = tuple(one.restricted(self.columns, np.zeros(self.assets)) for one in self.constraints)
        return constraints, region_for(constraints, len(self.columns))

    @cached_property
    def may_bind(self) -> bool:
        """Whether there is any limit besides a ban on short sales."""
        rest = self.risk_limits or self.net or self.max_assets or self.min_position
        caps = self.max_turnover is not None or self.max_trade is not None
        return bool(rest) or caps or any(not one.field.endswith("long_only") for one in self.constraints)

    def around(self, kept: Floats, least: Floats, most: Floats) -> tuple[tuple[Linear, ...], Region]:
        """Those on the n, beside (M,) `kept` weights, when the n can trade only to between `least` and `most`.

        A position that may not be sold stays above its cap, and nothing is added to a group that it overfills.
        Floors give way likewise.
        """
        given = [one.restricted(self.columns, kept) for one in self.constraints]
        (plain, free), eased = self.plain, list[Linear]()
        lower, upper = np.clip(free.lower, least, most), np.clip(free.upper, least, most)
        for one, alone in zip(given, plain, strict=True):
            if isinstance(one, Bounds):
                one = replace(one, lower=np.minimum(one.lower, most), upper=np.maximum(one.upper, least))
            elif isinstance(one, Exposures) and isinstance(alone, Exposures):
                (lowest, highest), (could_fall, could_rise) = (
                    _span(one, lower, upper),
                    _span(one, free.lower, free.upper),
                )
                high = np.where(could_fall <= alone.high, np.maximum(one.high, lowest), one.high)
                low = np.where(could_rise >= alone.low, np.minimum(one.low, highest), one.low)
                one = replace(one, low=low, high=high)
            eased.append(one)
        eased.append(Bounds(BANS, least, most))
        return tuple(eased), region_for(eased, len(self.columns))


def region_for(constraints: Sequence[Linear], assets: int) -> Region:
    """With a first row for the net, which is left open."""
    return region_of(net_between(-np.inf, np.inf, assets), constraints)


def misses(constraints: Sequence[Linear], weights: Floats) -> Iterator[Miss]:
    for one in constraints:
        match one:
            case Bounds():
                low, high = weights < one.lower - NOISE, weights > one.upper + NOISE
                for is_cap, missed in (
                    (True, high | (low & (one.lower <= 0))),
                    (False, low & (one.lower > 0)),
                ):
                    if missed.any():
                        yield Miss(one.field, is_cap, columns=np.flatnonzero(missed).tolist())
            case Exposures():
                levels, noise = one.loadings @ weights, NOISE * np.abs(one.loadings).max(axis=1)
                for row in np.flatnonzero((levels < one.low - noise) | (levels > one.high + noise)):
                    yield Miss(one.field, bool(levels[row] > one.high[row]), one.names[row])
            case Distance() if np.abs(weights - one.centre).sum() > one.most + NOISE:
                yield Miss(one.field, True)


def _span(sums: Exposures, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The least and the most that each sum can be within these bounds."""
    loadings = sums.loadings
    least, most = (
        np.where(loadings > 0, a, np.where(loadings < 0, b, 0)) for a, b in ((lower, upper), (upper, lower))
    )
    return np.vecdot(loadings, least), np.vecdot(loadings, most)
