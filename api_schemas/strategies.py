"""Strategies: a rule, an optimiser, either of them resampled, the caller's own weights, or an aggregate."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from api_schemas.base import Input
from api_schemas.constraints import ByAsset, Level, Weight
from api_schemas.estimates import OwnRiskModel, View
from api_schemas.history import Days, Name, Names
from tangency.catalogue import RULES, Estimator, ObjectiveName, RiskMeasureName, SamplerName, Scheme

if TYPE_CHECKING:
    RuleName = str
    StrategyName = str
    PriorName = str
else:
    RuleName = Literal[*RULES]
    StrategyName = Literal["robust", "paper", *RULES]
    PriorName = Literal["robust", "paper", "benchmark", "historical", "bayes-stein", *RULES]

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
    correlation_shrinkage: Annotated[float, Field(ge=0, le=1)] | None = None
    """For rules that bet on the means, the share that is taken off each estimated correlation; by default 0."""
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


class ForecastSpec(Input):
    """Expected excess returns, as decimals a year: the caller's own or a prior, and any views on top."""

    expected_returns: ByAsset | None = None
    """The caller's own, for every asset."""
    assets: Names | None = None
    """With `dates` and `values`, the caller's own by date. A backtest, or an instrument, takes only this form."""
    dates: Days | None = None
    """The day on which each row was known."""
    values: (
        Annotated[list[Annotated[list[Weight | None], Field(fail_fast=True)]], Field(fail_fast=True)] | None
    ) = None
    """A row a date and a column an asset. Null is for an asset that cannot be held then."""
    prior: "Prior | None" = None
    """`robust` (the default) or another strategy, for the returns that it implies; `benchmark`, likewise;
    `historical` means; or `bayes-stein`'s shrunk means."""
    views: Annotated[list[View], Field(max_length=500, fail_fast=True)] = []
    """Black and Litterman's views."""
    risk_aversion: Annotated[RiskAversion, Field(ge=1e-6)] = 3
    """The scale of implied returns: weights w imply `risk_aversion * V w`."""


class Risk(Input):
    risk_measure: RiskMeasureName = "variance"
    """What counts as risk. `tracking-error` is from `benchmark_weights`."""
    level: Level = 0.95
    """For `cvar` and `cdar`, the share of periods that are left out: 0.95 averages the worst 5%."""
    factor_count: FactorCount | None = None
    """For `factor`, the number of factors; by default the root of the lesser of assets and periods."""
    risk_model: OwnRiskModel | None = None
    """The caller's own, in place of an estimated `covariance`."""


class OptimalSpec(Risk, Named):
    """The best portfolio by an objective, solved inside every constraint."""

    type: Literal["optimal"]
    """The kind of strategy."""
    objective: ObjectiveName = "min-risk"
    """What is best. `max-return` needs a limit on risk."""
    risk_aversion: Annotated[RiskAversion, Field(ge=1e-6)] | None = None
    """For `utility`, the price of risk; by default the forecast's `risk_aversion`."""
    budgets: dict[Name, Annotated[float, Field(ge=0, le=1e6)]] | None = None
    """For `risk-budget`, each asset's share of the risk; by default equal."""
    covariance: Estimator | None = None
    """The covariance estimator; by default `ledoit-wolf`."""
    half_life: Annotated[float, Field(ge=1, le=1e6)] | None = None
    """The periods in which a return's weight in the covariance halves, as for a rule."""
    lookback: Periods | None = None
    """Estimate from only this many of the window's last periods."""
    forecast: ForecastSpec | None = None
    """The expected returns; by default those that `robust` implies."""


class FixedSpec(Named):
    """The caller's own weights, bought anew at every refit."""

    type: Literal["fixed"]
    """The kind of strategy."""
    weights: Annotated[ByAsset, Field(min_length=1)]
    """Each asset's share of capital. The rest is cash."""


