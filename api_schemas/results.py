"""The results. Weights are shares of capital, and returns are decimals in excess of the risk-free rate."""

from datetime import date
from typing import Literal

from pydantic import ConfigDict, Field

from api_schemas.base import Notice, Output
from api_schemas.history import Unit, ValueKind
from api_schemas.requests import BacktestSettings, FrontierSettings, InstrumentsSettings, WeightsSettings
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


class Metrics(Output):
    """Performance after costs. Figures are per period unless their name says annual."""

    mean: float
    """The mean excess return."""
    mean_annual: float
    """The mean times the periods in a year."""
    volatility: float
    """The standard deviation of the returns."""
    volatility_annual: float
    """The volatility times the root of the periods in a year."""
    sharpe: float | None
    """The mean over the volatility; null if the returns are constant."""
    sharpe_annual: float | None
    """The Sharpe ratio times the root of the periods in a year."""
    cer: float
    """The certainty-equivalent return, `mean - gamma/2 * variance`."""
    cer_annual: float
    """The certainty-equivalent return times the periods in a year."""
    turnover: float
    """The mean sum of absolute changes in weight at a refit, with the first purchase as 0."""
    turnover_annual: float
    """The sum of absolute changes in weight in an average year."""
    cost_annual: float
    """All costs in an average year, as a share of capital."""
    total_return: float | None
    """The compounded return, with the risk-free rate if it is known; null if it overflows."""
    growth_annual: float | None
    """The compound annual growth rate; null if it overflows."""
    max_drawdown: float
    """The largest fall of wealth from a peak, as a share of that peak."""
    worst_period: float
    """The lowest return."""
    mean_net_exposure: float
    """The mean sum of the weights at a refit."""
    mean_gross_exposure: float
    """The mean sum of the absolute weights at a refit."""
    max_gross_exposure: float
    """The largest sum of the absolute weights at a refit."""
    tracking_error_annual: float | None = None
    """The annual volatility of the returns less the benchmark's."""
    information_ratio: float | None = None
    """The annual mean of the returns less the benchmark's, over the tracking error; null if that is 0."""
    beta: float | None = None
    """The slope of the returns on the benchmark's; null if those are constant."""
    sortino_annual: float | None = None
    """The annual mean over the annual root mean square of the returns below 0; null if there are none."""
    cvar: float | None = None
    """The mean loss in the worst 5% of periods, or in the tail that `constraints.cvar_level` sets."""
    calmar: float | None = None
    """`growth_annual` over `max_drawdown`; null if wealth never fell."""
    trading_cost_annual: float | None = None
    """The part of `cost_annual` from `cost_bps` and `cost_bps_by_asset`."""
    impact_cost_annual: float | None = None
    """The part from `impact_by_asset`."""
    borrow_cost_annual: float | None = None
    """The part from `borrow_bps`."""
    financing_cost_annual: float | None = None
    """The part from `financing_bps`."""
    returns_by_year: dict[str, float | None] | None = None
    """With dates, the compounded return of each calendar year's scored periods, as `total_return` is."""


class Comparison(Output):
    """Tests against the benchmark. P-values are two-sided, and null where a test does not exist."""

    sharpe_difference: float | None
    """This strategy's Sharpe ratio less the benchmark's, per period."""
    cer_difference: float
    """This strategy's certainty equivalent less the benchmark's, per period."""
    sharpe_p: float | None
    """Jobson and Korkie's test with Memmel's correction, which assumes independent normal returns."""
    cer_p: float | None
    """The delta-method test of the certainty equivalents, under the same assumption."""
    sharpe_p_robust: float | None
    """Ledoit and Wolf's bootstrap test, which allows fat tails and autocorrelation; it needs 30 periods."""
    sharpe_p_less_interest: float | None = None
    """For a lead on returns with no stated risk-free rate: that test with 4% a year taken off; 1 if the lead goes."""
    break_even_cost_bps: float | None = None
    """The cost of trading, for all assets and for the benchmark too, at which the lead in Sharpe ratio would vanish,
    with the same trades. It is 0 if there is no lead at any cost, and null if the lead outlasts 10,000."""
    break_even_borrow_bps: float | None = None
    """Likewise the yearly cost of short positions and borrowed cash, as both `borrow_bps` and `financing_bps`.
    Null too for a strategy that has neither."""


class RelativePerformance(Output):
    """Where a strategy stands between this backtest's worst (0) and best (1); null if all are equal."""

    sharpe: float | None
    """By Sharpe ratio."""
    cer: float | None
    """By certainty equivalent."""


class InstrumentRole(Output):
    """An instrument's part in an aggregate, over the scored refits."""

    name: str
    """The instrument."""
    correlation: float | None
    """The correlation of its returns with the aggregate's, both before costs."""
    mean_coefficient: float
    """Its mean coefficient."""
    ols_mean_coefficient: float | None
    """Its mean coefficient in fits with no penalty."""
    zero_share: float
    """The share of refits at which its coefficient is 0."""
    coefficients: list[float] | None = None
    """Its coefficient at each of the strategy's `refit_periods`."""


class Refit(Output):
    as_of: date | None
    """The date of the last return used."""
    period: int
    """The number of the first period held, counting the history's first return as 1."""
    weights: Weights
    """The weights bought; or those kept, within `rebalance_band`."""
    turnover: float
    """The sum of absolute changes in weight."""
    traded_on: date | None = None
    """The date of the close at which they were bought: `lag` periods after `as_of`."""
    cost: float | None = None
    """What the trade cost, as a share of capital."""
    coefficients: Weights | None = None
    """For an aggregate, each instrument's coefficient."""


class Performance(Output):
    name: str
    """The strategy."""
    returns: list[float]
    """The excess return of each scored period, after costs."""
    metrics: Metrics
    """Its performance."""
    versus_benchmark: Comparison
    """Tests against the benchmark."""
    relative_performance: RelativePerformance
    """Its place among the strategies."""
    instruments: list[InstrumentRole] | None = None
    """For an aggregate, each instrument's part."""
    refit_periods: list[int] | None = None
    """For an aggregate, the first period held after each refit, counting the history's first return as 1."""
    tuning: Tuning | None = None
    """For an Elastic Net, what it chose at the last refit."""
    refits: list[Refit] | None = None
    """With `with_weights`, each refit."""


class BacktestResult(Answer):
    """A walk-forward comparison of strategies."""

    kind: Literal["backtests"] = "backtests"
    """The kind of result."""
    dates: list[date] | None
    """The scored periods."""
    risk_free: list[float] | None
    """The risk-free return of each scored period, if it is known and not 0."""
    strategies: list[Performance]
    """Each strategy's performance."""
    skipped: list[Skipped]
    """Strategies that could not be computed in some window."""
    settings: BacktestSettings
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
