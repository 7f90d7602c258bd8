"""The templates, in which every value is text."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from service.report import POLICY
from tangency.summary import words


def _as_text(value: object) -> object:
    return words.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


TEMPLATES = Environment(
    loader=PackageLoader("service.report"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(policy=POLICY, words=words)
