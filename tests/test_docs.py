"""The manual's examples run, and its table of rules is the product's."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from api_schemas.results import rule_catalogue
from tests.manual import PAGES, blocks, python_script, write_example_files
from tests.running import ROOT, environment

# The rest install the product, or administer Docker and Redis.
EXAMPLES = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(blocks(page, "sh"))
    if re.search(r"^(curl|(\.venv/bin/)?tangency) ", block, re.MULTILINE)
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_example_files(folder := tmp_path_factory.mktemp("examples"))
    (folder / "service").symlink_to(ROOT / "service")
    return folder


@pytest.mark.parametrize("script", EXAMPLES)
def test_a_shell_example_runs(script, folder, server, client):
    stored = client.post("/v1/datasets?kind=prices", content=(folder / "prices.csv").read_bytes()).json()[
        "id"
    ]
    script = re.sub(r"\bID\b", stored, script.replace("localhost:8000", server.url).replace(".venv/bin/", ""))
    strict = 'set -e; curl() { command curl --fail-with-body --silent --noproxy "*" "$@"; }\n'
    variables = environment()
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    done = subprocess.run(
        ["bash", "-c", strict + script], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    assert done.stdout


@pytest.mark.filterwarnings("ignore::tangency.TangencyWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_a_pages_python_examples_run(page, folder, server, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("no_proxy", "*")
    exec(compile(python_script(page, server.url), page.name, "exec"), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    "request_part", blocks(ROOT / "docs/strategies.md", "json"), ids=lambda text: text[:50]
)
def test_a_strategy_example_gives_weights(request_part, client):
    parts = {"files": (ROOT / "service/sample.csv").read_bytes(), "request": (None, request_part)}
    result = client.post("/v1/weights", files=parts, headers={"Prefer": "wait=60"}).raise_for_status().json()
    assert result["gross_exposure"] > 0
    assert all(result["settings"][field] for field in json.loads(request_part))


def test_the_table_of_rules_is_the_catalogue():
    rows = [
        f"| `{rule.name}` | {rule.summary} | {', '.join(f'`{name}`' for name in rule.options)} | "
        f"{', '.join(rule.needs)} | {rule.source} |"
        for rule in rule_catalogue()
    ]
    lines = (ROOT / "docs/methods.md").read_text().splitlines()
    assert [row for row in rows if row not in lines] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
