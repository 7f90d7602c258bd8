"""The results. Weights are shares of capital, and returns are decimals in excess of the risk-free rate."""

from datetime import date
from typing import Literal

from pydantic import ConfigDict, Field

from api_schemas.base import Notice, Output
from api_schemas.history import Unit, ValueKind
from api_schemas.requests import FrontierSettings, InstrumentsSettings, WeightsSettings
from tangency import __version__
from tangency.catalogue import RULES

Weights = dict[str, float]


class HistorySummary(Output):
    """How the history was understood."""

    model_config = ConfigDict(from_attributes=True)

    dataset: str | None
    """The stored history's id, if it was one."""
    assets: int
    """The number of assets."""
    periods: int
    """The number of returns."""
    start: date | None
    """The date of the first return."""
    end: date | None
    """The date of the last return."""
    periods_per_year: float
    """Periods in a year."""
    kind: ValueKind
    """What the values were taken to be."""
    unit: Unit
    """The unit that they were taken to have."""
    is_excess: bool | None = None
    """Whether the returns are known to be in excess of the risk-free rate. If not, they only count as such."""


class Answer(Output):
    version: str = __version__
    """The version of Tangency that computed this."""
    warnings: list[Notice]
    """What deserves a look before trading."""
    notes: list[Notice] = []
    """Routine remarks on what was done, which need no action."""
    history: HistorySummary
    """How the history was understood."""


class Excluded(Output):
    asset: str
    """The asset, which has weight 0 unless it is frozen."""
    reason: str
    """What its data lacks."""


class Skipped(Output):
    name: str
    """The strategy or instrument."""
    reason: str
    """Why it could not be computed."""


class Portfolio(Output):
    weights: Weights
    """Each asset's share of capital; negative is short."""
    net_exposure: float
    """The sum of the weights."""
    gross_exposure: float
    """The sum of the absolute weights."""
    cash: float | None = None
    """The share of capital that is not invested, and earns the risk-free rate; negative is borrowed."""


class NamedPortfolio(Portfolio):
    name: str
    """The strategy."""


class WeighedInstrument(NamedPortfolio):
    coefficient: float
    """The multiple of this instrument's weights in the aggregate."""


class Surface(Output):
    """The cross-validation scores, thinned to at most 25 by 25 points."""

    alphas: list[float]
    """Each row's alpha."""
    lambda_shares: list[float]
    """Each column's penalty, as a share of the one that zeroes every coefficient."""
    cv_cer: list[list[float | None]]
    """The held-out certainty equivalent per period; null where a point is unusable."""


class Tuning(Output):
    """What the Elastic Net chose. Fields are null where nothing was fitted."""

    periods: int
    """Periods of instrument returns that were available."""
    alpha: float | None = None
    """The lasso's share of the penalty at the best grid point."""
    penalty: float | None = None
    """Lambda at the best grid point."""
    cv_cer: float | None = None
    """The held-out certainty equivalent there, per period."""
    elastic_net_share: float | None = None
    """For `robust`, the fit's share of the coefficients; the rest is a plain average. It is no significance."""
    surface: Surface | None = None
    """The score over the grid."""


class Spread(Output):
    """How one weight varies over the draws. Only samplers that estimate sampling error give more than `spread`."""

    spread: float
    """Its standard deviation over the draws."""
    bias: float | None = None
    """The estimated bias of the base rule's weight."""
    std_error: float | None = None
    """The standard error of the base rule's weight."""
    low: float | None = None
    """The bottom of its 95% interval."""
    high: float | None = None
    """The top of its 95% interval."""


class Draws(Output):
    made: int
    """The number of draws."""
    failed: int
    """Those on which there was no answer. Averages are over the rest."""


class GroupWeight(Output):
    name: str
    """The group."""
    weight: float
    """The sum of its members' weights."""
    active_weight: float | None = None
    """That less the benchmark's."""


class ExposureLevel(Output):
    name: str
    """The exposure."""
    exposure: float
    """The sum of each weight times its loading."""
    active_exposure: float | None = None
    """That less the benchmark's."""


class FactorExposure(ExposureLevel):
    contribution: float | None
    """The factor's share of the variance."""


class PortfolioRisk(Output):
    """The risk of the weights, had they been held throughout the window. Fields that do not apply are null."""

    volatility_annual: float
    """Under the strategy's own covariance, or else `ledoit-wolf`."""
    cvar: float | None = None
    """The mean loss in one period, over the worst 5% of them unless a level was given."""
    max_drawdown: float | None = None
    """The largest fall of wealth from a peak, as a share of that peak."""
    max_summed_drawdown: float | None = None
    """The largest fall of the summed excess returns, which is what the optimiser limits."""
    effective_assets: float | None
    """The number of equal positions that would be as concentrated."""
    contributions: Weights | None
    """Each asset's share of the variance. They sum to 1."""
    tracking_error_annual: float | None = None
    """The volatility of the difference from `benchmark_weights`."""
    beta: float | None = None
    """The beta to `benchmark_weights`."""
    groups: list[GroupWeight] | None = None
    """The weight of each group in the constraints."""
    exposures: list[ExposureLevel] | None = None
    """The level of each exposure in the constraints."""
    factors: list[FactorExposure] | None = None
    """Under a factor model, the exposure to each factor."""
    expected_return_annual: float | None = None
    """The expected excess return before costs, under the forecast."""


