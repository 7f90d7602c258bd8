"""The cost at which a lead in Sharpe ratio would vanish."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from tangency.arrays import Floats
from tangency.backtesting.significance import NEGLIGIBLE

RATES = (0.0, *(2.0 ** (np.arange(-40, 1) / 2)).tolist())  # up to 100%
HALVINGS = 40


def break_even(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> float | None:
    """The rate at which the first stops having the higher Sharpe ratio of `returns - rate * amounts`.

    Each side is its (S,) returns before that cost, and the (S,) amounts that the rate is charged on.
    It is 0 if the first is ahead at no rate, and None if it is still ahead at 100%.
    """
    own, other = _sharpe_by_rate(*first), _sharpe_by_rate(*second)

    def leads(rate: float) -> bool:
        return own(rate) - other(rate) > NEGLIGIBLE

    for (low, was_ahead), (high, is_ahead) in pairwise((rate, leads(rate)) for rate in RATES):
        if was_ahead and not is_ahead:
            for _ in range(HALVINGS):
                middle = (low + high) / 2
                low, high = (middle, high) if leads(middle) else (low, middle)
            return high
    return None if leads(RATES[-1]) else 0.0


def _sharpe_by_rate(returns: Floats, amounts: Floats) -> Callable[[float], float]:
    mean, charged = float(returns.mean()), float(amounts.mean())
    centred = np.array([returns - mean, amounts - charged])
    (variance, covariance), (_, spread) = (centred @ centred.T / len(returns)).tolist()
    return lambda rate: (
        (mean - rate * charged)
        / max(variance - 2 * rate * covariance + rate**2 * spread, NEGLIGIBLE**2) ** 0.5
    )
