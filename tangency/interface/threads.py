"""One BLAS thread while we compute, so that the bits are the service's; then the caller's own again."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class SharedPool:
    """OpenBLAS has one pool for the process. The first of concurrent calls limits it, and the last restores it."""

    def __init__(self, library: Any) -> None:
        self._library, self._lock, self._calls, self._before = library, threading.Lock(), 0, 1

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._before = self._library.get_num_threads()
                self._set(1)
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._set(self._before)

    def _set(self, threads: int) -> None:
        # threadpoolctl heeds only the thread that last set a limit, until that is cleared.
        self._library.clear_controlling_thread(force=True)
        self._library.set_num_threads(threads)
        self._library.clear_controlling_thread()


_finding = threading.Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    with _finding:
        pools, others = _libraries()
    with ExitStack() as stack:
        for pool in pools:
            stack.enter_context(pool)
        if others.lib_controllers:  # such as MKL, whose limits are each thread's own
            stack.enter_context(others.limit(limits=1))
        yield


@cache
def _libraries() -> tuple[list[SharedPool], Any]:
    """Finding them takes longer than a small request, so it is done once, with NumPy's and SciPy's loaded."""
    import scipy.linalg  # noqa: F401

    blas = ThreadpoolController().select(user_api="blas")
    shared = [
        one for one in blas.select(internal_api="openblas").lib_controllers if one.threading_layer != "openmp"
    ]
    others = [one.filepath for one in blas.lib_controllers if one not in shared]
    return [SharedPool(one) for one in shared], blas.select(filepath=others)
