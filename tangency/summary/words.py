"""Numbers and users' names, as a person reads them."""

import re
from collections.abc import Sequence

from tangency.summary import Json

MISSING = "n/a"
HUGE = 1e6
MOST_NAMES = 4
PERIOD_NAMES = {1: "year", 4: "quarter", 12: "month", 52: "week", 252: "day", 365: "day"}

# Characters that command a terminal, start a line, or reverse the text that follows them.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float | None, places: int = 2) -> str:
    if value is None:
        return MISSING
    return f"{value:z,.{places}f}" if abs(value) < HUGE else f"{value:.1e}"


def percent(value: float | None, places: int = 1) -> str:
    return MISSING if value is None else f"{number(100 * value, places)}%"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.0005 else number(value, 3)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def periods(count: int, history: Json) -> str:
    return counted(count, PERIOD_NAMES.get(history["periods_per_year"], "period"))


def quoted(*names: str) -> str:
    shown = [f"“{name}”" for name in names]
    if len(shown) > MOST_NAMES:
        shown[MOST_NAMES - 1 :] = [f"{len(shown) - MOST_NAMES + 1} others"]
    return _joined(shown)


def costs(backtest: Json) -> str:
    return "after costs" if backtest["settings"]["cost_bps"] else "before costs"


def scope(result: Json) -> str:
    """What a result was computed from, and under which limits."""
    history = result["history"]
    span = f", {history['start']} to {history['end']}" if history["start"] else ""
    read_as = history["kind"].replace("_", " ")
    if history["kind"] != "prices":
        read_as = f"{history['unit']} {read_as}"
    return (
        f"{counted(history['assets'], 'asset')} over {periods(history['periods'], history)}{span}, "
        f"read as {read_as}. Constraints: {_constraints(result['settings']['constraints'] or {})}."
    )


def _constraints(constraints: Json) -> str:
    shown = []
    for name, value in constraints.items():
        if value is True:
            shown.append(name)
        elif isinstance(value, float):
            shown.append(f"{name} {100 * value:g}%")
        elif value:
            shown.append(f"{name} ({len(value)})")
    return ", ".join(shown).replace("_", " ") or "none"


def _joined(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
