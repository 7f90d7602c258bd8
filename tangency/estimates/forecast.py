"""Expected excess returns a year, however they were made."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.errors import refusal
from tangency.estimates.risk import RiskModel
from tangency.estimates.windows import Windows


@dataclass(frozen=True, eq=False)
class DatedRows:
    """The caller's own numbers by asset. Each row stands until the next."""

    firsts: Ints  # rising: the first period in which each row may be used
    rows: Floats  # (rows, N)

    @staticmethod
    def constant(row: Floats) -> "DatedRows":
        return DatedRows(np.zeros(1, np.int64), row[None])

    def at(self, ends: Ints) -> Floats:
        """The (E, N) latest rows; NaN before the first."""
        latest = self.firsts.searchsorted(ends, side="right") - 1
        return np.where(latest[:, None] < 0, np.nan, self.rows[latest])


@dataclass(frozen=True, eq=False)
class Views:
    """Black and Litterman's views: each of K portfolios is expected to earn its return."""

    portfolios: Floats  # (K, N)
    returns: Floats  # (K,), a year
    confidence: Floats  # (K,), from 0 to 1
    firsts: Ints  # (K,): each is in force at the ends from its first to its last
    lasts: Ints

    def in_force(self, columns: Ints, end: int) -> Ints:
        """The views that hold at this end, and name only these assets."""
        answerable = ~np.delete(self.portfolios, columns, axis=1).any(axis=1)
        return np.flatnonzero(answerable & (self.firsts <= end) & (end <= self.lasts) & (self.confidence > 0))

    def posterior(self, prior: Floats, risk: RiskModel, columns: Ints, end: int) -> Floats:
        """`prior + V P' (P V P' + O)^-1 (q - P prior)`, over the assets in `columns`.

        O is diagonal, with `(1 - c)/c * p'Vp` for a view p of confidence c. That is Idzorek's (2005) choice:
        alone, the view closes the share c of its gap to the prior.
        """
        if not len(held := self.in_force(columns, end)):
            return prior
        portfolios = self.portfolios[held][:, columns]
        covariances = risk.times(portfolios)
        between = covariances @ portfolios.T
        deviations = np.sqrt(between.diagonal().clip(1e-300))
        system = between / np.outer(deviations, deviations) + np.diag(1 / self.confidence[held] - 1)
        gaps = (self.returns[held] - portfolios @ prior) / deviations
        scale = np.sqrt(self.confidence[held])  # so that a faint view does not hide the others' rank
        pulls = scale * np.linalg.lstsq(system * np.outer(scale, scale), scale * gaps, rcond=1e-12)[0]
        if (unmet := np.abs(system @ pulls - gaps) * deviations > 1e-9).any():
            places = ", ".join(f"`views[{place}]`" for place in held[unmet][:8])
            message = f"{places} cannot all hold exactly. Correct one, or lower its `confidence` from 1."
            raise refusal("contradictory_views", message, "strategy.forecast.views")
        posterior: Floats = prior + (pulls / deviations) @ covariances
        return posterior


@dataclass(frozen=True, eq=False)
class Forecast:
    """A prior, moved by any views. A portfolio w implies the prior `risk_aversion * V w`."""

    prior: DatedRows | Literal["implied", "historical", "bayes-stein"] = "implied"
    views: Views | None = None
    risk_aversion: float = 3.0


def bayes_stein_means(windows: Windows) -> Floats:
    """Jorion's (1986) (B, N) means of a period, shrunk towards that of the minimum-variance portfolio."""
    periods, assets = windows.periods, windows.assets
    directions, unbiasing = windows.directions("ledoit-wolf"), 1.0
    if periods > assets + 4 and not windows.directions().singular.any():
        directions, unbiasing = windows.directions(), periods / (periods - assets - 2)
    share = mean_shrinkage(directions.squared_slope(windows.mean) / unbiasing, periods, assets)
    return windows.mean + share * (directions.safe_mean - windows.mean)


def mean_shrinkage(squared_slope: Floats, periods: int, assets: int) -> Floats:
    """The (B, 1) share l/(T+l) of Jorion's prior, written so that equal means need no special case."""
    return (assets + 2) / (assets + 2 + periods * squared_slope[:, None])
