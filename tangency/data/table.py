"""A history as it was sent or stored: named columns of numbers, not yet interpreted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tangency.arrays import Dates, Floats, Ints
from tangency.data.meaning import Meaning
from tangency.errors import Fault, refusal, refuse_if_any
from tangency.notices import Notice

# The codes of the notices by which a file settles `unit` or `kind` for good.
PERCENT_SIGNS = "percent_signs"
PRICE_COLUMN = "price_column"
EVIDENCE = {"unit": PERCENT_SIGNS, "kind": PRICE_COLUMN}


@dataclass(frozen=True, eq=False)
class Table:
    assets: tuple[str, ...]
    dates: Dates | None  # datetime64[D]
    values: Floats  # periods x assets; NaN is missing
    meaning: Meaning = field(default_factory=Meaning)  # what the file itself, or its upload, settled
    notices: tuple[Notice, ...] = ()
    raw_closes: Floats | None = None  # beside adjusted prices, in their shape: what a share cost on the day

    def checked(self) -> "Table":
        """This table with its dates rising, or an error that names what is repeated or infinite."""
        refuse_if_any(self._faults())
        if self.dates is None or self._is_rising:
            return self
        order = np.argsort(self.dates)
        notice = Notice(code="dates_sorted", message="The rows were sorted by date, oldest first.")
        return replace(self.rows(order), notices=(*self.notices, notice))

    def rows(self, rows: Ints | slice) -> "Table":
        return replace(
            self,
            dates=None if self.dates is None else self.dates[rows],
            values=self.values[rows],
            raw_closes=None if self.raw_closes is None else self.raw_closes[rows],
        )

    def columns(self, names: Sequence[str]) -> "Table":
        places = {name: column for column, name in enumerate(self.assets)}
        values = self.values.take([places[name] for name in names], axis=1)
        return replace(self, assets=tuple(names), values=values, raw_closes=None)

    def settled_by_file(self, field: str) -> bool:
        return any(notice.code == EVIDENCE[field] for notice in self.notices)

    def check_override(self, request: Meaning) -> None:
        """A request may override what the upload said, but not what the file showed: `1.2%` is divided once."""
        for name in EVIDENCE:
            stored = getattr(self.meaning, name)
            if self.settled_by_file(name) and getattr(request, name) not in (None, stored):
                message = (
                    f"The dataset's file settled `{name}`: it is stored as `{stored}`. Leave out `{name}`."
                )
                raise refusal("conflicting_meaning", message, f"history.{name}")

    def place(self, row: int, column: int) -> str:
        when = f"in row {row + 1}" if self.dates is None else f"on {self.dates[row]}"
        return f"{self.assets[column]!r} {when}"

    @property
    def _is_rising(self) -> bool:
        return self.dates is None or bool((self.dates[1:] > self.dates[:-1]).all())

    def _faults(self) -> Iterable[Fault]:
        if self.values.size == 0:
            yield Fault("empty_history", "The history has no values.", "history.values")
        if names := repeated(self.assets):
            message = f"Asset names are repeated: {listing(names)}. Give each column its own name."
            yield Fault("repeated_asset", message, "history.assets")
        if self.dates is not None and not self._is_rising and (days := repeated(self.dates.tolist())):
            message = f"Dates are repeated: {listing(days)}. Keep one row for each date."
            yield Fault("repeated_date", message, "history.dates")
        if (infinite := np.isinf(self.values)).any():
            message = (
                f"The value of {self.place(*np.argwhere(infinite)[0])} is infinite. Correct or empty it."
            )
            yield Fault("bad_value", message, "history.values")


def shape_faults(
    field: str,
    rows: Sequence[Sequence[object]] | Floats,
    assets: Sequence[str],
    dates: Sequence[object] | None,
) -> Iterable[Fault]:
    if dates is not None and len(dates) != len(rows):
        message = f"There are {len(dates)} dates for {len(rows)} rows. Give one date for each row."
        yield Fault("ragged_rows", message, f"{field}.dates")
    for number, row in enumerate(rows, 1):
        if len(row) != len(assets):
            message = f"Row {number} has {len(row)} values for {len(assets)} assets. Give one for each asset."
            yield Fault("ragged_rows", message, field)
            return


def repeated(items: Iterable[object]) -> list[str]:
    return [str(item) for item, count in Counter(items).items() if count > 1]


def listing(names: Sequence[str], most: int = 8, total: int = 0) -> str:
    """Names for a message, cut short if there are many. `total` counts them, if these are only the first."""
    rest = f" and {more} more" if (more := max(len(names), total) - most) > 0 else ""
    return ", ".join(names[:most]) + rest
