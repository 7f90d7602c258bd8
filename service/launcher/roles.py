"""The API and the workers, as each runs alone or under `serve`. Neither imports what only the other needs."""

import logging
import socket
import subprocess
import sys
import threading

from service.launcher import LaunchError
from service.logs import set_up_logs
from service.settings import Settings
from tangency.limits import MIB

WORKER_CACHE_BYTES = 128 * MIB  # of datasets in each worker process, besides the latest
LOADING_SECONDS = 6  # for kernels that are on disk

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

    # If this takes long, it is compiling, on one core. A second process then compiles the other half, to disk.
    command = [sys.executable, "-P", "-c", f"import {warming.__name__} as warming; warming.warm_solvers()"]
    (second := threading.Timer(LOADING_SECONDS, subprocess.run, [command])).start()
    warming.warm_aggregation()
    second.cancel()
    second.join()
    warming.warm_solvers()
    warming.warm_the_rest()
