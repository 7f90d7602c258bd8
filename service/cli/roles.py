"""The commands that run the service: all of it, or one role."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.launcher import LaunchError
from service.logs import set_up_logs

if TYPE_CHECKING:
    from service.settings import Settings


def _option(name: str, text: str, default: str) -> Any:
    return typer.Option(help=f"{text} Or set TANGENCY_{name}.", show_default=default)  # `Settings` reads it


Host = Annotated[str | None, _option("HOST", "Any but a loopback address needs keys.", "127.0.0.1")]
Port = Annotated[int | None, _option("PORT", "0 picks a free port.", "8000")]
Workers = Annotated[int | None, _option("WORKERS", "Worker processes.", "one a core")]
DataDir = Annotated[
    Path | None, _option("DATA_DIR", "Where jobs and datasets are kept.", "the user's data folder")
]
RedisServer = Annotated[
    Path | None,
    _option("REDIS_SERVER", "A Redis 7 or Valkey program to run.", "installs Valkey"),
]


def serve(
    host: Host = None,
    port: Port = None,
    data_dir: DataDir = None,
    workers: Workers = None,
    redis_server: RedisServer = None,
) -> None:
    """Run the API, the workers and Redis together."""
    from service.launcher.serve import serve
    from service.sample import welcome

    options = {
        "host": host,
        "port": port,
        "data_dir": data_dir,
        "workers": workers,
        "redis_server": redis_server,
    }
    with _role("serve", **options) as settings:
        print("Starting.", flush=True)
        serve(settings, lambda url: print(welcome(url, keyed=bool(settings.api_keys)), flush=True))


def api(host: Host = None, port: Port = None) -> None:
    """Run the API alone, on the Redis at TANGENCY_REDIS_URL."""
    from service.launcher.listener import listen
    from service.launcher.roles import checked_redis_url, load_kernels, run_api

    with _role("api", host=host, port=port) as settings:
        listener, redis_url = listen(settings), checked_redis_url(settings)
        load_kernels()
        run_api(settings, redis_url, listener)


def worker(workers: Workers = None) -> None:
    """Run workers alone, on the Redis at TANGENCY_REDIS_URL."""
    from service.launcher.roles import checked_redis_url, load_kernels, run_workers

    with _role("worker", workers=workers) as settings:
        redis_url = checked_redis_url(settings)
        load_kernels()
        run_workers(settings, redis_url)


def load_settings(**options: Any) -> "Settings":
    """The settings with these options over them, or an exit that names each wrong one."""
    from pydantic import ValidationError

    from service.settings import PREFIX, Settings

    try:
        return Settings(**{option: value for option, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        sys.exit("\n".join(faults).replace("Value error, ", ""))


@contextmanager
def _role(name: str, **options: Any) -> Iterator["Settings"]:
    """The role's settings. A refusal to start is one plain message."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # under nohup, which Celery would undo
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    settings = load_settings(**options)
    set_up_logs(name, settings.log_level)
    try:
        yield settings
    except LaunchError as error:
        sys.exit(str(error))
