"""A random request is nearly always refused, so most cases get sound parts, and reach the numerics."""

import random

import schemathesis

from tests.checks.tour import TOUR
from tests.service.calls import history


@schemathesis.hook
def before_call(context, case, kwargs):
    sound = [body for route, body in TOUR if route == case.path]
    if not sound or not isinstance(case.body, dict):
        return
    chance = random.Random(ascii(case.body))
    if (lot := chance.random()) < 0.5:  # a stop of the tour, with a field or two of the random request
        fields = sorted(case.body.keys() - {"history"})
        chosen = chance.sample(fields, min(chance.randint(1, 2), len(fields)))
        case.body, case.query = chance.choice(sound) | {name: case.body[name] for name in chosen}, {}
    elif lot < 0.85:
        case.body["history"], case.query = history(chance.choice([30, 80, 130]), chance.randint(1, 5)), {}
        if case.path == "/v1/rebalances" and isinstance(prices := case.body.get("prices", {}), dict):
            case.body["prices"] = dict.fromkeys(case.body["history"]["assets"], 50) | prices
