"""The numerics of portfolio weights: arrays in, arrays out."""

__version__ = "0.2.0"
