"""A clean history, and which of its assets can be used in each window.

Every decision about a window looks only at that window, so nothing here can see the future.
"""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tangency.arrays import Bools, Dates, Floats, Ints, compiled
from tangency.hashing import name_keys
from tangency.notices import Notice

COVERAGE = 0.95
# A price stands for this many periods, whether it is then missing or merely repeated.
CARRY_FORWARD = 5
# Returns within this range are constant: it is the noise of a price near 100 rounded to four decimals.
FLAT = 4e-6


class Availability(IntEnum):
    USABLE = 0
    TOO_LITTLE_DATA = 1
    NO_LATEST_VALUE = 2
    CONSTANT = 3
    NOT_A_MEMBER = 4


@dataclass(frozen=True)
class Summary:
    """How a history was understood."""

    dataset: str | None
    assets: int
    periods: int
    start: datetime.date | None
    end: datetime.date | None
    periods_per_year: float
    kind: str
    unit: str
    is_excess: bool | None = None  # a rate was given, or the returns were said to be excess returns


class Quote(NamedTuple):
    price: float
    date: datetime.date | None


@dataclass(frozen=True, eq=False)
class History:
    """Clean excess returns. Columns are sorted by name, so the order in which they were sent changes no number."""

    assets: tuple[str, ...]  # in the order sent
    dates: Dates | None  # of each return
    returns: Floats  # (T, N), in excess of the risk-free rate: what a holder earned, and 0 where unknown
    known: Bools  # (T, N): the return may be used for estimation
    priced: Bools  # (T, N): the period has a value of its own, not one carried forward
    risk_free: Floats  # (T,)
    periods_per_year: float
    summary: Summary
    notices: tuple[Notice, ...] = ()
    unselected: frozenset[str] = frozenset()  # sent, but left out by the request
    # Of every column of prices, selected or not, up to `end`: the raw close where there is one.
    last_prices: Mapping[str, Quote] = field(default_factory=dict)
    # The (T,) excess returns of the unselected columns that `clean` was asked to set aside; NaN where unknown.
    aside: Mapping[str, Floats] = field(default_factory=dict)

    @staticmethod
    def blank(assets: tuple[str, ...]) -> "History":
        """No periods at all, for a caller who brings a year's estimates."""
        returns, mask = np.empty((0, len(assets))), np.empty((0, len(assets)), np.bool_)
        summary = Summary(None, len(assets), 0, None, None, 1.0, "excess_returns", "decimal", is_excess=True)
        return History(assets, None, returns, mask, mask, np.empty(0), 1.0, summary)

    def returns_of(self, name: str) -> Floats:
        """The (T,) excess returns of an asset, or of a column that was set aside. NaN is unknown."""
        if name in self.aside:
            return self.aside[name]
        column = self.columns[name]
        return np.where(self.known[:, column] | self.priced[:, column], self.returns[:, column], np.nan)

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.assets)

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @cached_property
    def order(self) -> Ints:
        return np.array([self.columns[name] for name in self.assets])

    def by_name(self, values: Floats) -> dict[str, float]:
        return dict(
            zip(self.assets, (values[self.order] + 0.0).tolist(), strict=True)
        )  # adding 0 clears -0.0

    def named(self, mask: Bools) -> list[str]:
        return [self.assets[place] for place in mask[self.order].nonzero()[0].tolist()]

    def vector(self, values: dict[str, float], default: float = 0.0) -> Floats:
        vector = np.full(len(self.assets), default)
        for name in values.keys() & self.columns.keys():
            vector[self.columns[name]] = values[name]
        return vector

    def mask(self, names: Iterable[str]) -> Bools:
        return self.vector(dict.fromkeys(names, 1.0)) > 0

    def date(self, period: int) -> datetime.date | None:
        return None if self.dates is None else self.dates[period].item()

    def when(self, period: int) -> str:
        return str(self.date(period) or f"period {period + 1}")

    @cached_property
    def keys(self) -> Ints:
        """A hash of each name, so that an asset keeps its random numbers when others come and go."""
        return name_keys(self.names)

    @property
    def periods(self) -> int:
        return len(self.returns)

    @property
    def asset_count(self) -> int:
        return len(self.assets)

    @property
    def month(self) -> int:
        """Periods in about a month."""
        return max(1, round(self.periods_per_year / 12))

    @property
    def is_daily(self) -> bool:
        return self.periods_per_year > 100

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.priced.all() and self.known.all() and not self._stale.any())

    def availability(self, window: int, ends: Ints, excused: Bools) -> Ints:
        """The (E, N) `Availability` in the window before each end. `excused` assets may lack the very last value."""
        flat = _flat(self.returns, self.known, self.risk_free, ends, min(window, max(12, self.month)))
        availability = flat * int(Availability.CONSTANT)
        if not self.is_complete:
            # A daily price that is carried over a holiday is recent enough; a week or a month is not.
            current = self.priced[ends - 1] | (self.known[ends - 1] & self.is_daily)
            availability[~current & ~(excused & (ends == self.periods)[:, None])] = (
                Availability.NO_LATEST_VALUE
            )
            counts = self._live_so_far[ends] - self._live_so_far[ends - window]
            availability[counts < COVERAGE * window - 1e-9] = Availability.TOO_LITTLE_DATA
            availability[self._stale[ends - 1] & self.priced[ends - 1]] = Availability.CONSTANT
        return availability

    @cached_property
    def by_asset(self) -> Floats:
        return np.asfortranarray(self.returns)

    @cached_property
    def _stale(self) -> Bools:
        return _unmoved(self.returns, self.known, self.risk_free)

    @cached_property
    def _live_so_far(self) -> Ints:
        return np.cumulative_sum(self.known & ~self._stale, axis=0, dtype=np.int32, include_initial=True)

    def filled(self, rows: slice, columns: Ints) -> Floats:
        """A window with each hole replaced by the asset's regression on the mean of the other assets."""
        known = self.known[rows].take(columns, axis=1)
        sample = self.returns[rows].take(columns, axis=1) * known
        holed = np.flatnonzero(~known.all(axis=0))
        own, seen = sample[:, holed], known[:, holed]
        company = known.sum(axis=1, keepdims=True) - seen
        others = (sample.sum(axis=1, keepdims=True) - own) / np.maximum(company, 1)
        own_mean = own.sum(axis=0) / seen.sum(axis=0)
        others -= (others * seen).sum(axis=0) / seen.sum(axis=0)
        slope = (others * own).sum(axis=0) / np.maximum((others**2 * seen).sum(axis=0), 1e-300)
        sample[:, holed] = np.where(seen, own, own_mean + slope * others * (company > 0))
        return sample


