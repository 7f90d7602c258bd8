"""Ask a running service, or one that is started for the study."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar, cast

from api_schemas.performance import BacktestResult
from api_schemas.results import InstrumentsResult
from tangency.data.table import Table
from tangency.errors import TangencyError
from tangency.interface.answers import Answer
from tangency.interface.client import Client
from tangency.interface.errors import TangencyWarning

Json = dict[str, Any]
Result = TypeVar("Result", BacktestResult, InstrumentsResult)

# A study's own server shares no queue with another, and needs no key.
NOT_INHERITED = ("TANGENCY_REDIS_URL", "TANGENCY_API_KEYS", "TANGENCY_HOST")


class StudyError(TangencyError):
    """The study cannot go on, for a reason that its user can act on."""


class Service:
    def __init__(self, client: Client) -> None:
        self._client = client

    def backtest(self, history: Table, **settings: Any) -> BacktestResult:
        return cast(BacktestResult, _result(self._client.backtest, history, settings))

    def instruments(self, history: Table, **settings: Any) -> InstrumentsResult:
        return cast(InstrumentsResult, _result(self._client.instruments, history, settings))


@contextmanager
def connect(url: str | None, key: str | None) -> Iterator[Service]:
    with (
        nullcontext(url) if url else _own_server() as address,
        Client(address, key, trust_env=bool(url)) as client,
    ):
        yield Service(client)


def _result(call: Callable[..., Answer], history: Table, settings: Json) -> object:
    fields = {"assets": history.assets, "dates": history.dates, **history.meaning.stated, **settings}
    with warnings.catch_warnings(action="ignore", category=TangencyWarning):  # the report lists them
        return call(history.values, progress=False, **fields).model


@contextmanager
def _own_server() -> Iterator[str]:
    print("Starting the service.", file=sys.stderr)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a killed study stops its server
    environment = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "serve.log")).open("w") as errors:
        command = [sys.executable, "-m", "service", "serve", "--port", "0", "--data-dir", folder]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as server:
            try:
                lines = (re.search(r"ready at (http://\S+:\d+)", line) for line in server.stdout or ())
                if not (ready := next(filter(None, lines), None)):
                    raise StudyError(f"The service did not start:\n{log.read_text()}")
                yield ready[1]
            finally:
                server.terminate()
                server.wait()  # after an interrupt, leaving the block would not
