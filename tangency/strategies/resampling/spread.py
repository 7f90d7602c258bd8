"""How much each weight varies over the draws, and what that says of the base rule's sampling error."""

from dataclasses import replace

import numpy as np
import scipy

from tangency.arrays import Floats
from tangency.estimates.windows import Windows
from tangency.strategies.resampling.samplers import LITTLE_BAGS, Resamples
from tangency.strategies.resampling.schemes import Resampled
from tangency.strategies.strategy import Universe

TAILS = (0.025, 0.975)


def spread(resampled: Resampled, window: Windows, universe: Universe, draws: Floats) -> dict[str, Floats]:
    """Statistics by name, each (N,), from the (D, N) weights of the draws. A failed draw's row holds NaN."""
    succeeded = ~np.isnan(draws).any(axis=1)
    good = draws if succeeded.all() else draws[succeeded]
    deviation = good.std(axis=0, ddof=min(1, len(good) - 1))
    if resampled.scheme != "bagging" or resampled.sampler.name == "max-entropy" or len(good) < 2:
        return {"spread": deviation}

    window = window.recent(resampled.base.lookback)
    base, mean = _as_drawn(resampled, window, universe)[0], good.mean(axis=0)
    if resampled.sampler.name == "jackknife":
        error, bias = good.std(axis=0) * np.sqrt(len(draws) - 1), (len(draws) - 1) * (mean - base)
        low, high = base + scipy.special.ndtri(TAILS)[:, None] * error
    elif resampled.sampler.name == "little-bootstraps":
        error, bias, below, above = _little_bootstraps(resampled, window.sample(0), universe, draws)
        low, high = base + below, base + above
    else:
        error, bias, (low, high) = deviation, mean - base, np.quantile(good, TAILS, axis=0)
    statistics = {"spread": deviation, "bias": bias, "std_error": error, "low": low, "high": high}
    return {name: values for name, values in statistics.items() if np.isfinite(values).all()}


def _as_drawn(resampled: Resampled, windows: Windows, universe: Universe) -> Floats:
    """The base's weights on whole samples, under the limits of a draw."""
    drawn = universe.drawn(np.zeros(windows.count, np.int64), np.arange(windows.assets)[None])
    return replace(resampled.base, lookback=None).targets_within(windows, drawn).weights


def _little_bootstraps(resampled: Resampled, sample: Floats, universe: Universe, draws: Floats) -> Floats:
    """The error, bias and tails within each bag, about that bag's own estimate, averaged over the bags."""
    bags = Resamples(resampled.sampler, sample).bags
    inflated = Windows(sample, np.tile(bags, round(len(sample) / bags.shape[1])), np.arange(sample.shape[1]))
    statistics = []
    for bag, centre in enumerate(_as_drawn(resampled, inflated, universe)):
        errors = draws[bag::LITTLE_BAGS] - centre
        errors = errors[~np.isnan(errors).any(axis=1)]
        if len(errors) > 1:
            # A bag has few draws, and plain quantiles of so few would make the interval too narrow.
            tails = np.quantile(errors, TAILS, axis=0, method="weibull")
            statistics.append([errors.std(axis=0, ddof=1), errors.mean(axis=0), *tails])
    return np.mean(statistics, axis=0) if statistics else np.full((4, sample.shape[1]), np.nan)
