"""Draw a benchmark's cases as bars: the mean, its interval, and a dot for each process."""

from collections.abc import Mapping
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fwguide.bench import stats
from fwguide.bench.files import Benchmark
from fwguide.frameworks import FRAMEWORKS
from fwguide.report import charts, verdicts
from fwguide.report.drawing import INK, Drawing, Point, canvas
from fwguide.report.html import Html, table
from fwguide.report.text import listed

SOLID, PALE = 0.8, 0.3
LONGEST_AXIS_LABEL = 40  # characters; a longer label would be cut off on a phone


@dataclass(frozen=True)
class Row:
    label: str
    case: str
    before: str = ""  # the case that it improves on, drawn pale above it


@dataclass(frozen=True)
class Look:
    title: str
    metric: str = "speed"
    limit: float | None = None  # the end of the axis
    verdict: str = ""
    legend: tuple[str, str] = ("", "")  # for a row's `case` and its `before`


def chart(benchmark: Benchmark, groups: Mapping[str, list[Row]], look: Look, more: Html) -> Html:
    """Rows under headings. `more` joins the numbers that are folded beneath."""
    figures = stats.steadied(benchmark, look.metric)
    measured = {
        heading: kept
        for heading, rows in groups.items()
        if (kept := [row for row in rows if {row.case, row.before} - {""} <= figures.keys()])
    }
    if not measured:
        return table([look.title], [])
    lines = [line for h, rows in measured.items() for line in [h] * bool(h) + [*rows]]
    better = "higher" if look.metric == "speed" else "lower"
    measure = benchmark.metric(look.metric)
    unit = f"{measure} ({better} is better)"
    axis_label = unit if len(unit) <= LONGEST_AXIS_LABEL else f"{measure}\n({better} is better)"
    drawn, heading = [], ""
    with canvas(0.75 + 0.25 * all(look.legend) + 0.36 * len(lines), in_rows=True) as drawing:
        axes = drawing.axes
        for y, line in enumerate(lines):
            if isinstance(line, str):
                heading = line
                place = axes.get_yaxis_transform()
                axes.text(0.02, y + 0.1, line, weight="bold", va="center", transform=place)
                continue
            ends = _row(drawing, benchmark, figures, line, y)
            for case, kind, shift in zip(
                (line.case, line.before), look.legend, (1, -1), strict=True
            ):
                if case:
                    name = ", ".join(filter(None, [heading, line.label, kind]))
                    drawn.append((name, figures[case], ends))
                    series = _series(benchmark, line)
                    mean, words = stats.mean(figures[case]).value, verdicts.interval(figures[case])
                    at = (mean, y + 0.19 * shift * bool(line.before))
                    drawing.points.append(Point(series, name, mean, at, f"{words} {measure}"))
        ticks = {y: line.label for y, line in enumerate(lines) if isinstance(line, Row)}
        axes.set_yticks(list(ticks), list(ticks.values()))
        edge = max(ends for _, _, ends in drawn) * (1.25 if all(look.legend) else 1.17)
        axes.set(xlabel=axis_label, xlim=(0, look.limit or edge), ylim=(len(lines) - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="x")
        if all(look.legend):
            keys = [Patch(color=charts.colour(""), alpha=alpha, lw=0) for alpha in (PALE, SOLID)]
            axes.legend(keys, look.legend[::-1], loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
        rows = [
            [name, verdicts.interval(values), "; ".join(map(verdicts.amount, values))]
            for name, values, _ in drawn
        ]
        columns = ["Configuration", "Mean (95% confidence interval)", "Individual measurements"]
        numbers = table(columns, rows, measure[:1].upper() + measure[1:])
        alt = f"{unit}: {listed([f'{name} {mean}' for name, mean, _ in rows])}."
        folded = Html(more.markup + numbers.markup)
        return drawing.figure(look.title, measure, alt, folded, look.verdict)


def _series(benchmark: Benchmark, row: Row) -> str:
    """Its framework, unless that only drives what is timed, as NumPy does."""
    framework = FRAMEWORKS[benchmark.cases[row.case].framework]
    return framework.title if framework.project else row.label


def _row(
    drawing: Drawing, benchmark: Benchmark, figures: dict[str, list[float]], row: Row, y: int
) -> float:
    """Returns how far it reaches."""
    axes, framework = drawing.axes, FRAMEWORKS[benchmark.cases[row.case].framework]
    colour, earlier = framework.colour, set(axes.get_children())
    if gain := stats.compare(benchmark, row.case, row.before):
        ends = [
            _bar(axes, figures[row.before], y - 0.19, 0.38, colour, PALE),
            _bar(axes, figures[row.case], y + 0.19, 0.38, colour, SOLID),
        ]
        end, note = max(ends), f"\N{MULTIPLICATION SIGN}{gain.value:.2f}"
    else:
        end = _bar(axes, figures[row.case], y, 0.72, colour, SOLID)
        note = verdicts.amount(stats.mean(figures[row.case]).value)
    axes.annotate(note, (end, y), (5, 0), textcoords="offset points", va="center", size=9)
    drawing.add(_series(benchmark, row), colour, *set(axes.get_children()) - earlier)
    return end


def _bar(
    axes: Axes, values: list[float], y: float, height: float, colour: str, alpha: float
) -> float:
    mean = stats.mean(values)
    axes.barh(y, mean.value, height, color=colour, alpha=alpha)
    axes.plot(values, [y + height / 4] * len(values), "o", color=INK, ms=2, mew=0)
    if not mean.bounded:
        return max(values)
    high = min(mean.high, 1.4 * max(values))  # or a wide interval would flatten every bar
    axes.plot([mean.low, high], [y - height / 6] * 2, color=INK, lw=1)
    return max(high, *values)
