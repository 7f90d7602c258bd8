"""The real service in real processes, for tests, benchmarks and studies.

with Server(folder, workers=2) as server, server.client() as client:
    client.post("/v1/weights", ...)
"""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import redis

COMMAND = [sys.executable, "-P", "-m", "service"]
ROOT = Path(__file__).resolve().parents[1]
TITLES = {"api": "tangency api", "worker": "[celeryd:", "redis": "redis.sock"}
START_SECONDS = 600  # the first start compiles the kernels


def environment(checkout=ROOT, **settings):
    """The checkout's code, and these settings in place of any that the developer has."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TANGENCY_")}
    ours = {f"TANGENCY_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | ours | {"PYTHONPATH": str(checkout)}


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come true in {seconds} s")
        time.sleep(0.02)
    return value


class Server:
    """`tangency serve` on a free port. Keywords are settings: `max_assets=10` is TANGENCY_MAX_ASSETS."""

    def __init__(self, folder, workers=2, checkout=ROOT, **settings):
        self.folder, self.checkout = Path(folder), checkout
        self.settings = {"data_dir": self.folder / "data", "workers": workers, "port": 0, **settings}
        self._log = self.folder / "serve.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        """Celery sleeps for two seconds as it stops, and no job is wanted any more."""
        self.process.terminate()
        with suppress(psutil.Error):
            if worker := self._find("worker"):
                worker.kill()
        self.process.wait()

    def start(self):
        """Start, and wait until it is ready. After a stop, it comes back with the same data and port."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._log.open("a") as log:
            earlier = len(self.log)
            self.process = subprocess.Popen(
                [*COMMAND, "serve"],
                env=environment(self.checkout, **self.settings),
                stdout=log,
                stderr=log,
                cwd=self.folder,
            )

        def announced():
            if self.process.poll() is not None:
                raise RuntimeError(f"the service did not start:\n{self.log}")
            return re.search(r"ready at (http://\S+:(\d+))", self.log[earlier:])

        try:
            self.url, self.settings["port"] = eventually(announced, START_SECONDS).groups()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def client(self, key=None, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=330, trust_env=False, **options)

    def redis(self):
        return redis.Redis(unix_socket_path=str(self.settings["data_dir"] / "redis.sock"))

    def processes(self):
        """The launcher and all that descend from it."""
        launcher = psutil.Process(self.process.pid)
        return [launcher, *launcher.children(recursive=True)]

    def child(self, role):
        """The live process of "api", "worker" or "redis", once there is one."""
        return eventually(lambda: self._find(role))

    def _find(self, role):
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if TITLES[role] in " ".join(child.cmdline()):
                    return child
        return None
