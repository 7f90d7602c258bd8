"""What a caller may say of returns and risk. Every figure is a decimal a year."""

from datetime import date
from typing import Annotated

from pydantic import ConfigDict, Field

from api_schemas.base import Input
from api_schemas.constraints import ByAsset, Weight
from api_schemas.history import Names

Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Matrix = Annotated[list[Annotated[list[Number], Field(fail_fast=True)]], Field(fail_fast=True)]


class View(Input):
    """A portfolio, and the excess return that you expect of it."""

    model_config = ConfigDict(serialize_by_alias=True)

    assets: Annotated[ByAsset, Field(min_length=1)]
    """The portfolio: `{"A": 1}` for an asset's own return, or `{"A": 1, "B": -1}` for A's lead over B."""
    expected: Weight = Field(alias="return")
    """Its expected excess return a year."""
    confidence: Annotated[float, Field(ge=0, le=1)] = 0.5
    """How far the view moves its portfolio's return from the prior; 1 makes it hold exactly."""
    since: date | None = Field(None, alias="from")
    """The day on which the view was known. A backtest, or an instrument, needs it."""
    until: date | None = None
    """The last day on which it is used."""


class OwnRiskModel(Input):
    """A covariance, or exposures to factors, as lists in the order of `assets`."""

    assets: Annotated[Names, Field(min_length=1)]
    """The name of each row."""
    covariance: Matrix | None = None
    """The covariance of the assets' returns."""
    exposures: Matrix | None = None
    """In place of `covariance`: a row an asset, and a column a factor."""
    factor_covariance: Matrix | None = None
    """The covariance of the factors' returns."""
    specific_variance: Annotated[list[Annotated[Number, Field(ge=0)]], Field(fail_fast=True)] | None = None
    """The variance of each asset that the factors do not explain."""
    factors: Names | None = None
    """The name of each factor."""
