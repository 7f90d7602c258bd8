"""Array types, and the one way that kernels are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from tangency.caching import KernelCache

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Dates = NDArray[np.datetime64]

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
ARITHMETIC = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
# Counting references to arrays costs more than a short loop's arithmetic. Without it, code cannot allocate.
UNCOUNTED = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled(function: Kernel) -> Kernel:
    """Compile with numba, cached on disk and without the GIL, so that lease threads keep running.

    numba's cache watches only a kernel's own file; `entry_point` serves kernels that span several.
    """
    kernel = numba.njit(nogil=True, **ARITHMETIC)(function)
    kernel._cache = KernelCache(function)  # all that `cache=True` does, with numba's own class
    return cast(Kernel, kernel)


def entry_point(function: Kernel) -> Kernel:
    """A kernel whose parts fill a package. Its cache is named after every file there, so no edit leaves it stale."""
    files = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    function.__qualname__ += "_" + hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]
    return compiled(function)


def inner(function: Kernel) -> Kernel:
    """A part of a kernel, compiled and cached with it."""
    return cast(Kernel, numba.njit(**ARITHMETIC, **UNCOUNTED)(function))


def inlined(function: Kernel) -> Kernel:
    """A part of a kernel that is too short, or has too many arguments, to be worth a call."""
    return cast(Kernel, numba.njit(forceinline=True, **ARITHMETIC, **UNCOUNTED)(function))
