"""The manual's pages and examples, and the files that those need.

A `text` block straight after an example is what it prints. To rewrite those: python -m tests.manual [PAGE...]
"""

import io
import os
import re
import subprocess
import sys
import warnings
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import xlsxwriter

import tangency
from tests.asking import market
from tests.running import ROOT, Server, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
# Other shell examples install the product, or administer Docker and Redis.
USES_PRODUCT = re.compile(r"^(curl|(\.venv/bin/)?tangency) ", re.MULTILINE)
NUMBER = re.compile(r"(-?\d[\d,]*\.\d+)")
VARIABLES = {"COLUMNS": "100", "no_proxy": "*"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def examples(page):
    found = EXAMPLE.finditer(page.read_text())
    return [one for one in found if one["language"] == "python" or USES_PRODUCT.search(one["code"])]


def run_examples(page, folder, server):
    """Each example with what it printed. One may use the variables and the files of those before it."""
    write_example_files(folder)
    (folder / "service").symlink_to(ROOT / "service")
    variables = {}
    for example in examples(page):
        code = re.sub(r"(http://)?localhost:8000", server.url, example["code"])
        if example["language"] == "python":
            yield example, _run_python(compile(code, page.name, "exec"), variables, folder)
        else:
            yield example, _run_shell(code, folder, server)


def agree(shown, printed):
    """Whether two outputs differ only in spacing and in rounding, which may differ between machines."""
    first, second = (NUMBER.split(re.sub(r"-{4,}", "", text)) for text in (shown, printed))
    if [text.split() for text in first[::2]] != [text.split() for text in second[::2]]:
        return False
    return all(
        abs(float(one.replace(",", "")) - float(other.replace(",", "")))
        <= max(1.5 * 10.0 ** -len(one.partition(".")[2]), 1e-7)
        for one, other in zip(first[1::2], second[1::2], strict=True)
    )


def _run_python(code, variables, folder):
    with (
        chdir(folder),
        mock.patch.dict(os.environ, VARIABLES),
        warnings.catch_warnings(action="ignore", category=tangency.TangencyWarning),
        redirect_stdout(io.StringIO()) as printed,
    ):
        exec(code, variables)
    return printed.getvalue()


def _run_shell(script, folder, server):
    if re.search(r"\bID\b", script):
        with server.client() as client:
            stored = client.post("/v1/datasets?kind=prices", content=(folder / "prices.csv").read_bytes())
        script = re.sub(r"\bID\b", stored.json()["id"], script)
    patience = "" if "Prefer" in script else '-H "Prefer: wait=120"'  # a busy machine must not answer 202
    strict = f'set -e; curl() {{ command curl --fail-with-body --silent {patience} "$@"; }}\n'
    variables = environment() | VARIABLES | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["bash", "-c", strict + script.replace(".venv/bin/", "")]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, script + done.stdout[-2000:] + done.stderr
    assert done.stdout, script
    return done.stdout


def write_example_files(folder):
    """Made-up files with the names that the examples use."""
    returns = market(480, 4).rename_axis("Date")
    prices = (100 * (1 + returns).cumprod()).set_axis(["AAPL", "MSFT", "KO", "PG"], axis=1)
    returns.to_csv(folder / "returns.csv")
    (100 * returns).to_csv(folder / "percent.csv")
    prices[:-1].to_csv(folder / "prices.csv")
    prices[-1:].to_csv(folder / "today.csv")
    rows = ["a-17,AAPL,310,", "a-17,Cash,25000,", "b-02,OLDCO,50,12.40", "b-02,KO,2000,"]
    (folder / "positions.csv").write_text("\n".join(["Account,Symbol,Quantity,Price", *rows]))
    for ticker in ("AAPL", "MSFT"):
        prices[ticker].rename("Close").to_csv(folder / f"{ticker}.csv")
    titled = "Made-up industries\n\n" + (100 * returns).rename_axis("").to_csv(
        date_format="%Y%m", float_format="%7.2f"
    )
    (folder / "10_Industry_Portfolios.csv").write_text(titled)
    factors = (100 * market(480, 3, seed=1)).set_axis(["Mkt-RF", "SMB", "HML"], axis=1).rename_axis("")
    factors["RF"] = [0.1 + month / 2000 for month in range(480)]
    factors.to_csv(folder / "F-F_Research_Data_Factors.csv", date_format="%Y%m", float_format="%7.2f")
    with xlsxwriter.Workbook(folder / "returns.xlsx") as book:
        sheet = book.add_worksheet("Net")
        for number, row in enumerate(
            [["Date", *returns], *returns.reset_index().astype({"Date": str}).to_numpy()]
        ):
            sheet.write_row(number, 0, row)


def rewrite_outputs(page, server):
    with TemporaryDirectory() as folder:
        outputs = list(run_examples(page, Path(folder), server))
    text = page.read_text()
    for example, printed in reversed(outputs):
        if example["shown"] is not None and not agree(example["shown"], printed):
            lines = "".join(f"{line.rstrip()}\n" for line in printed.splitlines())
            text = text[: example.start("shown")] + lines + text[example.end("shown") :]
    if text != page.read_text():
        page.write_text(text)
        print(f"Rewrote {page.name}. Check that its sentences still fit its outputs.")


if __name__ == "__main__":
    with TemporaryDirectory() as data, Server(data, workers=1) as running:
        for chosen in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
            if any(one["shown"] is not None for one in examples(chosen)):
                rewrite_outputs(chosen, running)
