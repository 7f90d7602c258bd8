"""Limits on a portfolio."""

from typing import Annotated

from pydantic import Field

from api_schemas.base import Input
from api_schemas.history import Name, Names

Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
ByAsset = dict[Name, Weight]
Size = Annotated[float, Field(ge=0, le=1e6)]
Level = Annotated[float, Field(ge=0.5, le=0.9999)]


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
    relative: bool = False
    """Measure it from the group's weight in `benchmark_weights`."""


class Exposure(Input):
    """Limits on the sum of each weight times its loading, such as a beta, a duration or a carbon intensity."""

    name: Name
    """The exposure's name, for messages."""
    loadings: Annotated[dict[Name, Annotated[float, Field(ge=-1e15, le=1e15)]], Field(min_length=1)]
    """Each asset's loading. An asset that is not named has 0."""
    min: Annotated[float, Field(ge=-1e15, le=1e15)] | None = None
    """The least exposure."""
    max: Annotated[float, Field(ge=-1e15, le=1e15)] | None = None
    """The greatest exposure."""
    relative: bool = False
    """Measure it from the exposure of `benchmark_weights`."""


class Constraints(Input):
    """Limits on the weights, as decimals: 0.05 is 5%. Under any, a built-in strategy is fully invested."""

    long_only: bool = False
    """No weight is negative. A request that names no strategy has this, unless its constraints ask for shorts."""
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
    min_net: Weight | None = None
    """The least sum of weights; the rest is cash. Unset, it is 1, or `max_net` if that is less."""
    max_net: Weight | None = None
    """The greatest sum of weights. Unset, it is 1, or `min_net` if that is more."""
    max_volatility: Size | None = None
    """The greatest volatility a year."""
    max_tracking_error: Size | None = None
    """The greatest volatility a year of the difference from `benchmark_weights`."""
    max_cvar: Size | None = None
    """The greatest mean loss in one period, over the window's worst periods."""
    cvar_level: Level = 0.95
    """The share of periods that CVaR leaves out: 0.95 averages the worst 5%."""
    max_summed_drawdown: Size | None = None
    """The greatest fall of the summed returns from their peak, over the window."""
    min_return: Weight | None = None
    """The least expected return a year: under the strategy's forecast, or the returns that its target implies."""
    max_assets: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """The most assets held."""
    min_position: Size | None = None
    """Each weight is 0, or at least this large."""
    exposures: Annotated[list[Exposure], Field(max_length=500, fail_fast=True)] = []
    """Limits on sums of weights times loadings."""
    max_active_weight: Size | None = None
    """The furthest that any weight may be from that in `benchmark_weights`."""
    max_trade_by_asset: dict[Name, Size] = {}
    """The greatest change in some assets' weights at one refit."""
