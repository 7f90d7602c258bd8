"""The Elastic Net on a target of ones, and its exact leave-one-out cross-validation."""

from tangency.strategies.elastic_net.grid import GridFit, fit, leave_one_out

__all__ = ["GridFit", "fit", "leave_one_out"]
