"""The service under a path prefix, behind a real nginx that ends TLS and is set up as the manual says."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tests.running import ROOT, Server, eventually
from tests.service.calls import ASYNC, CSV, PATIENT, quick
from tests.service.test_page import CHROMIUM, browser, by_curl, compute, saved, visit  # noqa: F401

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
KEY = "the-key-behind-the-proxy"
PREFIX = "/tangency"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}
"""
CERTIFY = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
)

pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


@pytest.fixture(scope="module")
def behind(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("behind"), 1, api_keys=f"user:{KEY}", path_prefix=PREFIX) as server:
        yield server


@pytest.fixture(scope="module")
def proxy(behind):
    """A client of the proxy, at its origin."""
    folder = behind.folder
    location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.DOTALL)[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    location = location.replace("http://127.0.0.1:8000", behind.url)
    (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, location=location))
    subprocess.run(CERTIFY.split(), cwd=folder, check=True, capture_output=True)
    options = {
        "verify": ssl.create_default_context(cafile=folder / "cert.pem"),
        "trust_env": False,
        "timeout": 150,
    }
    with (
        subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx,
        httpx.Client(
            base_url=f"https://127.0.0.1:{port}", headers={"Authorization": f"Bearer {KEY}"}, **options
        ) as client,
    ):

        def answers():
            with suppress(httpx.ConnectError):
                return client.get(f"{PREFIX}/healthz").is_success

        try:
            eventually(answers)
            yield client
        finally:
            nginx.terminate()


def test_every_link_leads_back_through_the_proxy(proxy):
    accepted = proxy.post(f"{PREFIX}/v1/weights/", json=quick(), headers=ASYNC)
    links = accepted.json()["links"]
    result = proxy.get(links["result"], headers=PATIENT)
    stored = proxy.post(f"{PREFIX}/v1/datasets", content=CSV)
    paths = [
        *(links[name] for name in ("self", "events", "report")),
        accepted.headers["location"],
        result.headers["content-location"],
        stored.headers["location"],
        *(proxy.get(f"{PREFIX}/v1/{listed}?limit=1").json()["next"] for listed in ("jobs", "datasets")),
    ]
    assert [proxy.get(path).status_code for path in paths] == len(paths) * [200]
    assert proxy.post(links["cancel"]).json()["links"] == links


def test_progress_is_not_held_back(proxy, long_history):
    job = proxy.post(
        f"{PREFIX}/v1/backtests?strategies=paper&factors=A00",
        content=long_history.read_bytes(),
        headers=ASYNC,
    ).json()
    statuses = []
    with proxy.stream("GET", job["links"]["events"]) as stream:
        for line in filter(None, stream.iter_lines()):
            statuses.append(json.loads(line.removeprefix("data:"))["status"])
            proxy.post(job["links"]["cancel"])  # too late, had the first event waited for the last
    assert statuses[-1] == "cancelled"


def test_the_page_and_the_docs_find_their_files_without_a_key(proxy):
    stranger = {"Authorization": ""}
    for page, count in {"/": 4, "/docs": 5}.items():
        paths = re.findall(r"""["'](/[\w./-]+)["']""", proxy.get(PREFIX + page, headers=stranger).text)
        assert [proxy.get(path, headers=stranger).status_code for path in paths] == count * [200]
    assert proxy.get(f"{PREFIX}/openapi.json").json()["servers"] == [{"url": PREFIX}]
    assert proxy.get(f"{PREFIX}/v1/jobs", headers=stranger).status_code == 401


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH or in TANGENCY_TEST_CHROMIUM")
def test_the_page_gives_a_report_and_a_curl_line(browser, proxy, behind):  # noqa: F811
    site = SimpleNamespace(url=str(proxy.base_url.join(PREFIX)), key=KEY)
    with visit(browser, site, ignore_https_errors=True) as page:
        page.get_by_label("API key").fill(KEY)
        page.get_by_role("button", name="Use this key").click()
        page.locator("#strategy").select_option("min-c")
        page.get_by_role("button", name="sample").click()
        expect(compute(page).locator("h1")).to_contain_text("min-c")
        assert by_curl(page, behind.folder, TANGENCY_API_KEY=KEY, CURL_CA_BUNDLE="cert.pem") == saved(
            page, "JSON"
        )


def test_the_prefix_may_be_left_on_and_only_a_trusted_proxy_names_the_caller(behind):
    for address, path, logged in [("127.0.0.1", PREFIX, "192.0.2.7"), ("127.0.0.2", "", "127.0.0.2")]:
        with behind.client(KEY, transport=httpx.HTTPTransport(local_address=address)) as client:
            answer = client.get(f"{path}/v1/jobs", headers={"X-Forwarded-For": "192.0.2.7"})
        line = eventually(lambda: re.search(f".*{answer.headers['x-request-id']}.*", behind.log))  # noqa: B023
        assert (answer.status_code, json.loads(line[0])["client"]) == (200, logged)
