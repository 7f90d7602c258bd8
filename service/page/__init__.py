"""The first page: static files that call the public API. They need no build, and no other site.

`form/` turns what was typed into a request, `views/` draws the state, and the modules here change it.
"""

from pathlib import Path

from service.sample import SAMPLE

FOLDER = Path(__file__).parent
FILES = {
    "base.css": FOLDER.with_name("report") / "templates" / "base.css",
    "sample.csv": SAMPLE,
    **{
        file.relative_to(FOLDER).as_posix(): file
        for file in FOLDER.rglob("*")
        if file.suffix in (".css", ".js")
    },
}

# The report is shown in a frame that inherits this policy, and it needs its own styles and pictures.
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def page(keyed: bool, prefix: str) -> str:
    """The HTML. It asks for a key only if the service has keys."""
    return _html("index.html", prefix).replace("{keyed}", "data-keyed" if keyed else "")


def docs(prefix: str) -> str:
    return _html("docs.html", prefix)


def _html(name: str, prefix: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8").replace("{prefix}", prefix)
