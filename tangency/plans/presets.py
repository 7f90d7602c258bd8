"""The two Elastic-Net presets, as the request fields that they stand for."""

from typing import Any

from api_schemas.strategies import ResampledSpec, RuleSpec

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


def robust_instruments(window: int, seed: int) -> list[RuleSpec | ResampledSpec]:
    """Fully invested rules on a shrunk covariance, so they exist even with more assets than periods.

    Risk changes faster than means can be measured, so the covariance discounts old periods and the means do not.
    """
    discounted: dict[str, Any] = {
        "covariance": "ledoit-wolf",
        "half_life": max(window / 8, SHORTEST_HALF_LIFE),
    }
    utility = RuleSpec(rule="utility", risk_aversion=6, **discounted)
    return [
        RuleSpec(rule="ew"),
        *(
            RuleSpec(rule=rule, **discounted)
            for rule in ("min", "min-c", "g-min-c", "max-diversification", "sharpe-c")
        ),
        RuleSpec(rule="kwz", risk_aversion=6, **discounted),
        RuleSpec(rule="kwz", name="kwz-slow", risk_aversion=6, covariance="ledoit-wolf"),
        ResampledSpec(
            type="resampled", name="utility-subsets", scheme="partition", base=utility, draws=16, seed=seed
        ),
    ]
