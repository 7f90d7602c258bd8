"""A Celery worker: a pool of processes, each with its own runner."""

import logging
import warnings
from collections.abc import Callable
from functools import partial

from celery import signals
from celery.exceptions import SecurityWarning
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection

from workers.connections import connect
from workers.jobs.leases import Leases
from workers.jobs.messages import TAKE_TURN, celery_app, wake_workers
from workers.jobs.runner import Runner
from workers.jobs.slot import Runnable
from workers.jobs.timing import Timing

KILL_AFTER_SECONDS = 5  # past the time limit, for a part that is stuck in compiled code
RECONNECT_SECONDS = 1

log = logging.getLogger(__name__)


class PromptConsumer(Consumer):  # type: ignore[misc]
    """Celery's own backs off to 30 s between tries, and would leave jobs waiting long after Redis is back."""

    def ensure_connected(self, connection: Connection) -> Connection:
        return connection.ensure_connection(
            lambda *_: log.warning("redis_away"),
            interval_start=RECONNECT_SECONDS,
            interval_step=0,
            callback=maybe_shutdown,
        )


def run_worker(redis_url: str, processes: int, timing: Timing, load: Callable[[bytes], Runnable]) -> int:
    """Work until told to stop, and return an exit code. `load` makes a plan of a job's stored input."""
    app = celery_app(redis_url)
    runner: Runner

    def start_runner(**_: object) -> None:
        nonlocal runner
        client = connect(redis_url, timeout=timing.lease_seconds)  # nobody waits for a quick refusal here
        runner = Runner(Leases(client, timing.lease_seconds), load, partial(wake_workers, app))
        runner.start()

    def stop_runner(**_: object) -> None:
        runner.stop()

    def take_turn() -> None:
        runner.take_turn()

    app.task(
        take_turn,
        name=TAKE_TURN,
        soft_time_limit=timing.max_part_seconds,
        time_limit=timing.max_part_seconds + KILL_AFTER_SECONDS,
    )
    signals.worker_process_init.connect(start_runner)
    signals.worker_process_shutdown.connect(stop_runner)
    signals.setup_logging.connect(_keep_our_logging)
    warnings.filterwarnings("ignore", category=SecurityWarning)  # of pickles as root; we accept only JSON
    worker = app.Worker(
        consumer_cls=PromptConsumer,
        concurrency=processes,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _keep_our_logging(**_: object) -> None:
    """Celery sets up no logging of its own once this signal has a receiver."""
