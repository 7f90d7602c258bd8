"""Adding periods to a stored table. They must continue it: nothing stored is ever revised."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tangency.arrays import Dates, Floats
from tangency.data.calendar import Calendar
from tangency.data.meaning import Meaning
from tangency.data.plausibility import repeat_notices
from tangency.data.table import Table, listing
from tangency.data.units import OTHER_SCALE
from tangency.errors import Fault, refusal, refuse_if_any
from tangency.notices import Notice

DEFAULTS = {"kind": "returns", "unit": "decimal"}
MOST_REPEATS = 30  # new rows that are compared with the one before


def new_periods(stored: Table, sent: Table, check_shape: Callable[[int, int], None]) -> Table:
    """The rows of `sent` that follow `stored`, with its assets in its order and any new ones after them."""
    known = set(stored.assets)
    listed = [asset for asset in sent.assets if asset not in known]
    assets = (*stored.assets, *listed)
    refuse_if_any([*_meaning_faults(stored, sent), *_absence_faults(stored, sent, listed)])
    first = _first_new_row(stored.dates, sent.dates)
    check_shape(len(stored.values) + len(sent.values) - first, len(assets))
    places = {asset: column for column, asset in enumerate(assets)}
    columns = [places[asset] for asset in sent.assets]

    def arranged(cells: Floats) -> Floats:
        wide = np.full((len(cells), len(assets)), np.nan)
        wide[:, columns] = cells
        return wide

    values = arranged(sent.values)
    notices = list(sent.notices)
    if first and sent.dates is not None:
        _refuse_revisions(stored, sent.dates[:first], values[:first, : len(stored.assets)])
        notices.append(
            Notice(code="rows_skipped", message="Appended rows that were already stored were skipped.")
        )
    if listed:
        message = f"Assets were added, with no earlier values: {listing(listed)}."
        notices.append(Notice(code="assets_added", message=message, assets=listed))
    dates = None if sent.dates is None else sent.dates[first:]
    notices += _scale_notices(stored, values[first:, : len(stored.assets)], sent.meaning)
    fresh = tuple(notice for notice in notices if notice not in stored.notices)
    closes = None if sent.raw_closes is None else arranged(sent.raw_closes[first:])
    return Table(assets, dates, values[first:], stored.meaning.overlaid(sent.meaning), fresh, closes)


def stacked(segments: Sequence[Table]) -> Table:
    """One table from a first one and what `new_periods` made of each addition."""
    last = segments[-1]
    if len(segments) == 1:
        return last
    values = np.full((sum(len(segment.values) for segment in segments), len(last.assets)), np.nan)
    closes = values.copy() if any(segment.raw_closes is not None for segment in segments) else None
    row = 0
    for segment in segments:
        block = np.s_[row : row + len(segment.values), : len(segment.assets)]
        values[block] = segment.values
        if closes is not None and segment.raw_closes is not None:
            closes[block] = segment.raw_closes
        row += len(segment.values)
    dates = [segment.dates for segment in segments if segment.dates is not None]
    notices = tuple(notice for segment in segments for notice in segment.notices)
    return Table(last.assets, np.concatenate(dates) if dates else None, values, last.meaning, notices, closes)


def _meaning_faults(stored: Table, sent: Table) -> Iterable[Fault]:
    for field, default in DEFAULTS.items():
        ours, theirs = getattr(stored.meaning, field) or default, getattr(sent.meaning, field)
        if theirs not in (None, ours):
            message = (
                f"The new periods have `{field}` {theirs}, but the dataset has {ours}. "
                f"Send them as {ours}, or store the dataset again with the right `{field}`."
            )
            yield Fault("conflicting_meaning", message, f"history.{field}")
    if stored.settled_by_file("unit") and sent.meaning.unit is None:
        message = "The dataset's file had percent signs, and the new periods have none. Set `unit`."
        yield Fault("ambiguous_numbers", message, "history.unit")


def _absence_faults(stored: Table, sent: Table, listed: list[str]) -> Iterable[Fault]:
    """A dropped or renamed column would look like a delisting."""
    present = set(sent.assets)
    alive = (
        asset for asset, last in zip(stored.assets, stored.values[-1], strict=True) if not np.isnan(last)
    )
    if absent := [asset for asset in alive if asset not in present]:
        instead = f", and have {listing(listed)} instead" if listed else ""
        message = (
            f"The new periods lack {listing(absent)}{instead}. Send each, with empty values if it has ended."
        )
        yield Fault("missing_asset", message, "history.assets")


def _first_new_row(stored: Dates | None, sent: Dates | None) -> int:
    if stored is None and sent is None:
        return 0
    if stored is None or sent is None:
        message = f"The dataset has {'no ' * (stored is None)}dates, so the new periods must be the same."
        raise refusal("bad_date", message, "history.dates")
    if sent[-1] <= stored[-1]:
        message = f"No period is after {stored[-1]}, where the dataset ends. Send later ones."
        raise refusal("no_new_periods", message, "history.dates")
    return int(np.searchsorted(sent, stored[-1], "right"))


def _refuse_revisions(stored: Table, dates: Dates, values: Floats) -> None:
    """After a dividend or a split, adjusted prices are restated and no longer continue the stored ones."""
    days = dates if stored.dates is None else stored.dates
    rows = np.searchsorted(days, dates)
    remedy = "Stored periods cannot change: store the whole history as a new dataset."
    if (unknown := days[rows] != dates).any():
        message = f"{dates[unknown][0]} is before the dataset's end, but is not in it. {remedy}"
        raise refusal("revised_history", message, "history.dates")
    before = stored.values[rows]
    if (revised := ~np.isnan(values) & ~np.isclose(values, before, rtol=1e-6, atol=1e-12)).any():
        row, column = np.argwhere(revised)[0]
        place = stored.place(rows[row], column)
        message = (
            f"The value of {place} is {values[row, column]}, but {before[row, column]} is stored. {remedy}"
        )
        raise refusal("revised_history", message, "history.values")


def _scale_notices(stored: Table, added: Floats, sent: Meaning) -> list[Notice]:
    """One row in the wrong unit is too little for the checks on a whole history to see."""
    is_prices = stored.meaning.kind == "prices"
    recent = stored.values[-5 if is_prices else -250 :]
    sizes = [np.abs(values[np.abs(values) > 0]) for values in (recent, added[:5] if is_prices else added)]
    if not all(map(len, sizes)):
        return []
    ratio = float(np.median(sizes[1])) / float(np.median(sizes[0]))
    if ratio < OTHER_SCALE and (ratio > 1 / OTHER_SCALE or len(sizes[1]) < 5):
        return []
    where = f"row {len(stored.values)}" if stored.dates is None else stored.dates[-1]
    message = f"The values appended after {where} are about {ratio:.2g} times the size of those before."
    if is_prices or sent.unit:  # the search for splits judges prices
        return [Notice("scale_changed", f"{message} Check that they are of the same kind and unit.")]
    message += (
        f" Send them as the dataset has them: {stored.meaning.kind or 'returns'}, in "
        f"{stored.meaning.unit or 'decimal'}. If they are, `unit` confirms it."
    )
    raise refusal("scale_changed", message, "history.unit")


def seam_notices(whole: Table, stored_rows: int) -> list[Notice]:
    """What is odd where new rows meet the stored ones, though a whole history could pass it as a holiday."""
    rows = range(stored_rows, min(len(whole.values), stored_rows + MOST_REPEATS))
    notices = [notice for row in rows for notice in repeat_notices(whole.rows(slice(row - 1, row + 1)))][:1]
    if whole.dates is None or not (skipped := Calendar(whole.dates).missing[stored_rows - 1]):
        return notices
    message = (
        f"The dataset ended on {whole.dates[stored_rows - 1]}, and the new rows begin on {whole.dates[stored_rows]}: "
        f"they skip {skipped} of its periods. Unless markets were closed, append to the earlier dataset again, "
        "with nothing left out."
    )
    is_routine = skipped == 1 and Calendar(whole.dates).year == 252
    return [*notices, Notice("possible_holiday" if is_routine else "periods_skipped", message)]
