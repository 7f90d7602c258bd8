"""The naive and the resampled mean-variance portfolios, on noisy samples and in backtests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track

from api_schemas.performance import BacktestResult
from api_schemas.results import InstrumentsResult
from studies.client import Json, Result, Service, StudyError
from tangency.arrays import Floats
from tangency.data.meaning import Meaning
from tangency.data.table import Table

PERIODS, WINDOW, REFIT_EVERY = 252, 126, 21
RISK_AVERSION = 1
BASE = {"rule": "utility", "risk_aversion": RISK_AVERSION}
LONG_ONLY = {"long_only": True}
SCHEMES = ("bagging", "subset", "subset-bagging")


class Truth(NamedTuple):
    """The market that noisy samples are drawn from."""

    assets: tuple[str, ...]
    mean: Floats
    covariance: Floats
    periods_per_year: float
    optimum: Floats

    def objective_annual(self, weights: Floats) -> Floats:
        return self.periods_per_year * (weights @ self.mean - RISK_AVERSION / 2 * self._variance(weights))

    def sharpe_annual(self, weights: Floats) -> Floats:
        return weights @ self.mean / np.sqrt(self._variance(weights) / self.periods_per_year)

    def _variance(self, weights: Floats) -> Floats:
        variance: Floats = np.vecdot(weights @ self.covariance, weights)
        return variance


@dataclass
class Experiments:
    service: Service
    prices: Table
    stocks: int
    draws: int
    seed: int
    warnings: dict[str, str] = field(default_factory=dict)  # the first message of each code

    def __post_init__(self) -> None:
        if (days := len(self.prices.values)) <= PERIODS:
            raise StudyError(f"A backtest needs {PERIODS + 1} prices, and the file has {days}.")

    def noisy_weights(self, count: int) -> tuple[Truth, dict[str, Floats]]:
        """The moments of random stocks, and each strategy's (count, N) weights on normal samples from them."""
        chance = np.random.default_rng([self.seed, 0])
        truth = self._truth(self._random_stocks(slice(None), chance))
        meaning = Meaning(kind="returns", unit="decimal", periods_per_year=truth.periods_per_year)
        weights: dict[str, list[list[float]]] = {}
        for _ in _progress(count, "Noisy samples"):
            sample = chance.multivariate_normal(truth.mean, truth.covariance, PERIODS, method="eigh")
            answer = self._weights(Table(truth.assets, None, sample, meaning), self._strategies)
            for one in answer.instruments:
                weights.setdefault(one.name, []).append([one.weights[asset] for asset in truth.assets])
        return truth, {name: np.array(rows) for name, rows in weights.items()}

    def backtests(self, count: int) -> list[BacktestResult]:
        """Each is on its own random stocks and its own random year."""
        chance, starts = np.random.default_rng([self.seed, 1]), len(self.prices.values) - PERIODS
        results = []
        for _ in _progress(count, "Backtests"):
            start = int(chance.integers(starts))
            result = self.service.backtest(
                self._random_stocks(slice(start, start + PERIODS + 1), chance),
                strategies=self._strategies,
                constraints=LONG_ONLY,
                window=WINDOW,
                refit_every=REFIT_EVERY,
                cost_bps=0,
            )
            results.append(self._complete(result))
        return results

    @property
    def _strategies(self) -> list[Json]:
        resampled = {"type": "resampled", "base": BASE, "draws": self.draws, "seed": self.seed}
        schemes = [resampled | {"scheme": scheme, "name": scheme} for scheme in SCHEMES]
        return [BASE | {"name": "naive"}, *schemes, {"rule": "ew"}]

    def _truth(self, prices: Table) -> Truth:
        # Asked first, so that the service has checked the prices before we divide by them.
        answer = self._weights(prices, [BASE])
        optimum = np.array([answer.instruments[0].weights[asset] for asset in prices.assets])
        returns = prices.values[1:] / prices.values[:-1] - 1
        covariance = np.cov(returns, rowvar=False, ddof=0)
        return Truth(
            prices.assets, returns.mean(axis=0), covariance, answer.history.periods_per_year, optimum
        )

    def _weights(self, history: Table, strategies: Sequence[Json]) -> InstrumentsResult:
        return self._complete(self.service.instruments(history, strategies=strategies, constraints=LONG_ONLY))

    def _random_stocks(self, rows: slice, chance: np.random.Generator) -> Table:
        values, dates = self.prices.values[rows], self.prices.dates
        priced = np.flatnonzero(np.isfinite(values).all(axis=0))
        if len(priced) < self.stocks:
            raise StudyError(
                f"The study needs {self.stocks} stocks with a price on each of {len(values)} days in a row, "
                f"and finds {len(priced)}. Lower --stocks."
            )
        chosen = np.sort(chance.choice(priced, self.stocks, replace=False))
        assets = tuple(self.prices.assets[column] for column in chosen)
        return replace(
            self.prices, assets=assets, dates=None if dates is None else dates[rows], values=values[:, chosen]
        )

    def _complete(self, result: Result) -> Result:
        """Dropping the runs in which a strategy fails would flatter it."""
        if result.skipped:
            raise StudyError(" ".join(f"`{one.name}` failed. {one.reason}" for one in result.skipped))
        for warning in result.warnings:
            self.warnings.setdefault(warning.code, warning.message)
        return result


def _progress(count: int, title: str) -> Iterable[int]:
    return track(range(count), title, console=Console(stderr=True))
