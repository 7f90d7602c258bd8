"""Start Redis, the workers and the API; keep them running; stop them in order."""

import json
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection, HTTPException

from service.launcher import LaunchError
from service.launcher.children import STOP_SIGNALS, WATCH_SECONDS, Child
from service.launcher.listener import listen, local_url
from service.launcher.own_redis import OwnRedis
from service.launcher.roles import checked_redis_url, load_kernels, run_api, run_workers
from service.settings import Settings

PATIENCE_SECONDS = 8  # between lines that say what the start is waiting for

log = logging.getLogger(__name__)


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Run until a signal says stop. `announce` gets the service's URL once it is ready."""
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings))
        children: list[Child] = []
        pause: Callable[[float], None]
        if settings.redis_url:
            redis_url, pause = checked_redis_url(settings), time.sleep
        else:
            children.append(redis := OwnRedis(settings, stack))
            stack.callback(redis.stop)
            redis_url, pause = redis.url, redis.watch

        with _progress("Loading the kernels, which the first start has to compile"):
            load_kernels()
        signals: list[int] = []
        for number in STOP_SIGNALS:
            if not (number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN):  # under nohup
                signal.signal(number, lambda received, _: signals.append(received))

        def work() -> None:
            listener.close()
            run_workers(settings, redis_url)

        # We keep the listener, so that connections wait through a restart of the API and are not refused.
        for role, run in {"worker": work, "api": lambda: run_api(settings, redis_url, listener)}.items():
            children.append(child := Child(role, run))
            stack.callback(child.stop)

        url, said_at = local_url(listener), time.monotonic()
        while not signals and (obstacle := _obstacle(url)):
            for child in children:
                if not child.alive:
                    raise LaunchError(f"The {child.role} process ended as it started. {child.why_ended()}")
            if time.monotonic() > said_at + PATIENCE_SECONDS:
                log.warning("not_ready", extra={"detail": obstacle})
                said_at = time.monotonic()
            pause(WATCH_SECONDS)
        if not signals:
            announce(url)
        while not signals:
            for child in children:
                child.revive()
            pause(WATCH_SECONDS)


@contextmanager
def _progress(task: str) -> Iterator[None]:
    """Say how long the task has taken, whenever another few seconds have passed."""
    done, started = threading.Event(), time.monotonic()

    def count() -> None:
        while not done.wait(PATIENCE_SECONDS):
            print(f"{task}: {time.monotonic() - started:.0f} s so far.", flush=True)

    (counter := threading.Thread(target=count)).start()
    try:
        yield
    finally:
        done.set()
        counter.join()  # before anything is forked


def _obstacle(url: str) -> str | None:
    """What keeps the service from being ready. A full Redis does not count: it is emptied through the API."""
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=4)) as connection:
        try:
            connection.request("GET", "/readyz")
            answer = json.load(connection.getresponse())
        except (OSError, HTTPException):
            return "The API does not answer yet."
    if answer.get("code") == "storage_full":
        log.warning("storage_full", extra={"detail": answer["detail"]})
        return None
    obstacle: str | None = answer.get("detail")
    return obstacle
