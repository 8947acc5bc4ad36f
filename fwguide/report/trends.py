"""Draw the data tables over time, and say where their figures come from."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from html import escape

from matplotlib.ticker import MaxNLocator

from fwguide.evidence import tables
from fwguide.evidence.tables import Row
from fwguide.frameworks import FRAMEWORKS, label
from fwguide.report import charts
from fwguide.report.drawing import INK, Drawing, Point, canvas
from fwguide.report.html import Html, Link, table
from fwguide.report.text import listed, number

# For each pair of a name and a method of counting, the (date, value) pairs of one line.
Lines = Mapping[tuple[str, str], list[tuple[str, float]]]

_FRAMEWORK_KEYS = {
    name: framework.key
    for framework in FRAMEWORKS.values()
    for name in (framework.title, framework.project, framework.package)
    if name
}


def series_key(name: str) -> str:
    """Return the framework key for a name in the tables, so that a chart can colour it."""
    return _FRAMEWORK_KEYS.get(name, name)


def source_link(row: Row) -> Link:
    """Make a table cell that links to the source of a row.

    Args:
        row: A row from `fwguide.rows`.

    Returns:
        A link that says "source", or "second-hand" if the figure was taken from a quotation.

    Example:
        >>> events = fwguide.rows("timeline", framework="JAX")
        >>> cells = [[row["event"], fwguide.source_link(row)] for row in events]
        >>> fwguide.table(["Event", "Source"], cells)
    """
    words = "second-hand" if row.get("evidence") == "secondary" else "source"
    return Link(words, tables.address(row["source"]))


def source_note(rows: list[Row], name: str, file: str, blind_spot: str) -> Html:
    """Make the note below a chart, with the source and date of its data and what the data misses.

    Args:
        rows: The rows from `fwguide.rows` that the chart shows.
        name: The name of the source. It links to the source of the latest row.
        file: The name of the table, without `.csv`, for the link that downloads it.
        blind_spot: The words that follow "What this does not measure:".

    Returns:
        A note that a notebook displays. Its attribute `markup` holds the HTML.

    Example:
        >>> stars = fwguide.rows("github_stars", framework="JAX")
        >>> fwguide.source_note(stars, "GitHub", "github_stars", "how many people use JAX.")
    """
    latest = max(rows, key=lambda row: row["as_of"])
    origin = Link(name, tables.address(latest["source"])).markup()
    sentences = [f"Source: {origin}.", f"The latest figure is dated {escape(latest['as_of'])}."]
    if second_hand := tables.where(rows, evidence="secondary"):
        sentences.append(
            f"We took {len(second_hand):,} of these {len(rows):,} figures second-hand."
        )
    age_in_years = tables.year(date.today().isoformat()) - tables.year(latest["as_of"])
    if age_in_years > 1:
        sentences.append("<strong>Old data:</strong> the latest figure is more than a year old.")
    sentences.append(Link("Download the full data file (CSV)", f"data/{file}.csv").markup() + ".")
    return Html(
        f'<div class="fw-checks fw-run"><p>{" ".join(sentences)}</p>'
        f"<p><strong>What this does not measure:</strong> {escape(blind_spot)}</p></div>"
    )


def exact(value: float) -> str:
    """Write a whole number in full, such as 1,541, and any other with four significant digits."""
    return number(value, ",.0f" if float(value).is_integer() else ".4g")


def _tick(value: float) -> str:
    """Write an axis label that is short enough for a phone, such as 10M for ten million."""
    if abs(value) >= 1e6:
        return f"{value / 1e6:g}M"
    return number(value, ".6g")


def _position(day: str) -> float:
    """Return a date's position on the x axis. A yearly figure is drawn on the tick of its year."""
    return float(day) if day.isdigit() else tables.year(day)


def trend_chart(points: Lines, title: str, unit: str, log: bool = False) -> Html:
    """Draw values over time, without joining values that were counted in different ways.

    All lines of one name have the same colour. A dotted vertical line marks where a new method
    of counting starts. Whole numbers are shown exactly.

    Args:
        points: The (date, value) pairs of each line. Each key is a pair of a name and a method
            of counting. A date is written as YYYY, YYYY-MM or YYYY-MM-DD.
        title: The title of the chart.
        unit: What the values count or measure. It labels the y axis.
        log: Whether the y axis is logarithmic.

    Returns:
        A chart that a notebook displays. Its attribute `markup` holds the HTML.

    Example:
        >>> users = {("JAX", "our survey"): [("2023", 12), ("2024", 19)]}
        >>> fwguide.trend_chart(users, "JAX users in our team", "people")
    """
    rows = [
        [label(series_key(name)), day, exact(value)]
        for name, (day, value) in _latest_values(points).items()
    ]
    readings = listed([f"{name} {value}" for name, _, value in rows])
    alt = f"Latest values ({unit}): {readings}."
    with canvas(3.8) as drawing:
        _draw_trends(drawing, points, unit)
        axes = drawing.axes
        for day in _method_changes(points):
            axes.axvline(_position(day) - 0.04, color=INK, linewidth=0.7, linestyle=":")
        axes.set(xlabel="year", ylabel=unit, yscale="log" if log else "linear")
        axes.yaxis.set_major_formatter(lambda value, _: _tick(value))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.grid(axis="y")
        columns = ["Name", "Date", f"Latest value ({unit})"]
        return drawing.figure(title, unit, alt, table(columns, rows))


