"""What a result shows, and what it does not, in plain words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from tangency.summary import Json
from tangency.summary.evidence import FEWEST_YEARS, LEVEL, SMALLEST_P, Evidence, Finding, Standing
from tangency.summary.words import costs, counted, number, p_value, percent, periods, quoted

Tone = Literal["good", "bad", "neutral"]

ONLY_A_BACKTEST = "Only a backtest can say whether a strategy beat equal weights after costs."
UNEQUAL_LIMITS = ("min_weight_by_asset", "max_weight_by_asset", "groups", "max_turnover")
FULLY_INVESTED = 5e-5  # a net exposure this near 1 prints as 100.00%


@dataclass(frozen=True)
class Verdict:
    headline: str
    reasons: list[str]
    tone: Tone = "neutral"


def verdict(result: Json) -> Verdict:
    if result["kind"] not in VERDICTS:
        return Verdict(result["kind"].capitalize(), [])
    return VERDICTS[result["kind"]](result)


def _weights(result: Json) -> Verdict:
    weights, net = result["weights"].values(), result["net_exposure"]
    short = -sum(weight for weight in weights if weight < 0)
    held = sum(weight != 0 for weight in weights)
    position = f"It holds {held:,} of {counted(len(weights), 'asset')}"
    if short >= FULLY_INVESTED:
        position += f": {percent(net + short)} of capital long, and {percent(short)} short"
    if abs(net - 1) >= FULLY_INVESTED:
        rest = "stays in cash" if net < 1 else "is borrowed"
        position += f". The weights add up to {percent(net, 2)}, so {percent(abs(1 - net), 2)} {rest}"
    return Verdict(
        f"Target weights from {quoted(result['name'])}, for {_coming_period(result)}",
        [
            f"{position}.",
            "This is what the strategy would hold, given the history. It is neither a forecast nor evidence that "
            f"the strategy works. {ONLY_A_BACKTEST}",
        ],
    )


def _instruments(result: Json) -> Verdict:
    return Verdict(
        f"Target weights side by side, for {_coming_period(result)}",
        [
            "Each column is what one strategy would hold, given the history. Where columns disagree, the weight "
            "comes from the choice of strategy more than from the data.",
            f"Nothing here ranks them or forecasts a return. {ONLY_A_BACKTEST}",
        ],
    )


def _frontiers(result: Json) -> Verdict:
    hindsight = (
        "Both frontiers are scored on the returns that they were fitted to, so both promise more than the future "
        f"is likely to give, and the sample frontier always looks the better. {ONLY_A_BACKTEST}"
    )
    if not (portfolio := result["portfolio"]):
        return Verdict("The trade-off between risk and return, in hindsight", [hindsight])
    near = len(portfolio["equivalent_points"])
    reason = (
        f"It is within noise of {near or 'none'} of the resampled frontier's {len(result['resampled'])} points. "
        "Noise here is the distance from a point within which 95% of the draws' own portfolios fall."
    )
    if not near:
        return Verdict("Your portfolio differs from the frontier by more than noise", [reason, hindsight])
    reason += " So this history cannot tell them apart, which does not make them equal."
    return Verdict("Your portfolio is within estimation noise of the frontier", [reason, hindsight])


def _backtest(result: Json) -> Verdict:
    evidence, benchmark = Evidence(result), _benchmark_title(result)
    headline, tone = _conclusion(evidence, benchmark, costs(result))
    reasons = [*_scores(result, evidence, benchmark), *_doubts(result, evidence)]
    return Verdict(headline, reasons, tone)


def _conclusion(evidence: Evidence, benchmark: str, net: str) -> tuple[str, Tone]:
    rivals, ruined, worse = evidence.rivals, evidence.found(Finding.RUINED), evidence.found(Finding.WORSE)
    if not rivals:
        return f"Only {benchmark} could be scored, so there is nothing to compare", "neutral"
    if len(ruined) == len(rivals):
        return f"{_names(ruined)} lost everything", "bad"
    subject = _names(rivals) if len(rivals) == 1 else "any strategy"
    if evidence.is_short:
        return f"The history is too short to tell whether {subject} beat {benchmark}", "neutral"
    if better := evidence.found(Finding.BETTER):
        return f"{_names(better)} beat {benchmark} {net}, by more than noise", "good"
    if unsure := evidence.found(Finding.NEEDS_RATE):
        return (
            f"Without a risk-free rate, no test can tell whether {_names(unsure)} beat {benchmark}",
            "neutral",
        )
    if len(worse) + len(ruined) == len(rivals):
        return f"{_names(worse)} did worse than {benchmark} {net}, by more than noise", "bad"
    if not evidence.found(Finding.NOISE):
        return f"No test can tell whether {subject} beat {benchmark}", "neutral"
    if len(rivals) > 1:
        return f"No strategy beat {benchmark} by more than noise", "neutral"
    if rivals[0].tests["sharpe_difference"] > 0 and rivals[0].adjusted_p != 1:
        return f"{subject} was ahead of {benchmark} {net}, but by no more than noise", "neutral"
    return f"{subject} did not beat {benchmark} {net}; any gap is within noise", "neutral"


def _scores(result: Json, evidence: Evidence, benchmark: str) -> Iterator[str]:
    """How the first strategy did, which is the one that was asked about, and how the best did."""
    yield (
        f"Over {periods(evidence.periods, result['history'])} out of sample, at {result['settings']['cost_bps']:g} "
        f"basis points a trade, {benchmark} had an annual Sharpe ratio of "
        f"{number(evidence.benchmark.metrics['sharpe_annual'])}."
        + "".join(
            f" {_score(one, evidence)}"
            for one in {one.name: one for one in evidence.rivals[:1] + evidence.ranked()[:1]}.values()
            if one.finding is not Finding.RUINED
        )
    )
    if skipped := [one["name"] for one in result["skipped"]]:
        yield f"{quoted(*skipped)} could not be computed, and had no part in this verdict."
    if evidence.ruined:
        yield f"{_names(evidence.ruined)} lost all capital on the way, whatever the Sharpe ratio says."
    better, worse = evidence.found(Finding.BETTER), evidence.found(Finding.WORSE)
    if worse and len(worse) < len(evidence.rivals):
        yield f"{_names(worse)} did worse than {benchmark}, by more than noise."
    if unsure := evidence.found(Finding.NEEDS_RATE):
        yield (
            f"No risk-free rate was given. The lead of {_names(unsure)} is beyond noise only if these are excess "
            "returns: with 4% a year taken off, it is not. Give the rate, or set the kind to excess returns."
        )
    if held := [one for one in better if one.tests.get("sharpe_p_less_interest") is not None]:
        yield f"No risk-free rate was given, but the lead of {_names(held)} also holds with 4% a year taken off."
    if losing := [one for one in better if one.metrics["mean"] <= 0]:
        yield f"{_names(losing)} still earned less than cash, and negative Sharpe ratios rank poorly."
    if slower := [one for one in better if one.metrics["mean"] < evidence.benchmark.metrics["mean"]]:
        yield f"{_names(slower)} earned less than {benchmark}: the lead is in return for each unit of risk."


def _score(one: Standing, evidence: Evidence) -> str:
    score = f"{quoted(one.name)} had {number(one.metrics['sharpe_annual'])}"
    if len(evidence.rivals) > 1 and one is evidence.ranked()[0]:
        score = f"The best of the others, {quoted(one.name)}, had {number(one.metrics['sharpe_annual'])}"
    if one.adjusted_p is None:
        return f"{score}."
    p = one.tests["sharpe_p_robust"]
    adjusted = f", or {p_value(one.adjusted_p)} once adjusted" if one.adjusted_p != p else ""
    return f"{score} (p = {p_value(p)}{adjusted})."


def _doubts(result: Json, evidence: Evidence) -> Iterator[str]:
    if not evidence.rivals:
        return
    if evidence.years < FEWEST_YEARS:
        yield f"A verdict needs at least {FEWEST_YEARS} scored years, whatever the p-values say."
    elif evidence.is_short:
        yield "There are too few scored periods for the test."
    elif (best := evidence.ranked()[0]).finding is Finding.NOISE and (gap := evidence.detectable_gap(best)):
        yield (
            f"A gap within noise may still be real: {number(evidence.years, 1)} years are too short to detect "
            f"reliably a true gap in Sharpe ratio of less than about {number(gap)}."
        )
    if evidence.tested * SMALLEST_P >= LEVEL:
        yield f"With {evidence.tested} strategies, none can pass the test once it is adjusted. Compare fewer."
    elif evidence.tested > 1:
        yield (
            f"{evidence.tested} strategies were tested against the benchmark, and the best of several is often "
            f"lucky. So a finding needs p below {LEVEL} after Holm's adjustment."
        )
    if not _is_equal_weights(result):
        yield "The benchmark is not equal weights, so nothing here is tested against those."
    elif any(
        (result["settings"]["constraints"] or {}).get(name) not in (None, [], {}) for name in UNEQUAL_LIMITS
    ):
        yield "The constraints bind the benchmark too, so its weights may not be exactly equal."
    if any(map(_is_external, result["settings"]["strategies"])):
        yield "An external model's weights are taken on trust: if they used later data, its figures mean nothing."
    yield (
        "A backtest is no promise. It cannot count the settings that you tried before this one, "
        "or the failed assets that the history leaves out."
    )


def _benchmark_title(result: Json) -> str:
    return "equal weights" if _is_equal_weights(result) else quoted(result["settings"]["benchmark"])


def _is_equal_weights(result: Json) -> bool:
    """By its rule, since a caller may give any strategy any name."""
    settings = result["settings"]
    spec = next(spec for spec in settings["strategies"] if spec["name"] == settings["benchmark"])
    return bool(spec.get("rule") == "ew")


def _is_external(spec: Json) -> bool:
    return spec["type"] == "external" or any(map(_is_external, spec.get("instruments") or []))


def _names(standings: list[Standing]) -> str:
    return quoted(*(one.name for one in standings))


def _coming_period(result: Json) -> str:
    return f"the period after {result['as_of'] or 'the last in the history'}"


VERDICTS: dict[str, Callable[[Json], Verdict]] = {
    "weights": _weights,
    "instruments": _instruments,
    "backtests": _backtest,
    "frontiers": _frontiers,
}
