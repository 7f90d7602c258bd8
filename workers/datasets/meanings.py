"""What a request may still say about a stored table's numbers."""

from api_schemas.files import PERCENT_SIGNS, PRICE_COLUMN
from api_schemas.history import Meaning
from tangency.data.table import Table
from tangency.errors import refusal

EVIDENCE = {"unit": PERCENT_SIGNS, "kind": PRICE_COLUMN}


def settled_by_file(table: Table, field: str) -> bool:
    return any(notice.code == EVIDENCE[field] for notice in table.notices)


def check_override(table: Table, request: Meaning) -> Table:
    """A request may override what the upload said, but not what the file showed: `1.2%` is divided once."""
    for field in EVIDENCE:
        stored = getattr(table.meaning, field)
        if settled_by_file(table, field) and getattr(request, field) not in (None, stored):
            message = (
                f"The dataset's file settled `{field}`: it is stored as `{stored}`. Leave out `{field}`."
            )
            raise refusal("conflicting_meaning", message, f"history.{field}")
    return table


def overlaid(lower: Meaning, upper: Meaning) -> Meaning:
    """`lower`, with whatever `upper` sets. Either may be a whole history, of which only the meaning counts."""
    below, above = (
        one.model_dump(include=set(Meaning.model_fields), exclude_none=True) for one in (lower, upper)
    )
    return Meaning(**below | above)
