"""The allocation rules. A new one is a function and a line in `tangency.catalogue.RULES`."""

from tangency.strategies.rules.inputs import Rule

__all__ = ["Rule"]
