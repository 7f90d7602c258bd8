import pytest

from tests.asking import market
from tests.running import Server


@pytest.fixture(scope="session")
def keyed_server(tmp_path_factory):
    """A shared service that admits only the holder of its `key`."""
    key = "the-key-of-a-test-user"
    with Server(tmp_path_factory.mktemp("keyed"), workers=1, api_keys=f"user:{key}") as server:
        server.key = key
        yield server


@pytest.fixture(scope="session")
def long_history(tmp_path_factory):
    """A file whose backtest with `paper` is still running when a test comes to cancel it."""
    file = tmp_path_factory.mktemp("long") / "long.csv"
    market(2400, 8).to_csv(file)
    return file
