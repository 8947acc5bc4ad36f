"""Charts of the sourced tables over time."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from html import escape

from matplotlib.ticker import MaxNLocator

from fwguide.evidence import tables
from fwguide.evidence.tables import Row
from fwguide.frameworks import FRAMEWORKS, label
from fwguide.report import charts
from fwguide.report.drawing import INK, Point, canvas
from fwguide.report.html import Html, Link, table
from fwguide.report.text import listed, number

_KEYS = {
    name: f.key for f in FRAMEWORKS.values() for name in (f.title, f.project, f.package) if name
}


def series_key(name: str) -> str:
    """Return the framework key for a name in the tables, so that a chart can colour it."""
    return _KEYS.get(name, name)


def source_link(row: Row) -> Link:
    return Link(
        "second-hand" if row.get("evidence") == "secondary" else "source",
        tables.address(row["source"]),
    )


def source_note(rows: list[Row], name: str, file: str, blind_spot: str) -> Html:
    """Return the note under a chart: its source, its date, its CSV file and what it misses.

    `blind_spot` follows the words "What this does not measure:".
    """
    last = max(rows, key=lambda row: row["as_of"])
    origin = Link(name, tables.address(last["source"])).markup()
    sentences = [f"Source: {origin}.", f"The latest figure is dated {escape(last['as_of'])}."]
    if quoted := [row for row in rows if row.get("evidence") == "secondary"]:
        sentences.append(f"Second-hand figures: {len(quoted):,} of {len(rows):,}.")
    if tables.year(date.today().isoformat()) - tables.year(last["as_of"]) > 1:
        sentences.append("<strong>Old data:</strong> that date is more than a year ago.")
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


def trend_chart(
    points: Mapping[tuple[str, str], list[tuple[str, float]]],
    title: str,
    unit: str,
    log: bool = False,
) -> Html:
    """Draw dated values as one line for each (name, method).

    All lines of one name have the same colour. A dotted vertical line marks where a new method
    of counting starts. Whole numbers are shown exactly.
    """
    last: dict[str, tuple[str, float, str]] = {}
    with canvas(3.8) as drawing:
        axes = drawing.axes
        for (name, method), line in points.items():
            key, line = series_key(name), sorted(line)
            days, values = [_position(day) for day, _ in line], [value for _, value in line]
            marker, sign = charts.MARKERS[list(dict.fromkeys(n for n, _ in points)).index(name) % 8]
            style = {"color": charts.colour(key), "ms": 3.5, "markevery": [-1]}
            drawn = axes.plot(days, values, f"-{marker}", **style)  # type: ignore[arg-type]
            drawing.add(label(key), charts.colour(key), *drawn, sign=f"━{sign}")
            drawing.points += [
                Point(label(key), day, value, (_position(day), value), f"{exact(value)} {unit}")
                for day, value in line
            ]
            last[name] = max(last.get(name, ("", 0.0, "")), (*line[-1], method))
        starts: dict[str, str] = {}
        for (_, method), line in points.items():
            starts[method] = min(min(line)[0], starts.get(method, "9999"))
        for day in sorted(starts.values())[1:]:
            axes.axvline(_position(day) - 0.04, color=INK, lw=0.7, ls=":")
        axes.set(xlabel="year", ylabel=unit, yscale="log" if log else "linear")
        axes.yaxis.set_major_formatter(lambda value, _: _tick(value))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.grid(axis="y")
        rows = [[label(series_key(name)), day, exact(v)] for name, (day, v, _) in last.items()]
        alt = f"Latest values ({unit}): {listed([f'{name} {value}' for name, _, value in rows])}."
        columns = ["Name", "Date", f"Latest value ({unit})"]
        return drawing.figure(title, unit, alt, table(columns, rows))


def timeline_chart(rows: list[Row], title: str) -> Html:
    """Draw a bar for each framework, from its first event to its end, with a dot per event."""
    events = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["date"]):
        for name in row["framework"].split("; "):
            events["Torch" if name == "Torch7" else name].append(row)
    now = max(tables.year(row["date"]) for row in rows)
    spans = []
    with canvas(0.7 + 0.29 * len(events)) as drawing:
        axes = drawing.axes
        for i, (name, own) in enumerate(events.items()):
            years = [tables.year(row["date"]) for row in own]
            end = next((row["date"] for row in own if row["ends"]), "")
            stop, colour = tables.year(end) if end else now, charts.colour(series_key(name))
            drawn = axes.plot(
                [years[0], stop], [i, i], color=colour, lw=7, alpha=0.45, solid_capstyle="butt"
            )
            drawn += axes.plot(years, [i] * len(years), "o", color=colour, ms=3)
            drawn += axes.plot(stop + 0.5, i, "x" if end else ">", color=INK, ms=4)
            shown = label(series_key(name))
            drawing.add(shown, colour, *drawn)
            for row, year in zip(own, years, strict=True):
                drawing.points.append(Point(shown, row["date"], year, (year, i), row["event"]))
            spans.append([label(series_key(name)), own[0]["date"], end or "has not ended"])
        axes.set_yticks(range(len(spans)), [name for name, _, _ in spans])
        axes.set(xlabel="year")
        axes.invert_yaxis()
        axes.grid(axis="x")
        alt = " ".join(f"{name}: first event {start}; end: {end}." for name, start, end in spans)
        return drawing.figure(
            title,
            "year",
            alt,
            table(["Framework", "Date of first event", "End of development"], spans),
        )
