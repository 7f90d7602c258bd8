"""The pictures. No name is drawn in one: legends are HTML, so any script or `$` in a name stays text.

Each is drawn at about a phone's width, and a wide screen shows two abreast.
"""

import threading
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from tangency.arrays import Floats, Ints
from tangency.backtesting.simulator import drawdowns, log_wealth
from tangency.summary import Json
from tangency.summary.evidence import Evidence
from tangency.summary.words import counted

INK, MUTED, FAINT = "#1c2430", "#5b6675", "#c3cad4"
COLOURS = ("#1f66c1", "#e07b00", "#12936a", "#c2418f", "#7a5bd0", "#58b4e6", "#c9a800", "#8c5a3c", "#d6453d")
MOST_HIGHLIGHTED = 3
RUIN_DEPTH = 0.5  # powers of ten below the lowest wealth
MOST_POINTS = 600  # along a curve, which is about 450 pixels wide
MOST_REFITS = 300  # along a stack
STYLE = {
    "figure.figsize": (4.6, 3.0),
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e9ecf0",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "svg.hashsalt": "tangency",  # or ids are random, and one result gives different files
}

_drawing = threading.Lock()  # matplotlib's style and caches belong to the whole process

Steps = NDArray[Any]  # dates or numbers


@dataclass(frozen=True)
class Chart:
    image: str  # a data URL
    legend: Sequence[tuple[str, str]] = ()  # names and colours


def wealth_and_drawdown(backtest: Json, evidence: Evidence) -> tuple[Chart, Chart]:
    steps, risk_free = _scored_steps(backtest), np.array(backtest["risk_free"] or 0.0)
    logs = {
        one["name"]: np.append(0, log_wealth(np.array(one["returns"]), risk_free))
        for one in backtest["strategies"]
    }
    # The strategy that was asked about, and the best of the rest.
    notable = [*dict.fromkeys(one.name for one in evidence.rivals[:1] + evidence.ranked())][:MOST_HIGHLIGHTED]
    colours = dict(zip(notable, COLOURS, strict=False)) | {evidence.benchmark.name: INK}
    others = len(logs) - len(colours)
    legend = [*colours.items(), *([(counted(others, "other"), FAINT)] if others else [])]
    layers = dict.fromkeys(notable, 3) | {evidence.benchmark.name: 4} | dict.fromkeys(notable[:1], 5)

    def curve(axes: Axes, name: str, values: Floats) -> None:
        kept, width = _turning_points(values, MOST_POINTS), 1.2 if name in colours else 0.7
        axes.plot(
            steps[kept], values[kept], color=colours.get(name, FAINT), zorder=layers.get(name, 2), lw=width
        )

    def wealth(axes: Axes) -> None:
        powers = {name: values[np.isfinite(values)] / np.log(10) for name, values in logs.items()}
        floor = min(values.min() for values in powers.values()) - RUIN_DEPTH
        for name, values in powers.items():
            if len(values) < len(steps):  # 0 is off a log scale, but the fall to it must show
                axes.plot(steps[len(values)], floor, "x", color=colours.get(name, MUTED), mew=2, zorder=6)
                values = np.append(values, floor)
            curve(axes, name, values)
        _time_axis(axes, steps)
        _wealth_axis(axes)

    def drawdown(axes: Axes) -> None:
        for name, values in logs.items():
            curve(axes, name, -drawdowns(values))
        _time_axis(axes, steps)
        axes.yaxis.set_major_formatter(_as_percent)

    return Chart(_image(wealth), legend), Chart(_image(drawdown), legend)


def over_refits(strategy: Json, field: str) -> Chart:
    """Its `weights` or `coefficients` at each refit."""
    gross = np.array([sum(map(abs, refit[field].values())) for refit in strategy["refits"]])
    refits = [strategy["refits"][place] for place in _turning_points(gross, MOST_REFITS)]
    if refits[0]["as_of"]:
        steps: Steps = np.array([refit["as_of"] for refit in refits], "datetime64[D]")
    else:
        steps = np.array([refit["period"] for refit in refits])
    return _stack(steps, [refit[field] for refit in refits], lambda axes: _time_axis(axes, steps))


def along_frontier(result: Json) -> Chart:
    def label(axes: Axes) -> None:
        axes.set_xlabel("Point, from the least risk to the most return")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    holdings = [point["weights"] for point in result["resampled"]]
    return _stack(np.arange(len(holdings)), holdings, label)


