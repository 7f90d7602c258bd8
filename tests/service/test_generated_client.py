"""A client generated from the OpenAPI document alone can use the service."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from service.sample import SAMPLE

# In an environment of its own, since it needs older httpx and Typer than the product.
GENERATOR = Path(sys.prefix, "generator", "bin")
USER = Path(__file__).with_name("generated_client_user.py")


@pytest.mark.skipif(
    not GENERATOR.exists(), reason="openapi-python-client is missing: `make test` installs it"
)
def test_a_generated_client_submits_jobs_and_reads_their_results(server, client, tmp_path):
    def run(program, *arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "no_proxy": "*"}
        done = subprocess.run(
            [GENERATOR / program, *arguments], cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout

    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = ["--meta=none", "--output-path=tangency_client", "--config=config.json", "--fail-on-warning"]
    run("openapi-python-client", "generate", f"--url={server.url}/openapi.json", *options)
    read = json.loads(run("python", "-P", USER, server.url, SAMPLE))

    kinds = ["WeightsResult", "WeightsResult", "InstrumentsResult", "BacktestResult", "FrontierResult"]
    assert [job["type"] for job in read["jobs"]] == kinds
    for job in read["jobs"]:
        assert job["content"] == client.get(f"/v1/jobs/{job['job']}/result").json()
    settings = read["jobs"][0]["content"]["settings"]
    assert (settings["window"], settings["constraints"]["long_only"]) == (60, True)
    assert (read["refusal"]["type"], read["refusal"]["content"]["code"]) == (
        "ProblemDetails",
        "history_too_short",
    )
    assert read["report"].startswith("<!doctype html>")
