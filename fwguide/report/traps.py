"""Tables for the catalogue of porting differences: one entry's results, and the index."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from fwguide.frameworks import label
from fwguide.report.html import Html, Link, table
from fwguide.report.text import number
from fwguide.running.results import Run, TopicResult
from fwguide.topics.manifest import Trap

SHOWS = {
    "forward": "Wrong outputs in the first forward pass",
    "evaluation": "Wrong only in evaluation",
    "training": "Trains differently",
    "nan": "NaN values",
}


def anchor(trap: Trap) -> str:
    return trap.region.replace("_", "-")


def _value(value: Any) -> str:
    """Format a value for the table, leaving out axes of length one."""
    if isinstance(value, list):
        return _value(value[0]) if len(value) == 1 else f"[{', '.join(map(_value, value))}]"
    return number(value + 0, ".6g") if isinstance(value, float) else str(value)


def outputs(trap: Trap, runs: list[Run]) -> Html:
    names = [f"{trap.region}.{name}" for name in trap.results]
    rows = [
        [label(run.name), *(_value(run.values.get(name, "-")) for name in names)]
        for run in runs
        if run.status == "passed"
    ]
    return table(["Framework", *(f"`{name}`" for name in trap.results)], rows)


def trap_index(pages: Mapping[str, TopicResult]) -> Html:
    """Return a searchable table of the topics' entries, each linked to its section."""
    rows, tags = [], []
    for page, topic in pages.items():
        for trap in topic.traps:
            side = {name: i for i, names in enumerate(trap.sides) for name in names}
            runs = [run.name for run in topic.runs if run.name in side]
            pairs = [(a, b) for a, b in combinations(runs, 2) if side[a] != side[b]]
            between = " ≠ ".join(", ".join(map(label, names)) for names in trap.sides)
            symptom = trap.symptom
            if trap.error:
                symptom += f" The error message contains `{trap.error}`."
            rows.append([Link(trap.title, f"{page}#{anchor(trap)}"), symptom, between])
            frameworks = [f"{label(a)} and {label(b)}" for a, b in pairs]
            words = [topic.title, trap.cause, SHOWS[trap.shows]]
            tags.append({"Frameworks": frameworks, "Symptom": [SHOWS[trap.shows]], "": words})
    columns = ["Difference", "Symptom", "Frameworks that differ"]
    return table(columns, rows, searchable=True, tags=tags)