class Binding(Output):
    """A limit that the weights sit on."""

    constraint: str
    """The field that set it."""
    asset: str | None = Field(None, exclude_if=lambda asset: asset is None)
    """The asset, for a limit on one weight."""
    name: str | None = Field(None, exclude_if=lambda name: name is None)
    """The group or the exposure."""


class Target(Output):
    """What the strategy wanted, before constraints or costs moved it."""

    weights: Weights
    """Its weights."""
    tracking_error_annual: float
    """The volatility of the answer's difference from them."""


class Search(Output):
    """How near a search for few names came to the best portfolio without `max_assets` and `min_position`."""

    value: float
    """The answer's objective, written so that less is better."""
    bound: float
    """That of the convex problem. No portfolio has less."""
    gap: float
    """The value less the bound."""


class WeightsResult(Portfolio, Answer):
    """One strategy's weights for the coming period."""

    kind: Literal["weights"] = "weights"
    """The kind of result."""
    name: str
    """The strategy."""
    as_of: date | None
    """The date of the last return used."""
    turnover: float | None = None
    """With `current_weights`, the sum of absolute changes in weight."""
    trades: Weights | None = None
    """With `current_weights`, each asset's change in weight; negative is a sale."""
    cost: float | None = None
    """With costs, what the trades cost, as a share of capital."""
    risk: PortfolioRisk | None = None
    """The risk of the weights."""
    binding: list[Binding] = []
    """The limits that the weights sit on."""
    target: Target | None = None
    """What the strategy wanted, if constraints or costs moved it."""
    prior_returns: Weights | None = None
    """With a forecast, the expected excess returns a year before any views."""
    expected_returns: Weights | None = None
    """With a forecast, the expected excess returns a year that were used."""
    search: Search | None = None
    """With `max_assets` or `min_position`, the gap to the convex bound."""
    excluded: list[Excluded]
    """Assets left out for their data."""
    instruments: list[WeighedInstrument] | None = None
    """For an aggregate, what it is made of."""
    skipped: list[Skipped] = []
    """For an aggregate, the instruments that it had to leave out."""
    tuning: Tuning | None = None
    """For an Elastic Net, what it chose."""
    spread: dict[str, Spread] | None = None
    """For a resampled rule, how each weight varies over the draws."""
    draws: Draws | None = None
    """For a resampled rule, the draws made."""
    settings: WeightsSettings
    """The request with every default resolved. Sent back with the history, it gives the same numbers."""


class InstrumentsResult(Answer):
    """Several strategies' weights side by side."""

    kind: Literal["instruments"] = "instruments"
    """The kind of result."""
    as_of: date | None
    """The date of the last return used."""
    instruments: list[NamedPortfolio]
    """Each strategy's weights."""
    skipped: list[Skipped]
    """Strategies that could not be computed."""
    excluded: list[Excluded]
    """Assets left out for their data, by at least one strategy."""
    settings: InstrumentsSettings
    """The request with every default resolved. Sent back with the history, it gives the same numbers."""


class FrontierPoint(Output):
    """A portfolio, scored on the forecast and the risk of the whole window."""

    mean: float
    """Its mean excess return per period."""
    volatility: float
    """Its standard deviation per period."""
    mean_annual: float
    """The mean times the periods in a year."""
    volatility_annual: float
    """The volatility times the root of the periods in a year."""
    risk: float | None = None
    """Its risk by the request's `risk_measure`: a year's for a volatility, tracking error or semideviation."""
    weights: Weights
    """Its weights."""


class Equivalence(FrontierPoint):
    """Whether a portfolio differs from the resampled frontier by more than estimation noise."""

    equivalent: bool
    """Whether it is statistically equivalent to at least one point."""
    equivalent_points: list[int]
    """Those points' places in `resampled`, from 0."""
    tracking_errors: list[float]
    """Its tracking error to each point, per period."""
    thresholds: list[float]
    """The 95th percentile of the draws' own tracking errors to each point, per period."""


class FrontierResult(Answer):
    """The sample frontier and the resampled frontier, each from the least risk to the highest return."""

    kind: Literal["frontiers"] = "frontiers"
    """The kind of result."""
    as_of: date | None
    """The date of the last return used."""
    sample: list[FrontierPoint]
    """The frontier of the history's own moments."""
    resampled: list[FrontierPoint]
    """The draws' frontiers, averaged rank by rank."""
    portfolio: Equivalence | None = None
    """The check of the request's `portfolio`."""
    draws: Draws
    """The draws made."""
    excluded: list[Excluded]
    """Assets left out for their data."""
    settings: FrontierSettings
    """The request with every default resolved. Sent back with the history, it gives the same numbers."""


class RuleInfo(Output):
    """An allocation rule."""

    name: str
    """Its name in requests."""
    summary: str
    """What it does."""
    options: list[str]
    """The fields of a `rule` strategy that it takes, besides `name`, `window` and `lookback`."""
    needs: list[str]
    """What a window of N assets must have."""
    source: str
    """Where it was published."""


def rule_catalogue() -> list[RuleInfo]:
    return [
        RuleInfo(
            name=name, summary=rule.summary, options=[*rule.options], needs=[*rule.needs], source=rule.source
        )
        for name, rule in RULES.items()
    ]
