"""The kinds of request. A new one is a request, a result, a plan, and one entry here.

The routes, the jobs, OpenAPI, the command line and the Python calls all follow from this table.
"""

from typing import NamedTuple

from api_schemas import performance, rebalances, requests, results


class Kind(NamedTuple):
    request: type[requests.Request]  # its `kind` is the route's name, and its docstring the summary
    result: type[results.Answer]
    plan: str  # its module in `tangency.plans`, and its name there
    call: str  # in Python and on the command line
    operation: str  # in OpenAPI

    @property
    def name(self) -> str:
        return self.request.kind

    @property
    def summary(self) -> str:
        return str(self.request.__doc__).partition("\n")[0].removesuffix(".")


# fmt: off
_KINDS = (
    Kind(requests.WeightsRequest, results.WeightsResult, "weights:WeightsPlan", "weights", "compute_weights"),
    Kind(requests.InstrumentsRequest, results.InstrumentsResult, "instruments:InstrumentsPlan", "instruments", "compute_instruments"),
    Kind(requests.BacktestRequest, performance.BacktestResult, "backtests:BacktestPlan", "backtest", "run_backtest"),
    Kind(requests.FrontierRequest, results.FrontierResult, "frontiers:FrontierPlan", "frontier", "compute_frontier"),
    Kind(rebalances.RebalanceRequest, rebalances.RebalanceResult, "rebalances:RebalancePlan", "rebalance", "rebalance_accounts"),
)
# fmt: on
KINDS = {kind.name: kind for kind in _KINDS}
REQUESTS = {name: kind.request for name, kind in KINDS.items()}
RESULTS = {name: kind.result for name, kind in KINDS.items()}
