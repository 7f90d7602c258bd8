"""Strategies: a rule, a resampled rule, an external model, or an aggregate of these."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from api_schemas.base import Input
from api_schemas.constraints import Weight
from api_schemas.history import Days, Name, Names
from tangency.catalogue import RULES, Estimator, SamplerName, Scheme

if TYPE_CHECKING:
    RuleName = str
    StrategyName = str
else:
    RuleName = Literal[*RULES]
    StrategyName = Literal["robust", "paper", *RULES]

Periods = Annotated[int, Field(ge=2, le=1_000_000)]
Count = Annotated[int, Field(ge=1, le=10**9)]
FactorCount = Annotated[int, Field(ge=1, le=500)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
RiskAversion = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=1e-6, le=1)]


class Named(Input):
    name: Name | None = None
    """What results call this strategy. By default its rule, preset, method or scheme."""
    window: Periods | None = None
    """Periods per estimate, in place of the request's `window`."""


class RuleSpec(Named):
    """One allocation rule. `GET /v1/rules` lists the options that each takes."""

    type: Literal["rule"] = "rule"
    """The kind of strategy."""
    rule: RuleName
    """The rule."""
    covariance: Estimator | None = None
    """The covariance estimator; by default `sample`."""
    half_life: Annotated[float, Field(ge=1, le=1e6)] | None = None
    """The periods in which a return's weight in the covariance halves. For `ewma` the default is a quarter of the
    window. With `ledoit-wolf`, `oas` or `factor`, it discounts old periods before they are shrunk."""
    factor_count: FactorCount | None = None
    """For `factor`, the number of factors; by default the root of the lesser of assets and periods."""
    risk_aversion: Annotated[RiskAversion, Field(ge=1e-6)] | None = None
    """The price of variance in the utility; by default 3."""
    norm: Literal[1, 2] | None = None
    """For `min-norm`, the norm that is capped; by default 1."""
    lookback: Periods | None = None
    """Estimate from only this many of the window's last periods."""


def kind_of(value: Any) -> Any:
    if isinstance(value, str):
        return "name"
    return value.get("type", "rule") if isinstance(value, dict) else getattr(value, "type", None)


def one_of(kinds: str) -> Discriminator:
    message = f"Expected a name, or an object whose `type` is {kinds}"
    return Discriminator(kind_of, custom_error_type="unknown_strategy_type", custom_error_message=message)


TaggedRule = Annotated[RuleName, Tag("name")] | Annotated[RuleSpec, Tag("rule")]


class Sampling(Input):
    sampler: SamplerName | None = None
    """How periods are redrawn; by default `iid`."""
    draws: Count | None = None
    """The number of draws; by default 200. The jackknife always makes one for each period."""
    seed: Seed = 0
    """The same seed gives the same draws."""
    block_length: Annotated[float, Field(ge=1, le=1e6)] | None = None
    """For the block samplers, periods in a block; by default Politis and White's estimate in each window."""
    degrees_of_freedom: Annotated[float, Field(gt=2, le=1e6)] | None = None
    """For `parametric`, draw from a Student t with these degrees of freedom, not from a normal."""


class ResampledSpec(Sampling, Named):
    """The average of a rule's weights over redrawn periods, subsets of assets, or both."""

    type: Literal["resampled"]
    """The kind of strategy."""
    scheme: Scheme = "bagging"
    """What is redrawn. A `partition` draw cuts all assets into groups, and weighs the groups by size."""
    base: Annotated[TaggedRule, one_of("rule")]
    """The rule that each draw follows."""
    subset_size: Count | None = None
    """Assets in a subset or group; by default N^0.7, of the N assets in each window."""


class ExternalSpec(Named):
    """The caller's own model. Each row was known on its date, and is held from the next period on."""

    type: Literal["external"]
    """The kind of strategy."""
    assets: Annotated[Names, Field(min_length=1)]
    """The name of each column."""
    dates: Annotated[Days, Field(min_length=1)]
    """The day on which each row was known."""
    weights: Annotated[list[Annotated[list[Weight], Field(fail_fast=True)]], Field(fail_fast=True)]
    """A row a date and a column an asset, as shares of capital."""


TaggedModel = Annotated[ResampledSpec, Tag("resampled")] | Annotated[ExternalSpec, Tag("external")]
Instrument = Annotated[
    TaggedRule | TaggedModel, one_of("rule, resampled or external; aggregates do not nest")
]
Instruments = Annotated[list[Instrument], Field(min_length=1, fail_fast=True)]


class Aggregated(Named):
    instruments: Instruments | None = None
    """What is aggregated; by default the preset's instruments, or the twelve rules."""
    extra_instruments: Instruments | None = None
    """Instruments to add to those, such as external models."""
    min_history: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """Periods of instrument returns needed to fit; by default half of the window, and 120 for `paper`."""


class ElasticNetSpec(Aggregated):
    """Instruments weighed by a cross-validated Elastic Net. Unset fields follow the preset."""

    type: Literal["elastic-net"]
    """The kind of strategy."""
    preset: Literal["robust", "paper"] = "robust"
    """`paper` is Li's method as printed. `robust` makes a convex mix of fully invested instruments."""
    alphas: (
        Annotated[int, Field(ge=1, le=1000)]
        | Annotated[list[Share], Field(min_length=1, max_length=1000)]
        | None
    ) = None
    """The lasso's shares of the penalty: a list, or a count A for 1/A, 2/A ... 1."""
    lambdas: Annotated[int, Field(ge=2, le=1000)] | None = None
    """The number of penalties for each alpha, evenly spaced in logs."""
    lambda_high: Share | None = None
    """The largest penalty, as a share of the one that zeroes every coefficient."""
    lambda_low: Share | None = None
    """The smallest penalty, as such a share."""
    cv_gamma: RiskAversion | None = None
    """Risk aversion of the certainty equivalent that scores the held-out returns."""
    best_points: Count | None = None
    """How many of the best grid points are averaged."""
    shrinkage: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """For `robust`, the c in `elastic_net_share = 1 - c/z^2`; more leans harder on the plain average."""
    seed: Seed | None = None
    """For `robust`, the seed of its default instruments' random groups of assets."""


class BlendSpec(Aggregated):
    """A simple way to weigh instruments, as a rival to the Elastic Net."""

    type: Literal["blend"]
    """The kind of strategy."""
    method: Literal["average", "best", "ols"] = "average"
    """Equal parts of all; equal parts of the `top` by past Sharpe ratio; or a fit with no penalty."""
    top: Count | None = None
    """For `best`, how many instruments are held; by default 1."""


Strategy = Annotated[
    Annotated[StrategyName, Tag("name")]
    | Annotated[RuleSpec, Tag("rule")]
    | TaggedModel
    | Annotated[ElasticNetSpec, Tag("elastic-net")]
    | Annotated[BlendSpec, Tag("blend")],
    one_of("rule, resampled, external, elastic-net or blend"),
]
MOST_STRATEGIES = 100
Strategies = Annotated[list[Strategy], Field(min_length=1, max_length=MOST_STRATEGIES, fail_fast=True)]
# A backtest adds `ew` and its benchmark, and its settings must be fit to send again.
LineUp = Annotated[list[Strategy], Field(min_length=1, max_length=MOST_STRATEGIES + 2, fail_fast=True)]

InstrumentSpec = RuleSpec | ResampledSpec | ExternalSpec
AggregateSpec = ElasticNetSpec | BlendSpec
Spec = InstrumentSpec | AggregateSpec
