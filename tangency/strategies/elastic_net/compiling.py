"""How this package's kernels, which span several files, are compiled and cached."""

import hashlib
from pathlib import Path
from typing import cast

import numba

from tangency.arrays import UNCOUNTED, Kernel, compiled

_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCE).hexdigest()[:12]

_STEP = {"error_model": "numpy", **UNCOUNTED}


def entry_point(function: Kernel) -> Kernel:
    """A kernel called from Python. Its cache is named after every file here, so no edit leaves it stale."""
    function.__qualname__ += f"_{_DIGEST}"
    return compiled(function)


def step(function: Kernel) -> Kernel:
    """A part of a kernel, cached with its entry point."""
    return cast(Kernel, numba.njit(**_STEP)(function))


def inlined(function: Kernel) -> Kernel:
    """A step too short to be worth a call."""
    return cast(Kernel, numba.njit(forceinline=True, **_STEP)(function))
