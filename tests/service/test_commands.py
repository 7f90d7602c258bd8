"""The computing commands, in process and against a service."""

import json
import os
import pty
import signal
import socket
import subprocess
from contextlib import suppress
from functools import partial

import pandas as pd
import pytest
from typer.testing import CliRunner

from api_schemas.constraints import Constraints
from api_schemas.kinds import KINDS
from service.cli import app, computing
from service.report.document import render_report
from service.sample import SAMPLE
from tests.asking import market
from tests.running import COMMAND, environment, eventually
from tests.service.calls import CSV, PATIENT


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TANGENCY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")


def run(*arguments, **keywords):
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False, **keywords
    )


@pytest.fixture(params=["in process", "with --url"])
def where(request):
    return ["--url", request.getfixturevalue("server").url] if request.param == "with --url" else []


@pytest.mark.parametrize("accept", ["text/csv", "application/json"])
def test_the_output_is_the_apis(client, where, accept):
    query = {"strategies": "robust,min", "long_only": "true", "cost_bps": "25"}
    expected = client.post("/v1/backtests", params=query, content=CSV, headers=PATIENT | {"Accept": accept})
    flags = ["--strategy", "robust", "--strategy", "min", "--long-only", "--cost-bps", "25"]
    done = run("backtest", SAMPLE, *flags, "--format", accept.split("/")[1], *where)
    assert done.exit_code == 0
    assert done.stdout_bytes.strip() == expected.content.strip()


def test_files_a_request_and_standard_input_are_read(tmp_path, where):
    frame = market(40, 2).set_axis(["return", "return"], axis=1).rename_axis("date")
    files = [tmp_path / name for name in ("a;b.csv", "沪深.csv")]
    for place, file in enumerate(files):
        frame.iloc[:, place].to_csv(file)
    (tmp_path / "request.json").write_text('{"current_weights": {"沪深": 1}}', encoding="utf-8-sig")
    done = run(
        "weights", *files, "--strategy=ew", "--request", tmp_path / "request.json", "--format=json", *where
    )
    result = json.loads(done.stdout)
    assert (result["weights"], result["turnover"]) == ({"a;b": 0.5, "沪深": 0.5}, 1)
    piped = run("weights", "-", "--strategy=ew", "--format=csv", *where, input=CSV)
    assert "Equity_US,0.125" in piped.stdout


def test_the_table_has_the_verdict_and_the_report_is_the_results(tmp_path):
    result = run("backtest", SAMPLE, "--strategy=min", "--format=json").stdout_bytes
    done = run(
        "backtest", SAMPLE, "--strategy=min", "--report", tmp_path / "report.html", env={"COLUMNS": "30"}
    )
    assert (tmp_path / "report.html").read_bytes() == render_report(result)
    metrics = json.loads(result)["strategies"][0]["metrics"]
    row = next(line.split() for line in done.stdout.splitlines() if line.startswith("min "))
    assert (row[1], row[-1]) == (f"{metrics['sharpe_annual']:.2f}", f"{metrics['max_drawdown']:.1%}")
    assert "A backtest is no promise" in " ".join(done.stdout.split())


@pytest.mark.parametrize("output", ["table", "csv", "json"])
def test_warnings_are_shown_with_every_format(tmp_path, output):
    frame = market(60, 3)
    frame.assign(twin=frame["A00"]).to_csv(file := tmp_path / "twins.csv")
    done = run("weights", file, "--strategy=min-c", "--format", output)
    assert (done.exit_code, done.stderr.count("(identical_assets)")) == (0, 1)
    strict = run("weights", file, "--strategy=min-c", "--format", output, "--strict")
    assert (strict.exit_code, strict.stdout) == (5, done.stdout)


def test_a_refusal_names_the_option_that_mends_it(tmp_path, where):
    (100 * pd.read_csv(SAMPLE, index_col=0)).to_csv(file := tmp_path / "percent.csv")
    done = run("weights", file, "--strategy=ew", *where)
    assert (done.exit_code, done.stdout) == (3, "")
    assert "values are percent" in done.stderr
    assert "options: --unit" in done.stderr
    assert (
        run(
            "weights", file, "--strategy=ew", "--unit=percent", "--kind=excess_returns", "--strict", *where
        ).exit_code
        == 0
    )
    assert "more than once" in run("weights", SAMPLE, "--window=60", "--window=90", *where).stderr


def test_a_report_never_overwrites_a_history(tmp_path):
    (file := tmp_path / "history.csv").write_bytes(CSV)
    assert run("weights", "--report", file, SAMPLE).exit_code == 2
    assert file.read_bytes() == CSV


def test_the_key_comes_from_the_environment_and_is_never_shown(keyed_server):
    arguments = ["weights", SAMPLE, "--strategy=ew", "--url", keyed_server.url]
    assert run(*arguments, env={"TANGENCY_API_KEY": keyed_server.key}).exit_code == 0
    for key in ("", "a-wrong-secret", "a-wrong-secret\nwith a line"):
        done = run(*arguments, env={"TANGENCY_API_KEY": key})
        assert done.exit_code == 4
        assert "TANGENCY_API_KEY" in done.stderr
        assert "secret" not in done.output


