"""The two Elastic-Net presets, as the request fields that they stand for."""

from typing import Any

from api_schemas.strategies import RuleSpec

PAPER_WINDOW, PAPER_MIN_HISTORY = 240, 120
ROBUST_FEWEST_PERIODS = 24
SHORTEST_HALF_LIFE = 12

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
# Streams are many, and their correlations drift, which leaving one period out cannot see. So their grid is nearly
# all ridge, and stops short of the small penalties that such a test would prefer.
STREAM_GRID = {"alphas": [0.01], "lambdas": 10, "lambda_high": 0.1, "lambda_low": 0.01, "best_points": 5}


def tuning(preset: str, *, streams: bool) -> dict[str, Any]:
    return TUNING[preset] | (STREAM_GRID if streams and preset == "robust" else {})


def robust_instruments(window: int) -> list[RuleSpec]:
    """Fully invested rules on a shrunk covariance, so they exist even with more assets than periods.

    Risk changes faster than means can be measured, so most of the covariances discount old periods.
    """
    slow: dict[str, Any] = {"covariance": "ledoit-wolf"}
    fast = slow | {"half_life": max(window / 8, SHORTEST_HALF_LIFE)}
    return [
        RuleSpec(rule="ew"),
        RuleSpec(rule="tilt", correlation_shrinkage=0.3, **fast),
        RuleSpec(rule="momentum", correlation_shrinkage=0.3, **fast),
        RuleSpec(rule="min", **fast),
        RuleSpec(rule="min-tilt", **fast),
        RuleSpec(rule="max-diversification", **fast),
        RuleSpec(rule="sharpe-c", correlation_shrinkage=0.3, **slow),
        RuleSpec(rule="kwz", risk_aversion=6, **fast),
        RuleSpec(rule="kwz", name="kwz-slow", risk_aversion=6, **slow),
    ]
