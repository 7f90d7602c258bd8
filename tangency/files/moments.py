"""The day that a moment stands for. Midnight east of Greenwich, written in UTC, falls on the day before."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from tangency.arrays import Bools, Dates, Ints
from tangency.days import ONE_DAY
from tangency.errors import refusal
from tangency.files.context import ReadContext

HOUR = 3600
EARLIEST_MIDNIGHT = 11 * HOUR  # New Zealand's, in summer
# From these times on, no market that trades on Sundays is open: in UTC, and on its own clock.
LATE_IN_UTC, LATE = 13 * HOUR, 21 * HOUR
THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(4)  # as days since 1970, modulo 7


def trading_days(days: Dates, seconds: Ints, is_utc: bool, context: ReadContext) -> Dates:
    """The dates of moments `seconds` into `days`, which are in UTC or in no stated zone."""
    if not seconds.any():
        return days
    if zone := context.options.time_zone:
        times = (days.astype("datetime64[s]") + seconds).astype(np.int64).tolist()
        local = [datetime.fromtimestamp(time, UTC).astimezone(ZoneInfo(zone)).date() for time in times]
        return np.array(local, "datetime64[D]")
    late = np.zeros(len(days), np.bool_)
    for clock in np.unique(seconds[(seconds >= EARLIEST_MIDNIGHT) & (seconds % (HOUR // 2) == 0)]).tolist():
        market = np.isin(seconds, (clock - HOUR, clock, clock + HOUR))  # with summer time
        early = _fall_a_day_early(days[market])
        if early and seconds[market].max() >= (LATE_IN_UTC if is_utc else LATE):
            late |= seconds == clock
        elif early or (early is None and is_utc and (context.among_several or not market.all())):
            example = days[seconds == clock][0].astype("datetime64[m]") + np.timedelta64(
                int(clock) // 60, "m"
            )
            message = (
                f"Times such as {example} may be the next day's midnight, written in UTC. If so, set `time_zone` "
                "to that market's, such as Asia/Tokyo. To keep the dates as they are written, set `time_zone=UTC`."
            )
            raise refusal("ambiguous_dates", message, "time_zone")
    if late.any():
        message = (
            f"Late times, as on {days[late][0]}, were read as the next day's midnight: as written, they fall "
            "a day before trading days. To keep the dates as they are written, set `time_zone=UTC`."
        )
        context.warn("dates_assumed", message)
    return days + late.astype(np.int64)


def _fall_a_day_early(days: Dates) -> bool | None:
    """Whether the days after these are trading days or month-ends, and these are not. None if nothing tells."""
    on = np.bincount(days.astype(np.int64) % 7, minlength=7) > 0
    is_month_end, is_eve = (_starts_month(days + ahead * ONE_DAY).all() for ahead in (1, 2))
    if is_eve or is_month_end:
        return True if is_eve and len(days) > 2 else None
    if not on[FRIDAY] and on[SUNDAY] and not (on[THURSDAY] and on[SATURDAY]):
        return True  # Sunday to Thursday; or Saturday to Wednesday, where the week starts on Sunday
    return False if on[FRIDAY] and not on[SUNDAY] else None


def _starts_month(days: Dates) -> Bools:
    starts: Bools = days == days.astype("datetime64[M]")
    return starts
