"""Results for notebooks: the site's own, and the reader's."""

import os
from datetime import UTC, datetime
from typing import Any

from fwguide.base import machine
from fwguide.base.errors import ExampleError, InputError
from fwguide.bench import files, measure
from fwguide.bench.files import Benchmark
from fwguide.evidence import claims, tables
from fwguide.report.html import Html, changed
from fwguide.running import schedule
from fwguide.running.results import TopicResult
from fwguide.site import rules, snapshot
from fwguide.topics import catalog

FORMAT = 1  # of results.json
THIS_BUILD = "this build"


def load(topic: str, data: str = "sample", full: bool = False) -> TopicResult:
    """A topic's runs and verdicts. Runs what is not cached; raises `ExampleError` on failure.

    Inside a site build this is the build's own result, whatever `data` and `full` say.
    """
    if snapshot.active():
        return snapshot.topic(topic)
    return _run([topic], os.fspath(data), full)[0]


def build_info() -> dict[str, Any]:
    """The content of `results.json`. Outside a site build, runs what is not cached."""
    if snapshot.active():
        return dict(snapshot.read(snapshot.BUILD))
    return publish(_run([], "sample", False), _measured("sample", False) + files.recorded())


def benchmarks(data: str = "sample", full: bool = False) -> dict[str, Benchmark]:
    """The run named "this build", measured if it is not cached, then the recorded ones."""
    if snapshot.active():
        found = [Benchmark.from_dict(record) for record in snapshot.read(snapshot.BENCHMARKS)]
    else:
        found = _measured(os.fspath(data), full) + files.recorded()
    return {_name(benchmark): benchmark for benchmark in found}


def _name(run: Benchmark) -> str:
    topic = run.about.topic
    return run.recorded or THIS_BUILD + f": {topic}" * (topic != catalog.DEFAULT_EXPERIMENT)


def _measured(data: str, full: bool) -> list[Benchmark]:
    found = measure.for_build(data, full)
    for benchmark in found:
        benchmark.raise_failures()
    return found


def rows(table: str, **wanted: str) -> list[tables.Row]:
    """The rows of a table in docs/data/popularity that have these values in these columns."""
    found = snapshot.read(snapshot.TABLES) if snapshot.active() else tables.read_all()
    if table not in found:
        raise InputError(f"there is no table {table!r}; the tables are {', '.join(found)}")
    return tables.where(found[table], **wanted)


def guard(holds: bool, sentence: str) -> Html | None:
    """Guard a sentence of a page: shows a notice once it stops being true (`--strict` fails)."""
    if not holds and os.environ.get(snapshot.STRICT):
        raise ExampleError(
            f"a result has changed since the page was written; "
            f"this build did not find that {sentence}"
        )
    return None if holds else Html(changed(f"this build did not find that {sentence}"))


def describe(results: list[TopicResult]) -> dict[str, Any]:
    versions = {k: v for topic in results for run in topic.runs for k, v in run.versions.items()}
    return {
        "format": FORMAT,
        "date": datetime.now(UTC).date().isoformat(),
        "versions": dict(sorted(versions.items())),
        "machine": machine.describe(),
        "topics": [topic.summary() for topic in results],
        "benchmarks": [],
        "claims": [],
        "ratios": [],
    }


def publish(results: list[TopicResult], timings: list[Benchmark]) -> dict[str, Any]:
    """`describe`, with the benchmarks and with the claims judged on all the evidence."""
    topics = {topic.name: topic for topic in results}
    return describe(results) | {
        "benchmarks": [benchmark.to_dict() for benchmark in timings],
        "claims": claims.judge(claims.Evidence(topics, timings, tables.read_all()), rules.load()),
    }


def _run(names: list[str], data: str, full: bool) -> list[TopicResult]:
    results = schedule.run(catalog.topics(names), data, full)
    if problems := [text for topic in results for text in topic.problems()]:
        raise ExampleError("\n".join(problems))
    return results
