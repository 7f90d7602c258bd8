"""A backtest's returns as the figures that a result reports."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import expm1, isfinite

import numpy as np

from api_schemas import performance
from tangency.arrays import Floats
from tangency.backtesting import significance
from tangency.backtesting.break_even import break_even
from tangency.backtesting.significance import NEGLIGIBLE
from tangency.backtesting.simulator import Walk, drawdowns, log_wealth
from tangency.data.history import History
from tangency.days import last_days
from tangency.linalg import pair_moments
from tangency.optimise.measures import CVaR
from tangency.optimise.problem import TOLERANCE

LARGEST_LOG = 700  # of a float
SUPPOSED_RATE = 0.04  # a year: about what bills have paid in the long run


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores walks over the benchmark's periods, which are the history's last."""

    history: History
    benchmark: Walk
    gamma: float
    cvar_level: float

    def metrics(self, walk: Walk) -> performance.Metrics:
        returns, year = walk.returns, self.history.periods_per_year
        mean, volatility, years = returns.mean(), returns.std(ddof=1), len(returns) / year
        cer, logs = (
            mean - self.gamma / 2 * volatility**2,
            log_wealth(returns, self.history.risk_free[self._first :]),
        )
        growth, fall = _compounded(logs[-1] / years), drawdowns(logs).max() + 0.0
        active, gross = returns - self.benchmark.returns, np.abs(walk.weights).sum(axis=1)
        _, (_, deviation), covariance = pair_moments(returns, self.benchmark.returns)
        straying, downside = active.std(ddof=1), np.mean(np.minimum(returns, 0) ** 2) ** 0.5
        costs = {f"{kind}_cost_annual": paid.sum() / years for kind, paid in walk.paid._asdict().items()}
        return performance.Metrics(
            mean=mean,
            mean_annual=mean * year,
            volatility=volatility,
            volatility_annual=volatility * year**0.5,
            sharpe=(sharpe := _ratio(mean, volatility)),
            sharpe_annual=None if sharpe is None else sharpe * year**0.5,
            cer=cer,
            cer_annual=cer * year,
            turnover=walk.turnover.mean(),
            turnover_annual=walk.turnover.sum() / years,
            cost_annual=sum(costs.values()),
            total_return=_compounded(logs[-1]),
            growth_annual=growth,
            max_drawdown=fall,
            worst_period=returns.min(),
            mean_net_exposure=walk.weights.sum(axis=1).mean(),
            mean_gross_exposure=gross.mean(),
            max_gross_exposure=gross.max(),
            tracking_error_annual=straying * year**0.5,
            information_ratio=_ratio(active.mean() * year**0.5, straying),
            beta=covariance / deviation**2 if deviation > NEGLIGIBLE else None,
            sortino_annual=_ratio(mean * year**0.5, downside),
            cvar=CVaR(returns[:, None], self.cvar_level).size(np.ones(1)),
            calmar=None if growth is None else _ratio(growth, fall),
            returns_by_year=self._by_year(logs),
            **costs,
        )

    def comparison(
        self, walk: Walk, own: performance.Metrics, other: performance.Metrics
    ) -> performance.Comparison:
        """`own` are the walk's metrics, and `other` the benchmark's."""
        walks, year = (walk, self.benchmark), self.history.periods_per_year
        first, second = walk.returns, self.benchmark.returns
        p, p_less_interest = significance.robust_sharpe_test(first, second), None
        gap = None if own.sharpe is None or other.sharpe is None else own.sharpe - other.sharpe
        if self.history.summary.is_excess is False and p is not None and p < 0.05 and (gap or 0) > 0:
            mine, theirs = (one.returns - self._unstated_interest(one) for one in walks)
            is_ahead = mine.mean() * theirs.std() > theirs.mean() * mine.std()
            p_less_interest = significance.robust_sharpe_test(mine, theirs) if is_ahead else 1.0
        trading = borrowing = None
        if gap is not None and walk is not self.benchmark:
            trading = break_even(*((one.returns + one.paid.trading, one.traded) for one in walks))
            if walk.owed.max() > 100 * TOLERANCE:
                borrowing = break_even(
                    *((one.returns + one.paid.borrow + one.paid.financing, one.owed / year) for one in walks)
                )
        return performance.Comparison(
            sharpe_difference=gap,
            cer_difference=own.cer - other.cer,
            sharpe_p=significance.sharpe_test(first, second),
            cer_p=significance.cer_test(first, second, self.gamma),
            sharpe_p_robust=p,
            sharpe_p_less_interest=p_less_interest,
            break_even_cost_bps=trading and 1e4 * trading,
            break_even_borrow_bps=borrowing and 1e4 * borrowing,
        )

    @property
    def _first(self) -> int:
        return self.history.periods - len(self.benchmark.returns)

    def _unstated_interest(self, walk: Walk) -> Floats:
        """What its returns would owe to `SUPPOSED_RATE`, if they were total returns.

        Only the net exposure earns the rate: cash is counted at 0 already, and a neutral book has none in its returns.
        """
        history = self.history
        nets: Floats = walk.weights.sum(axis=1).repeat(np.diff(walk.starts, append=history.periods))
        rate: float = (1 + SUPPOSED_RATE) ** (1 / history.periods_per_year) - 1
        return rate * nets[self._first - walk.starts[0] :]

    @cached_property
    def _year_ends(self) -> dict[str, int] | None:
        """The last scored period of each calendar year."""
        if self.history.dates is None:
            return None
        dates = self.history.dates[self._first :]
        first, last = dates[[0, -1]].astype("datetime64[Y]").astype(np.int64)
        years = np.arange(first, last + 1).astype("datetime64[Y]")
        lasts = dates.searchsorted(last_days(years), side="right") - 1
        has_periods = np.diff(lasts, prepend=-1) > 0
        return dict(zip(years[has_periods].astype(str).tolist(), lasts[has_periods].tolist(), strict=True))

    def _by_year(self, logs: Floats) -> dict[str, float | None] | None:
        """Null for the years after a total loss."""
        if (ends := self._year_ends) is None:
            return None
        with np.errstate(invalid="ignore"):
            steps = np.diff(logs[list(ends.values())], prepend=0)
        return dict(zip(ends, map(_compounded, steps.tolist()), strict=True))


def relative_performance(
    scores: Mapping[str, performance.Metrics],
) -> dict[str, performance.RelativePerformance]:
    """Li's (2018) equation 19."""

    def place(value: float | None, field: str) -> float | None:
        values = [other for one in scores.values() if (other := getattr(one, field)) is not None]
        if value is None or max(values) - min(values) < NEGLIGIBLE:
            return None
        return float((value - min(values)) / (max(values) - min(values)))

    return {
        name: performance.RelativePerformance(sharpe=place(one.sharpe, "sharpe"), cer=place(one.cer, "cer"))
        for name, one in scores.items()
    }


def correlation(first: Floats, second: Floats) -> float | None:
    _, deviations, covariance = pair_moments(first, second)
    return float(np.clip(covariance / deviations.prod(), -1, 1)) if deviations.min() > NEGLIGIBLE else None


def _ratio(reward: float, risk: float) -> float | None:
    return ratio if risk > NEGLIGIBLE and isfinite(ratio := float(reward) / float(risk)) else None


def _compounded(log: float) -> float | None:
    return expm1(log) if log < LARGEST_LOG else None
