"""How the parts of this package's kernels are compiled."""

from typing import cast

import numba

from tangency.arrays import UNCOUNTED, Kernel

_STEP = {"error_model": "numpy", **UNCOUNTED}


def step(function: Kernel) -> Kernel:
    """A part of a kernel, cached with its entry point."""
    return cast(Kernel, numba.njit(**_STEP)(function))


def inlined(function: Kernel) -> Kernel:
    """A step too short to be worth a call."""
    return cast(Kernel, numba.njit(forceinline=True, **_STEP)(function))
