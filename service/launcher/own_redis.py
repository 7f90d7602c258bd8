"""Running the Redis of `serve`, and reading what it says."""

import fcntl
import logging
import os
import re
import select
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from service.launcher import LaunchError
from service.launcher.children import Child
from service.launcher.redis_log import note_length, report_loss
from service.launcher.redis_server import installed_server, server_command
from service.settings import Settings
from workers.troubles import note_exit_cause

WRITE_FAILURE = re.compile(
    r"# (?:Error writing to the AOF file: |Can't persist AOF for fsync error.*?: |(?=Short write while))([^.:\n]*)"
)
CAUSE_SECONDS = 10  # for so long after a failed write, an outage is put down to it

log = logging.getLogger(__name__)


class OwnRedis(Child):
    """Its output passes through us on the way to `redis.log`, which a full disk would leave empty."""

    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        data = settings.data_dir.expanduser().resolve()
        self._folder = _locked_folder(data, stack)
        socket = _socket_path(data, stack)
        self.url = f"unix://{socket}"
        program = settings.redis_server or installed_server()
        if not (program.is_file() and os.access(program, os.X_OK)):
            raise LaunchError(f"{program} is not a program. Change --redis-server.")
        self._command = server_command(program, self._folder, socket, settings.redis_max_bytes)
        self._output, self._its_output = os.pipe()
        self._last_words, self._failed_at = "", 0.0
        super().__init__("redis", self._execute)

    def watch(self, seconds: float) -> None:
        """Wait this long, or until Redis says something."""
        if select.select([self._output], [], [], seconds)[0]:
            said = os.read(self._output, 1 << 16).decode(errors="replace")
            self._last_words = (self._last_words + said)[-2000:]
            if failure := WRITE_FAILURE.search(said):
                cause = (
                    f"Redis stops because it cannot write its log to disk ({failure[1]}). "
                    "Free some space for TANGENCY_DATA_DIR; it then goes on by itself."
                )
                note_exit_cause(cause)
                self._failed_at = time.monotonic()
                log.error("redis_cannot_write", extra={"detail": cause, "folder": self._folder})
            with suppress(OSError), (self._folder / "redis.log").open("a") as file:
                file.write(said)
        if time.monotonic() > self._failed_at + CAUSE_SECONDS:
            note_exit_cause("")

    def why_ended(self) -> str:
        self.watch(0)
        return "\n".join(
            [f"It said, at the end of {self._folder / 'redis.log'}:", *self._last_words.splitlines()[-4:]]
        )

    def stop(self) -> None:
        super().stop()
        self.watch(0)
        note_length(self._folder)

    def _execute(self) -> None:
        report_loss(self._folder)
        for stream in (1, 2):
            os.dup2(self._its_output, stream)
        os.execv(self._command[0], self._command)


def _locked_folder(data: Path, stack: ExitStack) -> Path:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = stack.enter_context((data / "lock").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        (folder := data / "redis").mkdir(mode=0o700, exist_ok=True)
    except BlockingIOError as error:
        raise LaunchError(f"Another `tangency serve` uses {data}. Stop it, or change --data-dir.") from error
    except OSError as error:
        raise LaunchError(f"Cannot keep data in {data}: {error.strerror}. Change --data-dir.") from error
    os.set_inheritable(lock.fileno(), True)  # the lock lasts as long as Redis does
    return folder


def _socket_path(data: Path, stack: ExitStack) -> Path:
    """A socket's path is limited to about 100 bytes, so the data folder holds only a link to it."""
    try:
        socket = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tangency-")), "redis.sock")
        (link := data / socket.name).unlink(missing_ok=True)
        link.symlink_to(socket)
    except OSError as error:
        raise LaunchError(
            f"Cannot make Redis's socket: {error.strerror}. Check TMPDIR and --data-dir."
        ) from error
    stack.callback(link.unlink)
    return socket
