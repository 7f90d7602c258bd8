"""One small example of every type of strategy, for properties that must hold for all of them."""

from tangency.catalogue import RULES
from tests.asking import external


def every_strategy(frame):
    model = external(frame, every=2)
    few = {"instruments": ["ew", "mv", "min-c", "mv-c"], "min_history": 10}
    resampled = {"type": "resampled", "base": "utility", "draws": 10}
    view = {"assets": {frame.columns[0]: 1}, "return": 0.08, "from": str(frame.index[45].date())}
    viewed = {"type": "optimal", "objective": "utility", "forecast": {"views": [view]}, "name": "viewed"}
    return [
        *({"type": "rule", "rule": rule, "name": rule} for rule in RULES),
        {"type": "rule", "rule": "min", "covariance": "ewma", "name": "ewma"},
        {"type": "rule", "rule": "utility", "covariance": "qis", "lookback": 20, "name": "qis"},
        {"type": "rule", "rule": "min-norm", "norm": 2, "name": "two-norm"},
        {"type": "elastic-net", "name": "robust"},
        {"type": "elastic-net", "name": "robust+", "extra_instruments": [model, "mv", resampled]},
        {"type": "elastic-net", "name": "streams", "instruments": "assets"},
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
        {"type": "fixed", "weights": dict.fromkeys(frame.columns[:2], 0.5), "name": "fixed"},
        {"type": "optimal", "risk_measure": "cvar", "level": 0.8, "name": "cvar"},
        viewed,
        {"type": "blend", "instruments": ["ew", viewed], "name": "optimal-blend"},
        resampled | {"base": {"type": "optimal"}, "draws": 3, "name": "optimal-bagging"},
        model,
    ]