def frontiers(result: Json) -> Chart:
    marks = [("Sample", result["sample"], MUTED, ".--"), ("Resampled", result["resampled"], COLOURS[0], ".-")]
    if result["portfolio"]:
        marks.append(("Your portfolio", [result["portfolio"]], COLOURS[1], "D"))

    def draw(axes: Axes) -> None:
        for _, points, colour, style in marks:
            risks, means = (
                [point[name] for point in points] for name in ("volatility_annual", "mean_annual")
            )
            axes.plot(risks, means, style, color=colour, lw=1.2)
        axes.set(xlabel="Volatility a year", ylabel="Excess return a year")
        axes.xaxis.set_major_formatter(_as_percent)
        axes.yaxis.set_major_formatter(_as_percent)

    return Chart(_image(draw), [(name, colour) for name, _, colour, _ in marks])


def surface(tuning: Json) -> Chart | None:
    grid = tuning["surface"]
    scores = np.array(grid["cv_cer"], float)
    if np.isnan(scores).all():
        return None

    def draw(axes: Axes) -> None:
        # A few terrible points would leave all the good ones the same colour.
        floor = np.nanquantile(scores, 0.1)
        image = axes.imshow(scores, origin="lower", aspect="auto", interpolation="none", vmin=floor)
        for axis, values in ((axes.xaxis, grid["lambda_shares"]), (axes.yaxis, grid["alphas"])):
            places = _evenly(len(values), 5)
            axis.set_ticks(places, [f"{values[place]:.2g}" for place in places])
        axes.set(xlabel="Penalty, as a share of the largest", ylabel="Alpha, the lasso's share")
        axes.grid(False)
        axes.figure.colorbar(image, format=FuncFormatter(_as_percent), extend="min")

    return Chart(_image(draw))


def _stack(steps: Steps, holdings: Sequence[Mapping[str, float]], label: Callable[[Axes], None]) -> Chart:
    """Long above zero and short below. What is too small for a colour of its own is summed on each side."""
    names = list(holdings[0])
    values = np.array([[holding[name] for holding in holdings] for name in names])
    sizes = np.abs(values).mean(axis=1)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    named, rest = order[: len(COLOURS)], order[len(COLOURS) :]
    legend = [(names[place], colour) for place, colour in zip(named, COLOURS, strict=False)]

    def draw(axes: Axes) -> None:
        for side in (np.maximum(values, 0), np.minimum(values, 0)):
            if side.any():
                bands = [*side[named], side[rest].sum(axis=0)]
                axes.stackplot(steps, bands, colors=[*COLOURS[: len(named)], FAINT], lw=0)
        axes.axhline(0, color=INK, lw=0.6)
        axes.yaxis.set_major_formatter(_as_percent)
        axes.margins(x=0)
        label(axes)

    return Chart(_image(draw), [*legend, *([(counted(len(rest), "other"), FAINT)] if len(rest) else [])])


def _image(draw: Callable[[Axes], None]) -> str:
    picture = BytesIO()
    with _drawing, matplotlib.style.context(["default", STYLE]):
        figure = Figure(layout="constrained")
        draw(figure.subplots())
        figure.savefig(picture, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}"


def _scored_steps(backtest: Json) -> Steps:
    """The start of the first scored period, and the end of each."""
    if not backtest["dates"]:
        last = backtest["history"]["periods"]
        return np.arange(last - len(backtest["strategies"][0]["returns"]), last + 1)
    dates = np.array(backtest["dates"], "datetime64[D]")
    return np.append(dates[0] - np.diff(dates).min(), dates)


def _time_axis(axes: Axes, steps: Steps) -> None:
    axes.margins(x=0)
    if steps.dtype.kind == "M":
        locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        axes.set_xlabel("Period")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _wealth_axis(axes: Axes) -> None:
    """Label an axis of logarithms with wealth itself, which may be too large for a float."""
    low, high = axes.get_ylim()
    if high - low < 1:
        ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(10**low, 10**high))
        powers = np.log10(ticks[ticks > 0])
    elif high - low < 3:
        powers = (np.arange(-3, 4)[:, None] + np.log10([1, 2, 5])).ravel()
    else:
        powers = np.array(MaxNLocator(6, integer=True).tick_values(low, high))
    powers = powers[(low <= powers) & (powers <= high)]
    axes.set_yticks(powers, [f"{10**power:,g}" if abs(power) < 5 else f"1e{power:.0f}" for power in powers])


def _as_percent(share: float, _: float) -> str:
    return f"{round(100 * share, 10):z,g}%"


def _turning_points(values: Floats, most: int) -> Ints:
    """The ends, and the lowest and highest of each stretch, so that thinning hides no crash or spike."""
    if len(values) <= most:
        return np.arange(len(values))
    stretches = pairwise(np.linspace(0, len(values), most // 2 + 1).astype(int).tolist())
    extremes = [
        (start + values[start:stop].argmin(), start + values[start:stop].argmax())
        for start, stop in stretches
    ]
    return np.union1d(extremes, [0, len(values) - 1])


def _evenly(count: int, most: int) -> list[int]:
    return [round(place) for place in np.linspace(0, count - 1, min(count, most))]
