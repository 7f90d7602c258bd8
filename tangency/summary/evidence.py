"""What a backtest shows about each strategy against the benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

from tangency.summary import Json
from tangency.summary.strategies import instruments_of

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

    @property
    def wealth(self) -> float | None:
        """What 1 grew to, unless that overflows."""
        total: float | None = self.metrics["total_return"]
        return None if total is None else 1 + total


class Evidence:
    """The `subjects` are the strategies in question. Other `rivals` of the benchmark came along for comparison.

    A subject's test is adjusted for the subjects alone, so its finding does not depend on what came along.
    Anyone who picks one of the others has looked at all, so their tests are adjusted for all.
    """

    def __init__(self, backtest: Json) -> None:
        strategies, self._benchmark = backtest["strategies"], backtest["settings"]["benchmark"]
        self._year: float = backtest["history"]["periods_per_year"]
        self.periods = len(strategies[0]["returns"])
        self.years = self.periods / self._year
        tests = {one["name"]: one["versus_benchmark"] for one in strategies if one["name"] != self._benchmark}
        bystanders = _bystanders(backtest["settings"]["strategies"])
        self._asked = tests.keys() - bystanders or set(tests)
        p_values = {name: p for name in tests if (p := tests[name]["sharpe_p_robust"]) is not None}
        self._adjusted = self._adjust(p_values)
        self._less_interest = self._adjust(
            {name: max(p, tests[name].get("sharpe_p_less_interest") or 0) for name, p in p_values.items()}
        )
        self.tested = len(self._asked & p_values.keys())
        # Returns that vary lack a test only for want of periods.
        varying = {one["name"] for one in strategies if one["metrics"]["sharpe"] is not None}
        too_few = self._benchmark in varying and bool(varying & tests.keys() - p_values.keys())
        self.is_short = self.years < FEWEST_YEARS or too_few
        self.standings = [self._standing(one) for one in strategies]
        self.benchmark = next(one for one in self.standings if one.name == self._benchmark)
        self.rivals = [one for one in self.standings if one is not self.benchmark]
        self.subjects = [one for one in self.rivals if one.name in self._asked]
        self.ruined = [one for one in self.standings if _is_ruined(one.metrics)]

    def found(self, finding: Finding) -> list[Standing]:
        """The subjects with this finding, the highest Sharpe ratio first."""
        return [one for one in self.ranked() if one.finding is finding]

    def ranked(self) -> list[Standing]:
        return sorted(self.subjects, key=_merit, reverse=True)

    def relative_wealth(self, one: Standing) -> float | None:
        """Its final wealth over the benchmark's, unless either is 0 or overflows."""
        return one.wealth / self.benchmark.wealth if one.wealth and self.benchmark.wealth else None

    def is_part(self, periods: int) -> bool:
        """Whether so many periods fall short of a year by more than holidays."""
        return periods < 0.97 * self._year

    def detectable_gap(self, one: Standing) -> float | None:
        """The true gap in annual Sharpe ratio that a test on this history would find four times in five."""
        p, gap, z = one.tests["sharpe_p"], one.tests["sharpe_difference"], NormalDist().inv_cdf
        if p is None or not 0 < p < 1 or not self.tested:
            return None
        standard_error = abs(gap / z(p / 2))  # `sharpe_p` is a z-test of this gap
        return float((z(POWER) - z(LEVEL / self.tested / 2)) * standard_error * self._year**0.5)

    def _adjust(self, p_values: Mapping[str, float]) -> dict[str, float]:
        return holm(p_values) | holm({name: p for name, p in p_values.items() if name in self._asked})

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


def _bystanders(specs: list[Json]) -> set[str]:
    """What a backtest adds by itself: equal weights, and by default all the instruments of the first strategy."""
    first, *rest = specs
    others, parts = ({one["name"] for one in group} for group in (rest, instruments_of(first)))
    return others & {"ew"} | (parts if parts <= others else set())


def _is_ruined(metrics: Json) -> bool:
    return bool(metrics["total_return"] == -1)


def _merit(one: Standing) -> tuple[bool, bool, float]:
    sharpe = one.metrics["sharpe"]
    return one.finding is not Finding.RUINED, sharpe is not None, sharpe or 0.0
