"""The API and the workers, as each runs alone or under `serve`. Neither imports what only the other needs."""

import logging
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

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

    for first, second in warming.PAIRS:
        with _compiling_aside(second):
            first()
        second()


@contextmanager
def _compiling_aside(warm: Callable[[], None]) -> Iterator[None]:
    """The compiler uses one core. So once it is needed here, another process compiles `warm`'s kernels to disk."""
    from numba.core import event

    command = [sys.executable, "-P", "-c", f"from {warm.__module__} import {warm.__name__} as warm; warm()"]
    started: list[subprocess.Popen[bytes]] = []

    class Starter(event.Listener):  # type: ignore[misc]
        def on_start(self, _: event.Event) -> None:
            if not started:
                started.append(stack.enter_context(subprocess.Popen(command)))

        def on_end(self, _: event.Event) -> None: ...

    with ExitStack() as stack, event.install_listener("numba:compile", Starter()):
        yield
