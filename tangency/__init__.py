"""Portfolio weights from a history of returns or prices.

    answer = tangency.weights(frame, long_only=True)
    answer.weights

`instruments`, `backtest`, `frontier` and `rebalance` are called likewise, and `Client` has a service compute them.
Each name is loaded when it is first used, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    value = import_module("tangency.interface").exported(name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *import_module("tangency.interface").names()})
