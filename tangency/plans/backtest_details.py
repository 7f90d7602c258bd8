"""What a backtest tells of a strategy's refits, and of an aggregate's instruments."""

from typing import Any

from api_schemas import performance
from tangency.arrays import Ints
from tangency.backtesting.simulator import Walk
from tangency.plans import details, scoring
from tangency.plans.evaluation import Evaluation
from tangency.strategies.aggregation import Aggregate
from tangency.strategies.tracks import Rolling


def of_aggregate(evaluation: Evaluation, rolling: Rolling, ends: Ints, walk: Walk) -> dict[str, Any]:
    """The fields of a `Performance` that only an aggregate has."""
    if not isinstance(aggregate := rolling.strategy, Aggregate):
        return {}
    fits, returns = evaluation.fits(rolling, ends), evaluation.record(rolling).returns[-len(walk.gross) :]
    fitted = fits.unpenalised[fits.unpenalised.any(axis=1)]
    roles = [
        performance.InstrumentRole(
            name=name,
            correlation=scoring.correlation(walk.gross, returns[:, column]),
            mean_coefficient=fits.coefficients[:, column].mean(),
            ols_mean_coefficient=fitted[:, column].mean() if len(fitted) else None,
            zero_share=(fits.coefficients[:, column] == 0).mean(),
            coefficients=fits.coefficients[:, column].tolist(),
        )
        for column, name in enumerate(aggregate.names)
        if not fits.left_out[:, column].all()
    ]
    periods = (walk.starts + 1).tolist()
    return {"instruments": roles, "refit_periods": periods, "tuning": details.tuning(aggregate, fits)}


def refits(evaluation: Evaluation, rolling: Rolling, ends: Ints, walk: Walk) -> list[performance.Refit]:
    history, coefficients = evaluation.windows.history, None
    if isinstance(aggregate := rolling.strategy, Aggregate):
        names, rows = aggregate.names, evaluation.fits(rolling, ends).coefficients
        coefficients = [dict(zip(names, row, strict=True)) for row in rows.tolist()]
    return [
        performance.Refit(
            as_of=history.date(end - 1),
            period=start + 1,
            weights=history.by_name(walk.weights[place]),
            turnover=walk.turnover[place],
            traded_on=history.date(start - 1),
            cost=walk.trade_costs[place],
            coefficients=coefficients[place] if coefficients else None,
        )
        for place, (end, start) in enumerate(zip(ends.tolist(), walk.starts.tolist(), strict=True))
    ]
