"""The computing requests. Each is its settings, which a result echoes in full, and a history."""

from datetime import date
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from api_schemas.base import Input
from api_schemas.constraints import ByAsset, Constraints, Size
from api_schemas.examples import example
from api_schemas.history import Days, History, Name, Names
from api_schemas.strategies import (
    MOST_STRATEGIES,
    Benchmark,
    Count,
    ForecastSpec,
    LineUp,
    OptimalSpec,
    Periods,
    Risk,
    RiskAversion,
    Sampling,
    Strategies,
    Strategy,
)
from tangency.catalogue import RULES, CalendarEnd, Estimator

BasisPoints = Annotated[float, Field(ge=0, le=10_000)]
BacktestTable = Literal["metrics", "returns", "weights"]
Years = Annotated[float, Field(ge=1e-4, le=100)]


def _no_number(value: object) -> object:
    """pydantic would also read a number as seconds since 1970, and so period 86,400 as a date."""
    return None if isinstance(value, int | float) else value


class Settings(Input):
    factors: Names | None = None
    """The assets that `dm` treats as factors."""
    window: Periods | None = None
    """Periods per estimate. Outside a backtest, a plain or resampled rule uses the whole history by default.
    Otherwise the default is 240 months, 260 weeks or 504 days, and at most half of the history."""
    constraints: Constraints | None = None
    """Limits on the weights."""
    benchmark_weights: ByAsset | None = None
    """The weights that tracking error, active weights and relative limits are measured from."""


class Membership(Input):
    """The universe. Each row was known on its date, and stands until the next."""

    assets: Annotated[Names, Field(min_length=1)]
    """The name of each column. An asset that is not named is never a member."""
    dates: Annotated[Days, Field(min_length=1)]
    """The day on which each row was known."""
    values: Annotated[list[Annotated[list[bool], Field(fail_fast=True)]], Field(fail_fast=True)]
    """A row a date and a column an asset: true for a member."""


class CostSettings(Input):
    cost_bps: BasisPoints = 0
    """The cost of trading, in basis points of the amount traded."""
    cost_bps_by_asset: dict[Name, BasisPoints] = {}
    """That of some assets, in place of `cost_bps`."""
    impact_by_asset: dict[Name, Size] = {}
    """Market impact: trading d of capital also costs `impact * abs(d)^1.5`."""
    borrow_bps: BasisPoints = 0
    """The cost of short positions, in basis points a year."""
    financing_bps: BasisPoints = 0
    """The cost of borrowed cash over the risk-free rate, in basis points a year."""
    holding_years: Years = 1
    """The years over which a trade's cost is spread. It should match the forecast's horizon."""
    risk_aversion: Annotated[RiskAversion, Field(ge=1e-6)] = 3
    """The price of straying from a target, against costs."""


class RefitSettings(Settings):
    refit_every: Count | None = None
    """Periods between refits, in a backtest and in an aggregate's past; by default about a month."""
    refit_on: CalendarEnd | None = None
    """In place of `refit_every`: refit after the last period of each calendar week, month, quarter or year."""
    membership: Membership | None = None
    """The assets that may be held, as that was known on each date."""


class WeightsSettings(CostSettings, RefitSettings):
    strategy: Strategy = "robust"
    """A rule's name, `robust`, `paper`, or an object. Unset, it is `robust`, and long-only."""
    current_weights: ByAsset | None = None
    """Today's holdings, as shares of capital. Turnover is measured from them."""
    frozen: Names = []
    """Assets that keep their current weight."""


class InstrumentsSettings(RefitSettings):
    strategies: Strategies | None = None
    """The strategies to set side by side; by default the twelve rules."""


class BacktestSettings(CostSettings, RefitSettings):
    strategies: LineUp | None = None
    """The strategies to compare; by default `robust` and its instruments, long-only. `ew` is always among them.
    At most 100, besides `ew` and the benchmark."""
    score_from: Annotated[date, BeforeValidator(_no_number)] | Count | None = Field(
        None, union_mode="left_to_right"
    )
    """The first scored date, or its period number in a history without dates. By default, as early as
    every strategy allows."""
    cost_bps: BasisPoints = 10
    """The cost of trading, in basis points of the amount traded."""
    holding_years: Years | None = None  # type: ignore[assignment]
    """The years over which a trade's cost is spread. If it is given, costs enter each decision; else they are
    only charged."""
    lag: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Periods between the last return that a target uses and the close at which it is bought."""
    rebalance_band: Size | None = None
    """At a refit, trade only if some weight is further than this from its target."""
    gamma: RiskAversion = 3
    """Risk aversion of the certainty-equivalent return."""
    benchmark: Benchmark = "ew"
    """What the strategies are tested against: one of them by name, a rule, a column of the history, or a `fixed` or
    `external` strategy. `constraints` never touch it, unless it is `ew`. A result's settings give its name."""
    with_weights: bool = False
    """Also return each refit's weights and coefficients."""
    table: BacktestTable = "metrics"
    """What the CSV gives: each strategy's `metrics`, or the `returns` or the `weights` by date."""

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        names = [one if isinstance(one, str) else one.name for one in self.strategies or []]
        if sum(name not in ("ew", self.benchmark) for name in names) > MOST_STRATEGIES:
            raise ValueError(f"`strategies` may have {MOST_STRATEGIES} items, besides `ew` and the benchmark")
        return self


class FrontierSettings(Risk, Sampling, Settings):
    points: Annotated[int, Field(ge=2, le=500)] = 20
    """Portfolios on each frontier."""
    covariance: Estimator = "sample"
    """The covariance estimator."""
    forecast: ForecastSpec | None = None
    """The expected returns; by default the history's means."""
    portfolio: ByAsset | None = None
    """Weights to test for statistical equivalence to the resampled frontier."""


class Request(Input):
    kind: ClassVar[str]

    history: History
    """The returns or prices."""

    @property
    def own_assets(self) -> list[str] | None:
        """The assets of the caller's own risk model, with which a request may do without a history."""
        return None

    @property
    def aside(self) -> list[str]:
        """The columns that it may need even if the history leaves them out."""
        return []


class WeightsRequest(WeightsSettings, Request):
    """One strategy's weights for the coming period."""

    kind: ClassVar[str] = "weights"
    model_config = example(strategy="robust", constraints={"long_only": True, "max_weight": 0.6})

    history: History = History()
    """The returns or prices. With its own forecast and risk model, `optimal` needs none."""

    @property
    def own_assets(self) -> list[str] | None:
        model = self.strategy.risk_model if isinstance(self.strategy, OptimalSpec) else None
        return model.assets if model else None


class InstrumentsRequest(InstrumentsSettings, Request):
    """Several strategies' weights side by side."""

    kind: ClassVar[str] = "instruments"
    model_config = example(factors=["Stocks"])


class BacktestRequest(BacktestSettings, Request):
    """A walk-forward comparison of strategies."""

    kind: ClassVar[str] = "backtests"
    model_config = example(strategies=["min-c", "risk-parity"], window=12)

    @property
    def aside(self) -> list[str]:
        return [self.benchmark] if isinstance(self.benchmark, str) and self.benchmark not in RULES else []


class FrontierRequest(FrontierSettings, Request):
    """The sample frontier and the resampled frontier."""

    kind: ClassVar[str] = "frontiers"
    model_config = example(points=5, portfolio={"Stocks": 0.6, "Bonds": 0.4})

    history: History = History()
    """The returns or prices. With its own `forecast` and `risk_model`, a frontier needs none, and is not resampled."""

    @property
    def own_assets(self) -> list[str] | None:
        return self.risk_model.assets if self.risk_model else None
