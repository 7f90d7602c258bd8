"""The first page: static files that call the public API. They need no build, and no other site."""

from pathlib import Path

from service.sample import SAMPLE

FOLDER = Path(__file__).parent
FILES = {
    "base.css": FOLDER.with_name("report") / "templates" / "base.css",
    "sample.csv": SAMPLE,
    **{file.name: file for file in FOLDER.iterdir() if file.suffix in (".css", ".js")},
}

# The report is shown in a frame that inherits this policy, and it needs its own styles and pictures.
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def page(keyed: bool, prefix: str) -> str:
    """The HTML. It asks for a key only if the service has keys."""
    return (
        (FOLDER / "index.html")
        .read_text(encoding="utf-8")
        .replace("{unless keyed}", "" if keyed else "hidden")
        .replace("{prefix}", prefix)
    )
