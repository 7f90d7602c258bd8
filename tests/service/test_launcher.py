"""Starting, and refusing to start."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from service.cli.roles import load_settings
from service.launcher.redis_log import note_length, report_loss
from service.settings import PREFIX, Settings
from tests.running import COMMAND, ROOT, environment


def refusal(*arguments, **settings):
    run = subprocess.run(
        [*COMMAND, *arguments], env=environment(**settings), capture_output=True, text=True, timeout=60
    )
    assert (run.returncode, "Traceback" in run.stderr) == (1, False), run.stderr
    return run.stderr


def test_the_printed_curl_line_gives_weights(server, client):
    words = shlex.split(re.search(r"curl .*", server.log)[0])
    headers = dict(words[at + 1].split(": ") for at, word in enumerate(words) if word == "-H")
    answer = client.post(words[-1], content=Path(words[2].removeprefix("@")).read_bytes(), headers=headers)
    assert sum(answer.json()["weights"].values()) == pytest.approx(1)


def test_it_is_ready_with_its_workers(client):
    assert client.get("/healthz").json()["status"] == "ok"
    assert client.get("/readyz").json()["workers"] >= 1


def test_its_redis_is_private_and_durable(server):
    with server.redis() as redis:
        wanted = {"port": "0", "appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        assert redis.config_get(*wanted) == wanted
    data = server.settings["data_dir"]
    assert {folder.stat().st_mode & 0o77 for folder in (data, (data / "redis.sock").resolve().parent)} == {0}


def test_a_port_or_a_data_folder_in_use_is_refused(server, tmp_path):
    assert "--port" in refusal("serve", port=server.settings["port"], data_dir=tmp_path)
    assert "--data-dir" in refusal("serve", "--port", "0", data_dir=server.settings["data_dir"])


@pytest.mark.parametrize("role", ["serve", "api"])
def test_without_keys_it_listens_only_on_loopback(role, tmp_path):
    assert "TANGENCY_API_KEYS" in refusal(role, "--host", "0.0.0.0", redis_url=f"unix://{tmp_path}/none")


@pytest.mark.parametrize("keys", ["ann:hunter2", 4 * "hunter2", f"ann:{4 * 'hunter2'},bob:{4 * 'hunter2'}"])
def test_a_bad_key_is_refused_without_showing_it(keys):
    message = refusal("api", api_keys=keys)
    assert "TANGENCY_API_KEYS" in message
    assert "hunter2" not in message


def test_a_lone_role_asks_for_its_redis():
    assert "TANGENCY_REDIS_URL" in refusal("worker")


def test_every_setting_is_documented():
    documented = set(re.findall(rf"{PREFIX}(\w+)", (ROOT / "docs" / "operations.md").read_text()))
    assert documented == {name.upper() for name in Settings.model_fields}


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2/x@localhost",
        "redis://ann:1234/hunter2@localhost/0",
        "redis://ann:1234?hunter2@localhost",
        "redis://ann:1234#hunter2@localhost",
        "redis://:hunter2[@localhost",
        "unix://:hunter2/x@/run/redis.sock",
        "redis://localhost/hunter2",
        "redis://localhost?password=x&hunter2=y",
        "redis://:hunter2@localhost?ssl_ca_certs=ca.pem",
        "amqp://:hunter2@localhost",
    ],
)
def test_a_faulty_redis_url_is_refused_without_showing_it(url):
    with pytest.raises(SystemExit, match=r"TANGENCY_REDIS_URL.*%2F") as caught:
        load_settings(redis_url=url)
    assert "hunter2" not in str(caught.value)


def test_the_port_that_kubernetes_injects_is_ignored(monkeypatch):
    monkeypatch.setenv("TANGENCY_PORT", "tcp://127.0.0.1:80")
    assert Settings().port == 8000
    assert "TANGENCY_REDIS_URL" in refusal("api", "--port", "0", port="tcp://127.0.0.1:80")


def test_a_log_that_was_cut_between_two_records_is_noticed(tmp_path, capsys):
    path = tmp_path / "appendonlydir" / "appendonly.aof.2.incr.aof"
    path.parent.mkdir()
    record = b"*2\r\n$3\r\nDEL\r\n$1\r\nk\r\n"
    for records_left, report in [(3, ""), (1, f"at least {2 * len(record)} bytes")]:
        path.write_bytes(3 * record)
        note_length(tmp_path)
        path.write_bytes(records_left * record)
        report_loss(tmp_path)
        assert report in (said := capsys.readouterr().out) and bool(said) == bool(report)
