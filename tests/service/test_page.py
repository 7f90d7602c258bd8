"""The first page, in headless Chromium: the one on PATH, or that TANGENCY_TEST_CHROMIUM names."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from api_schemas.files import FileOptions
from api_schemas.requests import BacktestRequest
from service.report.document import render_report
from service.sample import SAMPLE
from tangency.fields import simple_fields

CHROMIUM = shutil.which(os.environ.get("TANGENCY_TEST_CHROMIUM", "chromium"))
PATIENCE_MILLISECONDS = 120_000
PHONE = {"width": 360, "height": 700}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH or in TANGENCY_TEST_CHROMIUM")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def visit(browser, server, refusals=0, **options):
    """The page. It must call no other site, and log no error but Chromium's own line for each refusal."""
    errors, urls = [], []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        context.on("request", lambda request: urls.append(request.url))
        context.on("console", lambda line: errors.append(line.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        page = context.new_page()
        assert "script-src 'self'" in page.goto(f"{server.url}/").headers["content-security-policy"]
        yield page
    assert [url for url in urls if not url.startswith(f"{server.url}/")] == []
    assert not any(getattr(server, "key", "no key") in url for url in urls)
    assert [error.startswith("Failed to load resource") for error in errors] == [True] * refusals, errors


def compute(page):
    page.get_by_role("button", name="Compute").click()
    expect(page.locator("#answer")).to_be_visible()
    return page.frame_locator("#report")


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path().read_bytes()


def by_curl(page, folder, **variables):
    environment = os.environ | variables | {"no_proxy": "*"}
    line = page.locator("#curl").text_content()
    return subprocess.run(
        ["sh", "-c", line], cwd=folder, env=environment, capture_output=True, check=True
    ).stdout


def test_from_a_file_to_the_report(browser, server, tmp_path):
    names = {"Equity_US": "<b>US</b>", "Small_Caps": "=1+1", "Commodities": "沪深 $x$"}
    file = tmp_path / 'it\'s $(touch ran); "a",b.csv'
    pd.read_csv(SAMPLE, index_col=0).rename(columns=names).to_csv(file)
    with visit(browser, server) as page:
        expect(page.get_by_label("Long only")).to_be_checked()
        page.locator("#files").set_input_files(file)
        expect(page.locator("#read")).to_contain_text(
            "8 columns and 360 monthly periods, 1995-01-31 to 2024-12-31"
        )
        expect(page.locator("#read")).to_contain_text("<b>US</b>")
        page.get_by_label("Most in one asset").fill("0.3")
        report = compute(page)
        result = saved(page, "JSON")
        weights = json.loads(result)["weights"]
        assert min(weights.values()) >= 0
        assert max(weights.values()) <= 0.3
        for name in names.values():
            expect(report.get_by_role("row").filter(has_text=name)).to_contain_text(f"{weights[name]:.2%}")
        assert report.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        assert saved(page, "Save the report") == render_report(result)
        assert "'=1+1," in saved(page, "CSV").decode()
        assert by_curl(page, tmp_path) == result
        assert list(tmp_path.iterdir()) == [file]
        page.get_by_label("Long only").uncheck()
        expect(page.locator("#stale")).to_be_visible()


def test_with_a_key_every_kind_of_report_fits_a_phone(browser, keyed_server, tmp_path):
    with visit(browser, keyed_server, viewport=PHONE) as page:
        page.get_by_label("API key").fill(keyed_server.key)
        page.get_by_role("button", name="Use this key").click()
        page.locator("#strategy").select_option("min-c")
        page.get_by_role("button", name="sample").click()
        headlines = {"instruments": "side by side", "frontiers": "in hindsight", "backtests": "equal weights"}
        for kind, headline in {**headlines, "weights": "Target weights from “min-c”"}.items():
            page.get_by_label("Question").select_option(kind)
            report = compute(page)
            expect(report.locator("h1")).to_contain_text(headline)
            for root in (page.locator("html"), report.locator("html")):
                assert root.evaluate("root => root.scrollWidth") <= PHONE["width"]
        assert keyed_server.key not in page.locator("#curl").text_content()
        assert by_curl(page, tmp_path, TANGENCY_API_KEY=keyed_server.key) == saved(page, "JSON")
    with keyed_server.client(keyed_server.key) as client:
        assert client.get("/v1/datasets").json()["datasets"] == []


def test_a_refusal_marks_its_remedy_which_the_next_file_does_not_inherit(browser, server):
    in_percent = (100 * pd.read_csv(SAMPLE, index_col=0)).to_csv()
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "percent.csv"));
        document.getElementById("drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    with visit(browser, server, refusals=1) as page:
        page.evaluate(drop, in_percent)
        expect(page.locator("#read")).to_contain_text("percent.csv")
        page.get_by_role("button", name="Compute").click()
        expect(page.get_by_role("alert")).to_contain_text("look like percent")
        page.locator("[aria-invalid]").select_option("percent")
        expect(compute(page).locator("header")).to_contain_text("read as percent returns")
        page.get_by_role("button", name="sample").click()
        expect(page.locator("#read")).to_contain_text("assumed to be decimal returns")
        expect(page.locator("#stale")).to_be_visible()
        controls = page.locator("form [name]").evaluate_all(
            "controls => controls.map(control => control.name)"
        )
        assert set(controls) <= set(simple_fields(BacktestRequest) | simple_fields(FileOptions))


def test_progress_is_shown_and_a_job_can_be_cancelled(browser, server, client, long_history):
    with visit(browser, server) as page:
        page.locator("#files").set_input_files(long_history)
        page.get_by_label("Question").select_option("backtests")
        page.locator("#strategy").select_option("paper")
        page.get_by_text("Assets, dates and window").click()
        page.get_by_label("Factors").fill("[]")
        with page.expect_response(lambda answer: "/v1/backtests" in answer.url) as submitted:
            page.get_by_role("button", name="Compute").click()
        page.wait_for_selector("progress[value]")
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("button", name="Compute")).to_be_enabled()
        expect(page.locator("#answer")).to_be_hidden()
        assert client.get(submitted.value.headers["location"]).json()["status"] == "cancelled"
