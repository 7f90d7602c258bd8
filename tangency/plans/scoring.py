"""A backtest's returns as the figures that a result reports."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from api_schemas import results
from tangency.arrays import Floats
from tangency.backtesting import significance, simulator
from tangency.backtesting.significance import NEGLIGIBLE
from tangency.data.history import History
from tangency.data.table import listing
from tangency.linalg import pair_moments
from tangency.notices import Notice

LARGEST_LOG = 700  # of a float
SUPPOSED_RATE = 0.04  # a year: about what bills have paid in the long run


def metrics(
    returns: Floats, walk: simulator.Walk, history: History, gamma: float, cost: float
) -> results.Metrics:
    year, mean, volatility = history.periods_per_year, returns.mean(), returns.std(ddof=1)
    sharpe, cer = mean / volatility if volatility > NEGLIGIBLE else None, mean - gamma / 2 * volatility**2
    logs = simulator.log_wealth(returns, history.risk_free[-len(returns) :])
    gross, traded = np.abs(walk.track.weights).sum(axis=1), walk.turnover.sum() * year / len(returns)
    return results.Metrics(
        mean=mean,
        mean_annual=mean * year,
        volatility=volatility,
        volatility_annual=volatility * year**0.5,
        sharpe=sharpe,
        sharpe_annual=None if sharpe is None else sharpe * year**0.5,
        cer=cer,
        cer_annual=cer * year,
        turnover=walk.turnover.mean(),
        turnover_annual=traded,
        cost_annual=traded * cost,
        total_return=np.expm1(logs[-1]) if logs[-1] < LARGEST_LOG else None,
        growth_annual=np.expm1(growth) if (growth := logs[-1] * year / len(returns)) < LARGEST_LOG else None,
        max_drawdown=simulator.drawdowns(logs).max() + 0.0,
        worst_period=returns.min(),
        mean_net_exposure=walk.track.weights.sum(axis=1).mean(),
        mean_gross_exposure=gross.mean(),
        max_gross_exposure=gross.max(),
    )


def comparison(
    name: str,
    benchmark: str,
    returns: Mapping[str, Floats],
    scores: Mapping[str, results.Metrics],
    gamma: float,
    interest: Mapping[str, Floats] | None = None,
) -> results.Comparison:
    """`interest` is each strategy's `unstated_interest`, if the history has no risk-free rate."""
    pair, own, other = (returns[name], returns[benchmark]), scores[name], scores[benchmark]
    p, p_less_interest = significance.robust_sharpe_test(*pair), None
    if interest and p is not None and p < 0.05 and (own.sharpe or 0) > (other.sharpe or 0):
        first, second = (returns[one] - interest[one] for one in (name, benchmark))
        is_ahead = first.mean() * second.std() > second.mean() * first.std()
        p_less_interest = significance.robust_sharpe_test(first, second) if is_ahead else 1.0
    return results.Comparison(
        sharpe_difference=None if own.sharpe is None or other.sharpe is None else own.sharpe - other.sharpe,
        cer_difference=own.cer - other.cer,
        sharpe_p=significance.sharpe_test(*pair),
        cer_p=significance.cer_test(*pair, gamma),
        sharpe_p_robust=p,
        sharpe_p_less_interest=p_less_interest,
    )


def unstated_interest(
    walks: Mapping[str, simulator.Walk], history: History, periods: int
) -> dict[str, Floats]:
    """What each strategy's last `periods` returns would owe to `SUPPOSED_RATE`, if they may be total returns.

    Only the net exposure earns the rate: cash is counted at 0 already, and a neutral book has none in its returns.
    """
    if history.summary.is_excess is not False:
        return {}
    rate = (1 + SUPPOSED_RATE) ** (1 / history.periods_per_year) - 1
    return {
        name: rate
        * walk.track.weights.sum(axis=1).repeat(np.diff(walk.track.ends, append=history.periods))[-periods:]
        for name, walk in walks.items()
    }


def relative_performance(scores: Mapping[str, results.Metrics]) -> dict[str, results.RelativePerformance]:
    """Li's (2018) equation 19."""

    def place(value: float | None, field: str) -> float | None:
        values = [other for one in scores.values() if (other := getattr(one, field)) is not None]
        if value is None or max(values) - min(values) < NEGLIGIBLE:
            return None
        return float((value - min(values)) / (max(values) - min(values)))

    return {
        name: results.RelativePerformance(sharpe=place(one.sharpe, "sharpe"), cer=place(one.cer, "cer"))
        for name, one in scores.items()
    }


def correlation(first: Floats, second: Floats) -> float | None:
    _, deviations, covariance = pair_moments(first, second)
    return float(np.clip(covariance / deviations.prod(), -1, 1)) if deviations.min() > NEGLIGIBLE else None


def notices(strategies: Sequence[results.Performance]) -> Iterable[Notice]:
    if ruined := [one.name for one in strategies if one.metrics.total_return == -1]:
        message = (
            f"{listing(ruined)} lost everything. Wealth stays at 0 from then on, while the returns, and so the "
            "Sharpe ratio, go on from the target weights."
        )
        yield Notice(code="total_loss", message=message)
    if undefined := [
        one.name
        for one in strategies
        if _lacks_figures(one.metrics, one.versus_benchmark)
        or None in (value for role in one.instruments or [] for value in vars(role).values())
    ]:
        message = (
            f"Some figures of {listing(undefined)} are null. Ratios need returns that vary, and the robust test "
            f"needs {significance.FEWEST_FOR_BOOTSTRAP} periods."
        )
        yield Notice(code="undefined_figures", message=message)


def _lacks_figures(*parts: results.Metrics | results.Comparison) -> bool:
    """Optional figures do not count: they are often null, as the benchmark's own information ratio is."""
    return any(
        getattr(part, name) is None
        for part in parts
        for name, field in type(part).model_fields.items()
        if field.is_required()
    )
