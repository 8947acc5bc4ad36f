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

SOLID, PALE = 0.8, 0.3  # the opacity of a case's bar, and of its baseline's bar
BAR_HEIGHT = 0.72  # as a share of a row
PAIRED_BAR_HEIGHT = 0.38
LONGEST_AXIS_LABEL = 40  # characters; a longer label would be cut off on a phone

Figures = dict[str, list[float]]  # by case, with one figure for each process


@dataclass(frozen=True)
class Row:
    """A row of the chart has one bar, or two if its case is compared with a baseline."""

    label: str
    case: str
    baseline: str = ""  # drawn as a pale bar above the case's bar

    @property
    def cases(self) -> list[str]:
        return [self.case, self.baseline] if self.baseline else [self.case]


@dataclass(frozen=True)
class Look:
    """These settings apply to the whole chart."""

    title: str
    metric: str = "speed"
    limit: float | None = None  # the end of the axis
    verdict: str = ""
    legend: tuple[str, str] | None = None  # the names for a row's case and for its baseline


def chart(
    benchmark: Benchmark, groups: Mapping[str, list[Row]], look: Look, extra_table: Html
) -> Html:
    """Draw rows under headings. `extra_table` is shown with the chart's numbers, below it."""
    figures = stats.steadied(benchmark, look.metric)
    lines = _lines(groups, figures)
    if not lines:
        return table([look.title], [])
    quantity = benchmark.metric(look.metric)
    hint = "(higher is better)" if look.metric == "speed" else "(lower is better)"
    axis_label = f"{quantity} {hint}"
    if len(axis_label) > LONGEST_AXIS_LABEL:
        axis_label = f"{quantity}\n{hint}"
    margin_height = 1.0 if look.legend else 0.75  # inches
    with canvas(margin_height + 0.36 * len(lines), in_rows=True) as drawing:
        axes = drawing.axes
        table_rows = []
        right_edge = 0.0
        for y, (heading, row) in enumerate(lines):
            if row is None:
                transform = axes.get_yaxis_transform()
                axes.text(0.02, y + 0.1, heading, weight="bold", va="center", transform=transform)
                continue
            right_edge = max(right_edge, _draw_row(drawing, benchmark, figures, row, y))
            series = _series(benchmark, row)
            kinds = look.legend or ("", "")
            for case, kind, bar_y in zip(row.cases, kinds, _bar_positions(row, y), strict=False):
                name = ", ".join(part for part in (heading, row.label, kind) if part)
                values = figures[case]
                mean, summary = stats.mean(values).value, verdicts.interval(values)
                point = Point(series, name, mean, (mean, bar_y), f"{summary} {quantity}")
                drawing.points.append(point)
                table_rows.append([name, summary, "; ".join(map(verdicts.amount, values))])
        _draw_axes(axes, lines, look, axis_label, right_edge)
        columns = ["Configuration", "Mean (95% confidence interval)", "Individual measurements"]
        numbers = table(columns, table_rows, quantity[:1].upper() + quantity[1:])
        summaries = listed([f"{name} {summary}" for name, summary, _ in table_rows])
        alt = f"{quantity} {hint}: {summaries}."
        tables = Html(extra_table.markup + numbers.markup)
        return drawing.figure(look.title, quantity, alt, tables, look.verdict)


def _lines(groups: Mapping[str, list[Row]], figures: Figures) -> list[tuple[str, Row | None]]:
    """List the measured rows from top to bottom, each with its heading.

    A line that has no row shows the heading itself.
    """
    lines: list[tuple[str, Row | None]] = []
    for heading, rows in groups.items():
        measured = [row for row in rows if all(case in figures for case in row.cases)]
        if heading and measured:
            lines.append((heading, None))
        lines += [(heading, row) for row in measured]
    return lines


def _draw_axes(
    axes: Axes, lines: list[tuple[str, Row | None]], look: Look, label: str, right_edge: float
) -> None:
    """Add the rows' labels, the scale and the legend."""
    ticks = {y: row.label for y, (_, row) in enumerate(lines) if row}
    axes.set_yticks(list(ticks), list(ticks.values()))
    room_for_numbers = 1.25 if look.legend else 1.17
    limit = look.limit or right_edge * room_for_numbers
    axes.set(xlabel=label, xlim=(0, limit), ylim=(len(lines) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")
    if look.legend:
        case_name, baseline_name = look.legend
        patches = [Patch(color=charts.colour(""), alpha=alpha, lw=0) for alpha in (PALE, SOLID)]
        names = [baseline_name, case_name]
        axes.legend(patches, names, loc="lower right", bbox_to_anchor=(1, 1), ncols=2)


def _series(benchmark: Benchmark, row: Row) -> str:
    """Name a row's series after its framework, unless that only calls what is timed (NumPy)."""
    framework = FRAMEWORKS[benchmark.cases[row.case].framework]
    return framework.title if framework.project else row.label


def _bar_positions(row: Row, y: int) -> list[float]:
    """Return the vertical position of the bar for each of `row.cases`."""
    offset = PAIRED_BAR_HEIGHT / 2
    return [y + offset, y - offset] if row.baseline else [y]


def _draw_row(drawing: Drawing, benchmark: Benchmark, figures: Figures, row: Row, y: int) -> float:
    """Draw a row's bars and the number next to them, and return how far right the bars reach."""
    axes = drawing.axes
    colour = FRAMEWORKS[benchmark.cases[row.case].framework].colour
    earlier_artists = set(axes.get_children())
    gain = stats.compare(benchmark, row.case, row.baseline) if row.baseline else None
    if gain:
        case_y, baseline_y = _bar_positions(row, y)
        right_edge = max(
            _draw_bar(axes, figures[row.baseline], baseline_y, PAIRED_BAR_HEIGHT, colour, PALE),
            _draw_bar(axes, figures[row.case], case_y, PAIRED_BAR_HEIGHT, colour, SOLID),
        )
        text = f"\N{MULTIPLICATION SIGN}{gain.value:.2f}"
    else:
        right_edge = _draw_bar(axes, figures[row.case], y, BAR_HEIGHT, colour, SOLID)
        text = verdicts.amount(stats.mean(figures[row.case]).value)
    axes.annotate(text, (right_edge, y), (5, 0), textcoords="offset points", va="center", size=9)
    new_artists = set(axes.get_children()) - earlier_artists
    drawing.add(_series(benchmark, row), colour, *new_artists)
    return right_edge


def _draw_bar(
    axes: Axes, values: list[float], y: float, height: float, colour: str, alpha: float
) -> float:
    """Draw a mean with its values and its interval, and return how far right they reach."""
    mean = stats.mean(values)
    axes.barh(y, mean.value, height, color=colour, alpha=alpha)
    axes.plot(values, [y + height / 4] * len(values), "o", color=INK, ms=2, mew=0)
    if not mean.bounded:
        return max(values)
    high = min(mean.high, 1.4 * max(values))  # a very wide interval would make every bar tiny
    axes.plot([mean.low, high], [y - height / 6] * 2, color=INK, lw=1)
    return max(high, *values)
