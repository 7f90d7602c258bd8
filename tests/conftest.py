import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
import redis
import scipy.linalg  # noqa: F401  (it has a BLAS of its own)
from threadpoolctl import threadpool_limits

from service.launcher.redis_server import installed_server, server_command
from tangency.limits import MIB
from tests.running import Server, eventually
from workers.connections import connect

# Where it is set and the installer wrote no bytecode, each of our many processes would compile every library anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """As in the product's processes. With more, two test processes spin against each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real service that all tests share. A test that stops or fills a service starts its own."""
    with Server(tmp_path_factory.mktemp("server"), workers=2) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with server.client() as client:
        yield client


@pytest.fixture(scope="module")
def redis_url():
    """A real Redis with no workers, set up as `serve` sets up its own."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "redis.sock")
        with subprocess.Popen(server_command(installed_server(), Path(folder), socket, 64 * MIB)) as process:

            def answers():
                with suppress(redis.ConnectionError), connect(f"unix://{socket}") as client:
                    return client.ping()

            eventually(answers)
            yield f"unix://{socket}"
            process.kill()
