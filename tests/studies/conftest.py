import runpy
import sys

import pandas as pd
import pytest


class Output:
    def __init__(self, folder):
        self.folder, self.text = folder, (folder / "report.md").read_text()

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv", index_col=0)

    def plots(self):
        """The names of the plots that the report shows and that are PNG files."""
        shown = (path for path in self.folder.glob("*.png") if f"]({path.name})" in self.text)
        return {path.stem for path in shown if path.read_bytes().startswith(b"\x89PNG")}


@pytest.fixture(scope="session")
def study(server, tmp_path_factory):
    """Runs `python -m studies.<name>` in this process. A failure raises SystemExit with its message."""

    def run(name, source, **options):
        out = tmp_path_factory.mktemp("out")
        flags = [
            f"--{option.replace('_', '-')}" + ("" if value is True else f"={value}")
            for option, value in {"out": out, "url": server.url, **options}.items()
        ]
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "argv", [name, str(source), *flags])
            runpy.run_module(f"studies.{name}", run_name="__main__")
        if ended.value.code:
            raise ended.value
        return Output(out)

    return run
