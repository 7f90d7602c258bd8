"""What an answer says besides its numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

# Routine remarks, which need no action. Every other code is a warning.
NOTES = frozenset(
    {
        # How a file was read
        "calendar_layout",
        "dates_assumed",
        "dates_differ",
        "dates_sorted",
        "encoding_assumed",
        "missing_codes",
        "own_column",
        "percent_signs",
        "price_column",
        "rate_file",
        "rows_skipped",
        "sheet_chosen",
        "tables_skipped",
        # How a history was cleaned or extended
        "assets_added",
        "empty_rows_dropped",
        "period_ends_joined",
        "possible_holiday",
        "prices_carried_forward",
        "splits_adjusted",
        # How a strategy was computed
        "benchmark_among_assets",
        "benchmark_unconstrained",
        "first_purchase",
        "not_a_member",
        "plain_average",
        "target_moved",
        "undefined_figures",
        "view_expired",
    }
)


@dataclass(frozen=True)
class Notice:
    code: str
    message: str
    assets: list[str] = field(default_factory=list)


def by_gravity(notices: Iterable[Notice]) -> dict[str, list[Notice]]:
    """The `warnings`, which deserve a look before trading, and the routine `notes`. Each is given once."""
    distinct = {notice.message: notice for notice in notices}.values()
    return {
        "warnings": [notice for notice in distinct if notice.code not in NOTES],
        "notes": [notice for notice in distinct if notice.code in NOTES],
    }
