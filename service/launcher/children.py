"""Child processes that are restarted when they die, and never outlive their parent."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from celery.platforms import set_pdeathsig
from setproctitle import setproctitle

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RESTART_SECONDS = 1  # between starts, so that a child that cannot start does not spin
STOP_SECONDS = 30
WATCH_SECONDS = 0.05

log = logging.getLogger(__name__)


class Child:
    """Forked, so that it starts with the parent's imports and compiled kernels, and of the same version."""

    def __init__(self, role: str, run: Callable[[], object]) -> None:
        self.role = role
        self._run = run
        self._start()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def why_ended(self) -> str:
        return "See the lines above."

    def revive(self) -> None:
        if not self.alive and time.monotonic() > self._started + RESTART_SECONDS:
            log.warning("child_restarted", extra={"child": self.role, "exit_code": self._process.exitcode})
            self._kill_group()
            self._start()

    def stop(self) -> None:
        self._process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        while self.alive and time.monotonic() < deadline:
            time.sleep(WATCH_SECONDS)
        self._kill_group()
        self._process.join()

    def _start(self) -> None:
        self._process = multiprocessing.get_context("fork").Process(target=self._live)
        self._process.start()
        self._started = time.monotonic()

    def _live(self) -> None:
        set_pdeathsig("SIGKILL")
        os.setsid()  # Ctrl-C reaches only the launcher, which stops its children in order
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        setproctitle(f"tangency {self.role}")
        self._run()

    def _kill_group(self) -> None:
        assert self._process.pid is not None
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
