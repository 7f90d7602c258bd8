"""Ask a running service, or one that is started for the study."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx
import numpy as np

from api_schemas.results import BacktestResult, InstrumentsResult
from tangency.data.table import Table
from tangency.errors import TangencyError

Json = dict[str, Any]
Result = TypeVar("Result", BacktestResult, InstrumentsResult)

WAIT_SECONDS = 20
# A study's own server shares no queue with another, and needs no key.
NOT_INHERITED = ("TANGENCY_REDIS_URL", "TANGENCY_API_KEYS", "TANGENCY_HOST")


class StudyError(TangencyError):
    """The study cannot go on, for a reason that its user can act on."""


class Service:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def backtest(self, history: Table, **settings: Any) -> BacktestResult:
        return self._compute("backtests", BacktestResult, history, settings)

    def instruments(self, history: Table, **settings: Any) -> InstrumentsResult:
        return self._compute("instruments", InstrumentsResult, history, settings)

    def _compute(self, route: str, model: type[Result], history: Table, settings: Json) -> Result:
        response = self._http.post(f"/v1/{route}", json={"history": _as_json(history), **settings})
        if response.status_code == httpx.codes.ACCEPTED:
            response = self._wait_for(response.headers["Location"])
        if response.status_code != httpx.codes.OK:
            is_problem = "problem+json" in response.headers.get("Content-Type", "")
            reason = response.json()["detail"] if is_problem else response.reason_phrase
            raise StudyError(f"The service answered {response.status_code}: {reason}")
        return model.model_validate_json(response.content)

    def _wait_for(self, job: str) -> httpx.Response:
        try:
            while (response := self._http.get(f"{job}/result")).status_code == httpx.codes.ACCEPTED:
                pass
        except KeyboardInterrupt:
            with suppress(httpx.TransportError):
                self._http.post(f"{job}/cancel")
            raise
        return response


@contextmanager
def connect(url: str | None, key: str | None) -> Iterator[Service]:
    headers = {"Prefer": f"wait={WAIT_SECONDS}"} | ({"Authorization": f"Bearer {key}"} if key else {})
    with ExitStack() as stack:
        address = url or stack.enter_context(_own_server())
        http = httpx.Client(base_url=address, headers=headers, timeout=6 * WAIT_SECONDS, trust_env=bool(url))
        try:
            yield Service(stack.enter_context(http))
        except httpx.TransportError as error:
            raise StudyError(f"No answer from {address}: {error}") from error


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


def _as_json(history: Table) -> Json:
    return {
        "assets": history.assets,
        "dates": None if history.dates is None else history.dates.astype(str).tolist(),
        "values": np.where(np.isnan(history.values), np.array(None), history.values).tolist(),
        **history.meaning.stated,
    }
