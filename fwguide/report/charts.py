"""Draw line charts and bar charts in the frameworks' colours, with a table of their numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fwguide.base.errors import InputError
from fwguide.frameworks import framework_of, label
from fwguide.report.drawing import Drawing, Point, canvas
from fwguide.report.html import Html, table
from fwguide.report.text import listed, number

_NEUTRAL = "#7d8590"
# Each pair is a Matplotlib style, and the text that stands for it in a chart's legend.
MARKERS = list(zip("os^Dv<>p", "●■▲◆▼◄►⬟", strict=True))
_DASHES = [("-", "━━"), ("--", "╍╍"), (":", "┉┉"), ("-.", "━╺")]
_MOST_MARKERS = 25  # A line with more points than this is drawn without markers.

Step = float | str  # a position on the x axis


def line_chart(
    series: Mapping[str, Sequence[float]],
    title: str,
    x_label: str,
    y_label: str,
    x: Sequence[float] | Sequence[str] | None = None,
    log: str = "",
) -> Html:
    """Draw a line for each series.

    Args:
        series: The values of each line, by name. A name such as "jax" or "keras:train" gives
            the line that framework's colour and title.
        title: The title of the chart.
        x_label: The label of the x axis.
        y_label: The label of the y axis.
        x: The positions on the x axis, which are 1, 2, 3 and so on by default. Every series
            starts at the first position, so a shorter series ends earlier.
        log: The axes that are logarithmic: "x", "y" or "xy".

    Returns:
        A chart that a notebook displays. Its attribute `markup` holds the HTML.

    Raises:
        InputError: A series has more values than `x`.

    Example:
        >>> losses = {"pytorch": [2.3, 1.1, 0.6], "flax": [2.3, 1.2, 0.5]}
        >>> fwguide.line_chart(losses, "Training loss", "epoch", "loss")
    """
    longest = max(map(len, series.values()), default=0)
    if longest == 0:
        return table([title], [])
    steps: list[Step] = list(range(1, longest + 1) if x is None else x)
    for name, values in series.items():
        if len(values) > len(steps):
            raise InputError(
                f"the series {name!r} has {len(values)} values, and `x` has only {len(steps)}"
            )
    steps = steps[:longest]
    non_empty = {name: values for name, values in series.items() if len(values) > 0}

    summaries = [
        f"{label(name)} goes from {number(values[0])} to {number(values[-1])}"
        for name, values in non_empty.items()
    ]
    alt = f"Line chart of {y_label} against {x_label}. {listed(summaries)}."
    rows = zip_longest(steps, *series.values(), fillvalue="")
    numbers = table([x_label, *map(label, series)], rows)
    with canvas(3.2) as drawing:
        _draw_lines(drawing, non_empty, steps, x_label)
        drawing.axes.set(xlabel=x_label, ylabel=y_label)
        _format_axes(drawing.axes, steps, log)
        return drawing.figure(title, y_label, alt, numbers)


def _draw_lines(
    drawing: Drawing, series: Mapping[str, Sequence[float]], steps: list[Step], x_label: str
) -> None:
    """Draw the lines. Lines of the same colour get different dashes."""
    lines_by_colour: Counter[str] = Counter()
    for index, (name, values) in enumerate(series.items()):
        line_colour = colour(name)
        dashes, dash_signs = _DASHES[lines_by_colour[line_colour] % len(_DASHES)]
        lines_by_colour[line_colour] += 1
        marker, marker_sign = "", ""
        if len(steps) <= _MOST_MARKERS:
            marker, marker_sign = MARKERS[index % len(MARKERS)]
        # Each line is thinner than the one before, so that equal lines all stay visible.
        width = 1.2 + 1.4 * 0.4**index
        line_steps = steps[: len(values)]
        (line,) = drawing.axes.plot(
            line_steps,
            values,
            dashes + marker,
            color=line_colour,
            linewidth=width,
            markersize=2.6 * width,
        )
        legend_sign = dash_signs[0] + marker_sign + dash_signs[1]
        drawing.add(label(name), line_colour, line, sign=legend_sign)

        positions = np.asarray(line.get_xdata(orig=False))  # numbers, even if the steps are text
        for step, position, value in zip(line_steps, positions, values, strict=True):
            place = step if isinstance(step, str) else f"{x_label} {step:,g}"
            drawing.points.append(Point(label(name), place, value, (position, value)))


def _format_axes(axes: Axes, steps: list[Step], log: str) -> None:
    """Choose the ticks and scales of a line chart."""
    if all(isinstance(step, int) for step in steps):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    if all(isinstance(step, str) for step in steps):
        axes.tick_params("x", labelrotation=90)
    for letter in log:
        axes.set(**{f"{letter}scale": "log"})
        axis = getattr(axes, f"{letter}axis")
        axis.set_major_formatter(lambda value, _: number(value))
        axis.set_minor_formatter("")
    axes.grid(axis="y")


def bar_chart(values: Mapping[str, float], title: str, unit: str) -> Html:
    """Draw a horizontal bar for each value.

    Args:
        values: The length of each bar, by name. A name such as "jax" or "keras:train" gives
            the bar that framework's colour and title.
        title: The title of the chart.
        unit: What the values count or measure. It labels the axis.

    Returns:
        A chart that a notebook displays. Its attribute `markup` holds the HTML.

    Example:
        >>> fwguide.bar_chart({"pytorch": 83, "flax": 112}, "Training script", "lines of code")
    """
    if not values:
        return table([title], [])
    rows = [(label(name), value) for name, value in values.items()]
    with canvas(0.7 + 0.32 * len(values), in_rows=True) as drawing:
        axes = drawing.axes
        colours = [colour(name) for name in values]
        bars = axes.barh(range(len(rows)), list(values.values()), height=0.65, color=colours)
        axes.bar_label(bars, [number(value, ".4g") for _, value in rows], padding=3)
        for y, (name, value) in enumerate(rows):
            drawing.points.append(Point(name, name, value, (value, y)))
        axes.set_yticks(range(len(rows)), [name for name, _ in rows])
        axes.set(xlabel=unit)
        axes.margins(x=0.15)
        axes.invert_yaxis()
        readings = listed([f"{name} has {number(value)}" for name, value in rows])
        alt = f"Bar chart of {unit}. {readings}."
        return drawing.figure(title, unit, alt, table(["Name", unit], rows))


def colour(name: str) -> str:
    """Return the colour of the framework that a name refers to, or grey for any other name."""
    framework = framework_of(name)
    return framework.colour if framework else _NEUTRAL
