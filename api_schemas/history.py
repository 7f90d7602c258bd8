"""A return history, and how to interpret it."""

from datetime import date
from typing import Annotated, Literal

from pydantic import AllowInfNan, Field, StrictFloat

from api_schemas.base import Input

Name = Annotated[str, Field(min_length=1, max_length=200)]
Names = Annotated[list[Name], Field(fail_fast=True)]
Days = Annotated[list[date], Field(fail_fast=True)]
Cells = Annotated[list[Annotated[StrictFloat, AllowInfNan()] | None], Field(fail_fast=True)]
Rows = Annotated[list[Cells], Field(fail_fast=True)]
ValueKind = Literal["returns", "excess_returns", "log_returns", "prices"]
Unit = Literal["decimal", "percent"]
RateKind = Literal["returns", "yield", "prices"]
Splits = Literal["adjust", "accept"]
_SHARES = r"([1-9][0-9]{0,5}(\.[0-9]{1,9})?|0\.[0-9]{0,5}[1-9][0-9]{0,5})"
SplitRatio = Annotated[str, Field(max_length=250, pattern=rf"^.+@[0-9-]{{1,10}}={_SHARES}(:{_SHARES})?$")]


class Meaning(Input):
    """What the numbers of a history are. A stored dataset remembers these; a request may override them."""

    kind: ValueKind | None = None
    """What the values are. Unset means `returns`. `excess_returns` have had the risk-free rate taken off already."""
    unit: Unit | None = None
    """Whether 1% is 0.01 or 1. Unset means `decimal`, and values that look like percent are then refused."""
    periods_per_year: float | None = Field(None, ge=1, le=100_000)
    """Periods in a year, for annualising. Inferred from the dates if unset."""
    risk_free_column: Name | None = None
    """The column that holds the risk-free return per period. It is subtracted, and is not an asset."""
    risk_free_annual: float | None = Field(None, gt=-0.5, le=1)
    """A constant risk-free rate a year, as a decimal whatever the `unit`. It is compounded to one period."""
    risk_free_kind: RateKind | None = None
    """What the risk-free column holds: `returns` per period (the default), a `yield` a year, or a fund's `prices`."""
    risk_free_unit: Unit | None = None
    """The unit of the risk-free column or list, if it is not `unit`."""
    percent_columns: Names | None = None
    """Columns of returns that are in percent, among others in decimals."""
    splits: Splits | None = None
    """Price moves that look like splits are refused, unless you `adjust` for them or `accept` them as real."""
    split_ratios: Annotated[list[SplitRatio], Field(max_length=1000, fail_fast=True)] | None = None
    """Splits to adjust for, as `AAPL@2020-08-31=4:1`: the first row after each, and new shares for old."""
    accept: Names | None = None
    """Columns that are right, however odd they look (`*` for all), or single moves, as `OXY@2020-03-09`."""


class History(Meaning):
    """Returns or prices, a row a period and a column an asset: given here, in a file, or stored."""

    assets: Names | None = None
    """The name of each column."""
    dates: Days | None = None
    """The last day of each period. Optional when `periods_per_year` is given."""
    values: Rows | None = None
    """A row a period and a column an asset, in `unit`; null or NaN is missing."""
    dataset: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    """The id of a stored history, in place of `assets`, `dates` and `values`."""
    risk_free: Annotated[list[StrictFloat], Field(fail_fast=True)] | None = None
    """The risk-free return of each row, in `unit`. It is subtracted from the returns."""
    include: Names | None = None
    """Use only these assets."""
    exclude: Names | None = None
    """Leave out these assets."""
    start: date | None = None
    """Use no return dated before this day."""
    end: date | None = None
    """Use no return dated after this day."""
    frequency: Literal["weekdays", "weekly", "monthly", "quarterly", "yearly"] | None = None
    """Gather the rows into these calendar periods: each takes its last prices, or compounds its returns."""
