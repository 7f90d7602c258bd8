"""The manual's examples run and print what it shows, and its tables are the product's."""

import json
import re

import pytest

from api_schemas.constraints import Constraints
from api_schemas.kinds import REQUESTS, RESULTS
from api_schemas.results import rule_catalogue
from tests.manual import PAGES, agree, blocks, examples, run_examples
from tests.running import ROOT


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_print_what_it_shows(page, tmp_path, server):
    for example, printed in run_examples(page, tmp_path, server):
        if example["shown"] is not None:
            assert agree(example["shown"], printed), f"Run `python -m tests.manual`. It printed:\n{printed}"


def test_outputs_may_differ_only_by_rounding():
    assert agree("A  1,000.25%\n", "A 1,000.26%")
    assert not any(
        agree("A 0.25 of 3", other) for other in ("A 0.27 of 3", "B 0.25 of 3", "A 0.25 of 4", "A")
    )


def test_the_reference_names_every_field_and_route(client):
    reference = "".join((ROOT / "docs" / name).read_text() for name in ("api.md", "orders.md"))
    fields = {
        name for model in (*REQUESTS.values(), *RESULTS.values(), Constraints) for name in model.model_fields
    }
    assert {name for name in fields if not re.search(f"`{name}[`=]", reference)} == set()
    routes = {re.sub(r"\{\w+\}", "{id}", path) for path in client.get("/openapi.json").json()["paths"]}
    assert {route for route in routes if route not in reference} == set()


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
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
