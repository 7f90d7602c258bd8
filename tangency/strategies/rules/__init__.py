"""The allocation rules. A new one is a function and a line in `RULES`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.estimates.windows import Windows
from tangency.flags import FAILURES, Flag
from tangency.optimise.region import Region
from tangency.strategies.rules import classic, factor_model, optimised, regularised, risk_based
from tangency.strategies.rules.inputs import Inputs, Rule, Universe

__all__ = ["RULES", "TWELVE", "Estimate", "Rule", "Universe", "apply_rule", "moved_into"]


@dataclass(frozen=True)
class Definition:
    function: Callable[[Inputs], Floats]
    summary: str
    source: str
    options: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    normalised: bool = False  # divides by a sum that may be near zero, and may end net short or in cash
    floor: float = -np.inf  # it never holds less, so constraints move it no lower either
    effort: float = 1  # rough cost, in Cholesky factorisations


RISK = ("covariance", "half_life")
APPETITE = (*RISK, "risk_aversion")
INVERSE = ("more than N + 4 periods",)
ANY_INVERSE = ("more than N + 4 periods, or a shrunk covariance",)
DGU = "DeMiguel, Garlappi and Uppal (2009)"
JAGANNATHAN_MA = "Jagannathan and Ma (2003)"

# fmt: off
RULES = {
    "ew": Definition(classic.equal_weights, "Equal weights", DGU, effort=0),
    "mv": Definition(classic.mean_variance, "The sample tangency portfolio", "Markowitz (1952)", RISK, ANY_INVERSE, True),
    "bs": Definition(classic.bayes_stein, "Tangency on Bayes-Stein moments", "Jorion (1986)", (), INVERSE, True, effort=3),
    "dm": Definition(factor_model.data_and_model, "Tangency on moments that partly trust a factor model", "Pastor and Stambaugh (2000)", (), (*INVERSE, "factors"), True, effort=5),
    "min": Definition(optimised.minimum_variance, "Minimum variance", "Markowitz (1952)", RISK, ANY_INVERSE),
    "mp": Definition(classic.missing_factor, "Tangency under one unobserved factor", "MacKinlay and Pastor (2000)", (), (), True, effort=8),
    "mv-c": Definition(optimised.long_mean_variance, "Long-only mean-variance", DGU, RISK, ANY_INVERSE, True, floor=0),
    "bs-c": Definition(optimised.long_bayes_stein, "Long-only Bayes-Stein", DGU, (), INVERSE, True, effort=3, floor=0),
    "min-c": Definition(optimised.long_minimum_variance, "Long-only minimum variance", JAGANNATHAN_MA, RISK, floor=0),
    "g-min-c": Definition(optimised.floored_minimum_variance, "Minimum variance, with each weight at least 1/(2N)", DGU, RISK, floor=0),
    "mv-min": Definition(classic.three_fund, "A mix of tangency and minimum variance", "Kan and Zhou (2007)", (), INVERSE, True),
    "ew-min": Definition(classic.equal_and_minimum, "A mix of equal weights and minimum variance", DGU, (), INVERSE),
    "utility": Definition(optimised.utility, "The highest mean-variance utility, fully invested", "Markowitz (1952)", APPETITE, ANY_INVERSE),
    "sharpe-c": Definition(optimised.long_maximum_sharpe, "The highest long-only Sharpe ratio", "Sharpe (1966)", RISK, effort=2, floor=0),
    "kwz": Definition(classic.kan_wang_zhou, "Utility, with the bet on means scaled down for their noise", "Kan, Wang and Zhou (2022)", APPETITE, ANY_INVERSE, effort=2),
    "inverse-vol": Definition(risk_based.inverse_volatility, "Weights in inverse proportion to volatility", "Kirby and Ostdiek (2012)", RISK, floor=0),
    "risk-parity": Definition(risk_based.risk_parity, "Equal contributions to risk", "Maillard, Roncalli and Teiletche (2010)", RISK, effort=10, floor=0),
    "hrp": Definition(risk_based.hierarchical_risk_parity, "Hierarchical risk parity", "Lopez de Prado (2016)", RISK, effort=20, floor=0),
    "max-diversification": Definition(risk_based.maximum_diversification, "The highest long-only diversification ratio", "Choueifaty and Coignard (2008)", RISK, floor=0),
    "min-norm": Definition(regularised.minimum_variance_with_capped_norm, "Minimum variance with a cross-validated cap on the norm of the weights", "DeMiguel, Garlappi, Nogales and Uppal (2009)", ("norm",), ("at least 12 periods",), effort=1000),
    "asset-net": Definition(regularised.asset_net, "The cross-validated Elastic Net on the assets' own returns", "Li (2015)", (), ("at least 12 periods",), True, effort=12000),
}
# fmt: on
TWELVE = tuple(RULES)[:12]


class Estimate(NamedTuple):
    weights: Floats  # (B, N); NaN where a flag says that the estimate failed
    flags: Ints  # (B,)


def apply_rule(rule: Rule, windows: Windows, universe: Universe) -> Estimate:
    """The rule's weights for each window, inside the universe's region if it has one."""
    inputs = Inputs(rule, windows.recent(rule.lookback), universe)
    with np.errstate(all="ignore"):  # what goes wrong in one window is flagged, and spares the others
        weights = RULES[rule.name].function(inputs)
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
        weights[outside] = region.nearest(strays, windows.covariance("ledoit-wolf")[outside])
        weights[outside & ~region.contains(weights)] = np.nan
    return _with_failures(weights, flags)


def _with_failures(weights: Floats, flags: Ints) -> Estimate:
    flags = flags | ~np.isfinite(weights).all(axis=1) * int(Flag.NO_SOLUTION)
    weights[flags & FAILURES != 0] = np.nan
    return Estimate(weights, flags)
