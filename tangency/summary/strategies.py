"""What the strategies in a result's settings are, in a line each."""

from collections.abc import Iterable

from tangency.catalogue import RULES
from tangency.summary import Json
from tangency.summary.words import counted

OBJECTIVES = {
    "min-risk": "The least risk",
    "utility": "The best trade-off between a forecast and risk",
    "max-return": "The highest forecast return within a limit on risk",
    "max-ratio": "The highest forecast return for each unit of risk",
    "risk-budget": "Set contributions to risk",
}
MEASURES = {
    "variance": "variance",
    "tracking-error": "tracking error",
    "semivariance": "the variance of losses",
    "mad": "mean absolute deviation",
    "cvar": "the mean loss in the worst periods",
    "cdar": "the mean of the worst drawdowns",
    "max-drawdown": "the deepest drawdown",
}
SCHEMES = {
    "bagging": "redrawn periods",
    "subset": "random subsets of the assets",
    "subset-bagging": "redrawn periods and subsets of the assets",
    "partition": "random groupings of the assets",
}
BLENDS = {
    "average": "in equal parts",
    "best": "of which those with the best past Sharpe ratio are held",
    "ols": "weighed by a fit to their past returns, with no penalty",
}


def specs_of(settings: Json) -> list[Json]:
    """The strategies that a request named. A frontier has none."""
    return list(settings.get("strategies") or filter(None, [settings.get("strategy")]))


def instruments_of(spec: Json) -> list[Json]:
    instruments = spec.get("instruments")
    return instruments if isinstance(instruments, list) else []


def meanings(specs: Iterable[Json]) -> dict[str, str]:
    """By name, for these strategies and then their instruments."""
    named = {spec["name"]: spec for spec in specs}
    for spec in list(named.values()):
        named |= {one["name"]: one for one in instruments_of(spec) if one["name"] not in named}
    return {name: meaning(spec) for name, spec in named.items()}


def meaning(spec: Json) -> str:
    match spec["type"]:
        case "rule":
            return RULES[spec["rule"]].summary + _estimator(spec)
        case "optimal":
            return f"{OBJECTIVES[spec['objective']]}, with risk as {MEASURES[spec['risk_measure']]}"
        case "resampled":
            return f"{meaning(spec['base'])}; averaged over {SCHEMES[spec['scheme']]}"
        case "elastic-net":
            return f"{_mix(spec)}, weighed by how they did together in the past (an Elastic Net)"
        case "blend":
            return f"{_mix(spec)}, {BLENDS[spec['method']]}"
    return "Your own fixed weights" if spec["type"] == "fixed" else "Your own model's weights, by date"


def _mix(spec: Json) -> str:
    instruments = instruments_of(spec)
    return f"A mix of {counted(len(instruments), 'portfolio') if instruments else 'the assets themselves'}"


def _estimator(spec: Json) -> str:
    kind = {"sample": None, None: None, "ewma": "", "factor": "factor "}.get(spec["covariance"], "shrunk ")
    recent = " that favours recent periods" if spec["half_life"] else ""
    return "" if kind is None else f", on a {kind}covariance{recent}"
