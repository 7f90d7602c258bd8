"""A clean history as it is stored with a job."""

from dataclasses import asdict
from datetime import date
from typing import Any

import numpy as np

from api_schemas.results import HistorySummary
from tangency.data.history import History, Quote, Summary
from tangency.notices import Notice

ARRAYS = ("returns", "known", "priced", "risk_free")


def packed_history(history: History) -> tuple[dict[str, Any], dict[str, Any]]:
    description = {
        "assets": history.assets,
        "summary": HistorySummary.model_validate(history.summary).model_dump(mode="json"),
        "unselected": sorted(history.unselected),
        "last_prices": {
            name: (price, day and str(day)) for name, (price, day) in history.last_prices.items()
        },
        "aside": list(history.aside),
        "notices": [asdict(notice) for notice in history.notices],
    }
    arrays = {name: getattr(history, name) for name in ARRAYS}
    arrays |= {f"aside/{place}": returns for place, returns in enumerate(history.aside.values())}
    return description, arrays | ({} if history.dates is None else {"days": history.dates.astype(np.int64)})


def unpacked_history(description: dict[str, Any], arrays: dict[str, Any]) -> History:
    summary = Summary(**dict(HistorySummary.model_validate(description["summary"])))
    return History(
        assets=tuple(description["assets"]),
        dates=arrays["days"].astype("datetime64[D]") if "days" in arrays else None,
        periods_per_year=summary.periods_per_year,
        summary=summary,
        notices=tuple(Notice(**notice) for notice in description["notices"]),
        unselected=frozenset(description.get("unselected", ())),
        last_prices={
            name: Quote(price, day and date.fromisoformat(day))
            for name, (price, day) in description.get("last_prices", {}).items()
        },
        aside={name: arrays[f"aside/{place}"] for place, name in enumerate(description.get("aside", ()))},
        **{name: arrays[name] for name in ARRAYS},
    )
