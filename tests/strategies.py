"""One small example of every type of strategy, for properties that must hold for all of them."""

from tangency.catalogue import RULES
from tests.asking import external


def every_strategy(frame):
    model = external(frame, every=2)
    few = {"instruments": ["ew", "mv", "min-c", "mv-c"], "min_history": 10}
    resampled = {"type": "resampled", "base": "utility", "draws": 10}
    return [
        *({"type": "rule", "rule": rule, "name": rule} for rule in RULES),
        {"type": "rule", "rule": "min", "covariance": "ewma", "name": "ewma"},
        {"type": "rule", "rule": "utility", "covariance": "qis", "lookback": 20, "name": "qis"},
        {"type": "rule", "rule": "min-norm", "norm": 2, "name": "two-norm"},
        {"type": "elastic-net", "name": "robust"},
        {"type": "elastic-net", "name": "robust+", "extra_instruments": [model, "mv", resampled]},
        {
            "type": "elastic-net",
            "name": "paper",
            "preset": "paper",
            "min_history": 10,
            "alphas": 3,
            "lambdas": 8,
        },
        *(
            {"type": "blend", "method": method, "name": method, **few}
            for method in ("average", "best", "ols")
        ),
        *(resampled | {"scheme": name, "name": name} for name in ("subset", "subset-bagging", "partition")),
        *(
            resampled | {"sampler": name, "name": name}
            for name in ("iid", "stationary", "parametric", "max-entropy", "jackknife")
        ),
        model,
    ]
