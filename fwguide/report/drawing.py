"""Turn a Matplotlib drawing into HTML: a narrow and a wide SVG, and data for `charts.js`."""

import io
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fwguide.base import cache
from fwguide.report.html import Html, inline
from fwguide.report.text import number

# This colour is replaced by the page's text colour, so that one drawing suits both themes.
INK = "#010203"
WIDTHS = {"narrow": 4.2, "wide": 7.6}  # inches; the page shows the one that fits
_STYLE = {
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": INK,
    "grid.color": INK,
    "xtick.color": INK,
    "ytick.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.15,
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "fwguide",
}


@dataclass(frozen=True)
class Point:
    """A value that a reader can point at."""

    series: str
    place: str  # where on the chart it is, in words, such as "epoch 3"
    value: float
    at: tuple[float, float]  # in the axes' own units
    words: str = ""  # shown instead of the value and its unit


@dataclass
class Drawing:
    """A chart that is being drawn, with its legend and the values that a reader can point at."""

    axes: Axes
    in_rows: bool  # whether the chart is made of horizontal bars
    points: list[Point] = field(default_factory=list)
    keys: dict[str, tuple[str, str]] = field(default_factory=dict)  # each series' colour and sign

    def add(self, series: str, colour: str, *artists: Artist, sign: str = "■") -> None:
        """Make some artists part of a series, which a reader can hide."""
        self.keys.setdefault(series, (colour, sign))
        index = list(self.keys).index(series)
        for artist in artists:
            artist.set_gid(f"series-{index}")

    def figure(self, title: str, unit: str, alt: str, numbers: Html, verdict: str = "") -> Html:
        """Return the finished chart, with its text alternative and its table of `numbers`."""
        points = [point for point in self.points if math.isfinite(point.value)]
        attributes = f'data-values="{escape(_values_as_json(points, unit))}"'
        if self.in_rows:
            attributes += " data-rows"
        pictures = "".join(self._svg(size, f"{title}. {alt}", points) for size in WIDTHS)

        parts = [f"<figcaption>{inline(title)}</figcaption>"]
        if len(self.keys) > 1 or not self.in_rows:  # Bars of one series need no legend.
            parts.append(self._legend())
        parts.append(f'<div class="fw-plot">{pictures}</div>')
        if verdict:
            parts.append(f'<p class="fw-verdict">{escape(verdict)}</p>')
        parts.append(f"<details><summary>Numbers in this chart</summary>{numbers.markup}</details>")
        return Html(f'<figure class="fw-chart" {attributes}>{"".join(parts)}</figure>')

    def _legend(self) -> str:
        entries = "".join(
            f'<span data-key="{escape(name)}"><b aria-hidden="true" style="color: {colour}">'
            f"{sign}</b> {escape(name)} </span>"
            for name, (colour, sign) in self.keys.items()
        )
        return f'<p class="fw-keys">{entries}</p>'

    def _svg(self, size: str, alt: str, points: list[Point]) -> str:
        """Return the drawing at one of the `WIDTHS`, as an SVG element for a page."""
        figure = self.axes.get_figure(root=True)
        assert figure is not None
        figure.set_figwidth(WIDTHS[size])
        file = io.StringIO()
        figure.savefig(file, format="svg", transparent=True)
        # Several charts share a page, so each needs its own prefix for its ids.
        svg = self._embeddable(file.getvalue(), id_prefix=f"c{cache.key(size, alt)[:8]}-")

        places = json.dumps(self._places(figure, points))
        attributes = (
            f'data-size="{size}" role="img" aria-label="{escape(alt)}" data-places="{places}"'
        )
        if size == "wide":  # Without the site's styles, as in a notebook, only one size may show.
            attributes += ' style="display: none"'
        return svg.replace("<svg", f"<svg {attributes}", 1)

    def _embeddable(self, svg_file: str, id_prefix: str) -> str:
        """Reduce Matplotlib's SVG file to an element that can be part of a page."""
        svg = svg_file[svg_file.index("<svg") :].replace(INK, "currentColor")
        svg = re.sub(r"(?s)<metadata>.*?</metadata>|<style.*?</style>", "", svg)
        for index, name in enumerate(self.keys):
            svg = svg.replace(f' id="series-{index}"', f' data-series="{escape(name)}"')
        return re.sub(r'( id="|href="#|url\(#)', rf"\1{id_prefix}", svg)

    def _places(self, figure: Figure, points: list[Point]) -> list[list[float]]:
        """Return where each point is, as fractions of the figure's size from its top left."""
        to_fractions = self.axes.transData + figure.transFigure.inverted()
        places = []
        for point in points:
            from_left, from_bottom = to_fractions.transform(point.at).clip(0, 1)
            places.append([round(from_left, 3), round(1 - from_bottom, 3)])
        return places


def _values_as_json(points: list[Point], unit: str) -> str:
    """Return the points in the form that `charts.js` reads."""
    rows = []
    for point in points:
        words = point.words or f"{number(point.value, '.4g')} {unit}"
        rows.append([point.series, point.place, point.value, words])
    return json.dumps({"columns": ["Series", "At", unit], "points": rows}, default=float)


@contextmanager
def canvas(height: float, in_rows: bool = False) -> Iterator[Drawing]:
    """Start a drawing in the site's style. `height` is in inches."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(WIDTHS["narrow"], height), layout="constrained")
        yield Drawing(figure.subplots(), in_rows)
