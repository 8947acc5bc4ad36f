"""The history page."""

import fwguide
from fwguide.report.html import Html, inline

from . import measures


def year(framework: str, words: str) -> str:
    """Return the year of a framework's first event that contains these words."""
    events = (r for r in fwguide.rows("timeline") if framework in r["framework"].split("; "))
    return min(row["date"] for row in events if words in row["event"])[:4]


def turning_point() -> str:
    return measures.turning_point({"papers": fwguide.rows("papers")})


def timeline() -> Html:
    title = (
        "Timeline of deep-learning frameworks "
        "(\N{MULTIPLICATION SIGN} means that development ended, ▸ means that it continues)"
    )
    return fwguide.timeline_chart(fwguide.rows("timeline"), title)


def entry_points() -> Html:
    topic = fwguide.load("entry_points")
    rows = [
        [f"`{prefix}.{name}`", state]
        for key, prefix in (("tensorflow", "tf"), ("pytorch", "torch"))
        for kept, state in (("left", "still exists"), ("gone", "removed"))
        for name in topic.values(kept).get(key, [])
    ]
    return fwguide.table(["Name in the older API", "In the current release"], rows)


def events() -> Html:
    rows = []
    for row in fwguide.rows("timeline"):
        event = Html(f"{inline(row['event'])} ({fwguide.source_link(row).markup()})")
        rows.append([row["date"], row["framework"], event])
    return fwguide.table(["Date", "Framework", "Event"], rows, searchable=True)
