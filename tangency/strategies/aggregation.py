"""Weigh instruments by the returns that they would have earned."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tangency.arrays import Bools, Floats, Ints
from tangency.data.history import Availability
from tangency.estimates.batches import RollingWindows
from tangency.flags import Flag
from tangency.linalg import pair_moments
from tangency.strategies.records import FEWEST_ROWS, Record
from tangency.strategies.strategy import Strategy
from tangency.strategies.tracks import Rolling, Track, within_limits
from tangency.strategies.tuning import PenaltyGrid, Tuned, standardised, tune

# Normal equations are quicker than an SVD, and up to this spread of their eigenvalues keep ten digits.
WELL_CONDITIONED = 1e-5


@dataclass(frozen=True)
class Aggregate(Strategy):
    method: Literal["elastic-net", "average", "best", "ols"]
    min_history: int
    top: int = 1
    grid: PenaltyGrid | None = None
    shrinkage: float | None = None  # if set, the fit is shrunk towards the plain average
    instruments: tuple[tuple[str, Rolling], ...] = ()  # by name
    streams: tuple[str, ...] = ()  # the assets' names, if they are themselves the instruments

    @property
    def names(self) -> tuple[str, ...]:
        return self.streams or tuple(name for name, _ in self.instruments)

    @property
    def is_convex(self) -> bool:
        """Whether it is a convex mix. Its instruments are then each within the limits, unless they are streams."""
        return self.shrinkage is not None

    @property
    def is_within_limits(self) -> bool:
        return self.is_convex and not self.streams

    @property
    def built_in(self) -> Bools:
        return np.array(
            [True] * len(self.streams) or [not one.strategy.keeps_net for _, one in self.instruments]
        )

    @property
    def keeps_net(self) -> bool:
        """A mix of the caller's books has their net. With free signs and built-in parts, its net is no choice."""
        is_mix = self.is_convex or self.method in ("average", "best")
        return not self.built_in.all() if is_mix else not self.built_in.any()


class Fits(NamedTuple):
    """An aggregate's K instruments at E refits."""

    coefficients: Floats  # (E, K)
    unpenalised: Floats  # (E, K): those of least squares, in the past
    left_out: Ints  # (E, K): the flag that says why, or 0
    tuning: (
        Floats  # (E, 5): the periods fitted, the fit's share, and the best point's alpha, penalty and score
    )
    scores: Floats  # (alphas, lambdas) of the latest fit; no row if there is none


class Combination(NamedTuple):
    coefficients: Floats  # (K,)
    flags: int = 0
    tuned: Tuned | None = None
    share: float = np.nan  # the fit's, where it is shrunk


def weigh(
    source: RollingWindows, rolling: Rolling, record: Record, ends: Ints, latest: int
) -> tuple[Track, Fits]:
    """An aggregate's targets at `ends`, and how it came by them. Only the `latest` end keeps its scores."""
    aggregate, history = rolling.strategy, source.history
    assert isinstance(aggregate, Aggregate)
    track, built_in = Track.blank(ends, history.asset_count, history.periods), aggregate.built_in
    coefficients, unpenalised = np.zeros((2, len(ends), len(built_in)))
    left_out, tuning = np.zeros(coefficients.shape, np.int64), np.full((len(ends), 5), np.nan)
    scores = np.empty((0, aggregate.grid.lambdas if aggregate.grid else 0))
    # Instruments that were scaled to another net are judged as if fully invested, so that the mix is the same.
    net = abs(rolling.limits.nearest_net()) if rolling.limits and aggregate.is_within_limits else 1.0
    for place, end in enumerate(ends):
        left_out[place], past = record.before(end, aggregate.min_history)
        used = left_out[place] == 0
        coefficients[place, used], track.flags[place], tuned, share = combine(
            aggregate, past / (net or 1.0), built_in[used]
        )
        tuning[place, :2] = len(past), share
        if tuned:
            tuning[place, 2:] = tuned.alpha, tuned.penalty, tuned.score
            scores = tuned.scores if end == latest else scores
        if end < history.periods and past.shape[1] and len(past) >= FEWEST_ROWS:
            unpenalised[place, used] = least_squares(past)
    track.weights[:] = record.mixed(ends, coefficients)
    if aggregate.is_convex:  # only rounding is divided out: a lone asset gets exactly 1
        totals = track.weights.sum(axis=1, keepdims=True)
        track.weights[:] /= np.where(np.abs(totals - 1) < 1e-9, totals, 1)
    if (unfitted := track.flags == Flag.NO_USABLE_FIT).any():
        usable = source.availability(rolling.window, ends[unfitted]) == Availability.USABLE
        track.weights[unfitted] = usable / np.maximum(usable.sum(axis=1, keepdims=True), 1)
    return within_limits(source, rolling, track), Fits(coefficients, unpenalised, left_out, tuning, scores)


def combine(aggregate: Aggregate, returns: Floats, built_in: Bools) -> Combination:
    """Coefficients for instruments with these (n, K) returns. All zeros mean: hold equal weights instead."""
    count = returns.shape[1]
    if count == 0:
        return Combination(np.zeros(0), Flag.NO_INSTRUMENTS)
    match aggregate.method:
        case "average":
            return Combination(np.full(count, 1 / count))
        case "best":
            ranks = np.argsort(-sharpe_ratios(returns), kind="stable").argsort()
            return Combination((ranks < aggregate.top) / min(aggregate.top, count))
        case "ols":
            coefficients = least_squares(returns)
            return Combination(coefficients, 0 if coefficients.any() else Flag.NO_USABLE_FIT)
    assert aggregate.grid is not None
    enough = len(returns) >= max(aggregate.min_history, FEWEST_ROWS)
    tuned = tune(returns, aggregate.grid) if enough else None
    if aggregate.shrinkage is None:
        return (
            Combination(tuned.coefficients, 0, tuned)
            if tuned
            else Combination(np.zeros(count), Flag.NO_USABLE_FIT)
        )
    average = built_in / built_in.sum() if built_in.any() else np.full(count, 1 / count)
    if tuned is None:
        return Combination(average, share=0.0)
    share = _deserved_share(returns @ tuned.coefficients, returns @ average, aggregate.shrinkage)
    return Combination(share * tuned.coefficients + (1 - share) * average, 0, tuned, share)


def least_squares(returns: Floats) -> Floats:
    """The fit with no penalty. Instruments can be exactly dependent, so it takes the one of least norm."""
    rows, deviations, means = standardised(returns)
    values, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
    if values[0] > WELL_CONDITIONED * values[-1]:
        fit = vectors @ (means @ vectors / values) / deviations
    else:
        fit = np.linalg.lstsq(rows, np.ones(len(rows)), rcond=1e-9)[0] / deviations
    coefficients: Floats = fit / (abs(fit.sum()) or np.inf)
    return coefficients


def sharpe_ratios(returns: Floats) -> Floats:
    ratios: Floats = returns.mean(axis=0) / returns.std(axis=0, ddof=1)
    return ratios


def _deserved_share(fitted: Floats, average: Floats, shrinkage: float) -> float:
    """`1 - shrinkage/z^2`, where z measures the fit's in-sample lead in Sharpe ratio over the average."""
    means, deviations, covariance = pair_moments(fitted, average)
    if not deviations.all():
        return 0.0
    lead, apart = means[0] / deviations[0] - means[1] / deviations[1], 1 - covariance / deviations.prod()
    if lead <= 0 or apart < 1e-10:
        return 0.0
    return float(max(0.0, 1 - shrinkage * 2 * apart / len(fitted) / lead**2))
