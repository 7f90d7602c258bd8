"""What a backtest shows, and what it does not, in plain words."""

from collections.abc import Iterator
from typing import Literal

from tangency.summary import Json
from tangency.summary.evidence import FEWEST_YEARS, LEVEL, SMALLEST_P, Evidence, Finding, Standing
from tangency.summary.strategies import instruments_of
from tangency.summary.words import amount, costs, counted, joined, number, p_value, percent, periods, quoted

Tone = Literal["good", "bad", "neutral"]

UNEQUAL_LIMITS = (
    "min_weight_by_asset",
    "max_weight_by_asset",
    "groups",
    "exposures",
    "max_turnover",
    "max_assets",
)
MOST_BREAK_EVENS = 4  # the report's table has all
SAME_WEALTH = 0.005  # a smaller gap prints as 0%


def judgement(result: Json) -> tuple[str, list[str], Tone]:
    """The headline, the sentences below it, and whether the news is good."""
    evidence, benchmark = Evidence(result), _benchmark_title(result)
    headline, tone, judged = _conclusion(evidence, benchmark, f"on Sharpe ratio {costs(result)}")
    if at_odds := [one for one in judged if _wealth_disagrees(one, evidence)]:
        gap = _wealth_gap(at_odds[0], evidence)
        which = "" if len(judged) == 1 else f"{_names(at_odds[:1])} "
        headline, tone = f"{headline}, but {which}ended with {gap}", "neutral"
    reasons = [_scores(result, evidence, benchmark), *_findings(result, evidence, benchmark)]
    doubts = " ".join(_doubts(result, evidence))
    return headline, list(filter(None, [*reasons, doubts])), tone


def _conclusion(evidence: Evidence, benchmark: str, measure: str) -> tuple[str, Tone, list[Standing]]:
    """With the strategies whose Sharpe ratio it compares with the benchmark's."""
    subjects, ruined, worse = evidence.subjects, evidence.found(Finding.RUINED), evidence.found(Finding.WORSE)
    if not subjects:
        return f"Only {benchmark} could be scored, so there is nothing to compare", "neutral", []
    if len(ruined) == len(subjects):
        return f"{_names(ruined)} lost everything", "bad", []
    subject = _names(subjects) if len(subjects) == 1 else "any strategy"
    if evidence.is_short:
        return f"The history is too short to tell whether {subject} beat {benchmark}", "neutral", []
    if better := evidence.found(Finding.BETTER):
        return f"{_names(better)} beat {benchmark} {measure}, by more than noise", "good", better
    if unsure := evidence.found(Finding.NEEDS_RATE):
        return (
            f"Without a risk-free rate, no test can tell whether {_names(unsure)} beat {benchmark}",
            "neutral",
            [],
        )
    if len(worse) + len(ruined) == len(subjects):
        return f"{_names(worse)} trailed {benchmark} {measure}, by more than noise", "bad", worse
    if not evidence.found(Finding.NOISE):
        return f"No test can tell whether {subject} beat {benchmark}", "neutral", []
    if len(subjects) > 1:
        which = " in question" * (len(evidence.rivals) > len(subjects))
        return f"No strategy{which} beat {benchmark} {measure} by more than noise", "neutral", []
    verb = "led" if subjects[0].tests["sharpe_difference"] > 0 else "trailed"
    if number(subjects[0].metrics["sharpe_annual"]) == number(evidence.benchmark.metrics["sharpe_annual"]):
        return f"{subject} was level with {benchmark} {measure}", "neutral", subjects
    return f"{subject} {verb} {benchmark} {measure}, by no more than noise", "neutral", subjects


def _wealth_disagrees(one: Standing, evidence: Evidence) -> bool:
    ratio, lead = evidence.relative_wealth(one), one.tests["sharpe_difference"]
    return bool(ratio and lead and abs(ratio - 1) >= SAME_WEALTH and (ratio > 1) != (lead > 0))


def _wealth_gap(one: Standing, evidence: Evidence) -> str:
    ratio = evidence.relative_wealth(one) or 1.0
    if ratio >= 2:
        return f"{amount(ratio)} times the wealth"
    if ratio < 0.01:
        return "under 1% of the wealth"
    return f"{percent(abs(ratio - 1), 0)} {'more' if ratio > 1 else 'less'} wealth"


def _scores(result: Json, evidence: Evidence, benchmark: str) -> str:
    """How the first strategy did, and how the best did."""
    notable = {one.name: one for one in evidence.subjects[:1] + evidence.ranked()[:1]}.values()
    alive = [one for one in notable if one.finding is not Finding.RUINED]
    grown = [f"{amount(evidence.benchmark.wealth)} in {benchmark}"]
    grown += [f"{amount(one.wealth)} in {quoted(one.name)}" for one in alive]
    interest = ", without interest on cash" * (
        bool(result["history"].get("is_excess")) and not result["risk_free"]
    )
    return " ".join(
        [
            f"Over {periods(evidence.periods, result['history'])} out of sample, {benchmark} had a Sharpe ratio "
            f"(excess return over volatility, a year) of {number(evidence.benchmark.metrics['sharpe_annual'])}.",
            *(_score(one, evidence) for one in alive),
            f"Each 1 invested grew to {joined(grown)}{interest}.",
        ]
    )


