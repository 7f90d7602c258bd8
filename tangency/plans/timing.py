"""Rough seconds on one core. They size parts and refuse absurd requests, and change no number beyond rounding."""

from tangency.catalogue import RULES
from tangency.optimise.constraints import Distance, Exposures
from tangency.strategies.aggregation import Aggregate
from tangency.strategies.mandate import Mandate
from tangency.strategies.optimal import Optimal
from tangency.strategies.positions import PositionLimits
from tangency.strategies.resampling import Resampled, Sampler
from tangency.strategies.rules import Rule
from tangency.strategies.strategy import Strategy
from tangency.strategies.tracks import Rolling

MOST_BINDING = 100  # of any number of groups, as a guess


def moments(periods: float, assets: float) -> float:
    return periods * (5e-9 + assets * (1e-9 + assets * 2.5e-11))


def targets(strategy: Strategy, periods: int, assets: float) -> float:
    """For one window whose moments are known."""
    if isinstance(strategy, Optimal):
        return decision(strategy, strategy.mandate, periods, assets)
    if not isinstance(strategy, Rule):
        return 0.0
    effort = RULES[strategy.name].effort + 40 * (strategy.covariance == "qis")
    has_own_moments = strategy.lookback is not None or strategy.half_life is not None
    cholesky = 1e-6 + assets**2 * (2e-9 + assets * 5e-12)
    return 1e-7 + effort * cholesky + has_own_moments * moments(strategy.lookback or periods, assets)


def decision(strategy: Strategy, mandate: Mandate, periods: int, assets: float) -> float:
    """For one problem, solved from the last one's answer."""
    on_scenarios = isinstance(strategy, Optimal) and strategy.measure not in ("variance", "tracking-error")
    seconds = (
        3e-4 + 6e-6 * assets + (on_scenarios or bool(mandate.risk_limits)) * (1e-3 + 1e-8 * periods * assets)
    )
    return seconds * (30 if mandate.max_assets or mandate.min_position else 1)


def sampling(sampler: Sampler, periods: int, assets: int) -> float:
    return periods * assets * {"parametric": 2e-8, "max-entropy": 3e-8}.get(sampler.name, 0.0)


def draw(resampled: Resampled, periods: int, assets: int) -> float:
    size = resampled.size(assets)
    if resampled.scheme == "partition":
        return assets / size * targets(resampled.base, periods, size)
    return (
        moments(periods, size)
        + targets(resampled.base, periods, size)
        + sampling(resampled.sampler, periods, assets)
    )


def programme(limits: PositionLimits, assets: int) -> float:
    """One quadratic programme. Without a ban on short sales or a cap on them, few weights rest on a bound."""
    is_dense = not limits.long_only and not any(isinstance(one, Distance) for one in limits.past)
    sums = min(MOST_BINDING, sum(len(one.low) for one in limits.past if isinstance(one, Exposures)))
    return 5e-6 + (2e-7 + 1e-9 * sums**2) * assets + is_dense * 2e-10 * assets**3


def window(rolling: Rolling, assets: int) -> float:
    """For one window, besides the moments that all its instruments share."""
    strategy, periods = rolling.strategy, rolling.window
    seconds = 5e-9 * assets**2 + programme(rolling.limits, assets) if rolling.limits else 0.0
    if isinstance(strategy, Resampled):
        return (
            seconds
            + 2e-4 * (strategy.scheme != "partition")
            + strategy.draws * draw(strategy, periods, assets)
        )
    return seconds + targets(strategy, periods, assets)


def weighing(rolling: Rolling, aggregate: Aggregate, end: float, assets: int) -> float:
    points = len(aggregate.grid.alphas) * aggregate.grid.lambdas if aggregate.grid else 1
    rows, count = end if aggregate.streams else end - rolling.window, len(aggregate.names)
    seconds = 3e-4 + points * ((rows + 200) * 6e-9 * max(1, count / 12) ** 2 + 2e-10 * count**3)
    if rolling.limits and not aggregate.is_within_limits:
        seconds += moments(rolling.window, assets) + programme(rolling.limits, assets)
    return seconds