@compiled
def _unmoved(returns: Floats, known: Bools, risk_free: Floats) -> Bools:
    """Where a price has stood still for longer than a missing one would be carried."""
    stale, runs = np.empty(returns.shape, np.bool_), np.zeros(returns.shape[1], np.int64)
    for t in range(len(returns)):
        for asset in range(len(runs)):
            runs[asset] = (runs[asset] + 1) * (
                known[t, asset] & (abs(returns[t, asset] + risk_free[t]) < 1e-12)
            )
            stale[t, asset] = runs[asset] > CARRY_FORWARD
    return stale


@compiled
def _flat(returns: Floats, known: Bools, risk_free: Floats, ends: Ints, span: int) -> Bools:
    """Whether each asset's last `span` returns before each end are constant, with or without interest."""
    flat = np.ones((len(ends), returns.shape[1]), np.bool_)
    for place, end in enumerate(ends):
        for asset in range(returns.shape[1]):
            excess_low = total_low = np.inf
            excess_high = total_high = -np.inf
            for t in range(end - 1, end - 1 - span, -1):
                if known[t, asset]:
                    excess, total = returns[t, asset], returns[t, asset] + risk_free[t]
                    excess_low, excess_high = min(excess_low, excess), max(excess_high, excess)
                    total_low, total_high = min(total_low, total), max(total_high, total)
                    if min(excess_high - excess_low, total_high - total_low) > FLAT:
                        flat[place, asset] = False
                        break
    return flat
