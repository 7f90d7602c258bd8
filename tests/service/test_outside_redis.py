"""The service on a Redis that it does not run, under `nohup`, beside another Celery application's variables."""

import re
import signal
from contextlib import contextmanager
from urllib.parse import quote

import pytest

from service.launcher import LaunchError
from service.launcher.roles import checked_redis_url
from service.settings import Settings
from tests.running import ROOT, Server, eventually
from tests.service.calls import ASYNC, history, problem, quick, submit
from workers.connections import connect

PASSWORD = "hunter2/?#@%&+"
ACL = re.search(r"ACL SETUSER .*", (ROOT / "docs" / "operations.md").read_text())[0]


@pytest.fixture(scope="module")
def admin(redis_url):
    with connect(f"{redis_url}?db=3") as client:
        client.execute_command(*ACL.replace("PASSWORD", PASSWORD).split())
        yield client


@pytest.fixture(scope="module")
def url(redis_url, admin):
    return f"{redis_url}?db=3&username=tangency&password={quote(PASSWORD, safe='')}"


@pytest.fixture(scope="module")
def server(url, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CELERY_BROKER_URL", "memory://")
        patch.setenv("CELERY_RESULT_BACKEND", "no-such-backend://")
        before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
        try:
            running = Server(tmp_path_factory.mktemp("outside"), workers=1, redis_url=url).start()
        finally:
            signal.signal(signal.SIGHUP, before)
    yield running
    running.stop()


@pytest.fixture(scope="module")
def client(server):
    with server.client() as client:
        yield client


@contextmanager
def configured(admin, name, value):
    before = admin.config_get(name)[name]
    admin.config_set(name, value)
    try:
        yield
    finally:
        admin.config_set(name, before)


def run_a_job(client):
    dataset = client.post("/v1/datasets", json={"history": history()}).raise_for_status().json()["id"]
    job = submit(client, "/v1/weights", quick() | {"history": {"dataset": dataset}})
    assert client.get(job["links"]["result"], headers={"Prefer": "wait=20"}).status_code == 200
    for path in (job["links"]["self"], f"/v1/datasets/{dataset}"):
        client.delete(path).raise_for_status()


def test_the_documented_acl_is_enough_and_a_hangup_stops_nothing(server, client, admin):
    for process in (processes := server.processes()):
        process.send_signal(signal.SIGHUP)
    run_a_job(client)
    assert (admin.acl_log(), list(admin.info("keyspace"))) == ([], ["db3"])
    assert server.processes() == processes
    assert "superuser" not in server.log


@pytest.mark.parametrize(
    ("name", "unsafe"),
    [("maxmemory-policy", "volatile-lru"), ("appendfsync", "everysec"), ("appendonly", "no")],
)
def test_nothing_is_stored_on_a_redis_that_may_lose_it(client, admin, url, name, unsafe):
    with configured(admin, name, unsafe):
        for answer in (
            client.get("/readyz"),
            client.post("/v1/datasets", json={"history": history()}),
            client.post("/v1/weights", json=quick(), headers=ASYNC),
        ):
            assert f"Set `{name} " in problem(answer, 503, "redis_unsafe")["detail"]
        assert client.post("/v1/weights", json=quick()).status_code == 200
        with pytest.raises(LaunchError, match=name):
            checked_redis_url(Settings(redis_url=url))
        assert checked_redis_url(Settings(redis_url=url, accept_data_loss=True)) == url
    assert client.get("/readyz").status_code == 200


def test_it_is_not_ready_while_redis_is_full_and_works_again_after(client, admin):
    with configured(admin, "maxmemory", 1):
        problem(client.get("/readyz"), 503, "storage_full")
    eventually(lambda: client.get("/readyz").status_code == 200)
    run_a_job(client)


@pytest.mark.parametrize(
    ("rule", "named"),
    [("-info", "`INFO`"), ("resetchannels", "`PUBLISH"), ("-@scripting", "`EVAL`"), ("-time", "`TIME`")],
)
def test_a_lack_in_the_acl_is_named(admin, url, rule, named):
    admin.execute_command(
        *ACL.replace("PASSWORD", PASSWORD).replace("USER tangency", "USER less").split(), rule
    )
    with pytest.raises(LaunchError, match=f"{named}.* ACL"):
        checked_redis_url(Settings(redis_url=url.replace("username=tangency", "username=less")))


def test_without_config_the_rest_is_still_checked(admin, url):
    admin.execute_command(
        *ACL.replace("PASSWORD", PASSWORD).replace("USER tangency", "USER managed").split()[:-1]
    )
    settings = Settings(redis_url=url.replace("username=tangency", "username=managed"))
    assert checked_redis_url(settings)
    with configured(admin, "maxmemory-policy", "allkeys-lru"), pytest.raises(LaunchError, match="noeviction"):
        checked_redis_url(settings)


def test_a_wrong_password_stops_the_start(url):
    with pytest.raises(LaunchError, match="password"):
        checked_redis_url(Settings(redis_url=f"{url}x"))
