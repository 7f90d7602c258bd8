"""The Celery app. Its one message says "take a turn" and carries nothing else."""

import logging
import os
from typing import Any

import redis
from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport import redis as kombu_redis

from workers.connections import TIMEOUT_SECONDS, address_of
from workers.jobs.keys import QUEUE

TAKE_TURN = "tangency.take_turn"
TCP_ONLY = ("host", "port", "socket_keepalive", "socket_keepalive_options")

log = logging.getLogger(__name__)


class Channel(kombu_redis.Channel):  # type: ignore[misc]
    """Connects as our own clients do. kombu would read the URL differently, and check no certificate."""

    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        address = dict(self.connection.client.transport_options["address"])
        self.connection_class = address.pop("connection_class", redis.Connection)
        defaults: dict[str, Any] = super()._connparams(asynchronous)
        if "path" in address:
            defaults = {name: value for name, value in defaults.items() if name not in TCP_ONLY}
        return defaults | address


class Transport(kombu_redis.Transport):  # type: ignore[misc]
    Channel = Channel


def celery_app(redis_url: str) -> Celery:
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # they are another application's, and would override all that is set here
    app = Celery("tangency", broker="redis://unused", fixups=[], set_as_current=False)
    app.conf.update(
        broker_transport=f"{__name__}:Transport",
        accept_content=["json"],
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        broker_channel_error_retry=True,
        broker_transport_options={
            "address": address_of(redis_url),
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "health_check_interval": 5,
            "ack_emulation": False,  # leases do the recovering, and each acknowledgement is a disk write
        },
        worker_disable_prefetch=True,  # or a message waits at a busy worker beside an idle one
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,  # touches no task of ours; ends a warning
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app


def wake_workers(app: Celery, turns: int) -> None:
    """Send `turns` messages. Failure is no loss: each worker's beat sends those that are missing."""
    try:
        for _ in range(turns):
            app.send_task(TAKE_TURN, ignore_result=True)
    except (OperationalError, redis.RedisError):
        log.warning("message_not_sent")
