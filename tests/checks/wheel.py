"""python -m tests.checks.wheel: a wheel, installed away from the checkout, runs the manual's Python examples."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from service.sample import SAMPLE
from tests.manual import PAGES, examples, write_example_files
from tests.running import ROOT, Server

WITHOUT_PANDAS = """
import importlib.util, sys, tangency
assert tangency.__file__.startswith(sys.prefix) and not importlib.util.find_spec("pandas")
print(tangency.weights("returns.csv", strategy="min").weights)
"""


def check(folder: Path) -> None:
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "TANGENCY_"))
    }
    run = partial(subprocess.run, check=True, cwd=folder, env=variables | {"no_proxy": "*"})
    python = folder / "venv/bin/python"
    install = [python, "-m", "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt"]
    write_example_files(folder)
    (folder / "service").mkdir()
    shutil.copy(SAMPLE, folder / "service")
    run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT])
    run([sys.executable, "-m", "venv", "venv"])
    run([*install, *folder.glob("*.whl")])
    run([python, "-c", WITHOUT_PANDAS])
    run([folder / "venv/bin/tangency", "weights", "returns.csv", "--strategy=min"])
    run([*install, "pandas"])
    with Server(folder / "server") as server:
        pages = [[one["code"] for one in examples(page) if one["language"] == "python"] for page in PAGES]
        for script in map("\n".join, filter(None, pages)):
            run([python, "-P", "-c", re.sub(r"(http://)?localhost:8000", server.url, script)])
    print(f"The wheel runs the manual's {sum(map(len, pages))} Python examples.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name))
