"""Child processes that are restarted when they die, and never outlive their parent."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from celery.platforms import set_pdeathsig

RESTART_SECONDS = 1  # between starts, so that a child that cannot start does not spin
STOP_SECONDS = 30

log = logging.getLogger(__name__)


class Child:
    def __init__(
        self, role: str, command: Sequence[str], environment: Mapping[str, str], fds: Sequence[int] = ()
    ) -> None:
        self.role = role
        self._spawn = partial(
            subprocess.Popen,
            command,
            env=environment,
            pass_fds=fds,
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C reaches only the launcher, which stops its children in order
            preexec_fn=partial(set_pdeathsig, "SIGKILL"),
        )
        self._start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def revive(self) -> None:
        if not self.alive and time.monotonic() > self._started + RESTART_SECONDS:
            log.warning("child_restarted", extra={"child": self.role, "exit_code": self._process.returncode})
            self._kill_group()
            self._start()

    def stop(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOP_SECONDS)
        self._kill_group()
        self._process.wait()

    def _start(self) -> None:
        self._process = self._spawn()
        self._started = time.monotonic()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
