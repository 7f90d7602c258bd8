"""Resampled portfolios."""

from tangency.strategies.resampling.samplers import BLOCK_SAMPLERS, Resamples, Sampler, SamplerName
from tangency.strategies.resampling.schemes import Resampled, Scheme, Tally, tally

__all__ = ["BLOCK_SAMPLERS", "Resampled", "Resamples", "Sampler", "SamplerName", "Scheme", "Tally", "tally"]
