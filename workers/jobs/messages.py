"""The Celery app. Its one message says "take a turn" and carries nothing else."""

import logging

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from workers.connections import TIMEOUT_SECONDS
from workers.jobs.keys import QUEUE

TAKE_TURN = "tangency.take_turn"

log = logging.getLogger(__name__)


def celery_app(redis_url: str) -> Celery:
    app = Celery("tangency", broker=broker_url(redis_url), fixups=[], set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        broker_channel_error_retry=True,
        broker_transport_options={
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


def broker_url(redis_url: str) -> str:
    """Celery's spelling of a Redis URL. Unlike redis-py, it checks no certificate unless told to."""
    if redis_url.startswith("unix://"):
        return redis_url.replace("unix://", "redis+socket://", 1).replace("?db=", "?virtual_host=")
    if redis_url.startswith("rediss://") and "ssl_cert_reqs=" not in redis_url:
        return f"{redis_url}{'&' if '?' in redis_url else '?'}ssl_cert_reqs=required"
    return redis_url


def wake_workers(app: Celery, turns: int) -> None:
    """Send `turns` messages. Failure is no loss: each worker's beat sends those that are missing."""
    try:
        for _ in range(turns):
            app.send_task(TAKE_TURN, ignore_result=True)
    except (OperationalError, redis.RedisError):
        log.warning("message_not_sent")
