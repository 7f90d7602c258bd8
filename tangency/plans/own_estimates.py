"""The caller's own forecasts and risk models: what is wrong with them, and what they are in the domain's terms."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import scipy

from api_schemas.estimates import OwnRiskModel, View
from api_schemas.strategies import ForecastSpec
from tangency.arrays import Bools, Floats, Ints
from tangency.data.history import History
from tangency.data.names import unknown_names
from tangency.data.table import listing, repeated, shape_faults
from tangency.errors import Fault, refusal
from tangency.estimates.forecast import DatedRows, Forecast, Views
from tangency.estimates.risk import DenseRisk, FactorRisk, RiskModel

# An expected return is in percent if it is this large, and this many times its own volatility.
HIGH_RETURN, HIGH_SHARPE = 0.5, 5
HIGHEST_VOLATILITY = 2  # of the median asset
NEVER = 2**62


def dated_faults(
    field: str,
    assets: Sequence[str],
    dates: Sequence[date],
    rows: Sequence[Sequence[object]],
    history: History,
) -> Iterator[Fault]:
    """Of a table with a row for each day on which it was known."""
    yield from shape_faults(field, rows, assets, dates)
    if twice := repeated(assets) + repeated(dates):
        yield Fault("repeated_entry", f"`{field}` repeats {listing(twice)}. Give each once.", field)
    if (last := history.date(-1)) is None:
        yield Fault(
            "missing_dates", f"`{field}` is dated, and needs a history with `dates`.", "history.dates"
        )
    elif not dates or min(dates) > last:
        message = f"`{field}` has no row that was known by the history's end, {last}."
        yield Fault("external_too_late", message, f"{field}.dates")


def dated_rows(
    assets: Sequence[str], dates: Sequence[date], rows: Sequence[Sequence[float | None]], history: History
) -> DatedRows:
    order, table = np.argsort(np.array(dates, "datetime64[D]")), np.zeros((len(dates), history.asset_count))
    places = [place for place, name in enumerate(assets) if name in history.columns]
    table[:, [history.columns[assets[place]] for place in places]] = np.array(rows, np.float64)[:, places]
    return DatedRows(_first_use(dates, history)[order], table[order])


def forecast_faults(
    spec: ForecastSpec, history: History, field: str, *, must_be_dated: bool
) -> Iterator[Fault]:
    parts = [spec.assets, spec.dates, spec.values]
    given = {"expected_returns": spec.expected_returns, "values": spec.values, "prior": spec.prior}
    if len(sources := [f"`{name}`" for name, value in given.items() if value is not None]) > 1:
        yield Fault(
            "conflicting_fields", f"Give the forecast in one way, not as {' and '.join(sources)}.", field
        )
    if None in parts and any(parts):
        yield Fault("missing_field", "A dated forecast needs `assets`, `dates` and `values`.", field)
    elif spec.assets is not None and spec.dates is not None and spec.values is not None:
        yield from uncovered(spec.assets, history, f"{field}.assets")
        yield from dated_faults(field, spec.assets, spec.dates, spec.values, history)
    if spec.expected_returns is not None:
        yield from uncovered(spec.expected_returns, history, f"{field}.expected_returns")
        if must_be_dated:
            message = (
                "`expected_returns` are today's knowledge, which a backtest or an instrument would use in the past. "
                "Give the forecast by date, as `assets`, `dates` and `values`."
            )
            yield Fault("undated_forecast", message, f"{field}.expected_returns")
    for place, view in enumerate(spec.views):
        yield from _view_faults(view, history, f"{field}.views[{place}]", must_be_dated=must_be_dated)


def uncovered(names: Collection[str], history: History, field: str) -> Iterator[Fault]:
    """A list that must have every asset of the history. Beyond those, it may have any."""
    members = set(names)
    if missing := [name for name in history.assets if name not in members]:
        message = (
            f"`{field}` lacks {listing(missing)}. Give each asset a value, or `exclude` it from the history."
        )
        yield Fault("missing_asset", message, field)
        yield from unknown_names(names, [*history.assets, *history.unselected], field)[: len(missing)]


def forecast_of(spec: ForecastSpec, history: History) -> Forecast:
    forecast = Forecast(
        views=_views(spec.views, history) if spec.views else None, risk_aversion=spec.risk_aversion
    )
    if spec.expected_returns is not None:
        return replace(forecast, prior=DatedRows.constant(history.vector(spec.expected_returns)))
    if spec.assets is not None and spec.dates is not None and spec.values is not None:
        return replace(forecast, prior=dated_rows(spec.assets, spec.dates, spec.values, history))
    if spec.prior == "historical":
        return replace(forecast, prior="historical")
    return replace(forecast, prior="bayes-stein") if spec.prior == "bayes-stein" else forecast


def check_units(forecast: Forecast, volatilities: Floats) -> None:
    """Refuse expected returns in percent. `volatilities` (N,) are a year's."""

    def too_high(returns: Floats, risks: Floats) -> Bools:
        return np.abs(returns) > np.maximum(HIGH_RETURN, HIGH_SHARPE * risks)

    found = {}
    if isinstance(prior := forecast.prior, DatedRows):
        high = too_high(prior.rows, volatilities)
        # A signal by date may be large at times, but not most of the time.
        if high.any() if len(high) == 1 else too_high(prior.rows / 2, volatilities).mean() > 0.5:
            found["forecast"] = prior.rows[high][0]
    if views := forecast.views:
        high = too_high(views.returns, np.abs(views.portfolios * volatilities).max(axis=1))
        found |= {f"forecast.views[{place}]": views.returns[place] for place in np.flatnonzero(high)}
    for field, value in found.items():
        message = (
            f"`{field}` expects a return of {value:g}, which is {value:,.0%} a year, so it looks like percent. "
            "Write 5% as 0.05."
        )
        raise refusal("looks_like_percent", message, f"strategy.{field}")


