"""The API and the workers, as each runs alone or under `serve`. Neither imports what only the other needs."""

import socket
import sys

from service.logs import set_up_logs
from service.settings import Settings
from tangency.limits import MIB

WORKER_CACHE_BYTES = 128 * MIB  # of datasets in each worker process, besides the latest


def run_api(settings: Settings, redis_url: str, listener: socket.socket) -> None:
    from service.server import serve_http

    set_up_logs("api", settings.log_level)
    serve_http(settings, redis_url, listener)


def run_workers(settings: Settings, redis_url: str) -> None:
    from workers.connections import BULK_TIMEOUT_SECONDS, connect
    from workers.datasets import Datasets
    from workers.jobs.inputs import Inputs
    from workers.jobs.worker import run_worker

    set_up_logs("worker", settings.log_level)
    inputs = Inputs(Datasets(connect(redis_url, BULK_TIMEOUT_SECONDS), settings, WORKER_CACHE_BYTES))
    sys.exit(run_worker(redis_url, settings.workers, settings, inputs.load))


def load_kernels() -> None:
    """Before either role starts, so that no request and no forked process waits for the compiler."""
    from tangency.plans import warm_up

    warm_up()
