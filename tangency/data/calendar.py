"""What the spacing of a history's dates says."""

import numpy as np

from tangency.arrays import Dates
from tangency.notices import Notice

# Periods in a year, by the range of the median gap in days.
SPACINGS = {52: (6, 8), 26: (13, 16), 12: (27, 34), 4: (85, 96), 2: (175, 190), 1: (355, 375)}


def periods_per_year(dates: Dates) -> float | None:
    if len(dates) < 2:
        return None
    gap = np.quantile(np.diff(dates).astype(np.int64), 0.5, method="lower")
    if gap == 1:
        # Five trading days a week are 252 whichever they are; six or seven are nearer to every day.
        weekdays = np.bincount(dates.astype(np.int64) % 7, minlength=7)
        return 365 if (weekdays > weekdays.max() / 3).all() else 252
    return next((year for year, (least, most) in SPACINGS.items() if least <= gap <= most), None)


def calendar_notices(dates: Dates, year: float) -> list[Notice]:
    notices, gaps, inferred = [], np.diff(dates).astype(np.int64), periods_per_year(dates)
    if inferred is None:
        return []
    if not 0.65 < year / inferred < 1.5:
        message = f"`periods_per_year` is {year:g}, but the dates suggest {inferred:g}. Annual figures use {year:g}."
        notices.append(Notice(code="frequency_mismatch", message=message))
    usual = 365.25 / inferred
    if len(long := np.flatnonzero(gaps > max(1.6 * usual, 7))):
        last = long[-1]
        message = (
            f"The dates have {len(long)} unusual gaps, the latest from {dates[last]} to {dates[last + 1]}. "
            "Each row counts as one period."
        )
        notices.append(Notice(code="date_gaps", message=message))
    if inferred <= 52 and gaps[-1] < 0.8 * usual:
        message = (
            f"The last period, to {dates[-1]}, is only {gaps[-1]} days long, and counts as a whole one. "
            "Set `end` to leave it out."
        )
        notices.append(Notice(code="partial_last_period", message=message))
    return notices
