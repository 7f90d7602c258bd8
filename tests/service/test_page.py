"""The first page, in headless Chromium: the one on PATH, or that TANGENCY_TEST_CHROMIUM names."""

import io
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from api_schemas.constraints import Constraints
from api_schemas.files import FileOptions
from api_schemas.history import History
from api_schemas.kinds import REQUESTS
from service.report.document import render_report
from service.sample import SAMPLE

CHROMIUM = shutil.which(os.environ.get("TANGENCY_TEST_CHROMIUM", "chromium"))
PATIENCE_MILLISECONDS = 120_000
PHONE = {"width": 360, "height": 700}
RETURNS = pd.read_csv(SAMPLE, index_col=0)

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
    assert [error for error in errors if not error.startswith("Failed to load resource")] == []
    assert refusals in (None, len(errors)), errors


def compute(page):
    """The report of a new job."""
    with page.expect_response(re.compile("/report$")):
        page.get_by_role("button", name="Compute").click()
    expect(page.locator("#status")).to_be_empty()
    return page.frame_locator("#report")


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return download.value.path().read_bytes()


def by_curl(page, folder, **variables):
    environment = os.environ | variables | {"no_proxy": "*"}
    line = page.locator("#curl").text_content()
    return subprocess.run(
        ["sh", "-c", line], cwd=folder, env=environment, capture_output=True, check=True
    ).stdout


def fill(page, **typed):
    for name, text in typed.items():
        page.locator(f"#{name}").fill(text)
        page.locator(f"#{name}").blur()


def drop(page, name, frame):
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.wait_for_selector("#history")
    page.evaluate(script, [name, frame.to_csv()])


def orders(page):
    table = pd.read_csv(io.BytesIO(saved(page, "Order list as CSV")))
    return table[["account", "asset", "side", "quantity"]].to_numpy().tolist()


def test_from_a_file_to_weights(browser, server, tmp_path):
    names = {"Equity_US": "<b>US</b>", "Small_Caps": "=1+1", "Commodities": "沪深 $x$ 300"}
    file = tmp_path / 'it\'s $(touch ran); "a",b.csv'
    RETURNS.rename(columns=names).to_csv(file)
    with visit(browser, server, refusals=1) as page:
        page.locator("#files").set_input_files(file)
        expect(page.locator("#read")).to_contain_text(
            "8 assets and 360 monthly periods, 1995-01-31 to 2024-12-31"
        )
        expect(page.locator("#read")).to_contain_text("<b>US</b>")
        fill(page, max_weight="30", max_assets="4", max_volatility="5%", risk_free_annual="0.5%")
        fill(page, current_weights="<b>US</b>\t60\n沪深 $x$ 300,35", benchmark_weights="<b>US</b>")
        page.get_by_role("button", name="Add a view").click()
        for label, text in {"Asset": "=1+1", "Will beat": "<b>US</b>", "By, a year": "2"}.items():
            page.get_by_label(label, exact=True).fill(text)
        report = compute(page)
        result = saved(page, "JSON")
        answer = json.loads(result)
        settings, held = answer["settings"], {name: one for name, one in answer["weights"].items() if one}
        assert 0 < min(held.values()) <= max(held.values()) <= 0.3
        assert len(held) <= 4
        assert (answer["risk"]["volatility_annual"], answer["cash"] > 0) == (pytest.approx(0.05), True)
        assert settings["current_weights"] == {"<b>US</b>": 0.6, "沪深 $x$ 300": 0.35}
        assert settings["benchmark_weights"] == {"<b>US</b>": 1}
        (view,) = settings["strategy"]["forecast"]["views"]
        assert (view["assets"], view["return"]) == ({"=1+1": 1, "<b>US</b>": -1}, 0.02)
        assert '"risk_free_annual":0.005' in page.locator("#curl").text_content()
        expect(report.locator("body")).to_contain_text("<b>US</b>")
        assert saved(page, "Save the report") == render_report(result)
        assert "'=1+1," in saved(page, "as CSV").decode()
        assert by_curl(page, tmp_path) == result
        assert list(tmp_path.iterdir()) == [file]

        page.reload()
        expect(report.locator("h1")).to_be_visible()
        expect(page.locator("#stale")).to_be_hidden()
        fill(page, max_volatility="", max_weight="5")
        page.get_by_role("button", name="Compute").click()
        expect(page.locator("#refused-max_weight")).to_have_value("5")
        expect(page.locator("#refused")).to_contain_text("Messages give limits as decimals")
        expect(page.locator("#stale")).to_be_visible()
        assert saved(page, "JSON") == result


