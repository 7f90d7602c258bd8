"""What a result shows, and what it does not, in plain words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tangency.summary import Json, orders, portfolio
from tangency.summary.judgement import Tone, judgement
from tangency.summary.strategies import meaning
from tangency.summary.words import counted, percent, quoted, share

ONLY_A_BACKTEST = "Only a backtest can say whether a strategy beat equal weights after costs."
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
    headline = f"Target weights from {quoted(result['name'])}, for {_coming_period(result)}"
    what = meaning(result["settings"]["strategy"])
    if (result["tuning"] or {}).get("elastic_net_share") == 0:
        what += ". Here the past favours no mix clearly, so it holds their plain average"
    reasons = [
        " ".join(_position(result)),
        f"{quoted(result['name'])} is {what[0].lower()}{what[1:]}. These weights are neither a "
        f"promise nor evidence that it works. {ONLY_A_BACKTEST}",
    ]
    if result["settings"]["current_weights"] is None:
        return Verdict(headline, reasons)
    trades = portfolio.changes(result).values()
    bought, sold = ([abs(trade) for trade in trades if trade * sign > 0] for sign in (1, -1))
    if not trades:
        return Verdict(f"{headline}: no trade", reasons)
    cost = f", at a cost of {share(result['cost'])}" if result.get("cost") else ""
    return Verdict(
        f"{headline}: {counted(len(bought), 'purchase')} and {counted(len(sold), 'sale')}",
        [f"Buy {share(sum(bought))} of capital and sell {share(sum(sold))}{cost}.", *reasons],
    )


def _position(result: Json) -> Iterator[str]:
    weights, net = result["weights"].values(), result["net_exposure"]
    short = -sum(weight for weight in weights if weight < 0)
    held = sum(abs(weight) >= portfolio.DUST for weight in weights)
    sides = f": {percent(net + short)} of capital long, and {percent(short)} short" * (
        short >= FULLY_INVESTED
    )
    yield f"The portfolio holds {held:,} of {counted(len(weights), 'asset')}{sides}."
    if abs(net - 1) >= FULLY_INVESTED:
        rest = "stays in cash" if net < 1 else "is borrowed"
        yield f"The weights add up to {percent(net, 2)}, so {percent(abs(1 - net), 2)} {rest}."
    if risk := result.get("risk"):
        yield f"Its estimated volatility is {percent(risk['volatility_annual'])} a year."
    if target := result.get("target"):
        yield (
            "Limits or costs moved it from what the strategy wanted, by a tracking error of "
            f"{percent(target['tracking_error_annual'], 2)} a year."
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
    basis = "in hindsight"
    hindsight = (
        "Both frontiers are scored on the returns that they were fitted to, so both promise more than the future "
        f"is likely to give, and the sample frontier always looks the better. {ONLY_A_BACKTEST}"
    )
    if result["settings"].get("forecast"):
        basis = "under your forecast"
        hindsight = (
            "Each point is scored on the estimates that it was fitted to, and favours the assets where they are "
            f"too hopeful. So it promises more than the future is likely to give. {ONLY_A_BACKTEST}"
        )
    if not (yours := result["portfolio"]):
        return Verdict(f"The trade-off between risk and return, {basis}", [hindsight])
    near = len(yours["equivalent_points"])
    reason = (
        f"It is within noise of {near or 'none'} of the resampled frontier's {len(result['resampled'])} points. "
        "Noise here is the distance from a point within which 95% of the draws' own portfolios fall."
    )
    if not near:
        return Verdict("Your portfolio differs from the frontier by more than noise", [reason, hindsight])
    reason += " So this history cannot tell them apart, which does not make them equal."
    return Verdict("Your portfolio is within estimation noise of the frontier", [reason, hindsight])


def _coming_period(result: Json) -> str:
    return f"the period after {result['as_of'] or 'the last in the history'}"


VERDICTS: dict[str, Callable[[Json], Verdict]] = {
    "weights": _weights,
    "instruments": _instruments,
    "backtests": lambda result: Verdict(*judgement(result)),
    "frontiers": _frontiers,
    "rebalances": lambda result: Verdict(*orders.summary(result)),
}