def test_a_service_that_does_not_answer_has_its_own_exit_code():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = run("weights", SAMPLE, "--url", f"http://127.0.0.1:{unheard.getsockname()[1]}")
    assert (done.exit_code, done.stdout) == (4, "")


def test_an_interrupt_cancels_the_job(keyed_server, long_history):
    slow = ["backtest", long_history, "--strategy=paper", "--factors="]
    with keyed_server.client(keyed_server.key) as client:

        def newest():
            return next(iter(client.get("/v1/jobs?limit=1").json()["jobs"]), {})

        settings = environment(url=keyed_server.url, api_key=keyed_server.key)
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
        with subprocess.Popen([*COMMAND, *slow], env=settings, preexec_fn=heed) as process:
            eventually(lambda: newest().get("status") == "running" and newest()["progress"] > 0)
            process.send_signal(signal.SIGINT)
        assert (process.returncode, newest()["status"]) == (130, "cancelled")


@pytest.mark.parametrize("output", ["table", "csv"])
def test_a_terminal_gets_a_progress_bar_and_names_as_text(tmp_path, server, output):
    market(40, 2).set_axis(["[red]x[/]", "a\x1b]0;title\x07b"], axis=1).to_csv(file := tmp_path / "odd.csv")
    ours, theirs = pty.openpty()
    command = [*COMMAND, "weights", file, "--strategy=ew", "--format", output, "--url", server.url]
    shown = b""
    with subprocess.Popen(command, env=environment() | {"TERM": "xterm"}, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert all(text in shown.decode() for text in ("─", "[red]x[/]", "a\\x1b]0;title\\x07b"))
    assert b"\x07" not in shown


def test_a_remote_run_loads_none_of_the_numerics(server):
    settings = environment(url=server.url) | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        [*COMMAND, "weights", SAMPLE], env=settings, capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "httpx" in loaded
    assert not loaded & {"numpy", "numba", "polars", "matplotlib", "fastapi", "celery"}


RELEASED = """window refit-every factors long-only min-weight max-weight max-gross max-turnover kind unit
periods-per-year risk-free-column risk-free-annual include exclude start end sheet date-column date-format
asset-column value-column layout decimal-mark encoding strategy format report request url strict"""
RELEASED_IN_BACKTESTS = "strategies benchmark cost-bps gamma score-from with-weights"


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_each_kind_has_a_command_with_an_option_for_each_field(kind):
    options = {name for parameter in computing.command(kind).params for name in parameter.opts}
    fields = {*kind.request.model_fields, *Constraints.model_fields} - {"history", "constraints"}
    released = {"weights": RELEASED, "backtests": f"{RELEASED} {RELEASED_IN_BACKTESTS}"}.get(kind.name, "")
    assert {f"--{name.replace('_', '-')}" for name in [*fields, *released.split()]} <= options
    assert "No weight is negative" in run(kind.call, "--help", env={"COLUMNS": "200"}).stdout
    assert kind.call in run("--help").stdout


@pytest.mark.parametrize(("command", "heading"), [("instruments", "min-c"), ("frontier", "Resampled return")])
def test_the_other_kinds_print_their_tables(command, heading):
    assert heading in run(command, SAMPLE).stdout


def test_objects_are_json_a_file_or_pairs(tmp_path, client, where):
    group = {"name": "bonds", "assets": ["Government_Bonds", "Corporate_Bonds"], "max": 0.3}
    strategy, held = {"rule": "min", "covariance": "oas"}, {"Equity_US": 0.6, "Small_Caps": 0.4}
    request = {
        "strategy": strategy,
        "current_weights": held,
        "constraints": {"groups": [group], "long_only": True},
    }
    parts = {"files": CSV, "request": (None, json.dumps(request))}
    expected = client.post("/v1/weights", files=parts, headers=PATIENT).content
    (file := tmp_path / "group.json").write_text(json.dumps(group), encoding="utf-8-sig")
    objects = ["--strategy", json.dumps(strategy), "--groups", f"@{file}", "--current-weights"]
    done = run(
        "weights", SAMPLE, *objects, "Equity_US=.6, Small_Caps=4e-1", "--long-only", "--format=json", *where
    )
    assert done.stdout_bytes.strip() == expected


def test_names_and_objects_mix_in_a_list():
    done = run(
        "instruments",
        SAMPLE,
        "--strategy=ew,min",
        '--strategy={"rule": "hrp", "name": "a,b"}',
        "--format=csv",
    )
    assert done.stdout.splitlines()[0] == 'asset,ew,min,"a,b"'


@pytest.mark.parametrize(
    "text",
    [
        "Equity_US=0,6",
        "Equity_US=60%,Small_Caps=0.4",
        "Equity_US=1,Equity_US=0",
        '{"Equity_US": 1',
        "Equity_US",
    ],
)
def test_doubtful_weights_are_refused(text):
    done = run("weights", SAMPLE, "--strategy=ew", "--current-weights", text)
    assert (done.exit_code, done.stdout) == (3, "")


def test_a_stored_dataset_needs_no_file(client, server):
    dataset = client.post("/v1/datasets", content=CSV).json()["id"]
    assert "12.50%" in run("weights", "--dataset", dataset, "--strategy=ew", "--url", server.url).stdout
    assert run("weights").exit_code == 2
