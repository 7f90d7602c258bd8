"""The one value that carries returns, risk and scenarios from any estimator to the optimiser."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.catalogue import Estimator
from tangency.estimates.forecast import DatedRows, Forecast, bayes_stein_means
from tangency.estimates.risk import RiskModel
from tangency.estimates.windows import Windows


@dataclass(frozen=True)
class Covariance:
    """How risk is estimated from a window, unless the caller gave its `own` model, a year's, of all assets."""

    estimator: Estimator = "ledoit-wolf"
    half_life: float | None = None
    factor_count: int | None = None
    lookback: int | None = None
    own: RiskModel | None = None


@dataclass(frozen=True, eq=False)
class Estimates:
    """What one window says of its n usable assets. Each estimate is made when it is first needed."""

    windows: Windows
    index: int  # of the window, in its batch
    columns: Ints  # (n,), in the history
    end: int
    periods_per_year: float
    covariance: Covariance
    forecast: Forecast
    portfolio: Floats | None = None  # (n,): the weights that an implied forecast is read from
    net: float = 1.0  # what an optimiser's weights sum to, unless the request says

    @cached_property
    def scenarios(self) -> Floats:
        """The (T, n) returns of the window."""
        return self.windows.sample(self.index)

    @cached_property
    def risk(self) -> RiskModel:
        """A year's covariance."""
        how = self.covariance
        if how.own is not None:
            is_whole = np.array_equal(self.columns, np.arange(len(how.own.variances)))
            return how.own if is_whole else how.own.subset(self.columns)
        batch = self.windows.recent(how.lookback).risk(how.estimator, how.half_life, how.factor_count)
        return batch[self.index].scaled(self.periods_per_year)

    @cached_property
    def prior_returns(self) -> Floats:
        """The (n,) expected returns a year, before any views."""
        prior = self.forecast.prior
        if isinstance(prior, DatedRows):
            own: Floats = prior.at(np.array([self.end]))[0, self.columns]
            return own
        if prior == "implied":
            assert self.portfolio is not None
            return self.forecast.risk_aversion * self.risk.times(self.portfolio)
        means = self.windows.mean if prior == "historical" else bayes_stein_means(self.windows)
        annual: Floats = self.periods_per_year * means[self.index]
        return annual

    @cached_property
    def returns(self) -> Floats:
        """The (n,) expected returns a year."""
        if self.forecast.views is None:
            return self.prior_returns
        return self.forecast.views.posterior(self.prior_returns, self.risk, self.columns, self.end)

    def following(self, target: Floats) -> "Estimates":
        """With the same forecast, for a decision that follows an (n,) target."""
        forecast = replace(self.forecast, prior=_by_column(self.columns, self.prior_returns))
        return replace(self, forecast=forecast, portfolio=target)

    def drawn(self, windows: Windows, index: int, assets: Ints) -> "Estimates":
        """Of a draw on some of the assets. Its forecast is this one, plus the error of its own means."""
        errors = windows.mean[index] - self.windows.mean[self.index, assets]
        columns, returns = self.columns[assets], self.returns[assets] + self.periods_per_year * errors
        forecast = Forecast(_by_column(columns, returns))
        return replace(self, windows=windows, index=index, columns=columns, forecast=forecast, portfolio=None)


def _by_column(columns: Ints, returns: Floats) -> DatedRows:
    row = np.zeros(columns.max() + 1)
    row[columns] = returns
    return DatedRows.constant(row)