def _score(one: Standing, evidence: Evidence) -> str:
    is_best = len(evidence.subjects) > 1 and one is evidence.ranked()[0]
    name = f"The best in question, {quoted(one.name)}," if is_best else quoted(one.name)
    score = f"{name} had {number(one.metrics['sharpe_annual'])}"
    if one.adjusted_p is None:
        return f"{score}."
    p = one.tests["sharpe_p_robust"]
    adjusted = f", or {p_value(one.adjusted_p)} once adjusted" if one.adjusted_p != p else ""
    return f"{score} (p = {p_value(p)}{adjusted})."


def _findings(result: Json, evidence: Evidence, benchmark: str) -> Iterator[str]:
    if skipped := [one["name"] for one in result["skipped"]]:
        yield f"{quoted(*skipped)} could not be computed, and had no part in this verdict."
    if evidence.ruined:
        yield f"{_names(evidence.ruined)} lost all capital on the way, whatever the Sharpe ratio says."
    at_odds = [one for one in evidence.ranked() if _wealth_disagrees(one, evidence)]
    if poorer := [one for one in at_odds if one.tests["sharpe_difference"] > 0]:
        yield (
            f"{_names(poorer)} had the higher Sharpe ratio and ended with less wealth than {benchmark}. The lead "
            "is in return for each unit of risk, and pays only if both are held at the same risk."
        )
    if richer := [one for one in at_odds if one.tests["sharpe_difference"] < 0]:
        yield f"{_names(richer)} ended with more wealth than {benchmark}, but earned less for each unit of risk."
    better, worse = evidence.found(Finding.BETTER), evidence.found(Finding.WORSE)
    if worse and len(worse) < len(evidence.subjects):
        yield f"{_names(worse)} trailed {benchmark}, by more than noise."
    if unsure := evidence.found(Finding.NEEDS_RATE):
        yield (
            f"No risk-free rate was given. The lead of {_names(unsure)} is beyond noise only if these are excess "
            "returns: with 4% a year taken off, it is not. Give the rate, or set the kind to excess returns."
        )
    if held := [one for one in better if one.tests.get("sharpe_p_less_interest") is not None]:
        yield f"No risk-free rate was given, but the lead of {_names(held)} also holds with 4% a year taken off."
    if losing := [one for one in better if one.metrics["mean"] <= 0]:
        yield f"{_names(losing)} still earned less than cash, and negative Sharpe ratios rank poorly."
    yield from _break_even(result, evidence)


def _break_even(result: Json, evidence: Evidence) -> Iterator[str]:
    """For the best strategy if it leads, and for those that short or borrow, which the default charges nothing for."""
    settings = result["settings"]
    alive = [one for one in evidence.ranked() if one.finding is not Finding.RUINED]
    for one in alive[:MOST_BREAK_EVENS]:
        trading, borrowing = (one.tests.get(f"break_even_{kind}_bps") for kind in ("cost", "borrow"))
        leads, name = (one.tests["sharpe_difference"] or 0) > 0, quoted(one.name)
        borrows = borrowing is not None or (
            leads and "break_even_borrow_bps" in one.tests and one.metrics["max_gross_exposure"] > 1 + 1e-6
        )
        if not borrows and not (trading and leads and one is alive[0]):
            continue
        if not (trading or borrowing or leads):
            yield f"{name} shorts or borrows, and would have no lead even if borrowing or trading were free."
            continue
        said = f"{name} {_lead(trading, 'trading', 'a trade')} ({settings['cost_bps']:g} were charged)."
        if borrows:
            said += (
                f" It {_lead(borrowing, 'borrowing', 'a year')} ({settings['borrow_bps']:g} were charged on short "
                f"positions, and {settings['financing_bps']:g} on cash)."
            )
        yield said


def _lead(basis_points: float | None, cost: str, unit: str) -> str:
    if basis_points == 0:
        return f"would have no lead even if {cost} cost 0 basis points"
    if basis_points is None:
        return f"would lead even if {cost} cost 10,000 basis points {unit}"
    return f"leads until {cost} costs {number(basis_points, int(basis_points < 10))} basis points {unit}"


def _doubts(result: Json, evidence: Evidence) -> Iterator[str]:
    if not evidence.subjects:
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
    if others := len(evidence.rivals) - len(evidence.subjects):
        yield f"The table has {counted(others, 'more portfolio')} for comparison, with no part in this verdict."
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
    """By its rule, since a caller may give any strategy any name. A column of the history has no rule."""
    settings = result["settings"]
    return any(
        spec["name"] == settings["benchmark"] and spec.get("rule") == "ew" for spec in settings["strategies"]
    )


def _is_external(spec: Json) -> bool:
    return spec["type"] == "external" or any(map(_is_external, instruments_of(spec)))


def _names(standings: list[Standing]) -> str:
    return quoted(*(one.name for one in standings))
