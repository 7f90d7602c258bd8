"""Made-up histories, and a timed caller of a real service."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from tests.running import COMMAND, ROOT, Server, environment

PATIENT = {"Prefer": "wait=300"}
JSON = {"Content-Type": "application/json"}
CSV = {"Content-Type": "text/csv"}


def daily_returns(periods: int, assets: int, seed: int) -> pd.DataFrame:
    """Fat-tailed returns with a market and ten sectors."""
    rng = np.random.default_rng([seed, periods, assets])
    market = rng.standard_t(5, (periods, 1)) * 0.008 * rng.uniform(0.5, 1.5, assets)
    sectors = rng.standard_t(5, (periods, 10))[:, rng.integers(10, size=assets)] * 0.004
    own = rng.standard_t(5, (periods, assets)) * rng.uniform(0.006, 0.016, assets)
    dates = pd.bdate_range(end="2024-12-31", periods=periods, name="date")
    return pd.DataFrame(0.0004 + market + sectors + own, dates, [f"S{n:04}" for n in range(assets)]).round(6)


def seconds(work: Callable[[], object], budget: float = 1.0) -> float:
    """The median time of as many runs as fit in the budget, and at least one."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def shown(time: float) -> str:
    return f"{time:.3g} s" if time >= 1 else f"{time * 1e3:.3g} ms"


def table(header: Sequence[str]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def command(*arguments: object, checkout: Path = ROOT) -> None:
    """`tangency`, in a new process."""
    subprocess.run(
        [*COMMAND, *map(str, arguments)], env=environment(checkout), check=True, capture_output=True
    )


class Caller:
    def __init__(self, server: Server) -> None:
        self.server, self.client = server, server.client()

    def store(self, frame: pd.DataFrame, **meaning: str) -> dict[str, str]:
        response = self.client.post("/v1/datasets", content=frame.to_csv(), headers=CSV, params=meaning)
        return {"dataset": response.raise_for_status().json()["id"]}

    def asking(
        self, route: str, history: dict[str, object] | dict[str, str], **fields: object
    ) -> Callable[[], bytes]:
        body = json.dumps({"history": history, **fields}).encode()
        return lambda: self._answer(route, content=body, headers=JSON | PATIENT)

    def uploading(self, route: str, csv: bytes, **fields: object) -> Callable[[], bytes]:
        parts = {"files": ("returns.csv", csv), "request": (None, json.dumps(fields))}
        return lambda: self._answer(route, files=parts, headers=PATIENT)

    def peak_megabytes(self, work: Callable[[], object]) -> int:
        """The most memory that any one process of the service holds during the work, by Linux's own count."""
        folders = [Path(f"/proc/{process.pid}") for process in self.server.processes()]
        for folder in folders:
            with suppress(OSError):  # Redis forks to rewrite its log, and that process soon ends
                (folder / "clear_refs").write_text("5")
        work()
        lines = []
        for folder in folders:
            with suppress(OSError):
                lines += (folder / "status").read_text().splitlines()
        return max(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) // 1000

    def _answer(self, route: str, **request: object) -> bytes:
        response = self.client.post(f"/v1/{route}", **request)
        if response.status_code != 200:
            raise RuntimeError(f"/v1/{route} answered {response.status_code}: {response.text[:500]}")
        content: bytes = response.content
        return content
