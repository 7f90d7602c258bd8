"""Resolved strategies in the terms of the numerics."""

import numpy as np

from api_schemas.strategies import AggregateSpec, BlendSpec, ExternalSpec, InstrumentSpec, RuleSpec, Sampling
from tangency.data.history import History
from tangency.strategies.aggregation import Aggregate
from tangency.strategies.resampling import Resampled, Sampler
from tangency.strategies.rules import RULES, Rule
from tangency.strategies.tracks import External, Recipe
from tangency.strategies.tuning import PenaltyGrid

RULE_OPTIONS = ("covariance", "half_life", "factor_count", "risk_aversion", "norm", "lookback")


def recipe_of(spec: InstrumentSpec, window: int, history: History) -> Recipe:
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
    grid = PenaltyGrid(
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


def _external(spec: ExternalSpec, history: History) -> External:
    assert history.dates is not None
    dates = np.array(spec.dates, "datetime64[D]")
    order = dates.argsort()
    weights = np.zeros((len(dates), len(history.assets)))
    weights[:, [history.columns[name] for name in spec.assets]] = spec.weights
    # A row dated inside a period knows some of that period's return, so it is held from the one after.
    return External(history.dates.searchsorted(dates[order]) + 1, weights[order])
