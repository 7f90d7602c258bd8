"""numba's disk cache, made to work where nothing can be written, as in a container with a read-only root."""

from contextlib import suppress
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys


class _ReadOnly:
    def ensure_cache_path(self) -> None:
        """numba passes over a folder that it cannot write to, even one that holds every kernel."""


class _Provided(_ReadOnly, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """NUMBA_CACHE_DIR, if it is set."""


class _InTree(_ReadOnly, caching.InTreeCacheLocator):  # type: ignore[misc]
    """The last resort, where numba's own cache would raise an error."""


class _Places(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (
        caching.UserProvidedCacheLocator,
        _Provided,
        *caching.CompileResultCacheImpl._locator_classes,
        _InTree,
    )


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """A kernel that cannot be read or saved is compiled for this process alone."""

    _impl_class = _Places

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first load its whole compiler, a fifth of a cold start. Machine code needs only the
        # runtime, unless it hashes text; and on a miss the compiler loads itself.
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)
