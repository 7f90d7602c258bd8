"""A random history is nearly always refused, so most cases get a sound one, and reach the numerics."""

import zlib

import schemathesis

from tests.service.calls import history

COMPUTING = ("/v1/weights", "/v1/instruments", "/v1/backtests", "/v1/frontiers", "/v1/rebalances")


@schemathesis.hook
def before_call(context, case, kwargs):
    chance = zlib.crc32(ascii(case.body).encode())
    if case.path in COMPUTING and isinstance(case.body, dict) and "history" in case.body and chance % 4:
        case.body["history"] = history(periods=(30, 80, 130)[chance % 3], assets=1 + chance % 5)
        case.query = {}
        if case.path == "/v1/rebalances" and isinstance(prices := case.body.get("prices", {}), dict):
            case.body["prices"] = dict.fromkeys(case.body["history"]["assets"], 50) | prices
