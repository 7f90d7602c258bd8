"""The Redis that `serve` runs: a pinned build of Valkey, the BSD-licensed Redis."""

import asyncio
import fcntl
import sys
from pathlib import Path

from platformdirs import user_cache_path

from service.launcher import LaunchError

VERSION = "9.1.0"


def installed_server() -> Path:
    """The server program, installed once into the user's cache. Rattler verifies each package's checksum."""
    prefix = user_cache_path("tangency") / f"valkey-{VERSION}"
    if not (prefix / "complete").exists():
        try:
            _install_once(prefix)
        except Exception as error:  # rattler's errors share no base class
            raise LaunchError(
                f"Could not install Valkey: {error}\n"
                "Give --redis-server the path of a Redis 7 or Valkey program, or set TANGENCY_REDIS_URL."
            ) from error
    return prefix / "bin" / "valkey-server"


def _install_once(prefix: Path) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    complete = prefix / "complete"
    with prefix.with_name("install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            print(f"Installing Valkey {VERSION} (Redis) from conda-forge into {prefix}", file=sys.stderr)
            asyncio.run(_install(prefix))
            complete.touch()


async def _install(prefix: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"], [f"valkey-server =={VERSION}"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, prefix, show_progress=False)


def server_command(program: Path, folder: Path, socket: Path, max_bytes: int) -> list[str]:
    """A Redis that only this user can reach, writes to disk before it answers, and evicts nothing."""
    options = {
        "port": 0,
        "unixsocket": socket,
        "unixsocketperm": 600,
        "dir": folder,
        "save": "",
        "appendonly": "yes",
        "appendfsync": "always",
        "maxmemory": max_bytes,
        "maxmemory-policy": "noeviction",
    }
    return [str(program), *(word for name, value in options.items() for word in (f"--{name}", str(value)))]
