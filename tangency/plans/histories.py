"""A clean history as it is stored with a job."""

from dataclasses import asdict
from typing import Any

import numpy as np

from api_schemas.results import HistorySummary
from tangency.data.history import History
from tangency.notices import Notice

ARRAYS = ("returns", "known", "priced", "risk_free")


def packed_history(history: History) -> tuple[dict[str, Any], dict[str, Any]]:
    description = {
        "assets": history.assets,
        "summary": history.summary.model_dump(mode="json"),
        "notices": [asdict(notice) for notice in history.notices],
    }
    arrays = {name: getattr(history, name) for name in ARRAYS}
    return description, arrays | ({} if history.dates is None else {"days": history.dates.astype(np.int64)})


def unpacked_history(description: dict[str, Any], arrays: dict[str, Any]) -> History:
    summary = HistorySummary.model_validate(description["summary"])
    return History(
        assets=tuple(description["assets"]),
        dates=arrays["days"].astype("datetime64[D]") if "days" in arrays else None,
        periods_per_year=summary.periods_per_year,
        summary=summary,
        notices=tuple(Notice(**notice) for notice in description["notices"]),
        **{name: arrays[name] for name in ARRAYS},
    )