def _draw_trends(drawing: Drawing, lines: Lines, unit: str) -> None:
    """Draw each line, with the marker of its name on its last point."""
    names = list(dict.fromkeys(name for name, _ in lines))
    for (name, _), line in lines.items():
        key = series_key(name)
        colour = charts.colour(key)
        marker, sign = charts.MARKERS[names.index(name) % len(charts.MARKERS)]
        in_order = sorted(line)
        artists = drawing.axes.plot(
            [_position(day) for day, _ in in_order],
            [value for _, value in in_order],
            f"-{marker}",
            color=colour,
            markersize=3.5,
            markevery=[-1],
        )
        drawing.add(label(key), colour, *artists, sign=f"━{sign}")
        for day, value in in_order:
            words = f"{exact(value)} {unit}"
            drawing.points.append(Point(label(key), day, value, (_position(day), value), words))


def _latest_values(lines: Lines) -> dict[str, tuple[str, float]]:
    """Return the latest date and value of each name, by any method."""
    points_by_name = defaultdict(list)
    for (name, _), line in lines.items():
        points_by_name[name].extend(line)
    return {name: max(points) for name, points in points_by_name.items()}


def _method_changes(lines: Lines) -> list[str]:
    """Return the date on which each method of counting starts, except for the earliest method."""
    days_by_method: dict[str, list[str]] = defaultdict(list)
    for (_, method), line in lines.items():
        days_by_method[method] += [day for day, _ in line]
    starts = sorted(min(days) for days in days_by_method.values())
    return starts[1:]


def timeline_chart(rows: list[Row], title: str) -> Html:
    """Draw a bar for each framework, from its first event to its end, with a dot for each event.

    Args:
        rows: The events, with the columns `date`, `framework`, `event` and `ends`.
        title: The title of the chart.

    Returns:
        A chart that a notebook displays. Its attribute `markup` holds the HTML.

    Example:
        >>> fwguide.timeline_chart(fwguide.rows("timeline"), "The frameworks over time")
    """
    events_by_name = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["date"]):
        for name in row["framework"].split("; "):
            events_by_name["Torch" if name == "Torch7" else name].append(row)
    last_year = max(tables.year(row["date"]) for row in rows)
    spans = [
        [label(series_key(name)), events[0]["date"], _end_date(events) or "has not ended"]
        for name, events in events_by_name.items()
    ]
    alt = " ".join(f"{name}: first event {start}; end: {end}." for name, start, end in spans)
    numbers = table(["Framework", "Earliest date in our timeline", "End of development"], spans)
    with canvas(0.7 + 0.29 * len(spans)) as drawing:
        for y, (name, events) in enumerate(events_by_name.items()):
            _draw_lifetime(drawing, series_key(name), events, y, last_year)
        axes = drawing.axes
        axes.set_yticks(range(len(spans)), [name for name, _, _ in spans])
        axes.set(xlabel="year")
        axes.invert_yaxis()
        axes.grid(axis="x")
        return drawing.figure(title, "year", alt, numbers)


def _end_date(events: list[Row]) -> str:
    """Return the date on which a project ended, or an empty string if it has not ended."""
    return next((event["date"] for event in events if event["ends"]), "")


def _draw_lifetime(drawing: Drawing, key: str, events: list[Row], y: int, last_year: float) -> None:
    """Draw one framework's bar. A cross follows it if the project ended, and otherwise an arrow."""
    axes = drawing.axes
    colour = charts.colour(key)
    years = [tables.year(event["date"]) for event in events]
    end = _end_date(events)
    stop = tables.year(end) if end else last_year
    bar = axes.plot(
        [years[0], stop], [y, y], color=colour, linewidth=7, alpha=0.45, solid_capstyle="butt"
    )
    dots = axes.plot(years, [y] * len(years), "o", color=colour, markersize=3)
    ending = axes.plot(stop + 0.5, y, "x" if end else ">", color=INK, markersize=4)
    drawing.add(label(key), colour, *bar, *dots, *ending)
    for event, year in zip(events, years, strict=True):
        drawing.points.append(Point(label(key), event["date"], year, (year, y), event["event"]))
