"""A return history, and how to interpret it."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field, StrictFloat

from api_schemas.base import Input

Name = Annotated[str, Field(min_length=1, max_length=200)]
Names = Annotated[list[Name], Field(fail_fast=True)]
Days = Annotated[list[date], Field(fail_fast=True)]
Cells = Annotated[list[StrictFloat | None], Field(fail_fast=True)]
Rows = Annotated[list[Cells], Field(fail_fast=True)]
ValueKind = Literal["returns", "log_returns", "prices"]
Unit = Literal["decimal", "percent"]


class Meaning(Input):
    """What the numbers of a history are. A stored dataset remembers these; a request may override them."""

    kind: ValueKind | None = None
    """What the values are. Unset means `returns`, and values that look like prices are then refused."""
    unit: Unit | None = None
    """Whether 1% is 0.01 or 1. Unset means `decimal`, and values that look like percent are then refused."""
    periods_per_year: float | None = Field(None, ge=1, le=100_000)
    """Periods in a year, for annualising. Inferred from the dates if unset."""
    risk_free_column: Name | None = None
    """The column that holds the risk-free return per period. It is subtracted, and is not an asset."""
    risk_free_annual: float | None = Field(None, gt=-0.5, le=1)
    """A constant risk-free rate a year, as a decimal whatever the `unit`. It is compounded to one period."""


class History(Meaning):
    """Returns or prices, a row a period and a column an asset: given here, in a file, or stored."""

    assets: Names | None = None
    """The name of each column."""
    dates: Days | None = None
    """The last day of each period. Optional when `periods_per_year` is given."""
    values: Rows | None = None
    """A row a period and a column an asset, in `unit`; null is missing."""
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
