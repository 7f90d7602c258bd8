"""The report: one HTML file that needs nothing else."""

import json
from typing import Any

from pydantic_core import from_json

from service.report import charts
from service.report.templating import TEMPLATES
from tangency.summary import orders, performance, portfolio, strategies, tables
from tangency.summary.evidence import Evidence
from tangency.summary.verdict import verdict

HELPERS = {
    "charts": charts,
    "orders": orders,
    "performance": performance,
    "portfolio": portfolio,
    "strategies": strategies,
    "tables": tables,
    "Evidence": Evidence,
}
LONGEST_SETTING = 100  # items of a list or object; an external model's weights may run to millions


def render_report(result: bytes) -> bytes:
    """The same result gives the same file. Any thread may call this."""
    parsed = from_json(result)
    template = TEMPLATES.get_template(f"{parsed['kind']}.html")
    settings = json.dumps(_abridged(parsed["settings"]), indent=2, ensure_ascii=False).split("\n")
    return template.render(HELPERS, result=parsed, verdict=verdict(parsed), settings=settings).encode()


def _abridged(setting: Any) -> Any:
    if isinstance(setting, list | dict) and len(setting) > LONGEST_SETTING:
        return f"({len(setting):,} items)"
    if isinstance(setting, dict):
        return {name: _abridged(value) for name, value in setting.items() if value is not None}
    return [_abridged(item) for item in setting] if isinstance(setting, list) else setting
