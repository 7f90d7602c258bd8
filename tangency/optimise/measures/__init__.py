"""Measures of risk. Each is one file, with its value and how it enters a programme."""

from tangency.optimise.measures.base import Measure
from tangency.optimise.measures.cvar import CVaR
from tangency.optimise.measures.deviation import MeanAbsoluteDeviation, Semivariance
from tangency.optimise.measures.drawdown import CDaR, MaxDrawdown
from tangency.optimise.measures.variance import Variance

__all__ = ["CDaR", "CVaR", "MaxDrawdown", "MeanAbsoluteDeviation", "Measure", "Semivariance", "Variance"]
