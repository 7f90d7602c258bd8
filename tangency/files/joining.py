"""Join the tables of several files on their dates."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from tangency.arrays import Dates
from tangency.data.calendar import days_between, frequency_for
from tangency.data.meaning import Meaning
from tangency.data.table import Table, listing
from tangency.errors import InputError, refusal
from tangency.files.context import OWN_COLUMN, ReadContext, quoted
from tangency.files.rate_file import rate_on, split_rate
from tangency.notices import Notice

SETTLED = {
    "kind": (
        "prices",
        "If those are prices too, set `kind` to `prices`. Returns cannot be joined to prices.",
    ),
    "unit": ("percent signs", "Set `unit` to say whether those values are in percent."),
}


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say in which of several tables a fault is."""
    try:
        yield
    except InputError as error:
        faults = (replace(fault, message=f"{name}: {fault.message}") for fault in error.faults)
        raise type(error)(*faults) from error


def joined(files: Sequence[tuple[str, Table]], context: ReadContext) -> Table:
    """One table with every file's assets and dates. `files` are names with their tables.

    A file that gives the risk-free rate adds no dates, and no asset that was not asked for.
    """
    if undated := [name for name, table in files if table.dates is None]:
        message = f"Files are joined on their dates, and {listing(undated)} has none. Add a date column."
        raise refusal("bad_date", message)
    lacking = (any(notice.code == OWN_COLUMN for notice in table.notices) for _, table in files)
    if (wanted := context.options.value_column) and all(lacking):
        message = (
            f"`value_column` is {quoted(wanted)}, which none of the files has. Correct it, or leave it out."
        )
        raise refusal("unknown_column", message, "value_column")
    holders = [file for file in files if context.meaning.risk_free_column in file[1].assets]
    if len(holders) != 1:
        return _on_all_dates(files, context)
    name, holder = holders[0]
    rate, held = split_rate(name, holder, context)
    rest = [(other, held if table is holder else table) for other, table in files]
    table = _on_all_dates([(other, table) for other, table in rest if table], context)
    meaning = Meaning.of(context.meaning)
    rates = rate_on(_dates(table), _dates(rate), rate.values[:, 0], rate.meaning.overlaid(meaning))
    raw = table.raw_closes
    return Table(
        table.assets + rate.assets,
        table.dates,
        np.column_stack([table.values, rates]),
        table.meaning.overlaid(rate.meaning),
        (*table.notices, *rate.notices),
        None if raw is None else np.column_stack([raw, rates * np.nan]),
    )


def _dates(table: Table) -> Dates:
    assert table.dates is not None
    return table.dates


def _on_all_dates(files: Sequence[tuple[str, Table]], context: ReadContext) -> Table:
    tables = [table for _, table in files]
    assets = tuple(asset for table in tables for asset in table.assets)
    days = np.unique(np.concatenate([_dates(table) for table in tables]))
    context.limits.check_shape(len(days), len(assets))
    values = np.full((len(days), len(assets)), np.nan)
    raw = values.copy() if any(table.raw_closes is not None for table in tables) else None
    column = 0
    for table in tables:
        place = np.searchsorted(days, _dates(table)), slice(column, column := column + len(table.assets))
        values[place] = table.values
        if raw is not None and table.raw_closes is not None:
            raw[place] = table.raw_closes
    notices = _merged_notices(tables)
    periods = _periods({name: _dates(table) for name, table in files}, days, context)
    if short := [asset for table in tables if len(table.values) < periods for asset in table.assets]:
        message = (
            f"The files' dates differ. Where a file lacks a date, its values are missing: {listing(short)}."
        )
        notices.append(Notice("dates_differ", message, short))
    shared = _shared_meaning({name: table.meaning for name, table in files}, context.meaning)
    return Table(assets, days, values, shared, tuple(notices), raw).checked()


def _periods(files: Mapping[str, Dates], days: Dates, context: ReadContext) -> int:
    """How many periods the files' `days` are, since the cleaning takes ends that a weekend or a holiday parts as one.

    Other weeks or months that end on different days would be twice as many periods, half empty, and are refused.
    """
    usual = {name: float(np.median(days_between(own))) for name, own in files.items() if len(own) > 1}
    shortest = min(usual.values(), default=1)
    days = days[np.append(days_between(days) > (4 if shortest > 20 else 1 if shortest >= 5 else 0), True)]
    for name, gap in usual.items():
        spanned = days[(days >= files[name][0]) & (days <= files[name][-1])]
        is_split = gap >= 5 and (days_between(spanned) < 0.6 * gap).sum() > 0.1 * len(spanned)
        if is_split and context.meaning.frequency is None:
            message = (
                f"The periods of {name} do not line up with the other files': it lacks "
                f"{np.setdiff1d(spanned, files[name])[0]}. Send files of one frequency, dated on the same days. "
                f"If each date is the last day of its period, `frequency={frequency_for(gap)}` joins them."
            )
            raise refusal("dates_differ", message)
    return len(days)


def _shared_meaning(meanings: Mapping[str, Meaning], stated: Meaning) -> Meaning:
    """What some files settle must hold for the rest, and only the caller can say that it does."""
    shared = {}
    for field, (shown, remedy) in SETTLED.items():
        settled = {name: value for name, meaning in meanings.items() if (value := getattr(meaning, field))}
        if settled:
            name, shared[field] = next(iter(settled.items()))
            if len(settled) < len(meanings) and getattr(stated, field) is None:
                rest = listing([other for other in meanings if other not in settled])
                message = f"{name} has {shown}, unlike {rest}. {remedy}"
                raise refusal("conflicting_meaning", message, field)
    return Meaning(**shared)


def _merged_notices(tables: Sequence[Table]) -> list[Notice]:
    """One warning for all the files that it concerns."""
    concerned: dict[tuple[str, str], list[str]] = {}
    for table in tables:
        for notice in table.notices:
            concerned.setdefault((notice.code, notice.message), []).extend(notice.assets or table.assets)
    return [Notice(code=code, message=text, assets=assets) for (code, text), assets in concerned.items()]
