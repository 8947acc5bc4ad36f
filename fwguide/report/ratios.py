"""One case against another: the ratio in words, and the list of those that a site shows."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape, unescape
from pathlib import Path
from typing import Any

from fwguide.bench import stats
from fwguide.bench.files import Benchmark
from fwguide.bench.stats import Estimate
from fwguide.report.html import Html, Judged, Tone

_TONES: dict[str, Tone] = {"faster": "good", "slower": "bad", "level": "mixed"}
_REMARKS = {"level": "; about the same", "undecided": "; inconclusive"}


def words(ratio: Estimate | None) -> str:
    """A ratio with its interval, and a remark unless it names a winner."""
    if ratio is None:
        return "not run"
    bounds = f"{ratio.low:.2f} to {ratio.high:.2f}" if ratio.bounded else "measured once"
    return f"{ratio.value:.2f} times ({bounds}{_REMARKS.get(ratio.verdict, '')})"


@dataclass(frozen=True)
class Ratio:
    """The figure of case `a` over that of case `b`."""

    benchmark: Benchmark
    a: str
    b: str
    metric: str = "speed"

    @property
    def estimate(self) -> Estimate | None:
        return stats.compare(self.benchmark, self.a, self.b, self.metric)

    @property
    def advantage(self) -> Estimate | None:
        """Above 1 if `a` is the better: it has more speed, or less of anything else."""
        found = self.estimate
        return found.inverse() if found and self.metric != "speed" else found

    def __str__(self) -> str:
        return words(self.estimate)

    def cell(self) -> Judged:
        verdict = self.advantage.verdict if self.advantage else ""
        return Judged(str(self), _TONES.get(verdict, "open"))

    def record(self) -> dict[str, Any] | None:
        if not (found := self.advantage):
            return None
        return {
            "title": f"{self.a} against {self.b}, by {self.benchmark.metric(self.metric)}",
            "run": self.benchmark.recorded or "this build",
            "ratio": found.value,
            "low": found.low,
            "high": found.high if found.bounded else None,
            "verdict": found.verdict,
            "cases": [self.a, self.b],
            "metric": self.metric,
        }


def showing(ratios: Iterable[Ratio], html: Html) -> Html:
    """Mark a chart or table with the ratios that it shows, for `shown` to find."""
    records = escape(json.dumps([record for ratio in ratios if (record := ratio.record())]))
    return Html(html.markup.replace(" class=", f' data-ratios="{records}" class=', 1))


def shown(site: Path) -> list[dict[str, Any]]:
    """The ratios in a built site, each once. Read from the pages, as not all are written anew."""
    found: dict[tuple[str, ...], dict[str, Any]] = {}
    for page in sorted(site.rglob("*.html")):
        address = page.relative_to(site).as_posix()
        for mark in re.findall(r'<\w+ data-ratios="(.*?)"', page.read_text("utf-8")):
            for record in json.loads(unescape(mark)):
                key = (record["run"], record["metric"], *sorted(record["cases"]))
                pages = found.setdefault(key, record | {"pages": []})["pages"]
                pages += [address] * (address not in pages)
    return list(found.values())
