"""Stored histories."""

from datetime import date, datetime
from typing import Annotated

from pydantic import Field

from api_schemas.base import Input, Notice, Output
from api_schemas.examples import MONTHS, example, months
from api_schemas.history import Days, Meaning, Names, RateKind, Rows, Splits, Unit, ValueKind

Lifetime = Annotated[int, Field(ge=1, le=10 * 366 * 24 * 3600)]


class Periods(Input):
    """Rows of returns or prices: given here, or in a file."""

    assets: Names | None = None
    """The name of each column."""
    dates: Days | None = None
    """The last day of each period. Optional when `periods_per_year` is given."""
    values: Rows | None = None
    """A row a period and a column an asset, in `unit`; null is missing."""
    kind: ValueKind | None = None
    """What the values are. A dataset remembers it, and new periods must agree with it."""
    unit: Unit | None = None
    """Whether 1% is 0.01 or 1. A dataset remembers it, and new periods must agree with it."""


class FirstPeriods(Periods, Meaning):
    """A history to store, and what its numbers are."""


class Storing(Input):
    expires_in: Lifetime | None = None
    """Seconds until the new dataset is deleted. Unset, it stays until you delete it."""


class DatasetRequest(Storing):
    """A history to store."""

    model_config = example(expires_in=3600)

    history: FirstPeriods
    """The history, unless it comes as a file, and what its numbers are."""


class PeriodsRequest(Storing):
    """Periods to add to a stored history."""

    model_config = example(history=months(MONTHS, 1), expires_in=3600)

    history: Periods
    """The new periods, unless they come as a file. Assets are matched by name."""


class AssetGap(Output):
    """An asset that lacks a value in some rows."""

    asset: str
    """The asset."""
    before: int
    """Rows before its first value."""
    within: int
    """Rows without a value between its first and its last."""
    after: int
    """Rows after its last value."""


class DateGap(Output):
    """Two neighbouring rows that are much further apart than the rest."""

    after: date
    """The date before the gap."""
    before: date
    """The date that ends it."""


class Dataset(Output):
    """A stored history, and how it was read. Its id always means the same numbers."""

    id: str
    """Give it as `history.dataset`."""
    parent: str | None
    """The dataset that this one added periods to, which may since have been deleted."""
    created_at: datetime
    """When it was stored."""
    expires_at: datetime | None
    """When it will be deleted, if ever."""
    stored_bytes: int
    """The bytes of its own rows, without those that it shares with its parent."""
    periods: int
    """The number of returns: the rows, or one fewer for prices."""
    start: date | None
    """The date of the first row."""
    end: date | None
    """The date of the last row."""
    periods_per_year: float | None
    """Periods in a year, as given or as the dates show; null if they show no usual frequency."""
    kind: ValueKind | None
    """What the values are, if the upload or the file settled it."""
    unit: Unit | None
    """Their unit, if the upload or the file settled it."""
    risk_free_column: str | None
    """The column that holds the risk-free return, if the upload named one."""
    risk_free_annual: float | None
    """The risk-free rate a year, as a decimal, if the upload gave one."""
    risk_free_kind: RateKind | None = None
    """What the risk-free column holds, if the upload said."""
    risk_free_unit: Unit | None = None
    """Its unit, if the upload or the file settled it."""
    percent_columns: list[str] | None = None
    """The columns that the upload said are in percent."""
    splits: Splits | None = None
    """What the upload asked for moves that look like splits."""
    split_ratios: list[str] | None = None
    """The splits that the upload gave."""
    accept: list[str] | None = None
    """The columns and moves that the upload said are right."""
    assets: list[str]
    """The name of each column."""
    gaps: list[AssetGap]
    """The assets with missing values."""
    date_gaps: list[DateGap]
    """The first 100 places where periods seem to be missing."""
    warnings: list[Notice]
    """What deserves a look before you use it, such as a move that looks like a split."""
    notes: list[Notice] = []
    """Routine remarks on how it was read."""


class DatasetList(Output):
    """A page of the caller's datasets."""

    datasets: list[Dataset]
    """Newest first."""
    next: str | None
    """The path of the next page, if there may be one."""
