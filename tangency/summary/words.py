"""Numbers and users' names, as a person reads them."""

import re
from collections.abc import Sequence

from tangency.summary import Json

MISSING = "n/a"
HUGE = 1e9
MOST_NAMES = 4
OTHER_COSTS = ("cost_bps_by_asset", "impact_by_asset", "borrow_bps", "financing_bps")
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


def share(value: float | None, sign: str = "") -> str:
    """A weight or a trade, with more places where two would show it as 0."""
    if value is None:
        return MISSING
    places = next((places for places in range(2, 7) if round(100 * value, places)), 2)
    return sign * (round(100 * value, places) > 0) + percent(value, places)


def amount(value: float | None) -> str:
    """A multiple of capital, to about three figures."""
    return number(value, 2 if value is None or value < 10 else 1 if value < 100 else 0)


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
    return joined(shown)


def is_charged(result: Json) -> bool:
    return any(result["settings"].get(name) for name in ("cost_bps", *OTHER_COSTS))


def costs(backtest: Json) -> str:
    return "after costs" if is_charged(backtest) else "before costs"


def cadence(backtest: Json) -> str:
    """When a backtest traded."""
    settings, history = backtest["settings"], backtest["history"]
    every = settings.get("refit_on") or periods(settings["refit_every"], history).removeprefix("1 ")
    lag = f", traded {periods(settings['lag'], history)} later" if settings.get("lag") else ""
    band = settings.get("rebalance_band")
    return f"a refit every {every}{lag}" + (f", if a weight was off by over {100 * band:g}%" if band else "")


def scope(result: Json) -> str:
    """What a result was computed from, and under which limits."""
    history, settings = result["history"], result["settings"]
    limits = [
        limit(name, value)
        for name, value in (settings["constraints"] or {}).items()
        if (value or type(value) is float) and name != "cvar_level"
    ]
    source = _source(result) if history["periods"] else "on your own estimates, with no history"
    return f"{counted(history['assets'], 'asset')}, {source}. Constraints: {', '.join(limits) or 'none'}."


def limit(name: str, value: object) -> str:
    """A constraint and its size."""
    name = name.replace("_", " ")
    if isinstance(value, list | dict):
        return f"{name} ({len(value)})"
    return name if value is True else f"{name} {f'{100 * value:g}%' if isinstance(value, float) else value}"


def _source(result: Json) -> str:
    history, settings, is_backtest = result["history"], result["settings"], result["kind"] == "backtests"
    span = f" from {history['start']} to {history['end']}" if history["start"] else ""
    read_as = history["kind"].replace("_", " ")
    if history["kind"] != "prices":
        read_as = f"{history['unit']} {read_as}"
    whole = f"{periods(history['periods'], history)}{span}, read as {read_as}"
    specs = settings.get("strategies") or [settings.get("strategy") or settings]
    streams = {spec["window"] for spec in specs if spec.get("instruments") == "assets"}
    windows = {window(spec) or history["periods"] for spec in specs if spec.get("instruments") != "assets"}
    if not streams and windows == {history["periods"]}:
        return f"estimated on {whole}"
    uses = []
    if streams:
        past = "all periods before each refit" if is_backtest else "the whole history"
        uses.append(f"mixed as streams on {past}, with risk from {_lengths(streams, history)}")
    if windows:
        uses.append(f"estimated on {_lengths(windows, history)}")
    return f"{'; other strategies are '.join(uses)}. The history has {whole}"


def _lengths(windows: set[int], history: Json) -> str:
    start = f"windows of {min(windows):,} to " if len(windows) > 1 else "a window of "
    return start + periods(max(windows), history)


def window(spec: Json) -> int | None:
    """The periods that a strategy estimates from, unless it uses all."""
    if spec.get("instruments") == "assets":  # its window is only the past that a stream must have
        return None
    lengths = [spec.get("window"), (spec.get("base") or spec).get("lookback")]
    return min(filter(None, lengths), default=None)


def joined(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
