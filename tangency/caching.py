"""numba's disk cache, made to work where nothing can be written, as in a container with a read-only root."""

from contextlib import suppress
from typing import Any

from numba.core import caching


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

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)
