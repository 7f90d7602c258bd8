"""The look that the studies' plots share."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#7fb2d9", "#f0a35e", "#c4c4c4"
Box = tuple[float, float, float, float, float]  # whisker, edge, median, edge, whisker


def panels(title: str, rows: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title)
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
        one.set_axisbelow(True)
    return figure, axes


def draw_boxes(axes: Axes, boxes: Mapping[str, Box], colours: Sequence[str]) -> None:
    """One horizontal box for each name, from the top down, at heights 1, 2 and so on."""
    parts = ("whislo", "q1", "med", "q3", "whishi")
    drawn = axes.bxp(
        [dict(zip(parts, box, strict=True), label=name) for name, box in boxes.items()],
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        patch_artist=True,
        medianprops={"color": "black", "linewidth": 2},
    )
    for patch, colour in zip(drawn["boxes"], colours, strict=True):
        patch.set_facecolor(colour)
    axes.invert_yaxis()
    axes.grid(axis="x", color="#e6e6e6")
