"""Benchmarks as charts and tables. Each says where it was measured."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from html import escape

from fwguide.bench import stats
from fwguide.bench.files import Benchmark
from fwguide.report import bars, verdicts
from fwguide.report.html import Html, inline, table
from fwguide.report.ratios import Ratio, showing

# Saved result files cannot be edited, so their notes are reworded when they are shown.
_REWORDED_NOTES = {
    r"so they ran in several sittings": "so they were timed in several groups",
    r"was first timed in round (\d+)": r"was added later, and first timed in repetition \1",
    r"The budget of (\S+) s ended the run": r"The run stopped at its time limit of \1 seconds",
    r"This copy of (\w+) has a shorter side of (\d+) px": (
        r"In this copy of \1, the shorter side of each image file is \2 pixels"
    ),
    r"The machine is a virtual one": "The machine is a virtual machine",
}


def _reworded(note: str) -> str:
    for pattern, replacement in _REWORDED_NOTES.items():
        note = re.sub(pattern, replacement, note)
    return note


def _sampling(benchmark: Benchmark) -> str:
    """Say how often each configuration was timed, and whether the timings were interleaved."""
    counts = Counter(sample.case for sample in benchmark.samples).values() or [0]
    span = " to ".join(map(str, sorted({min(counts), max(counts)})))
    often = "once" if span == "1" else f"{span} times"
    how = "interleaved with the others" if benchmark.about.confidence else "one after another"
    return f"Each configuration was timed {often}, {how}."


def about_run(benchmark: Benchmark) -> Html:
    """Show a benchmark's date, hardware, data, versions and caveats."""
    versions = ", ".join(f"{name} {version}" for name, version in benchmark.versions.items())
    notes = map(_reworded, benchmark.notes)
    facts = " ".join([verdicts.provenance(benchmark), _sampling(benchmark), *notes])
    notices = "".join(f'<p class="fw-notice">{inline(c)}</p>' for c in verdicts.caveats(benchmark))
    if not benchmark.cases:
        return Html(f'<div class="fw-checks">{notices}</div>')
    return Html(
        f'<div class="fw-checks fw-run"><p>{escape(facts)}</p>{notices}'
        f'<p class="fw-versions">Versions used: {escape(versions)}.</p></div>'
    )


def origin(benchmark: Benchmark, title: str) -> str:
    """Add to a title the device that its figures were measured on, and when."""
    if benchmark.recorded:
        when = f"saved result from {benchmark.date}"
    else:
        when = "measured in this build of the site"
    return f"{title} ({benchmark.settings['device'].upper()}, {when})"


def timing_chart(
    benchmark: Benchmark,
    cases: Iterable[str] | Mapping[str, str],
    title: str,
    metric: str = "speed",
    limit: float | None = None,
) -> Html:
    """A bar per case with its interval, a dot per process, and the verdict beneath.

    `cases` may map each case to a label. Charts with the same `limit` have the same scale.
    """
    given = cases if isinstance(cases, Mapping) else {}
    labels = {c: given.get(c) or benchmark.cases[c].title for c in cases if c in benchmark.cases}
    return grouped_chart(benchmark, {"": labels}, title, metric, limit)


def grouped_chart(
    benchmark: Benchmark,
    groups: Mapping[str, Mapping[str, str]],
    title: str,
    metric: str = "speed",
    limit: float | None = None,
) -> Html:
    """`timing_chart` with several headings. Cases are compared within their own."""
    rows, findings = {}, []
    ratios: dict[str, Ratio] = {}
    for heading, labels in groups.items():
        order = verdicts.pairs(benchmark, labels, metric)
        prefix = _prefix(heading)
        rows[heading] = [bars.Row(label, case) for case, label in labels.items()]
        ratios |= {f"{prefix}{labels[r.a]} relative to {labels[r.b]}": r for r in order}
        findings.append(prefix + verdicts.verdict(benchmark, labels, metric))
    look = bars.Look(origin(benchmark, title), metric, limit, " ".join(findings))
    return bars.chart(benchmark, rows, look, _ratio_table(benchmark, ratios, "", metric))


def _prefix(heading: str) -> str:
    return f"{heading}: " if heading else ""


def gain_chart(
    benchmark: Benchmark,
    groups: Mapping[str, Mapping[str, tuple[str, str]]],
    title: str,
    legend: tuple[str, str],
) -> Html:
    """Under each heading and for each label, a case's speed beside that of the case it improves.

    `legend` names the two in the same order.
    """
    rows = {h: [bars.Row(label, *pair) for label, pair in g.items()] for h, g in groups.items()}
    ratios = {
        _prefix(heading) + label: Ratio(benchmark, *pair)
        for heading, group in groups.items()
        for label, pair in group.items()
    }
    look = bars.Look(origin(benchmark, title), legend=legend)
    return bars.chart(benchmark, rows, look, _ratio_table(benchmark, ratios, "", "speed"))


def ratio_table(
    benchmark: Benchmark, pairs: Mapping[str, tuple[str, str]], title: str, metric: str = "speed"
) -> Html:
    """For each label, the first case's figure over the second's, with its verdict."""
    ratios = {name: Ratio(benchmark, a, b, metric) for name, (a, b) in pairs.items()}
    return _ratio_table(benchmark, ratios, origin(benchmark, title), metric)


def _ratio_table(
    benchmark: Benchmark, ratios: Mapping[str, Ratio], caption: str, metric: str
) -> Html:
    if not (ratios or caption):
        return Html("")
    confidence = 100 * (benchmark.about.confidence or stats.CONFIDENCE)
    heading = f"Ratio of {benchmark.metric(metric)} ({confidence:.3g}% confidence interval)"
    rows = [(name, ratio.cell()) for name, ratio in ratios.items()]
    return showing(ratios.values(), table(["Comparison", heading], rows, caption))


def timing_table(benchmark: Benchmark) -> Html:
    """Show every case of a benchmark, with its title and the name that result files give it."""
    rows = [
        [f"{benchmark.cases[case].title}\n`{case}`", *figures]
        for case, *figures in verdicts.rows(benchmark)
    ]
    columns = ["Configuration", "Measurements", *verdicts.columns(benchmark).values()]
    return table(columns, rows, verdicts.title(benchmark))
