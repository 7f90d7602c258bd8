"""The routes. A function's name is its operation id, and its docstring is what /docs shows."""
