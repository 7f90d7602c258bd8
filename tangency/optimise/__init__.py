"""The portfolio problem, and its solvers."""
