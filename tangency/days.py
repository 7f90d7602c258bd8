"""Arithmetic on NumPy's dates, with units: adding a bare integer is deprecated."""

import numpy as np
from numpy.typing import NDArray

ONE_DAY = np.timedelta64(1, "D")


def last_days(periods: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
    """The last day of each week, month or year, by the unit of `periods`."""
    following = (periods.astype(np.int64) + 1).astype(periods.dtype)
    days: NDArray[np.datetime64] = following.astype("datetime64[D]") - ONE_DAY
    return days
