"""The two Elastic-Net presets, as the request fields that they stand for."""

from typing import Any

from api_schemas.strategies import ResampledSpec, RuleSpec

PAPER_WINDOW, PAPER_MIN_HISTORY = 240, 120
ROBUST_FEWEST_PERIODS = 24
SHORTEST_LOOKBACK = 12

TUNING: dict[str, dict[str, Any]] = {
    "paper": {
        "alphas": 100,
        "lambdas": 100,
        "lambda_high": 1.0,
        "lambda_low": 1e-3,
        "cv_gamma": 6.0,
        "best_points": 1,
    },
    "robust": {
        "alphas": [0.01, 0.1, 0.3, 0.6, 1.0],
        "lambdas": 20,
        "lambda_high": 0.95,
        "lambda_low": 1e-3,
        "cv_gamma": 6.0,
        "best_points": 25,
        "shrinkage": 2.0,
        "seed": 0,
    },
}


def robust_instruments(window: int, seed: int) -> list[RuleSpec | ResampledSpec]:
    """Fully invested rules on a shrunk covariance, so they exist even with more assets than periods."""

    def shrunk(rule: str, name: str | None = None, **options: Any) -> RuleSpec:
        return RuleSpec(rule=rule, name=name, covariance="ledoit-wolf", **options)

    def last(parts: int) -> int:
        return window // parts if window // parts >= SHORTEST_LOOKBACK else min(window, SHORTEST_LOOKBACK)

    utility = shrunk("utility", risk_aversion=6)
    return [
        RuleSpec(rule="ew"),
        shrunk("min"),
        shrunk("min", "min-recent", lookback=last(4)),
        shrunk("min-c"),
        shrunk("g-min-c"),
        shrunk("sharpe-c"),
        shrunk("kwz", risk_aversion=6),
        shrunk("kwz", "kwz-recent", risk_aversion=6, lookback=last(2)),
        ResampledSpec(
            type="resampled", name="utility-subsets", scheme="partition", base=utility, draws=16, seed=seed
        ),
    ]
