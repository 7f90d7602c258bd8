"""What the charts share: their style, their axes, and turning one into an image.

No name is drawn in a chart: legends are HTML, so any script or `$` in a name stays text.
Each is drawn at about a phone's width, and a wide screen shows two abreast.
"""

import threading
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from tangency.arrays import Floats, Ints

INK, MUTED, FAINT = "#1c2430", "#5b6675", "#c3cad4"
COLOURS = ("#1f66c1", "#e07b00", "#12936a", "#c2418f", "#7a5bd0", "#58b4e6", "#c9a800", "#8c5a3c", "#d6453d")
MOST_POINTS = 600  # along a curve, which is about 450 pixels wide
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
STYLE = {
    "figure.figsize": (4.6, 3.0),
    "savefig.dpi": 300,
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
    remark: str = ""  # what this picture alone needs said


def image(draw: Callable[[Axes], None]) -> str:
    picture = BytesIO()
    with _drawing, matplotlib.style.context(["default", STYLE]):
        figure = Figure(layout="constrained")
        draw(figure.subplots())
        figure.savefig(picture, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}"


def time_axis(axes: Axes, steps: Steps) -> None:
    axes.margins(x=0)
    if steps.dtype.kind == "M":
        locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        axes.set_xlabel("Period")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def wealth_axis(axes: Axes) -> None:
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
    labels = [
        _plain(10**power) if abs(power) < 7 else "10" + f"{power:.0f}".translate(SUPERSCRIPTS)
        for power in powers
    ]
    axes.set_yticks(powers, labels)


def as_percent(share: float, _: float | None = None) -> str:
    return f"{_plain(100 * share)}%"


def turning_points(values: Floats) -> Ints:
    """The ends, and the lowest and highest of each stretch, so that thinning hides no crash or spike."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values))
    stretches = pairwise(np.linspace(0, len(values), MOST_POINTS // 2 + 1).astype(int).tolist())
    extremes = [
        (start + values[start:stop].argmin(), start + values[start:stop].argmax())
        for start, stop in stretches
    ]
    return np.union1d(extremes, [0, len(values) - 1])


def _plain(value: float) -> str:
    return f"{value:z,.8f}".rstrip("0").rstrip(".")
