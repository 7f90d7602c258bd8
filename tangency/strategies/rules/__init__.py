"""The allocation rules. A new one is a function and a line in `tangency.catalogue.RULES`."""

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.catalogue import RULES, TWELVE
from tangency.estimates.windows import Windows
from tangency.flags import FAILURES, Flag
from tangency.optimise.region import Region
from tangency.strategies.rules.inputs import Inputs, Rule, Universe

__all__ = ["RULES", "TWELVE", "Estimate", "Rule", "Universe", "apply_rule", "moved_into"]


@cache
def rule_function(name: str) -> Callable[[Inputs], Floats]:
    """A rule's module is loaded when the rule is first used."""
    function: Callable[[Inputs], Floats] = resolve_name(f"{__name__}.{RULES[name].function}")
    return function


class Estimate(NamedTuple):
    weights: Floats  # (B, N); NaN where a flag says that the estimate failed
    flags: Ints  # (B,)


def apply_rule(rule: Rule, windows: Windows, universe: Universe) -> Estimate:
    """The rule's weights for each window, inside the universe's region if it has one."""
    inputs = Inputs(rule, windows.recent(rule.lookback), universe)
    with np.errstate(all="ignore"):  # what goes wrong in one window is flagged, and spares the others
        weights = rule_function(rule.name)(inputs)
    return moved_into(universe.region, _with_failures(weights, inputs.flags), windows, RULES[rule.name].floor)


def moved_into(
    region: Region | None, estimate: Estimate, windows: Windows, floor: float = -np.inf
) -> Estimate:
    """Move the weights that lie outside the region to its nearest point in tracking error.

    They stay above `floor` unless that would leave nothing.
    """
    if region is None:
        return estimate
    outside = ~region.contains(estimate.weights) & (estimate.flags & FAILURES == 0)
    weights, flags = np.clip(estimate.weights, region.lower, region.upper), estimate.flags.copy()
    if outside.any():
        strays = estimate.weights[outside]
        flags[outside] |= (strays.sum(axis=1) < 0) * int(Flag.TURNED_LONG)
        region, dropped = region.at_least(floor)
        flags[outside] |= dropped * int(Flag.OWN_LIMITS_DROPPED)
        weights[outside] = region.nearest(strays, windows.risk("ledoit-wolf")[outside])
        weights[outside & ~region.contains(weights)] = np.nan
    return _with_failures(weights, flags)


def _with_failures(weights: Floats, flags: Ints) -> Estimate:
    flags = flags | ~np.isfinite(weights).all(axis=1) * int(Flag.NO_SOLUTION)
    weights[flags & FAILURES != 0] = np.nan
    return Estimate(weights, flags)
