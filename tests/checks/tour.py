"""Sound requests that take every strategy through every computing route, and every objective to its solver."""

from typing import get_args

from api_schemas.kinds import KINDS
from tangency.catalogue import ObjectiveName, RiskMeasureName
from tests.asking import history_of, market
from tests.strategies import every_strategy

FRAME = market(100, 6)
EQUAL = dict.fromkeys(FRAME, 1 / 6)
COMMON = {"history": history_of(FRAME), "window": 40, "factors": ["A00"], "benchmark_weights": EQUAL}
LIMITS = {"long_only": True, "max_weight": 0.5}
DESK = {
    "constraints": LIMITS | {"max_turnover": 0.3},
    "cost_bps": 10,
    "holding_years": 1,
    "refit_on": "year-end",
}
ACCOUNTS = {
    "prices": dict.fromkeys(FRAME, 50),
    "accounts": [
        {"id": "new", "cash": 100_000},
        {"id": "few", "positions": {"A01": 900}, "constraints": {"max_assets": 3}},
    ],
}
STRATEGIES = every_strategy(FRAME)
OPTIMISERS = [
    {"type": "optimal", "objective": objective, "risk_measure": measure, "forecast": {"prior": "historical"}}
    for objective in get_args(ObjectiveName)
    for measure in get_args(RiskMeasureName)
    if (objective, measure) != ("risk-budget", "tracking-error")
]

_FIELDS = [
    *(("weights", {"strategy": one, "current_weights": EQUAL, **DESK}) for one in STRATEGIES),
    *(("weights", {"strategy": one, "constraints": LIMITS | {"max_cvar": 0.2}}) for one in OPTIMISERS),
    *(("rebalances", {"strategy": one, **ACCOUNTS, **DESK}) for one in STRATEGIES),
    ("instruments", {"strategies": STRATEGIES, "refit_every": 12}),
    ("backtests", {"strategies": STRATEGIES, "refit_every": 12}),
    ("backtests", {"strategies": STRATEGIES, "lag": 1, "rebalance_band": 0.01, **DESK}),
    *(("frontiers", {"risk_measure": one, "points": 3, "draws": 3}) for one in ("variance", "cvar")),
]
TOUR = [(f"/v1/{kind}", COMMON | fields) for kind, fields in _FIELDS]
assert {kind for kind, _ in _FIELDS} == set(KINDS)
