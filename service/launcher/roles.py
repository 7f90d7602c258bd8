"""The API and the workers, as each runs alone or under `serve`. Neither imports what only the other needs."""

import socket
import sys

from service.logs import set_up_logs
from service.settings import Settings


def run_api(settings: Settings, redis_url: str, listener: socket.socket) -> None:
    from service.server import serve_http

    set_up_logs("api", settings.log_level)
    serve_http(settings, redis_url, listener)


def run_workers(settings: Settings, redis_url: str) -> None:
    from tangency.plans import Plan
    from workers.jobs.worker import run_worker

    set_up_logs("worker", settings.log_level)
    sys.exit(run_worker(redis_url, settings.workers, settings, Plan.from_bytes))


def load_kernels() -> None:
    """Before either role starts, so that no request and no forked process waits for the compiler."""
    from tangency.plans import warm_up

    warm_up()
