"""Join the tables of several files on their dates."""

from collections.abc import Mapping, Sequence

import numpy as np

from tangency.arrays import Dates
from tangency.data.meaning import Meaning
from tangency.data.table import Table, listing
from tangency.errors import refusal
from tangency.limits import Limits
from tangency.notices import Notice


def joined(files: Sequence[tuple[str, Table]], meaning: Meaning, limits: Limits) -> Table:
    """One table with every file's assets and dates. `files` are names with their tables."""
    dated = [(name, table, table.dates) for name, table in files if table.dates is not None]
    if len(dated) < len(files):
        undated = listing([name for name, table in files if table.dates is None])
        raise refusal(
            "bad_date", f"Files are joined on their dates, and {undated} has none. Add a date column."
        )
    assets = tuple(asset for _, table in files for asset in table.assets)
    days = np.unique(np.concatenate([dates for *_, dates in dated]))
    limits.check_shape(len(days), len(assets))
    values = np.full((len(days), len(assets)), np.nan)
    short: list[str] = []
    column = 0
    for name, table, dates in dated:
        rows = np.searchsorted(days, dates)
        _refuse_other_calendar(name, dates, days[rows[0] : rows[-1] + 1])
        values[rows, column : column + len(table.assets)] = table.values
        column += len(table.assets)
        if len(dates) < len(days):
            short += table.assets
    notices = _merged_notices([table for _, table in files])
    if short:
        message = (
            f"The files' dates differ. Where a file lacks a date, its values are missing: {listing(short)}."
        )
        notices.append(Notice(code="dates_differ", message=message, assets=short))
    shared = _shared_meaning({name: table.meaning for name, table in files}, meaning)
    return Table(assets, days, values, shared, tuple(notices)).checked()


def _refuse_other_calendar(name: str, own: Dates, everyones: Dates) -> None:
    """Weeks or months that end on different days would be joined as twice as many periods, half empty."""
    if len(own) < 2 or (usual_gap := np.median(np.diff(own).astype(np.int64))) < 5:
        return
    if (np.diff(everyones).astype(np.int64) < 0.6 * usual_gap).mean() > 0.1:
        message = (
            f"The periods of {name} do not line up with the other files': it lacks "
            f"{np.setdiff1d(everyones, own)[0]}. Send files of one frequency, dated on the same days."
        )
        raise refusal("dates_differ", message)


def _shared_meaning(meanings: Mapping[str, Meaning], stated: Meaning) -> Meaning:
    """What some files settle must hold for the rest, and only the caller can say that it does."""
    shared = {}
    for field in ("kind", "unit"):
        settled = {name: value for name, meaning in meanings.items() if (value := getattr(meaning, field))}
        if settled:
            name, shared[field] = next(iter(settled.items()))
            if len(settled) < len(meanings) and getattr(stated, field) is None:
                rest = listing([other for other in meanings if other not in settled])
                what = "prices" if field == "kind" else "percent signs"
                message = f"{name} has {what}, unlike {rest}. Set `{field}` to say what those values are."
                raise refusal("conflicting_meaning", message, field)
    return Meaning(**shared)


def _merged_notices(tables: Sequence[Table]) -> list[Notice]:
    """One warning for all the files that it concerns."""
    concerned: dict[tuple[str, str], list[str]] = {}
    for table in tables:
        for notice in table.notices:
            concerned.setdefault((notice.code, notice.message), []).extend(notice.assets or table.assets)
    return [Notice(code=code, message=text, assets=assets) for (code, text), assets in concerned.items()]
