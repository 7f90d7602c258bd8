"""Resampled portfolios."""

from tangency.strategies.resampling.samplers import BLOCK_SAMPLERS, Resamples, Sampler
from tangency.strategies.resampling.schemes import Resampled, Tally, tally

__all__ = ["BLOCK_SAMPLERS", "Resampled", "Resamples", "Sampler", "Tally", "tally"]
