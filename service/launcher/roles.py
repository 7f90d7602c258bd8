"""The API and the workers, as each runs alone or under `serve`. Neither imports what only the other needs."""

import logging
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack

from service.launcher import LaunchError
from service.logs import set_up_logs
from service.settings import Settings
from tangency.limits import MIB

WORKER_CACHE_BYTES = 128 * MIB  # of datasets in each worker process, besides the latest

log = logging.getLogger(__name__)


def checked_redis_url(settings: Settings) -> str:
    """An outside Redis that is unfit stops the start. One that is merely away is waited for."""
    import redis

    from workers.connections import connect
    from workers.errors import UnavailableError
    from workers.inspection import inspect
    from workers.troubles import explain

    if settings.redis_url is None:
        raise LaunchError("Set TANGENCY_REDIS_URL, or use `tangency serve`, which runs its own Redis.")
    url = settings.redis_url.get_secret_value()
    try:
        with connect(url) as client:
            inspect(client, settings.accept_data_loss)
    except UnavailableError as error:
        raise LaunchError(str(error)) from None
    except (redis.AuthenticationError, redis.ResponseError) as error:
        raise LaunchError(explain(error)) from None
    except redis.RedisError as error:
        log.warning("redis_away", extra={"detail": explain(error)})
    return url


def run_api(settings: Settings, redis_url: str, listener: socket.socket) -> None:
    from service.server import serve_http

    set_up_logs("api", settings.log_level)
    serve_http(settings, redis_url, listener)


def run_workers(settings: Settings, redis_url: str) -> None:
    from joblib import cpu_count  # it heeds affinity and a container's quota

    from workers.connections import BULK_TIMEOUT_SECONDS, connect
    from workers.datasets import Datasets
    from workers.jobs.inputs import PlanLoader
    from workers.jobs.worker import run_worker

    set_up_logs("worker", settings.log_level)
    inputs = PlanLoader(Datasets(connect(redis_url, BULK_TIMEOUT_SECONDS), settings, WORKER_CACHE_BYTES))
    sys.exit(run_worker(redis_url, settings.workers or cpu_count(), settings, inputs.load))


def load_kernels() -> None:
    """Before either role starts, so that no request and no forked process waits for the compiler."""
    from tangency.plans import warming

    for pair in warming.PAIRS:
        try:
            with _only_from_disk():
                for warm in pair:
                    warm()
        except _NotOnDisk:
            _compile_to_disk(pair)
            for warm in pair:
                warm()


class _NotOnDisk(BaseException):
    """Not an `Exception`, so that no solver's fallback catches it."""


def _only_from_disk() -> AbstractContextManager[object]:
    from numba.core import event

    class Stopper(event.Listener):  # type: ignore[misc]
        def on_start(self, _: event.Event) -> None:
            raise _NotOnDisk

        def on_end(self, _: event.Event) -> None: ...

    stopping: AbstractContextManager[object] = event.install_listener("numba:compile", Stopper())
    return stopping


def _compile_to_disk(warms: Iterable[Callable[[], None]]) -> None:
    """Each in a process of its own: the compiler uses one core, and a kernel's last digits can differ where it ran."""
    scripts = (f"from {warm.__module__} import {warm.__name__} as warm; warm()" for warm in warms)
    with ExitStack() as stack:
        for script in scripts:
            stack.enter_context(subprocess.Popen([sys.executable, "-P", "-c", script]))
