"""What a backtest says besides its numbers."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from api_schemas import performance
from api_schemas.requests import BacktestSettings
from api_schemas.strategies import Spec
from tangency.arrays import Bools
from tangency.backtesting.significance import FEWEST_FOR_BOOTSTRAP
from tangency.backtesting.simulator import Walk
from tangency.data.history import History
from tangency.data.table import listing
from tangency.notices import Notice
from tangency.plans.explanations import within


def of_undated(settings: BacktestSettings, specs: Sequence[Spec]) -> Iterator[Notice]:
    undated = ["`benchmark_weights`"] * (settings.benchmark_weights is not None)
    undated += ["`risk_model`"] * any(
        getattr(one, "risk_model", None) for spec in specs for one in within(spec)
    )
    if undated:
        message = f"{' and '.join(undated)} had no date, so the past was traded on what is known today."
        yield Notice("undated_estimates", message)


def of_column(name: str, unknown: Bools, *, is_held: bool) -> Iterator[Notice]:
    """Of a benchmark that is a column, and has no return in the `unknown` scored periods."""
    if unknown.any():
        message = (
            f"The benchmark, {name}, has no return in {unknown.sum()} scored periods, and earned 0 then."
        )
        yield Notice("benchmark_without_value", message, [name])
    if is_held:
        message = (
            f"The benchmark, {name}, is also one of the assets. To keep strategies out of it, `exclude` it."
        )
        yield Notice("benchmark_among_assets", message, [name])


def of_unpriced(walks: Iterable[Walk], history: History) -> Iterator[Notice]:
    stranded = np.zeros(history.asset_count, np.bool_)
    for walk in () if history.is_complete else walks:
        stranded |= (np.logical_or.reduceat(~history.priced, walk.starts) & (walk.weights != 0)).any(axis=0)
    if names := history.named(stranded):
        message = (
            "Holdings with no value, from a delisting or a hole, earned 0 then. Orders for them were filled at their "
            f"next price, or at the last if none came: {listing(names)}."
        )
        yield Notice("held_without_value", message, names)


def of_figures(strategies: Sequence[performance.Performance]) -> Iterator[Notice]:
    if ruined := [one.name for one in strategies if one.metrics.total_return == -1]:
        message = (
            f"{listing(ruined)} lost everything. Wealth stays at 0 from then on, while the returns, and so the "
            "Sharpe ratio, go on from the target weights."
        )
        yield Notice("total_loss", message)
    if undefined := [one.name for one in strategies if _lacks_figures(one)]:
        message = (
            f"Some figures of {listing(undefined)} are null. Ratios need returns that vary, and the robust test "
            f"needs {FEWEST_FOR_BOOTSTRAP} periods."
        )
        yield Notice("undefined_figures", message)


def _lacks_figures(one: performance.Performance) -> bool:
    """Optional figures do not count: they are often null, as the benchmark's own information ratio is."""
    return any(
        getattr(part, name) is None
        for part in (one.metrics, one.versus_benchmark, *(one.instruments or ()))
        for name, field in type(part).model_fields.items()
        if field.is_required()
    )
