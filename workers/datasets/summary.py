"""How a table was read, for its owner to check."""

from typing import Any

from api_schemas.datasets import DateGap
from tangency.arrays import Dates
from tangency.data.calendar import Calendar
from tangency.data.doubts import doubts
from tangency.data.gaps import asset_gaps
from tangency.data.table import Table
from tangency.notices import by_gravity

MOST_DATE_GAPS = 100


def summarise(table: Table, stored_rows: int) -> dict[str, Any]:
    """The fields of a `Dataset` that describe its table, of which `stored_rows` are its parent's."""
    dates, meaning = table.dates, table.meaning
    return vars(meaning) | {
        "assets": list(table.assets),
        "periods": len(table.values) - (meaning.kind == "prices"),
        "start": None if dates is None else dates[0].item(),
        "end": None if dates is None else dates[-1].item(),
        "periods_per_year": meaning.periods_per_year or (None if dates is None else Calendar(dates).year),
        "gaps": [vars(gap) for gap in asset_gaps(table)],
        "date_gaps": [] if dates is None else _date_gaps(dates),
        **by_gravity([*table.notices, *doubts(table, stored_rows)]),
    }


def _date_gaps(dates: Dates) -> list[DateGap]:
    rows = Calendar(dates).date_gaps[:MOST_DATE_GAPS]
    return [DateGap(after=dates[row].item(), before=dates[row + 1].item()) for row in rows]
