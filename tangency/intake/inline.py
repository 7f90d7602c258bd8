"""The table that a JSON request spells out."""

import numpy as np

from api_schemas.history import History
from tangency.arrays import Floats
from tangency.data.table import Table, shape_faults
from tangency.errors import refusal, refuse_if_any
from tangency.limits import Limits


def inline_table(history: History, limits: Limits, parsed: Floats | None = None) -> Table:
    """`parsed` stands for the history's `values`."""
    assets, dates, rows = history.assets, history.dates, history.values if parsed is None else parsed
    if assets is None or rows is None:
        message = "The history needs `assets` and `values`, or a `dataset`, or a file as the body."
        raise refusal("missing_history", message, "history")
    limits.check_shape(len(rows), len(assets))
    refuse_if_any(shape_faults("history", rows, assets, dates))
    values = np.asarray(rows, np.float64).reshape(len(rows), len(assets))
    return Table(tuple(assets), None if dates is None else np.array(dates, "datetime64[D]"), values).checked()
