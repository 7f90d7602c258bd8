"""Resolved strategies in the terms of the numerics, and a rough idea of their cost."""

import numpy as np

from api_schemas.strategies import AggregateSpec, BlendSpec, ExternalSpec, InstrumentSpec, RuleSpec, Sampling
from tangency.aggregation import Aggregate
from tangency.resampling import Resampled, Sampler
from tangency.rules import RULES, Rule
from tangency.tracks import Confinement, External, Lane, Recipe
from tangency.tuning import Grid
from workers.compute.history import CleanHistory

RULE_OPTIONS = ("covariance", "half_life", "risk_aversion", "norm", "lookback")


def recipe_of(spec: InstrumentSpec, window: int, history: CleanHistory) -> Recipe:
    if isinstance(spec, RuleSpec):
        return _rule(spec)
    if isinstance(spec, ExternalSpec):
        return _external(spec, history)
    assert isinstance(spec.base, RuleSpec)
    draws = spec.draws or spec.base.lookback or window
    return Resampled(_rule(spec.base), spec.scheme, sampler_of(spec), draws, spec.subset_size)


def sampler_of(spec: Sampling) -> Sampler:
    return Sampler(spec.sampler or "iid", spec.seed, spec.block_length, spec.degrees_of_freedom)


def aggregate_of(spec: AggregateSpec) -> Aggregate:
    assert spec.min_history is not None
    if isinstance(spec, BlendSpec):
        return Aggregate(spec.method, spec.min_history, spec.top or 1)
    fields = spec.model_dump(
        include={"alphas", "lambdas", "lambda_high", "lambda_low", "cv_gamma", "best_points"}
    )
    alphas = fields["alphas"]
    grid = Grid(
        alphas=tuple(alphas if isinstance(alphas, list) else np.arange(1, alphas + 1) / alphas),
        lambdas=fields["lambdas"],
        highest=fields["lambda_high"],
        lowest=fields["lambda_low"],
        gamma=fields["cv_gamma"],
        best_points=fields["best_points"],
        positive=spec.preset == "robust",
    )
    return Aggregate("elastic-net", spec.min_history, grid=grid, shrinkage=spec.shrinkage)


def base_rule(recipe: Recipe) -> Rule | None:
    return recipe.base if isinstance(recipe, Resampled) else recipe if isinstance(recipe, Rule) else None


def always_invested(recipe: Recipe) -> bool:
    rule = base_rule(recipe)
    return rule is not None and not RULES[rule.name].normalised


def _rule(spec: RuleSpec) -> Rule:
    return Rule(
        spec.rule, **{name: value for name in RULE_OPTIONS if (value := getattr(spec, name)) is not None}
    )


def _external(spec: ExternalSpec, history: CleanHistory) -> External:
    assert history.dates is not None
    dates = np.array(spec.dates, "datetime64[D]")
    order = dates.argsort()
    weights = np.zeros((len(dates), len(history.assets)))
    weights[:, [history.columns[name] for name in spec.assets]] = spec.weights
    # A row dated inside a period knows some of that period's return, so it is held from the one after.
    return External(history.dates.searchsorted(dates[order]) + 1, weights[order])


# Seconds on one core, within a factor of a few. They size parts and refuse absurd requests, and change no number
# beyond rounding.


def moments_seconds(periods: float, assets: float) -> float:
    return periods * (5e-9 + assets * (1e-9 + assets * 2.5e-11))


def solve_seconds(assets: float) -> float:
    return 1e-6 + assets**2 * (2e-9 + assets * 5e-12)


def rule_seconds(rule: Rule, periods: int, assets: float) -> float:
    """For one window whose moments are known."""
    effort = RULES[rule.name].effort + 40 * (rule.covariance == "qis")
    own_moments = rule.lookback is not None or rule.half_life is not None
    return (
        1e-7
        + effort * solve_seconds(assets)
        + own_moments * moments_seconds(rule.lookback or periods, assets)
    )


def sampling_seconds(sampler: Sampler, periods: int, assets: int) -> float:
    return periods * assets * {"parametric": 2e-8, "max-entropy": 3e-8}.get(sampler.name, 0.0)


def draw_seconds(recipe: Resampled, window: int, assets: int) -> float:
    size = recipe.size(assets)
    if recipe.scheme == "partition":
        return assets / size * rule_seconds(recipe.base, window, size)
    own = moments_seconds(window, size) + rule_seconds(recipe.base, window, size)
    return own + sampling_seconds(recipe.sampler, window, assets)


def lane_seconds(lane: Lane, assets: int) -> float:
    """For one window, besides the moments that all its lanes share."""
    moving = (lane.confinement is not Confinement.FREE) * projection_seconds(assets)
    if isinstance(lane.recipe, Resampled):
        overhead = 2e-4 * (lane.recipe.scheme != "partition")
        return moving + overhead + lane.recipe.draws * draw_seconds(lane.recipe, lane.window, assets)
    return moving + (rule_seconds(lane.recipe, lane.window, assets) if isinstance(lane.recipe, Rule) else 0)


def projection_seconds(assets: int) -> float:
    return 1e-5 + assets**2 * 5e-9


def aggregate_seconds(aggregate: Aggregate, rows: float, instruments: int) -> float:
    """For one refit."""
    points = len(aggregate.grid.alphas) * aggregate.grid.lambdas if aggregate.grid else 1
    return 3e-4 + (rows + 200) * points * 6e-9 * max(1, instruments / 12) ** 2
