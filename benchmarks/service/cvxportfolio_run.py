"""One timed backtest by cvxportfolio. It is under the GPL, so this runs apart, in an environment of its own.

It reads the returns and the terms as JSON on standard input, and prints the seconds, returns and weights.
"""

import json
import sys
import tempfile
import time

import cvxportfolio as cvx
import pandas as pd
from cvxportfolio.forecast import HistoricalFactorizedCovariance, HistoricalMeanReturn

terms = json.load(sys.stdin)
# Its windows are spans of time, so each period is made one day.
days = pd.date_range("2000-01-01", periods=len(terms["returns"]), tz="UTC")
returns = pd.DataFrame(terms["returns"], days).add_prefix("asset").assign(cash=0.0)
window, cost = pd.Timedelta(days=terms["window"]), terms["cost"]
policy = cvx.SinglePeriodOptimization(
    cvx.ReturnsForecast(HistoricalMeanReturn(rolling=window))
    - terms["risk_aversion"]
    / 2
    * cvx.FullCovariance(HistoricalFactorizedCovariance(rolling=window, kelly=False))
    - cvx.TransactionCost(a=cost / terms["holding_periods"], b=None),
    [cvx.LongOnly(), cvx.NoCash(), cvx.MaxWeights(terms["max_weight"])],
    include_cash_return=False,
)
with tempfile.TemporaryDirectory() as folder:
    data = cvx.UserProvidedMarketData(
        returns, cash_key="cash", min_history=pd.Timedelta(0), base_location=folder
    )
    simulator = cvx.MarketSimulator(
        market_data=data, costs=[cvx.TransactionCost(a=cost, b=None)], base_location=folder
    )
    start = time.perf_counter()
    result = simulator.backtest(policy, start_time=days[terms["window"]])
    seconds = time.perf_counter() - start
weights = result.w_plus.dropna().to_numpy()[:, :-1]
json.dump({"seconds": seconds, "returns": result.returns.tolist(), "weights": weights.tolist()}, sys.stdout)
