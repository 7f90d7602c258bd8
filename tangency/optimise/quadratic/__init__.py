"""Our own solvers of `w'Vw/2 - g'w` plus fees, over a polytope."""

from tangency.optimise.quadratic.active_set import minimise
from tangency.optimise.quadratic.polytope import SLACK, Polytope

__all__ = ["SLACK", "Polytope", "minimise"]