def risk_model_faults(spec: OwnRiskModel, history: History, field: str) -> Iterator[Fault]:
    yield from uncovered(spec.assets, history, f"{field}.assets")
    if twice := repeated(spec.assets):
        yield Fault("repeated_entry", f"`{field}` repeats {listing(twice)}. Give each once.", field)
    by_factor, assets = (spec.exposures, spec.factor_covariance, spec.specific_variance), len(spec.assets)
    if (None in by_factor) == (spec.covariance is None) or (spec.covariance is not None and any(by_factor)):
        message = (
            f"`{field}` needs `covariance`, or else `exposures`, `factor_covariance` and `specific_variance`."
        )
        yield Fault("conflicting_fields", message, field)
        return
    factors = len(spec.factor_covariance or ())
    shapes = {
        "covariance": (assets, assets),
        "exposures": (assets, factors),
        "factor_covariance": (factors, factors),
    }
    for name, (rows, columns) in shapes.items():
        table = getattr(spec, name)
        if table is not None and (len(table) != rows or set(map(len, table)) != {columns} or not columns):
            yield Fault(
                "ragged_rows", f"`{field}.{name}` must have {rows} rows of {columns}.", f"{field}.{name}"
            )
    for name, count in (("specific_variance", assets), ("factors", factors)):
        if (values := getattr(spec, name)) is not None and len(values) != count:
            yield Fault("ragged_rows", f"`{field}.{name}` must have {count} entries.", f"{field}.{name}")


