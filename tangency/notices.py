"""What an answer says besides its numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

# Routine remarks, which need no action. Every other code is a warning.
NOTES = frozenset({"plain_average", "first_purchase", "dates_sorted", "undefined_figures"})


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