def test_from_prices_to_orders(browser, server, tmp_path):
    prices = pd.DataFrame(
        {"A": [99.1, 101.3, 98.2, 100.0], "B": [50.4, 49.1, 51.3, 50.0]}, index=RETURNS.index[:4]
    )
    (tmp_path / "broker.csv").write_text("Account,Symbol,Quantity\nZ-1,B,400\n")
    with visit(browser, server, refusals=None) as page:
        drop(page, "prices.csv", prices)
        page.locator("#kind").select_option("prices")
        page.get_by_role("radio", name="Orders").check()
        page.locator("#strategy").select_option("fixed")
        fill(page, weights="A 60\nB 40", positions="A 80", cash="2,000")
        compute(page)
        assert orders(page) == [["My account", "A", "sell", 20], ["My account", "B", "buy", 80]]
        page.locator("#accounts").set_input_files(tmp_path / "broker.csv")
        expect(page.locator("#stale")).to_be_visible()
        page.reload()
        expect(page.locator("#report")).to_be_visible()
        compute(page)
        assert orders(page) == [["Z-1", "B", "sell", 240], ["Z-1", "A", "buy", 120]]


def test_files_add_up_and_their_settings_stay_in_view(browser, server, client):
    jobs, datasets = client.get("/v1/jobs").json(), client.get("/v1/datasets").json()
    with visit(browser, server, refusals=1, viewport=PHONE) as page:
        drop(page, "stocks.csv", (100 * RETURNS.iloc[:, :3]).round(2))
        expect(page.get_by_role("alert")).to_contain_text("percent")
        expect(page.locator("#unread-unit")).to_be_in_viewport()
        page.locator("#unread").get_by_role("button", name="percent").click()
        expect(page.locator("#read")).to_contain_text("read as percent returns")
        page.get_by_text("Dates and assets").click()
        fill(page, end="2020-02")
        page.get_by_text("Dates and assets").click()
        drop(page, "bonds.csv", (100 * RETURNS.iloc[12:, 5:7]).round(2))
        expect(page.locator("#read")).to_contain_text("5 assets and 302 monthly periods")
        expect(page.locator(".files li").last).to_contain_text("2 columns, 1996-01-31 to 2024-12-31")
        expect(page.locator("#inherited")).to_contain_text("To: 2020-02-29")
        page.get_by_role("button", name="Remove stocks.csv").click()
        page.locator("#inherited").get_by_role("button", name="Remove the setting To").click()
        expect(page.locator("#read")).to_contain_text("2 assets and 348 monthly periods")

        page.get_by_text("More limits").click()
        fill(page, max_turnover="0.03-")
        page.get_by_text("More limits").click()
        page.get_by_role("button", name="Compute").click()
        expect(page.locator("#refused")).to_contain_text("“0.03-” is not a number")
        expect(page.locator("#refused-max_turnover")).to_be_in_viewport()
    for route, before in {"jobs": jobs, "datasets": datasets}.items():
        assert {one["id"] for one in client.get(f"/v1/{route}").json()[route]} <= {
            one["id"] for one in before[route]
        }