TaggedOptimal = Annotated[OptimalSpec, Tag("optimal")]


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
    base: Annotated[TaggedRule | TaggedOptimal, one_of("rule or optimal")]
    """The rule, or the optimiser, that each draw follows."""
    subset_size: Count | None = None
    """Assets in a subset or group; by default N^0.7, of the N assets in each window."""


class ExternalSpec(Named):
    """The caller's own model. Each row was known on its date, and is bought in the next period, and only then."""

    type: Literal["external"]
    """The kind of strategy."""
    assets: Annotated[Names, Field(min_length=1)]
    """The name of each column."""
    dates: Annotated[Days, Field(min_length=1)]
    """The day on which each row was known."""
    weights: Annotated[list[Annotated[list[Weight], Field(fail_fast=True)]], Field(fail_fast=True)]
    """A row a date and a column an asset, as shares of capital."""


TaggedModel = (
    Annotated[ResampledSpec, Tag("resampled")]
    | Annotated[ExternalSpec, Tag("external")]
    | Annotated[FixedSpec, Tag("fixed")]
    | TaggedOptimal
)
Instrument = Annotated[
    TaggedRule | TaggedModel, one_of("rule, optimal, resampled, fixed or external; aggregates do not nest")
]
Instruments = Annotated[list[Instrument], Field(min_length=1, fail_fast=True)]
InstrumentsOrAssets = Annotated[
    # The list comes first, since generated clients stop at a constant that does not match.
    Annotated[Instruments, Tag("listed")] | Annotated[Literal["assets"], Tag("name")],
    Discriminator(lambda value: "name" if isinstance(value, str) else "listed"),
]


class Aggregated(Named):
    instruments: InstrumentsOrAssets | None = None
    """What is aggregated; by default the preset's instruments, or the twelve rules. With `assets`, each column
    of the history is itself an instrument, such as a manager or a factor, and `window` becomes `min_history`."""
    extra_instruments: Instruments | None = None
    """Instruments to add to those, such as external models."""
    min_history: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """Periods of instrument returns needed to fit; by default half of the window, and 120 for `paper`."""

    @property
    def listed(self) -> list[Instrument]:
        return self.instruments if isinstance(self.instruments, list) else []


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
    """For `robust`, the seed of each resampled instrument that has none of its own."""


class BlendSpec(Aggregated):
    """A simple way to weigh instruments, as a rival to the Elastic Net."""

    type: Literal["blend"]
    """The kind of strategy."""
    method: Literal["average", "best", "ols"] = "average"
    """Equal parts of all; equal parts of the `top` by past Sharpe ratio; or a fit with no penalty."""
    top: Count | None = None
    """For `best`, how many instruments are held; by default 1."""


TaggedObject = (
    Annotated[RuleSpec, Tag("rule")]
    | TaggedModel
    | Annotated[ElasticNetSpec, Tag("elastic-net")]
    | Annotated[BlendSpec, Tag("blend")]
)
TYPES = "rule, optimal, resampled, fixed, external, elastic-net or blend"
Strategy = Annotated[Annotated[StrategyName, Tag("name")] | TaggedObject, one_of(TYPES)]
Prior = Annotated[Annotated[PriorName, Tag("name")] | TaggedObject, one_of(TYPES)]
Benchmark = Annotated[
    Annotated[Name, Tag("name")]
    | Annotated[FixedSpec, Tag("fixed")]
    | Annotated[ExternalSpec, Tag("external")],
    one_of("fixed or external"),
]
MOST_STRATEGIES = 100
Strategies = Annotated[list[Strategy], Field(min_length=1, max_length=MOST_STRATEGIES, fail_fast=True)]
# A backtest adds `ew` and its benchmark, and its settings must be fit to send again.
LineUp = Annotated[list[Strategy], Field(min_length=1, max_length=MOST_STRATEGIES + 2, fail_fast=True)]

InstrumentSpec = RuleSpec | OptimalSpec | ResampledSpec | FixedSpec | ExternalSpec
AggregateSpec = ElasticNetSpec | BlendSpec
Spec = InstrumentSpec | AggregateSpec
