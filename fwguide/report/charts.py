"""Line and bar charts, in the frameworks' colours, with their numbers folded beneath."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np
from matplotlib.ticker import MaxNLocator

from fwguide.base.errors import InputError
from fwguide.frameworks import framework_of, label
from fwguide.report.drawing import Point, canvas
from fwguide.report.html import Html, table
from fwguide.report.text import listed, number

_NEUTRAL = "#7d8590"
MARKERS = list(zip("os^Dv<>p", "●■▲◆▼◄►⬟", strict=True))  # Matplotlib's, and a key's
_DASHES = [("-", "━━"), ("--", "╍╍"), (":", "┉┉"), ("-.", "━╺")]


def line_chart(
    series: Mapping[str, Sequence[float]],
    title: str,
    x_label: str,
    y_label: str,
    x: Sequence[float] | Sequence[str] | None = None,
    log: str = "",
) -> Html:
    """One line per run or framework. `x` counts from 1 unless given; `log` is "x", "y" or "xy".

    Every series starts at the first `x`, and a shorter one ends earlier. A series that has more
    values than `x` raises InputError.
    """
    longest = max(map(len, series.values()), default=0)
    if not longest:
        return table([title], [])
    steps = list(x if x is not None else range(1, longest + 1))
    for name, values in series.items():
        if len(values) > len(steps):
            raise InputError(
                f"the series {name!r} has {len(values)} values, and `x` has only {len(steps)}"
            )
    steps = steps[:longest]
    drawn = {name: values for name, values in series.items() if len(values)}
    with canvas(3.2) as drawing:
        axes, seen = drawing.axes, list[str]()
        for i, (name, values) in enumerate(drawn.items()):
            dashes, stroke = _DASHES[seen.count(colour(name)) % len(_DASHES)]
            seen.append(colour(name))
            marker, sign = MARKERS[i % len(MARKERS)] if len(steps) <= 25 else ("", "")
            # Each line is thinner than the one before, so that equal lines all stay visible.
            width = 1.2 + 1.4 * 0.4**i
            style = {"color": seen[-1], "lw": width, "ms": 2.6 * width}
            reached = steps[: len(values)]
            lines = axes.plot(reached, values, dashes + marker, **style)  # type: ignore[arg-type]
            drawing.add(label(name), seen[-1], *lines, sign=sign.join(stroke))
            for step, across, value in zip(
                reached, np.asarray(lines[0].get_xdata(False)), values, strict=True
            ):
                place = step if isinstance(step, str) else f"{x_label} {step:,g}"
                drawing.points.append(Point(label(name), place, value, (across, value)))
        axes.set(xlabel=x_label, ylabel=y_label)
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
        ends = [
            f"{label(name)} goes from {number(values[0])} to {number(values[-1])}"
            for name, values in drawn.items()
        ]
        rows = zip_longest(steps, *series.values(), fillvalue="")
        numbers = table([x_label, *map(label, series)], rows)
        alt = f"Line chart of {y_label} against {x_label}. {listed(ends)}."
        return drawing.figure(title, y_label, alt, numbers)


def bar_chart(values: Mapping[str, float], title: str, unit: str) -> Html:
    """One bar per run or framework."""
    if not values:
        return table([title], [])
    rows = [(label(name), value) for name, value in values.items()]
    with canvas(0.7 + 0.32 * len(values), in_rows=True) as drawing:
        axes = drawing.axes
        colours = [colour(name) for name in values]
        bars = axes.barh(range(len(rows)), list(values.values()), 0.65, color=colours)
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
    framework = framework_of(name)
    return framework.colour if framework else _NEUTRAL
