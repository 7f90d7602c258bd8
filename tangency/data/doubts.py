"""What a table that is being stored will be asked about, so that its owner hears of it at once."""

import numpy as np

from tangency.data import splits
from tangency.data.appending import seam_notices
from tangency.data.calendar import Calendar
from tangency.data.plausibility import repeat_notices
from tangency.data.table import Table
from tangency.notices import Notice


def doubts(table: Table, stored_rows: int = 0) -> list[Notice]:
    """Gaps, stale rows and splits. `stored_rows` counts the rows that were there before an append."""
    notices = repeat_notices(table) + (seam_notices(table, stored_rows) if stored_rows else [])
    meaning = table.meaning
    year = meaning.periods_per_year or 12
    if table.dates is not None:
        calendar = Calendar(table.dates)
        notices, year = notices + calendar.gap_notices(), calendar.rough_year(meaning.periods_per_year)
    # An upload need not say that it holds prices, and returns are seldom all above 0.
    if meaning.kind == "prices" or (meaning.kind is None and not (table.values <= 0).any()):
        prices = table.columns(
            [name for name in table.assets if name != meaning.risk_free_column] or table.assets
        )
        prices = splits.with_stated_splits(prices, meaning)
        with np.errstate(all="ignore"):
            moves = splits.large_moves(prices, year, meaning)
        # Earlier moves that pass for real ones were named when they came.
        moves = [move for move in moves if move.is_split or move.row >= stored_rows]
        is_adjusted = meaning.splits == "adjust"
        notices += splits.doubts(
            prices, [move for move in moves if not (is_adjusted and move.is_split and move.is_clear)]
        )
    return notices
