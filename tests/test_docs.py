"""The manual's examples run, and its table of rules is the product's."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter

from api_schemas.results import rule_catalogue
from tests.asking import market
from tests.running import ROOT, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


# The rest install the product, or administer Docker and Redis.
EXAMPLES = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(blocks(page, "sh"))
    if re.search(r"^(curl|(\.venv/bin/)?tangency) ", block, re.MULTILINE)
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Made-up files with the names that the examples use."""
    folder, returns = tmp_path_factory.mktemp("examples"), market(480, 4).rename_axis("Date")
    prices = (100 * (1 + returns).cumprod()).set_axis(["AAPL", "MSFT", "KO", "PG"], axis=1)
    returns.to_csv(folder / "returns.csv")
    (100 * returns).to_csv(folder / "percent.csv")
    prices[:-1].to_csv(folder / "prices.csv")
    prices[-1:].to_csv(folder / "today.csv")
    for ticker in ("AAPL", "MSFT"):
        prices[ticker].rename("Close").to_csv(folder / f"{ticker}.csv")
    titled = "Made-up industries\n\n" + (100 * returns).rename_axis("").to_csv(
        date_format="%Y%m", float_format="%7.2f"
    )
    (folder / "10_Industry_Portfolios.csv").write_text(titled)
    with xlsxwriter.Workbook(folder / "returns.xlsx") as book:
        sheet = book.add_worksheet("Net")
        for number, row in enumerate(
            [["Date", *returns], *returns.reset_index().astype({"Date": str}).to_numpy()]
        ):
            sheet.write_row(number, 0, row)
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
