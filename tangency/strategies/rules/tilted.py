"""A plain portfolio, plus a bet on the means whose size is set by risk, since the means' own size is mostly noise."""

import numpy as np

from tangency.arrays import Floats
from tangency.estimates.windows import Directions
from tangency.flags import Flag
from tangency.strategies.rules.inputs import CANCELLED, Inputs

# The bet's volatility, as a share of that of the portfolio that it is added to.
BET_SIZE = 0.7


def tilt(inputs: Inputs) -> Floats:
    return _tilted(inputs, inputs.mean)


def minimum_tilt(inputs: Inputs) -> Floats:
    return _tilted(inputs, inputs.mean, from_minimum=True)


def momentum(inputs: Inputs) -> Floats:
    """A bet on the last year's means. Returns enter and leave them over a quarter, which saves trading."""
    year = inputs.universe.periods_per_year
    shares = np.convolve(np.ones(max(1, round(year))), np.ones(max(1, round(year / 4))))[-inputs.periods :]
    return _tilted(inputs, inputs.windows.recent_mean(shares / shares.sum()))


def _tilted(inputs: Inputs, mean: Floats, *, from_minimum: bool = False) -> Floats:
    """Minimise `(w - e)'C(w - e)/2 - k w'mean`, with C the shrunk covariance and e the plain portfolio.

    e is equal weights, or the least variance. k gives `w - e` its volatility where only the budget binds.
    """
    plain, risk, shrunk = inputs.ones / inputs.assets, inputs.risk, inputs.shrunk_risk
    if not inputs.has_enough_periods:
        inputs.flag(Flag.TOO_FEW_PERIODS)
        return plain
    solutions, singular = shrunk.solve(np.stack([mean, inputs.ones], axis=1))
    inputs.flag(Flag.SINGULAR, singular)
    directions = Directions(solutions[:, 0], solutions[:, 1], singular)
    plain, bet = directions.minimum_variance if from_minimum else plain, directions.bet
    differ = np.ptp(mean, axis=1) > CANCELLED * np.abs(mean).max(axis=1)
    appetite = np.where(differ, BET_SIZE * np.sqrt(risk.variance(plain) / risk.variance(bet)), 0)[:, None]
    if (region := inputs.region()).is_box(-np.inf):
        return plain + appetite * bet
    return region.minimise(shrunk, shrunk.times(plain) + appetite * mean)
