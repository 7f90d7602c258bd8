"""What the spacing of a history's dates says."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tangency.arrays import Bools, Dates, Ints
from tangency.days import ONE_DAY
from tangency.errors import InputError, refusal
from tangency.notices import Notice

YEAR = 365.25
# Periods in a year, by the range of the median gap in days.
SPACINGS = {52: (6, 8), 26: (13, 16), 12: (27, 34), 4: (85, 96), 2: (175, 190), 1: (355, 375)}
FREQUENCIES = {52: "weekly", 26: "monthly", 12: "monthly", 4: "quarterly", 2: "yearly", 1: "yearly"}
LONGEST_HOLIDAY = 2  # trading days in a row; twice as many at the turn of the year
RUN = 4  # gaps in a row that show another frequency
QUARTER = 60  # rows of a daily history


def days_between(dates: Dates) -> Ints:
    return np.diff(dates).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Calendar:
    dates: Dates  # rising

    @cached_property
    def gaps(self) -> Ints:
        return days_between(self.dates)

    @cached_property
    def usual(self) -> int:
        return _usual(self.gaps)

    @cached_property
    def year(self) -> float | None:
        """Periods in a year, by the usual gap between the dates; None if it is that of no usual frequency."""
        if len(self.dates) < 2:
            return None
        gaps = self.gaps
        usual = self.usual
        counted = YEAR / float(gaps[gaps <= max(1.6 * usual, 7)].mean())
        if usual == 1:
            week = int(self._trading_days.sum())
            standard = 365 if week == 7 else 252
            weeks = gaps[: len(gaps) - len(gaps) % week or None]  # a broken week would bias the count
            counted = YEAR / float(weeks[weeks <= 7].mean())
            is_known = len(self.dates) >= (QUARTER if week in (5, 7) else 18)
            return round(counted) if is_known and abs(counted / standard - 1) > 0.1 else standard
        year = next((year for year, (least, most) in SPACINGS.items() if least <= usual <= most), None)
        # Half months lie among the fortnights, and spans of four weeks among the months.
        if len(gaps) >= RUN and (year, round(counted)) in ((26, 24), (12, 13)):
            return round(counted)
        return year

    def rough_year(self, stated: float | None) -> float:
        """Rows a year, whatever the dates are like: enough to judge whether values are plausible."""
        return self.year or stated or (float(YEAR / self.gaps.mean()) if len(self.gaps) else 12)

    @cached_property
    def missing(self) -> Ints:
        """How many periods, or trading days, seem to be missing after each date but the last."""
        gaps, year = self.gaps, self.year
        if year is None:
            return np.zeros_like(gaps)
        if year > 52:
            return np.busday_count(self.dates[:-1] + ONE_DAY, self.dates[1:], weekmask=self._trading_days)
        return np.maximum(gaps * year / YEAR - 0.6, 0).astype(np.int64)

    @cached_property
    def date_gaps(self) -> Ints:
        """The rows after which more is missing than a holiday explains."""
        missing = self.missing
        rows = np.flatnonzero(missing)
        if len(rows) and self.usual == 1 and not self._trading_days.all():
            is_year_end = (self.dates[rows] - ONE_DAY).astype("M8[Y]") != (
                self.dates[rows + 1] + 7 * ONE_DAY
            ).astype("M8[Y]")
            rows = rows[missing[rows] > LONGEST_HOLIDAY * (1 + is_year_end)]
        return rows

    def gap_notices(self) -> list[Notice]:
        if not len(rows := self.date_gaps):
            return []
        message = (
            f"Periods seem to be missing in {len(rows)} place{'s' * (len(rows) > 1)}, the latest from "
            f"{self.dates[rows[-1]]} to {self.dates[rows[-1] + 1]}. Each row counts as one period."
        )
        return [Notice("date_gaps", message)]

    def partial_notices(self) -> list[Notice]:
        year, last = self.year, self.gaps[-1]
        # A week that ends early for a holiday is whole.
        if year is None or year > 52 or last >= min(0.8 * YEAR / year, YEAR / year - 2.5):
            return []
        message = (
            f"The last period, to {self.dates[-1]}, is only {last} days long, and counts as a whole one. "
            "Set `end` to leave it out."
        )
        return [Notice("partial_last_period", message)]

    def settled_year(self, stated: float | None) -> float:
        """The periods in a year, or a refusal if no one number fits these dates."""
        year = self.year
        if year is not None:
            self._check_one_frequency()
        if stated is None:
            if year is None:
                message = (
                    "The dates are not evenly daily, weekly, monthly, quarterly or yearly. Set `frequency` to gather "
                    "the rows into calendar periods, or give `periods_per_year` to count each row as one period."
                )
                raise refusal("unknown_frequency", message, "history.periods_per_year")
            return year
        # 1 asks for figures per period, and a few dates prove little.
        if year is not None and stated != 1 and len(self.dates) > RUN and not 0.65 < stated / year < 1.5:
            message = (
                f"`periods_per_year` is {stated:g}, but the dates show {year:g}, so every annual figure would be "
                "wrong. Leave it out, or correct it. For longer periods than the rows', set `frequency` instead."
            )
            raise refusal("frequency_mismatch", message, "history.periods_per_year")
        return stated

    def _check_one_frequency(self) -> None:
        gaps = self.gaps
        if len(gaps) <= RUN:
            return
        usual = self.usual
        short, long = gaps < 0.55 * usual, gaps > max(1.8 * usual, 4)
        for odd in (long, short):
            if odd.sum() >= RUN and len(runs := np.flatnonzero(sliding_window_view(odd, RUN).all(axis=1))):
                change = runs[-1] + RUN
                if change >= len(gaps) - 1:  # the other frequency is the present one
                    change = np.flatnonzero(~odd[:change])[-1] + 1
                other = _usual(gaps[runs[-1] : runs[-1] + RUN])
                what = f"{usual} days apart in one part and {other} in another"
                raise _changed(self.dates[change], what, frequency_for(max(usual, other)))
        if short[:-1].sum() > max(2, 0.05 * len(gaps)):
            row = np.flatnonzero(short[:-1])[-1]
            message = (
                f"Most rows are {usual} days apart, but {short.sum()} are much closer, as {self.dates[row]} and "
                f"{self.dates[row + 1]} are. Set `frequency` to `{frequency_for(usual)}` for one row in each period."
            )
            raise refusal("mixed_frequencies", message, "history.frequency")
        if usual == 1 and len(gaps) > 2 * QUARTER:
            days = np.cumulative_sum(np.minimum(gaps, 3), include_initial=True)
            spacing = (days[QUARTER:] - days[:-QUARTER]) / QUARTER
            seven, five = np.flatnonzero(spacing < 1.05), np.flatnonzero(spacing > 1.35)
            if len(seven) and len(five):
                later = max(seven, five, key=lambda rows: rows[-1])
                change = later[later > min(seven[-1], five[-1])][0]
                raise _changed(self.dates[change], "five a week in one part and seven in another", "weekdays")

    @cached_property
    def _trading_days(self) -> Bools:
        """Which days of the week have rows, from Monday on."""
        counts = np.bincount((self.dates.astype(np.int64) + 3) % 7, minlength=7)
        traded: Bools = counts > counts.max() / 3
        return traded | (np.arange(7) < 5) if len(self.dates) < 10 else traded


def frequency_for(days: float) -> str:
    """The shortest `frequency` whose periods hold a gap of so many days."""
    return next((FREQUENCIES[year] for year, (_, most) in SPACINGS.items() if days <= most), "yearly")


def _changed(day: np.datetime64, what: str, frequency: str) -> InputError:
    message = (
        f"The history changes frequency near {day}: its rows are {what}. Set `frequency` to `{frequency}` to use "
        "all of it, or `start` or `end` to use one part."
    )
    return refusal("mixed_frequencies", message, "history.frequency")


def _usual(gaps: Ints) -> int:
    return int(np.partition(gaps, middle := (len(gaps) - 1) // 2)[middle])
