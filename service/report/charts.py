"""The pictures."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from service.report import canvas
from service.report.canvas import COLOURS, FAINT, INK, MUTED, Chart, Steps, as_percent
from tangency.arrays import Floats
from tangency.backtesting.simulator import drawdowns, log_wealth
from tangency.summary import Json
from tangency.summary.evidence import Evidence
from tangency.summary.tables import frontier_risk
from tangency.summary.words import counted, percent, quoted

MOST_HIGHLIGHTED = 3
RUIN_DEPTH = 0.5  # powers of ten below the lowest wealth
LINE_WIDTH = 1.2
SAME_LINE = 0.01  # of a chart's height
MOST_SHAPES = 150  # steps of a stack; more are drawn as pixels, which keeps the file small and drops none
SPIKE = 4  # times the usual height of a stack, past which the axis is cut

Series = Mapping[str, Sequence[float]]


def wealth_and_drawdown(backtest: Json, evidence: Evidence) -> tuple[Chart, Chart]:
    steps, risk_free = _scored_steps(backtest), np.array(backtest["risk_free"] or 0.0)
    logs = {
        one["name"]: np.append(0, log_wealth(np.array(one["returns"]), risk_free))
        for one in backtest["strategies"]
    }
    # The first strategy in question, and the best of the rest.
    notable = [*dict.fromkeys(one.name for one in evidence.subjects[:1] + evidence.ranked())][
        :MOST_HIGHLIGHTED
    ]
    colours = dict(zip(notable, COLOURS, strict=False)) | {evidence.benchmark.name: INK}
    others = len(logs) - len(colours)
    legend = [*colours.items(), *([(counted(others, "other"), FAINT)] if others else [])]
    powers = {name: values[np.isfinite(values)] / np.log(10) for name, values in logs.items()}
    floor = min(values.min() for values in powers.values()) - RUIN_DEPTH
    # 0 is off a log scale, but the fall to it must show.
    ruined = [name for name, values in powers.items() if len(values) < len(steps)]
    powers |= {name: np.append(powers[name], floor) for name in ruined}
    twins = _twins(powers, list(colours))
    remark = " ".join(f"{quoted(*names)} coincide." for names in twins)
    # A line under its twins is wider, and shows at their edges.
    depths = {name: place for names in twins for place, name in enumerate(names) if name in colours}

    def curve(axes: Axes, name: str, values: Floats) -> None:
        kept, width, layer = canvas.turning_points(values), 0.7, 2.0
        if name in colours:
            width, layer = LINE_WIDTH * (1 + 1.6 * depths.get(name, 0)), 5 - list(colours).index(name) / 2
        axes.plot(steps[kept], values[kept], color=colours.get(name, FAINT), zorder=layer, lw=width)

    def wealth(axes: Axes) -> None:
        for name, values in powers.items():
            if name in ruined:
                axes.plot(steps[len(values) - 1], floor, "x", color=colours.get(name, MUTED), mew=2, zorder=6)
            curve(axes, name, values)
        canvas.time_axis(axes, steps)
        canvas.wealth_axis(axes)

    def drawdown(axes: Axes) -> None:
        for name, values in logs.items():
            curve(axes, name, -drawdowns(values))
        canvas.time_axis(axes, steps)
        axes.yaxis.set_major_formatter(as_percent)

    return Chart(canvas.image(wealth), legend, remark), Chart(canvas.image(drawdown), legend)


def weights_over_time(backtest: Json, strategy: Json) -> Chart:
    refits = strategy["refits"]
    return _over_time(
        backtest, [one["period"] for one in refits], _by_name([one["weights"] for one in refits])
    )


def coefficients_over_time(backtest: Json, strategy: Json) -> Chart | None:
    if periods := strategy.get("refit_periods"):
        return _over_time(
            backtest, periods, {one["name"]: one["coefficients"] for one in strategy["instruments"]}
        )
    if not (refits := strategy["refits"]):  # where version 0.1.0 had them, if at all
        return None
    return _over_time(
        backtest, [one["period"] for one in refits], _by_name([one["coefficients"] for one in refits])
    )


def along_frontier(result: Json) -> Chart:
    def label(axes: Axes) -> None:
        axes.set_xlabel("Point, from the least risk to the most return")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    holdings = [point["weights"] for point in result["resampled"] or result["sample"]]
    return _stack(np.arange(len(holdings) + 1) - 0.5, _by_name(holdings), label)


def frontiers(result: Json) -> Chart:
    (risk, title), yours = frontier_risk(result), [result["portfolio"]] if result["portfolio"] else []
    # Hollow rings around dots, so that both frontiers show where they agree.
    marks = [
        ("Sample", result["sample"], MUTED, {"marker": "o", "mfc": "none", "ms": 6, "ls": "--"}),
        ("Resampled", result["resampled"], COLOURS[0], {"marker": "."}),
        ("Your portfolio", yours, COLOURS[1], {"marker": "D"}),
    ]

    def draw(axes: Axes) -> None:
        for _, points, colour, style in marks:
            risks, means = ([point[name] for point in points] for name in (risk, "mean_annual"))
            axes.plot(risks, means, color=colour, lw=LINE_WIDTH, **style)  # type: ignore[arg-type]
        axes.set(xlabel=f"Risk, as {title}", ylabel="Excess return a year")
        axes.xaxis.set_major_formatter(as_percent)
        axes.yaxis.set_major_formatter(as_percent)

    return Chart(canvas.image(draw), [(name, colour) for name, points, colour, _ in marks if points])


def surface(tuning: Json, periods_per_year: float) -> Chart | None:
    grid = tuning["surface"]
    scores = periods_per_year * np.array(grid["cv_cer"], float)
    if np.isnan(scores).all():
        return None

    def draw(axes: Axes) -> None:
        # A few terrible points would leave all the good ones the same colour.
        floor = np.nanquantile(scores, 0.1)
        image = axes.imshow(scores, origin="lower", aspect="auto", interpolation="none", vmin=floor)
        row, column = np.unravel_index(np.nanargmax(scores), scores.shape)
        axes.plot(column, row, "o", mfc="white", mec=INK)
        for axis, values in ((axes.xaxis, grid["lambda_shares"]), (axes.yaxis, grid["alphas"])):
            places = np.linspace(0, len(values) - 1, min(len(values), 5)).round().astype(int)
            axis.set_ticks(places, [f"{values[place]:.2g}" for place in places])
        axes.set(xlabel="Penalty, as a share of the largest", ylabel="Alpha, the lasso's share")
        axes.grid(False)
        axes.figure.colorbar(image, format=FuncFormatter(as_percent), extend="min")

    return Chart(canvas.image(draw))


def _by_name(holdings: Sequence[Mapping[str, float]]) -> Series:
    return {name: [holding[name] for holding in holdings] for name in holdings[0]}


def _over_time(backtest: Json, periods: Sequence[int], series: Series) -> Chart:
    """Each value lasts from its period until the next one's, and the last until the end."""
    steps = _scored_steps(backtest)
    unscored = backtest["history"]["periods"] - (len(steps) - 1)
    edges = steps[[*(max(period - 1 - unscored, 0) for period in periods), -1]]
    return _stack(edges, series, lambda axes: canvas.time_axis(axes, edges))


