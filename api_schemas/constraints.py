"""Limits on a portfolio."""

from typing import Annotated

from pydantic import Field

from api_schemas.base import Input
from api_schemas.history import Name, Names

Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
ByAsset = dict[Name, Weight]


class Group(Input):
    """Limits on the total weight of some assets, such as a sector."""

    name: Name
    """The group's name, for messages."""
    assets: Annotated[Names, Field(min_length=1)]
    """Its members."""
    min: Weight | None = None
    """The least total weight, as a share of capital."""
    max: Weight | None = None
    """The greatest total weight, as a share of capital."""


class Constraints(Input):
    """With any of these, the weights sum to 1 and meet them all. Each is a share of capital: 0.05 is 5%."""

    long_only: bool = False
    """No weight is negative."""
    min_weight: Weight | None = None
    """The least weight of every asset."""
    max_weight: Weight | None = None
    """The greatest weight of every asset."""
    min_weight_by_asset: ByAsset = {}
    """The least weight of some assets, in place of `min_weight`."""
    max_weight_by_asset: ByAsset = {}
    """The greatest weight of some assets, in place of `max_weight`."""
    groups: Annotated[list[Group], Field(max_length=500, fail_fast=True)] = []
    """Limits on the total weight of groups, which may overlap."""
    max_gross: Weight | None = None
    """The greatest sum of absolute weights: 1.6 allows 130/30."""
    max_turnover: Annotated[Weight, Field(ge=0)] | None = None
    """The greatest sum of absolute changes in weight at one refit. The first purchase and forced sales are exempt."""