def test_with_a_key_the_other_questions_are_answered_on_a_phone(browser, keyed_server, tmp_path):
    def sign_in(key):
        page.get_by_label("API key").fill(key)
        page.get_by_role("button", name="Use this key").click()

    with visit(browser, keyed_server, refusals=1, viewport=PHONE) as page:
        sign_in("not-the-key")
        expect(page.get_by_role("alert")).to_contain_text("does not know that key")
        sign_in(keyed_server.key)
        page.locator("#strategy").select_option("min-c")
        page.get_by_role("button", name="sample").click()
        for kind in ("instruments", "frontiers", "backtests"):
            page.locator(f"[name=question][value={kind}]").check()
            report = compute(page)
            expect(report.locator("h1")).to_be_visible()
            assert json.loads(saved(page, "JSON"))["kind"] == kind
            for root in (page.locator("html"), report.locator("html")):
                assert root.evaluate("root => root.scrollWidth") <= PHONE["width"]
        assert (
            report.locator("img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        )
        assert keyed_server.key not in page.locator("#curl").text_content()
        assert by_curl(page, tmp_path, TANGENCY_API_KEY=keyed_server.key) == saved(page, "JSON")
        page.get_by_role("button", name="forget the key").click()
        page.reload()
        expect(page.get_by_label("API key")).to_be_visible()
        assert keyed_server.key not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_job_is_followed_over_a_reload_and_a_cut_and_can_be_cancelled(
    browser, server, client, long_history
):
    with visit(browser, server, refusals=None) as page:
        page.locator("#files").set_input_files(long_history)
        page.get_by_role("radio", name="Backtest").check()
        page.locator("#strategy").select_option("paper")
        page.get_by_role("button", name="Compute").click()
        page.wait_for_url(re.compile("#job="))
        page.reload()
        expect(page.locator("progress")).to_be_visible()
        page.route("**/v1/jobs/*", lambda route: route.abort())
        expect(page.locator("#status")).to_contain_text("trying again")
        page.unroute_all()
        expect(page.locator("#status")).not_to_contain_text("trying again")
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#status")).to_have_text("Cancelled.")
        expect(page.locator("#recent li").first).to_contain_text(re.compile("paper on long.csv.*cancelled"))
        assert client.get(f"/v1/jobs/{page.url.partition('=')[2]}").json()["status"] == "cancelled"


def test_the_docs_run_an_example_and_offer_a_large_result_as_a_file(browser, server):
    with visit(browser, server) as page:
        page.goto(f"{server.url}/docs")
        page.locator(".opblock-summary-control", has_text="/v1/weights").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("Stocks")
        page.route("**/v1/weights", lambda route: route.fulfill(json=list(range(100_000))))
        page.get_by_role("button", name="Execute").click()
        expect(page.get_by_role("link", name="Download file")).to_be_visible()


# A field, what was typed into it, and what is sent; None if it is refused.
TYPED = [
    *(("risk_free_annual", text, 0.005) for text in ("0.5%", "0.5", " 0,5 % ", ".5")),
    *(("risk_free_annual", text, None) for text in ("0.03-", "3%%", "1.2.3", "three", "%", "500", "1e999")),
    ("risk_free_annual", "0.07", 0.0007),
    ("cost_bps", "0.5%", None),
    ("max_assets", "2.5", None),
    ("cash", "-25,000.50", -25000.5),
    ("start", "2020", "2020-01-01"),
    ("end", "2020", "2020-12-31"),
    *(("end", text, None) for text in ("2021-02-29", "2021-13", "1/2/2021")),
    ("exclude", 'A, "B, Inc.",STXE 600,', ["A", "B, Inc.", "STXE 600"]),
    ("current_weights", "Name;Weight\nA;12,5\nSTXE 600,40%\nCash 47.5\n", {"A": 0.125, "STXE 600": 0.4}),
    *(
        ("current_weights", text, None)
        for text in ("A 0.6\nB 0.4", "A 60\nA 40", "A 60\nSTXE 600", "A\t6O\nB\t40")
    ),
    ("positions", "A,1,200\nOld fund 2030\t-5", {"A": 1200, "Old fund 2030": -5}),
    ("views", [{"asset": "A", "over": "A", "by": "2"}], None),
    ("views", [{"asset": "A"}], None),
]


def test_what_is_typed_is_sent_as_meant_to_fields_that_exist(browser, server):
    script = """async typed => {
        const { HISTORY_FIELDS } = await import("/static/page/form/history-fields.js");
        const { QUESTIONS, QUESTION_FIELDS } = await import("/static/page/form/question-fields.js");
        const { parsed } = await import("/static/page/form/request.js");
        const fields = [...HISTORY_FIELDS, ...QUESTION_FIELDS];
        const sent = ([name, text]) =>
            parsed(fields.find(field => field.name === name), { [name]: text }, new Set(["A", "STXE 600"])).value;
        const places = fields.flatMap(({ name, place, kinds = Object.keys(QUESTIONS) }) =>
            place ? kinds.map(kind => [kind, place, name]) : []);
        return [typed.map(sent), places];
    }"""
    with visit(browser, server) as page:
        sent, places = page.evaluate(script, [list(case) for case in TYPED])
    assert [(name, text, value) for (name, text, _), value in zip(TYPED, sent, strict=True)] == TYPED
    assert {kind for kind, _, _ in places} == set(REQUESTS)
    models = {"history": History, "constraints": Constraints, "query": FileOptions}
    assert [one for one in places if one[2] not in models.get(one[1], REQUESTS[one[0]]).model_fields] == []
