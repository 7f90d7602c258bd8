"""The result of a backtest. Returns are decimals in excess of the risk-free rate."""

from datetime import date
from typing import Literal

from api_schemas.base import Output
from api_schemas.requests import BacktestSettings
from api_schemas.results import Answer, Skipped, Tuning, Weights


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
