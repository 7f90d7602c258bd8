"""How a table was read, for its owner to check."""

from typing import Any

import numpy as np

from api_schemas.datasets import DateGap
from tangency.arrays import Dates
from tangency.data.calendar import periods_per_year
from tangency.data.gaps import asset_gaps
from tangency.data.table import Table

MOST_DATE_GAPS = 100
LONG_WEEKEND_DAYS = 4


def summarise(table: Table) -> dict[str, Any]:
    """The fields of a `Dataset` that describe its table."""
    dates, meaning = table.dates, table.meaning
    return vars(meaning) | {
        "assets": list(table.assets),
        "periods": len(table.values) - (meaning.kind == "prices"),
        "start": None if dates is None else dates[0].item(),
        "end": None if dates is None else dates[-1].item(),
        "periods_per_year": meaning.periods_per_year or (None if dates is None else periods_per_year(dates)),
        "gaps": [vars(gap) for gap in asset_gaps(table)],
        "date_gaps": [] if dates is None or len(dates) < 3 else _date_gaps(dates),
        "warnings": list(table.notices),
    }


def _date_gaps(dates: Dates) -> list[DateGap]:
    days = np.diff(dates).astype(np.int64)
    rows = np.flatnonzero(days > max(1.6 * float(np.median(days)), LONG_WEEKEND_DAYS))[:MOST_DATE_GAPS]
    return [DateGap(after=dates[row].item(), before=dates[row + 1].item()) for row in rows]
