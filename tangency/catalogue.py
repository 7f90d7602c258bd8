"""The names that a request can use. Nothing here loads the numerics, so the schemas and the help stay quick.

A new rule is a function in `tangency.strategies.rules`, and a line in `RULES`.
"""

from dataclasses import dataclass
from math import inf
from typing import Literal

Estimator = Literal["sample", "ledoit-wolf", "oas", "ewma", "qis", "factor"]
SamplerName = Literal[
    "iid", "block", "circular", "stationary", "parametric", "max-entropy", "jackknife", "little-bootstraps"
]
ObjectiveName = Literal["min-risk", "utility", "max-return", "max-ratio", "risk-budget"]
RiskMeasureName = Literal["variance", "tracking-error", "semivariance", "mad", "cvar", "cdar", "max-drawdown"]
CalendarEnd = Literal["week-end", "month-end", "quarter-end", "year-end"]
Scheme = Literal["bagging", "subset", "subset-bagging", "partition"]


@dataclass(frozen=True)
class Definition:
    function: str  # its module in `tangency.strategies.rules`, and its name there
    summary: str
    source: str
    options: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    normalised: bool = False  # divides by a sum that may be near zero, and may end net short or in cash
    floor: float = -inf  # it never holds less, so constraints move it no lower either
    effort: float = 1  # rough cost, in Cholesky factorisations


RISK = ("covariance", "half_life", "factor_count")
SHRUNK = (*RISK, "correlation_shrinkage")
APPETITE = (*RISK, "risk_aversion")
INVERSE = ("more than N + 4 periods",)
ANY_INVERSE = ("more than N + 4 periods, or a shrunk covariance",)
DGU = "DeMiguel, Garlappi and Uppal (2009)"
JAGANNATHAN_MA = "Jagannathan and Ma (2003)"

# fmt: off
RULES = {
    "ew": Definition("classic:equal_weights", "Equal weights", DGU, effort=0),
    "mv": Definition("classic:mean_variance", "The highest Sharpe ratio on past means (the tangency portfolio)", "Markowitz (1952)", RISK, ANY_INVERSE, True),
    "bs": Definition("classic:bayes_stein", "The highest Sharpe ratio on means shrunk towards each other (Bayes-Stein)", "Jorion (1986)", (), INVERSE, True, effort=3),
    "dm": Definition("factor_model:data_and_model", "The highest Sharpe ratio on estimates that partly trust a factor model", "Pastor and Stambaugh (2000)", (), (*INVERSE, "factors"), True, effort=5),
    "min": Definition("optimised:minimum_variance", "Minimum variance", "Markowitz (1952)", RISK, ANY_INVERSE),
    "mp": Definition("classic:missing_factor", "The highest Sharpe ratio if one unobserved factor drives the means", "MacKinlay and Pastor (2000)", (), (), True, effort=8),
    "mv-c": Definition("optimised:long_mean_variance", "The best long-only trade-off between past means and variance", DGU, RISK, ANY_INVERSE, True, floor=0),
    "bs-c": Definition("optimised:long_bayes_stein", "The best long-only trade-off between shrunk means and variance", DGU, (), INVERSE, True, effort=3, floor=0),
    "min-c": Definition("optimised:long_minimum_variance", "Long-only minimum variance", JAGANNATHAN_MA, RISK, floor=0),
    "g-min-c": Definition("optimised:floored_minimum_variance", "Minimum variance, with each weight at least 1/(2N)", DGU, RISK, floor=0),
    "mv-min": Definition("classic:three_fund", "A mix of the highest Sharpe ratio and minimum variance", "Kan and Zhou (2007)", (), INVERSE, True),
    "ew-min": Definition("classic:equal_and_minimum", "A mix of equal weights and minimum variance", DGU, (), INVERSE),
    "utility": Definition("optimised:utility", "The best fully invested trade-off between past means and variance", "Markowitz (1952)", APPETITE, ANY_INVERSE),
    "sharpe-c": Definition("optimised:long_maximum_sharpe", "The highest long-only Sharpe ratio", "Sharpe (1966)", SHRUNK, effort=2, floor=0),
    "kwz": Definition("classic:kan_wang_zhou", "Minimum variance, plus a bet on past means that is scaled down for their noise", "Kan, Wang and Zhou (2022)", APPETITE, ANY_INVERSE, effort=2),
    "tilt": Definition("tilted:tilt", "Equal weights, plus a bet of fixed risk on past means", "after Treynor and Black (1973)", SHRUNK, ANY_INVERSE, effort=2),
    "momentum": Definition("tilted:momentum", "Equal weights, plus a bet of fixed risk on the last year's means", "after Jegadeesh and Titman (1993)", SHRUNK, ANY_INVERSE, effort=2),
    "min-tilt": Definition("tilted:minimum_tilt", "Minimum variance, plus a bet of fixed risk on past means", "after Treynor and Black (1973)", SHRUNK, ANY_INVERSE, effort=2),
    "inverse-vol": Definition("risk_based:inverse_volatility", "Weights in inverse proportion to volatility", "Kirby and Ostdiek (2012)", RISK, floor=0),
    "risk-parity": Definition("risk_based:risk_parity", "Equal contributions to risk", "Maillard, Roncalli and Teiletche (2010)", RISK, effort=10, floor=0),
    "hrp": Definition("risk_based:hierarchical_risk_parity", "Risk shared among clusters of similar assets (hierarchical risk parity)", "Lopez de Prado (2016)", RISK, effort=20, floor=0),
    "max-diversification": Definition("risk_based:maximum_diversification", "The highest long-only diversification ratio", "Choueifaty and Coignard (2008)", RISK, floor=0),
    "min-norm": Definition("regularised:minimum_variance_with_capped_norm", "Minimum variance with a cross-validated cap on the norm of the weights", "DeMiguel, Garlappi, Nogales and Uppal (2009)", ("norm",), ("at least 12 periods",), effort=1000),
    "asset-net": Definition("regularised:asset_net", "The cross-validated Elastic Net on the assets' own returns", "Li (2015)", (), ("at least 12 periods",), True, effort=12000),
}
# fmt: on
TWELVE = tuple(RULES)[:12]
