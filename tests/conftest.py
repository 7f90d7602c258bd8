import pytest

from tests.running import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real service that all tests share. A test that stops or fills a service starts its own."""
    with Server(tmp_path_factory.mktemp("server"), workers=2) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with server.client() as client:
        yield client
