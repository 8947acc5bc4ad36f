"""A Matplotlib drawing as a page's figure: narrow and wide, with what `charts.js` reads."""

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

INK = "#010203"  # becomes the page's text colour, so one drawing serves both themes
WIDTHS = {"narrow": 4.2, "wide": 7.6}  # inches; the page shows the one that fits
_STYLE = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "grid.color"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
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
    place: str
    value: float
    at: tuple[float, float]  # in the axes' own units
    words: str = ""  # in place of the value and its unit


@dataclass
class Drawing:
    axes: Axes
    in_rows: bool  # of bars
    points: list[Point] = field(default_factory=list)
    keys: dict[str, tuple[str, str]] = field(default_factory=dict)  # each series' colour and sign

    def add(self, series: str, colour: str, *artists: Artist, sign: str = "■") -> None:
        """Make some artists part of a series, which a reader can hide."""
        self.keys.setdefault(series, (colour, sign))
        for artist in artists:
            artist.set_gid(f"series-{list(self.keys).index(series)}")

    def figure(self, title: str, unit: str, alt: str, numbers: Html, verdict: str = "") -> Html:
        points = [point for point in self.points if math.isfinite(point.value)]
        rows = [
            [p.series, p.place, p.value, p.words or f"{number(p.value, '.4g')} {unit}"]
            for p in points
        ]
        values = json.dumps({"columns": ["Series", "At", unit], "points": rows}, default=float)
        keys = "".join(
            f'<span data-key="{escape(name)}"><b aria-hidden="true" style="color: {colour}">'
            f"{sign}</b> {escape(name)} </span>"
            for name, (colour, sign) in self.keys.items()
        )
        pictures = "".join(self._svg(size, f"{title}. {alt}", points) for size in WIDTHS)
        return Html(
            f'<figure class="fw-chart" data-values="{escape(values)}"{" data-rows" * self.in_rows}>'
            f"<figcaption>{inline(title)}</figcaption>"
            + f'<p class="fw-keys">{keys}</p>' * (len(self.keys) > 1 or not self.in_rows)
            + f'<div class="fw-plot">{pictures}</div>'
            + (f'<p class="fw-verdict">{escape(verdict)}</p>' if verdict else "")
            + f"<details><summary>Numbers in this chart</summary>{numbers.markup}</details>"
            + "</figure>"
        )

    def _svg(self, size: str, alt: str, points: list[Point]) -> str:
        figure, buffer = self.axes.get_figure(root=True), io.StringIO()
        assert figure is not None
        figure.set_figwidth(WIDTHS[size])
        figure.savefig(buffer, format="svg", transparent=True)
        svg = buffer.getvalue().replace(INK, "currentColor")
        svg = re.sub(
            r"(?s)<metadata>.*?</metadata>|<style.*?</style>", "", svg[svg.index("<svg") :]
        )
        names = [escape(name) for name in self.keys]
        svg = re.sub(r' id="series-(\d+)"', lambda m: f' data-series="{names[int(m[1])]}"', svg)
        # Several charts share a page, and so its ids.
        svg = re.sub(r'( id="|href="#|url\(#)', rf"\1c{cache.key(size, alt)[:8]}-", svg)
        to_shares = self.axes.transData + figure.transFigure.inverted()
        shares = (to_shares.transform(point.at).clip(0, 1) for point in points)
        places = json.dumps([[round(x, 3), round(1 - y, 3)] for x, y in shares])
        # Where the site's styles are not, as in a reader's notebook, only the narrow one shows.
        shown = ' style="display: none"' * (size == "wide")
        attributes = (
            f'data-size="{size}" role="img" aria-label="{escape(alt)}" data-places="{places}"'
        )
        return svg.replace("<svg", f"<svg {attributes}{shown}", 1)


@contextmanager
def canvas(height: float, in_rows: bool = False) -> Iterator[Drawing]:
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(WIDTHS["narrow"], height), layout="constrained")
        yield Drawing(figure.subplots(), in_rows)