def _stack(edges: Steps, series: Series, label: Callable[[Axes], None]) -> Chart:
    """A step between each two edges, long above zero and short below. What has no colour is summed on each side."""
    names, values = list(series), np.array([[*line, line[-1]] for line in series.values()])
    gross = np.abs(values).sum(axis=0)
    sizes = (np.abs(values) / np.maximum(gross, 1)).mean(
        axis=1
    )  # so that one spike does not pick the colours
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    named, rest = order[: len(COLOURS)], order[len(COLOURS) :]
    legend = [(names[place], colour) for place, colour in zip(named, COLOURS, strict=False)]
    sides = np.maximum(values, 0), np.minimum(values, 0)
    heights = np.abs(np.sum(sides, axis=1))
    reach = SPIKE * max(float(np.quantile(heights.max(axis=0), 0.75)), 1)
    is_cut, is_dense = heights.max() > reach, len(edges) > MOST_SHAPES

    def draw(axes: Axes) -> None:
        for side in (side for side in sides if side.any()):
            bands, colours = [*side[named], side[rest].sum(axis=0)], [*COLOURS[: len(named)], FAINT]
            axes.stackplot(edges, bands, colors=colours, step="post", lw=0, rasterized=is_dense, aa=False)
            if is_dense:  # a step may be narrower than a pixel, and an outline keeps its height in view
                kept = canvas.turning_points(total := side.sum(axis=0))
                axes.step(edges[kept], total[kept], where="post", color=MUTED, lw=0.2)
        axes.axhline(0, color=INK, lw=0.6)
        axes.yaxis.set_major_formatter(as_percent)
        axes.margins(x=0)
        if is_cut:
            axes.set_ylim(-min(heights[1].max(), reach), min(heights[0].max(), reach))
        label(axes)

    return Chart(
        canvas.image(draw),
        [*legend, *([(counted(len(rest), "other"), FAINT)] if len(rest) else [])],
        f"The axis is cut: long and short together reached {percent(gross.max(), 0)}." if is_cut else "",
    )


def _twins(curves: Mapping[str, Floats], shown: Sequence[str]) -> list[list[str]]:
    """Groups of curves that the eye cannot tell apart, each led by one of those `shown`."""
    slack = SAME_LINE * np.ptp(np.concatenate(list(curves.values())))
    groups: list[list[str]] = []
    for name in dict.fromkeys([*shown, *curves]):
        for group in groups:
            own, first = curves[name], curves[group[0]]
            if len(own) == len(first) and np.abs(own - first).max() <= slack:
                group.append(name)
                break
        else:
            groups += [[name]] * (name in shown)
    return [group for group in groups if len(group) > 1]


def _scored_steps(backtest: Json) -> Steps:
    """The start of the first scored period, and the end of each."""
    if not backtest["dates"]:
        last = backtest["history"]["periods"]
        return np.arange(last - len(backtest["strategies"][0]["returns"]), last + 1)
    dates = np.array(backtest["dates"], "datetime64[D]")
    return np.append(dates[0] - np.diff(dates).min(), dates)
