"""What a backtest shows about each strategy against the benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

from tangency.summary import Json

LEVEL = 0.05
POWER = 0.8
FEWEST_YEARS = 3  # less is one mood of the market, however many periods it is cut into
SMALLEST_P = 0.001  # that the bootstrap can give


class Finding(StrEnum):
    BENCHMARK = "benchmark"
    RUINED = "lost everything"
    TOO_SHORT = "too short"
    UNTESTED = "no test"
    BETTER = "better"
    NEEDS_RATE = "needs a risk-free rate"
    WORSE = "worse"
    NOISE = "within noise"


@dataclass(frozen=True)
class Standing:
    name: str
    metrics: Json
    tests: Json
    adjusted_p: float | None
    finding: Finding


class Evidence:
    def __init__(self, backtest: Json) -> None:
        strategies, self._benchmark = backtest["strategies"], backtest["settings"]["benchmark"]
        self._year: float = backtest["history"]["periods_per_year"]
        self.periods = len(strategies[0]["returns"])
        self.years = self.periods / self._year
        p_values = {
            one["name"]: one["versus_benchmark"]["sharpe_p_robust"]
            for one in strategies
            if one["name"] != self._benchmark
        }
        self._adjusted = holm({name: p for name, p in p_values.items() if p is not None})
        less_interest = {
            one["name"]: one["versus_benchmark"].get("sharpe_p_less_interest") for one in strategies
        }
        self._less_interest = holm(
            {name: max(p_values[name], less_interest[name] or 0) for name in self._adjusted}
        )
        self.tested = len(self._adjusted)
        # Returns that vary lack a test only for want of periods.
        varying = {one["name"] for one in strategies if one["metrics"]["sharpe"] is not None}
        too_few = self._benchmark in varying and any(p is None and n in varying for n, p in p_values.items())
        self.is_short = self.years < FEWEST_YEARS or too_few
        self.standings = [self._standing(one) for one in strategies]
        self.benchmark = next(one for one in self.standings if one.name == self._benchmark)
        self.rivals = [one for one in self.standings if one is not self.benchmark]
        self.ruined = [one for one in self.standings if _is_ruined(one.metrics)]

    def found(self, finding: Finding) -> list[Standing]:
        """The rivals with this finding, the highest Sharpe ratio first."""
        return [one for one in self.ranked() if one.finding is finding]

    def ranked(self) -> list[Standing]:
        return sorted(self.rivals, key=_merit, reverse=True)

    def detectable_gap(self, one: Standing) -> float | None:
        """The true gap in annual Sharpe ratio that a test on this history would find four times in five."""
        p, gap, z = one.tests["sharpe_p"], one.tests["sharpe_difference"], NormalDist().inv_cdf
        if p is None or not 0 < p < 1 or not self.tested:
            return None
        standard_error = abs(gap / z(p / 2))  # `sharpe_p` is a z-test of this gap
        return float((z(POWER) - z(LEVEL / self.tested / 2)) * standard_error * self._year**0.5)

    def _standing(self, strategy: Json) -> Standing:
        name, metrics, tests = strategy["name"], strategy["metrics"], strategy["versus_benchmark"]
        p = self._adjusted.get(name)
        if name == self._benchmark:
            finding = Finding.BENCHMARK
        elif _is_ruined(metrics):  # its Sharpe ratio goes on after the loss, and may well be the highest
            finding = Finding.RUINED
        elif self.is_short:
            finding = Finding.TOO_SHORT
        elif p is None:
            finding = Finding.UNTESTED
        elif p >= LEVEL:
            finding = Finding.NOISE
        elif tests["sharpe_difference"] <= 0:
            finding = Finding.WORSE
        else:
            finding = Finding.BETTER if self._less_interest[name] < LEVEL else Finding.NEEDS_RATE
        return Standing(name, metrics, tests, p, finding)


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Holm's (1979) adjustment: the chance of any false finding is within the level, however the tests relate."""
    adjusted, floor = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        adjusted[name] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[name]))
    return adjusted


def _is_ruined(metrics: Json) -> bool:
    return bool(metrics["total_return"] == -1)


def _merit(one: Standing) -> tuple[bool, bool, float]:
    sharpe = one.metrics["sharpe"]
    return one.finding is not Finding.RUINED, sharpe is not None, sharpe or 0.0
