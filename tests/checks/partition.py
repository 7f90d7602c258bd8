"""Two workers in their own network namespaces share only Redis, over TCP. One is cut off in mid-job.

python -m tests.checks.partition      (Linux, as root, with iproute2)
"""

import os
import secrets
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from service.launcher.redis_server import installed_server, server_command
from tangency.limits import MIB
from tests.checks.faults import patiently, timed
from tests.running import COMMAND, environment, eventually
from tests.service.calls import backtest, metric, submit

HUB = f"tangency-{os.getpid()}-hub"
JOB = backtest(periods=520)


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def namespace(stack, name):
    ip(f"netns add {name}")
    stack.callback(ip, f"netns delete {name}")


def start(stack, command, **settings):
    process = stack.enter_context(subprocess.Popen(command, env=environment(log_level="error", **settings)))
    stack.callback(process.terminate)


def start_worker(stack, number, password):
    """On a link of its own to the hub, so that it can reach nothing else."""
    name = f"tangency-{os.getpid()}-{number}"
    namespace(stack, name)
    ip(f"-n {HUB} link add link{number} type veth peer name uplink netns {name}")
    for place, device, host in [(HUB, f"link{number}", 1), (name, "uplink", 2)]:
        ip(f"-n {place} address add 10.77.{number}.{host}/24 dev {device}")
        ip(f"-n {place} link set {device} up")
    url = f"redis://:{password}@10.77.{number}.1:6379/0"
    start(stack, ["ip", "netns", "exec", name, *COMMAND, "worker"], redis_url=url, workers=1)


def run_job(client, disturb=lambda: None):
    links = submit(client, "/v1/backtests", JOB)["links"]
    eventually(lambda: client.get(links["self"]).json()["progress"] > 0.3)
    eventually(lambda: metric(client, "tangency_busy_workers") == 2)
    disturb()
    return patiently(client, links["result"]).raise_for_status().content


def main():
    password = secrets.token_hex(16)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        namespace(stack, HUB)
        redis = server_command(installed_server(), folder, folder / "redis.sock", 512 * MIB)
        start(stack, ["ip", "netns", "exec", HUB, *redis, "--port", "6379", "--requirepass", password])
        for number in (1, 2):
            start_worker(stack, number, password)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        start(stack, [*COMMAND, "api"], redis_url=f"unix://:{password}@{folder}/redis.sock", port=port)
        client = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30))
        patiently(client, "/readyz")
        eventually(lambda: client.get("/readyz").json().get("workers") == 2, 300)

        expected, seconds = timed(run_job, client)
        print(f"both workers: {seconds:.1f} s")
        result, seconds = timed(run_job, client, lambda: ip(f"-n {HUB} link set link1 down"))
        assert result == expected
        assert metric(client, "tangency_lapsed_leases_total") == 1
        assert client.get("/readyz").json()["workers"] == 1
        print(f"one cut off while it held a part: {seconds:.1f} s, the same bytes")

        ip(f"-n {HUB} link set link1 up")
        healed = time.monotonic()
        eventually(lambda: client.get("/readyz").json()["workers"] == 2)
        assert run_job(client) == expected
        print(f"link restored: both shared the next job, which ended {time.monotonic() - healed:.1f} s later")


if __name__ == "__main__":
    main()
