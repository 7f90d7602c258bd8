"""The made-up history of the requests' examples. It is long enough for every default."""

import random
from datetime import date, timedelta
from typing import Any

from pydantic import ConfigDict

MONTHS = 60


def months(first: int, count: int) -> dict[str, Any]:
    """So many months, from the `first` after January 2020."""
    chance, after = random.Random(3 + first), range(first + 1, first + count + 1)
    return {
        "assets": ["Stocks", "Bonds", "Gold"],
        "dates": [str(date(2020 + m // 12, m % 12 + 1, 1) - timedelta(days=1)) for m in after],
        "values": [[round(chance.gauss(0.005, risk), 4) for risk in (0.04, 0.02, 0.045)] for _ in after],
        "kind": "excess_returns",
    }


def example(**fields: Any) -> ConfigDict:
    """A request with these fields and, unless it has its own, the whole history."""
    return ConfigDict(
        json_schema_extra={"examples": [fields | {"history": fields.get("history", months(0, MONTHS))}]}
    )
