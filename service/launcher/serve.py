"""Start Redis, the workers and the API; keep them running; stop them in order."""

import fcntl
import os
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from service.launcher import LaunchError
from service.launcher.children import STOP_SIGNALS, WATCH_SECONDS, Child
from service.launcher.listener import listen, local_url
from service.launcher.redis_server import installed_server, server_command
from service.launcher.roles import load_kernels, run_api, run_workers
from service.settings import Settings


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Run until a signal says stop. `announce` gets the service's URL once it is ready."""
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings))
        children = []
        if settings.redis_url:
            redis_url = settings.redis_url.get_secret_value()
        else:
            redis, redis_url = _start_redis(settings, stack)
            children.append(redis)

        load_kernels()
        signals: list[int] = []
        for number in STOP_SIGNALS:
            signal.signal(number, lambda received, _: signals.append(received))

        def work() -> None:
            listener.close()
            run_workers(settings, redis_url)

        # We keep the listener, so that connections wait through a restart of the API and are not refused.
        for role, run in {"worker": work, "api": lambda: run_api(settings, redis_url, listener)}.items():
            children.append(child := Child(role, run))
            stack.callback(child.stop)

        url = local_url(listener)
        while not signals and not _is_ready(url):
            _check_started(children, settings)
            time.sleep(WATCH_SECONDS)
        if not signals:
            announce(url)
        while not signals:
            for child in children:
                child.revive()
            time.sleep(WATCH_SECONDS)


def _start_redis(settings: Settings, stack: ExitStack) -> tuple[Child, str]:
    folder = settings.data_dir.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = stack.enter_context((folder / "lock").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise LaunchError(
            f"Another `tangency serve` uses {folder}. Stop it, or change --data-dir."
        ) from error
    except OSError as error:
        raise LaunchError(f"Cannot keep data in {folder}: {error.strerror}. Change --data-dir.") from error

    # A socket's path is limited to about 100 bytes, so the data folder holds only a link to it.
    socket = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tangency-")), "redis.sock")
    link = folder / socket.name
    link.unlink(missing_ok=True)
    link.symlink_to(socket)
    stack.callback(link.unlink)

    (store := folder / "redis").mkdir(mode=0o700, exist_ok=True)
    command = server_command(
        settings.redis_server or installed_server(), store, socket, settings.redis_max_bytes
    )
    os.set_inheritable(lock.fileno(), True)  # the lock lasts as long as Redis does
    redis = Child("redis", lambda: os.execv(command[0], command))
    stack.callback(redis.stop)
    return redis, f"unix://{socket}"


def _is_ready(url: str) -> bool:
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=1)) as connection:
        try:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == HTTPStatus.OK
        except (OSError, HTTPException):
            return False


def _check_started(children: list[Child], settings: Settings) -> None:
    for child in children:
        if not child.alive:
            log = settings.data_dir / "redis" / "redis.log" if child.role == "redis" else "the lines above"
            raise LaunchError(f"The {child.role} process ended as it started: see {log}.")
