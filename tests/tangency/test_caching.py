import numba
import pytest

from tangency.arrays import compiled


def double(number):
    return 2 * number


@pytest.fixture
def nothing_writable(monkeypatch):
    """File modes would not stop root."""

    def refuse(*_, **__):
        raise OSError("Read-only file system")

    def begin():
        monkeypatch.setattr("numba.core.caching.tempfile.TemporaryFile", refuse)
        monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", refuse)

    return begin


def test_kernels_are_read_from_a_cache_that_cannot_be_written(nothing_writable, monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled(double)(1)
    nothing_writable()
    kernel = compiled(double)
    assert (kernel(2), kernel(0.25)) == (4, 0.5)
    assert (len(kernel.stats.cache_hits), len(kernel.stats.cache_misses)) == (1, 1)


def test_kernels_run_with_nowhere_to_be_cached(nothing_writable):
    nothing_writable()
    assert compiled(double)(2) == 4