def risk_model_of(spec: OwnRiskModel, history: History) -> RiskModel:
    """Over the history's assets. A model that is no covariance, or is in percent, is refused."""
    risk: RiskModel
    rows = model_rows(spec, history)
    if spec.covariance is not None:
        risk = DenseRisk(_semidefinite(spec.covariance, "covariance")).subset(rows)
    else:
        between = _semidefinite(spec.factor_covariance or [], "factor_covariance")
        risk = FactorRisk.of(np.array(spec.exposures)[rows], between, np.array(spec.specific_variance)[rows])
    if riskless := history.named(risk.variances <= 0):
        message = (
            f"`risk_model` gives {listing(riskless)} no risk. Leave it out, and allow cash with `min_net`."
        )
        raise refusal("riskless_asset", message, "strategy.risk_model")
    if (typical := np.median(risk.variances) ** 0.5) > HIGHEST_VOLATILITY:
        message = (
            f"`risk_model` gives the median asset a volatility of {typical:,.0%} a year, so it looks like percent. "
            "Give decimals: a volatility of 20% is a variance of 0.04."
        )
        raise refusal("looks_like_percent", message, "strategy.risk_model")
    if history.periods_per_year >= 12 and history.periods >= 24:
        per_period = np.median(history.returns[-250:].std(axis=0))
        if typical < 1.4 * per_period:
            message = (
                f"`risk_model` gives the median asset a volatility of {typical:.1%}, and the history gives "
                f"{per_period * history.periods_per_year**0.5:.1%} a year. The model must be a year's: if it is one "
                f"period's, multiply its variances and covariances by {history.periods_per_year:g}."
            )
            raise refusal("not_annual", message, "strategy.risk_model")
    return risk


def model_rows(spec: OwnRiskModel, history: History) -> Ints:
    """The model's row for each of the history's columns."""
    places = {name: place for place, name in enumerate(spec.assets)}
    return np.array([places[name] for name in history.names])


def _semidefinite(rows: Sequence[Sequence[float]], name: str) -> Floats:
    matrix, field = np.array(rows), f"strategy.risk_model.{name}"
    scale = np.sqrt(np.abs(matrix.diagonal()))
    correlations = matrix / np.outer(*[np.where(scale > 0, scale, 1)] * 2)
    if (gaps := np.abs(correlations - correlations.T)).max() > 1e-6:
        row, column = np.unravel_index(gaps.argmax(), gaps.shape)
        message = (
            f"`{name}` is not symmetric: row {row + 1}, column {column + 1} differs from its mirror image."
        )
        raise refusal("not_semidefinite", message, field)
    if scipy.linalg.lapack.dpotrf(correlations + 1e-9 * np.eye(len(matrix)))[1]:
        message = (
            f"`{name}` is not positive semidefinite, so some portfolio would have a negative variance: the least "
            f"eigenvalue of its correlations is {np.linalg.eigvalsh(correlations)[0]:.3g}. Send it unrounded, or "
            "shrink it towards its diagonal."
        )
        raise refusal("not_semidefinite", message, field)
    symmetric: Floats = (matrix + matrix.T) / 2
    return symmetric


def _view_faults(view: View, history: History, field: str, *, must_be_dated: bool) -> Iterator[Fault]:
    yield from unknown_names(view.assets, history.assets, f"{field}.assets")
    if not any(view.assets.values()):
        yield Fault("invalid_field", f"`{field}` has no weight other than 0.", f"{field}.assets")
    if must_be_dated and view.since is None:
        message = (
            f"`{field}` is today's knowledge, which a backtest or an instrument would use in the past. "
            "Give it `from`, the day on which it was known."
        )
        yield Fault("undated_view", message, f"{field}.from")
    if (view.since or view.until) and history.dates is None:
        yield Fault(
            "missing_dates", f"`{field}` is dated, and needs a history with `dates`.", "history.dates"
        )
    if view.since and view.until and view.until < view.since:
        yield Fault("conflicting_fields", f"`{field}` ends before it begins.", f"{field}.until")


def _views(views: Sequence[View], history: History) -> Views:
    firsts = [_first_use([view.since], history)[0] if view.since else 0 for view in views]
    days = history.dates
    lasts = [
        days.searchsorted(np.datetime64(view.until), "right") if days is not None and view.until else NEVER
        for view in views
    ]
    return Views(
        portfolios=np.array([history.vector(view.assets) for view in views]),
        returns=np.array([view.expected for view in views]),
        confidence=np.array([view.confidence for view in views]),
        firsts=np.array(firsts),
        lasts=np.array(lasts),
    )


def _first_use(dates: Sequence[date], history: History) -> Ints:
    """What is dated inside a period knows some of that period's return, so it is used from the one after."""
    assert history.dates is not None
    return history.dates.searchsorted(np.array(dates, "datetime64[D]")) + 1
