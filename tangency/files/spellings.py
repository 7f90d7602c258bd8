"""One name that a file's rows spell in several ways, such as `Alder`, `ALDER` and `Alder.`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from tangency.arrays import Floats
from tangency.data.table import Table, listing
from tangency.errors import refusal
from tangency.files.context import ReadContext, quoted
from tangency.notices import Notice

WORD = re.compile(r"[^\W_]+")
MOST_COMPARED = 8  # of one name's spellings, those with the most rows


def lookalikes(names: Iterable[str]) -> list[list[str]]:
    """The groups of names that differ only in letter case, punctuation or the form of their letters."""
    groups = defaultdict[tuple[str, ...], list[str]](list)
    for name in names:
        groups[tuple(WORD.findall(unicodedata.normalize("NFKC", name).casefold()))].append(name)
    return [group for words, group in groups.items() if words and len(group) > 1]


def with_one_spelling(table: Table, line_of: Callable[[str], str], context: ReadContext) -> Table:
    """A long file's table, with each stray spelling's values given to the asset whose gaps they fill.

    Real tickers may differ as little, but then they have values of their own on the same dates.
    """
    columns = dict(zip(table.assets, table.values.T, strict=True))
    owners: dict[str, str] = {}
    for group in lookalikes(table.assets):
        kept: list[str] = []
        for name in sorted(group, key=lambda name: np.isnan(columns[name]).sum()):
            rivals = [one for one in kept[:MOST_COMPARED] if not _are_two(columns[one], columns[name])]
            is_stray = len(rivals) == 1 and _fills(columns[rivals[0]], columns[name])
            if is_stray and not context.is_named(name) and name not in (context.meaning.accept or ()):
                owners[name], columns[rivals[0]] = rivals[0], np.fmax(columns[rivals[0]], columns[name])
                continue
            if rivals and not _is_settled([name, *rivals], context):
                message = (
                    f"{quoted(name)} in {line_of(name)} may be another spelling of {quoted(rivals[0])} in "
                    f"{line_of(rivals[0])}. If they are one asset, give it one name, and one row for each date. "
                    "If they are two, name either in `accept`."
                )
                raise refusal("ambiguous_names", message, "history.accept")
            kept.append(name)
    return _merged(table, owners) if owners else table


def _are_two(first: Floats, second: Floats) -> bool:
    """Whether they differ on a date that they share, or share every date."""
    return bool((np.abs(first - second) > 0).any() or (np.isnan(first) == np.isnan(second)).all())


def _fills(main: Floats, stray: Floats) -> bool:
    """A run of dates before or after the other's may be a company of its own, under a ticker used again."""
    own, others = np.flatnonzero(~np.isnan(stray)), np.flatnonzero(~np.isnan(main))
    return bool(np.isnan(main[own]).all() and (len(own) < 2 or (own[0] < others[-1] and others[0] < own[-1])))


def _is_settled(names: list[str], context: ReadContext) -> bool:
    chosen = {*(context.meaning.accept or ()), *(context.meaning.exclude or ())}
    return bool(chosen & {"*", *names}) or all(map(context.is_left_out, names))


def _merged(table: Table, owners: dict[str, str]) -> Table:
    assets = tuple(dict.fromkeys(owners.get(name, name) for name in table.assets))
    places = {name: place for place, name in enumerate(assets)}

    def gathered(values: Floats) -> Floats:
        whole = np.full((len(assets), len(values)), np.nan)
        np.fmax.at(whole, [places[owners.get(name, name)] for name in table.assets], values.T)
        return whole.T.copy()

    pairs = listing([f"{quoted(name)} as {quoted(owner)}" for name, owner in owners.items()])
    message = f"Names that differ only in spelling, and share no date, were read as one asset: {pairs}."
    return replace(
        table,
        assets=assets,
        values=gathered(table.values),
        raw_closes=None if table.raw_closes is None else gathered(table.raw_closes),
        notices=(*table.notices, Notice("names_joined", message, list(dict.fromkeys(owners.values())))),
    )
