"""What an answer of weights says of an aggregate's instruments, and of a resampled rule's draws."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np

from api_schemas import results
from tangency.arrays import Floats
from tangency.notices import Notice
from tangency.plans.mandates import Assets
from tangency.plans.strategy_plan import StrategyPlan
from tangency.strategies.aggregation import Aggregate, Fits
from tangency.strategies.policy import Policy
from tangency.strategies.resampling import Resampled
from tangency.strategies.resampling.spread import spread
from tangency.strategies.tracks import Rolling, universe_of

SURFACE_SIDE = 25


def portfolio(weights: Floats, assets: Assets) -> dict[str, Any]:
    net = float(weights.sum())
    return {
        "weights": assets.by_name(weights),
        "net_exposure": net,
        "gross_exposure": np.abs(weights).sum(),
        "cash": 0.0 if abs(1 - net) < 1e-12 else 1 - net,
    }


def of_strategy(plan: StrategyPlan, policy: Policy) -> tuple[dict[str, Any], list[Notice]]:
    """The fields that only this kind of strategy has, and what is to be said of them."""
    strategy = policy.rolling.strategy
    if isinstance(strategy, Aggregate):
        return _aggregate(plan, policy.rolling, strategy)
    return (_draws(plan, policy.rolling, strategy) if isinstance(strategy, Resampled) else {}), []


def _aggregate(
    plan: StrategyPlan, rolling: Rolling, aggregate: Aggregate
) -> tuple[dict[str, Any], list[Notice]]:
    history, today, notices = plan.history, np.array([plan.history.periods]), []
    fits, left_out = plan.evaluation.fits(rolling, today), plan.left_out(rolling, today)
    instruments = [
        results.WeighedInstrument(
            name=name,
            coefficient=coefficient + 0.0,
            **portfolio(plan.evaluation.track(one).weights[-1], Assets(history)),
        )
        for (name, one), coefficient in zip(aggregate.instruments, fits.coefficients[0], strict=False)
        if name not in left_out
    ]
    if aggregate.streams:  # those left out are in `excluded`
        whole = {"net_exposure": 1.0, "gross_exposure": 1.0, "cash": 0.0}
        instruments = [
            results.WeighedInstrument(
                name=name, coefficient=fits.coefficients[0, column] + 0.0, weights={name: 1.0}, **whole
            )
            for name, column in zip(history.assets, history.order, strict=True)
            if not fits.left_out[0, column]
        ]
    skipped = [results.Skipped(name=name, reason=fault.message) for name, fault in left_out.items()]
    periods, share = (None if np.isnan(value) else value for value in fits.tuning[0, :2])
    if aggregate.instruments and periods is not None and periods < history.periods - rolling.window:
        message = f"An instrument starts late, so all instruments were judged on {periods:.0f} periods."
        notices.append(Notice("short_common_history", message))
    if share == 0:
        short = periods is not None and periods < aggregate.min_history
        why = "their past is shorter than `min_history`" if short else "no fit beat it by more than noise"
        parts = "streams" if aggregate.streams else "built-in instruments"
        notices.append(
            Notice(
                "plain_average",
                f"The weights are the plain average of the {parts}, because {why}.",
            )
        )
    return {"instruments": instruments, "skipped": skipped, "tuning": tuning(aggregate, fits)}, notices


def tuning(aggregate: Aggregate, fits: Fits) -> results.Tuning | None:
    """What an Elastic Net chose in the last of these fits."""
    if not (grid := aggregate.grid):
        return None
    periods, share, alpha, penalty, score = (None if np.isnan(value) else value for value in fits.tuning[-1])
    surface = _surface(grid.alphas, grid.shares, fits.scores) if len(fits.scores) else None
    fit = {"alpha": alpha, "penalty": penalty, "cv_cer": score, "elastic_net_share": share}
    return results.Tuning(periods=int(periods or 0), surface=surface, **fit)


def _draws(plan: StrategyPlan, rolling: Rolling, resampled: Resampled) -> dict[str, Any]:
    history, evaluation, batch = plan.history, plan.evaluation, plan.windows.today(rolling.window)
    priors = {rolling.prior: evaluation.track(rolling.prior)} if rolling.prior else {}
    universe = universe_of(plan.windows, plan.factors, rolling, batch, priors)
    statistics = spread(resampled, batch.windows, universe, evaluation.draws(rolling))
    table = np.zeros((history.asset_count, len(statistics)))
    table[batch.columns] = np.transpose(list(statistics.values()))
    if rolling.limits and universe.region:  # the draws were made at a net of 1
        table *= rolling.limits.allowed(batch.columns, history.periods).net
    rows = zip(history.assets, table[history.order].tolist(), strict=True)
    return {
        "spread": {name: dict(zip(statistics, row, strict=True)) for name, row in rows},
        "draws": results.Draws(
            made=resampled.draws, failed=ceil(evaluation.track(rolling).failed_draws[0] - 1e-9)
        ),
    }


def _surface(alphas: Sequence[float], shares: Floats, scores: Floats) -> results.Surface:
    rows, columns = (
        np.linspace(0, size - 1, min(size, SURFACE_SIDE)).round().astype(int) for size in scores.shape
    )
    thinned = scores[rows][:, columns]
    return results.Surface(
        alphas=[alphas[row] for row in rows],
        lambda_shares=shares[columns].tolist(),
        cv_cer=np.where(np.isfinite(thinned), thinned, np.array(None)).tolist(),
    )
