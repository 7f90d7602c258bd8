"""Rough seconds on one core. They size parts and refuse absurd requests, and change no number beyond rounding."""

from tangency.strategies.aggregation import Aggregate
from tangency.strategies.mandate import Mandate
from tangency.strategies.resampling import Resampled, Sampler
from tangency.strategies.rules import RULES, Rule
from tangency.strategies.tracks import Confinement, Desk, Lane


def moments(periods: float, assets: float) -> float:
    return periods * (5e-9 + assets * (1e-9 + assets * 2.5e-11))


def rule(rule: Rule, periods: int, assets: float) -> float:
    """For one window whose moments are known."""
    effort = RULES[rule.name].effort + 40 * (rule.covariance == "qis")
    has_own_moments = rule.lookback is not None or rule.half_life is not None
    cholesky = 1e-6 + assets**2 * (2e-9 + assets * 5e-12)
    return 1e-7 + effort * cholesky + has_own_moments * moments(rule.lookback or periods, assets)


def sampling(sampler: Sampler, periods: int, assets: int) -> float:
    return periods * assets * {"parametric": 2e-8, "max-entropy": 3e-8}.get(sampler.name, 0.0)


def draw(recipe: Resampled, window: int, assets: int) -> float:
    size = recipe.size(assets)
    if recipe.scheme == "partition":
        return assets / size * rule(recipe.base, window, size)
    return moments(window, size) + rule(recipe.base, window, size) + sampling(recipe.sampler, window, assets)


def programme(mandate: Mandate | None, assets: int) -> float:
    """One quadratic programme. Without a ban on short sales or a cap on them, few weights rest on a bound."""
    is_dense = mandate is not None and not mandate.long_only and not len(mandate.region.radii)
    return 5e-6 + 2e-7 * assets + is_dense * 2e-10 * assets**3


def moving(desk: Desk, window: int) -> float:
    """To move one portfolio into the mandate."""
    assets = desk.history.asset_count
    return moments(window, assets) + programme(desk.mandate, assets)


def lane(lane: Lane, desk: Desk) -> float:
    """For one window, besides the moments that all its lanes share."""
    assets = desk.history.asset_count
    seconds = (lane.confinement is not Confinement.FREE) * (
        5e-9 * assets**2 + programme(desk.mandate, assets)
    )
    if isinstance(lane.recipe, Resampled):
        overhead = 2e-4 * (lane.recipe.scheme != "partition")
        return seconds + overhead + lane.recipe.draws * draw(lane.recipe, lane.window, assets)
    return seconds + (rule(lane.recipe, lane.window, assets) if isinstance(lane.recipe, Rule) else 0)


def refit(aggregate: Aggregate, rows: float, instruments: int) -> float:
    points = len(aggregate.grid.alphas) * aggregate.grid.lambdas if aggregate.grid else 1
    return 3e-4 + (rows + 200) * points * 6e-9 * max(1, instruments / 12) ** 2
