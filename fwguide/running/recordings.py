"""Dated results of the runs that need `--full`, which stand in for them in other builds."""

import json
import re
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from fwguide.base import cache, machine, paths
from fwguide.base.errors import InputError
from fwguide.base.validation import parse, restore
from fwguide.running.results import Run, TopicResult
from fwguide.topics.catalog import Job, Topic

# A value may hold an error's text, and so the folder that its script ran in.
_SCRATCH = re.compile(r"""(?:[A-Z]:\\\\|/)[^\s"'(]{0,200}?fwguide-\w{8}[/\\]+work[/\\]+""")


@dataclass(frozen=True)
class _Recording:
    key: str
    recorded: str  # this and the rest are fields of a `Run`
    chunks: list[tuple[int, str]]
    values: dict[str, Any]
    deprecations: list[str]
    versions: dict[str, str]
    data: dict[str, Any]
    seconds: float


@dataclass(frozen=True)
class _File:
    format: Literal[1]
    runs: dict[str, _Recording]


def _path(topic: str) -> Path:
    return paths.examples() / topic / "recorded.json"


def _key(job: Job) -> str:
    """What is shown must be what ran, so a recording holds for one text and one command."""
    return cache.key(job.script.source, job.command, job.reads)


def _read(topic: str) -> dict[str, _Recording]:
    path = _path(topic)
    if not path.exists():
        return {}
    try:
        return parse(_File, json.loads(path.read_bytes())).runs
    except ValueError as error:
        raise InputError(f"{path} is not a recording: {error}") from error


def stand_in(job: Job, blank: Run) -> Run:
    """The job's run in a build without `--full`."""
    recording = _read(job.topic).get(job.name)
    if recording is None:
        return replace(blank, reason="runs only with --full")
    found = dict(vars(recording))
    if found.pop("key") != _key(job):
        reason = "runs only with --full, and has been edited since it was recorded"
        return replace(blank, reason=reason)
    return replace(blank, status="passed", **found)


def save(topic: Topic, result: TopicResult) -> list[str]:
    """Record the topic's `full` runs that finished, and return their names. Others are kept."""
    slow = {job.name: job for job in topic.jobs if job.settings.full}
    when = f"{datetime.now(UTC).date().isoformat()} on {machine.describe()['processor']}"
    fresh = {
        run.name: restore(_Recording, vars(run) | {"key": _key(slow[run.name]), "recorded": when})
        for run in result.runs
        if run.name in slow and run.status == "passed"
    }
    if fresh:
        runs = {name: row for name, row in (_read(topic.name) | fresh).items() if name in slow}
        text = _SCRATCH.sub("", json.dumps(asdict(_File(1, runs))))
        cache.replace_file(_path(topic.name), text.encode() + b"\n")
    return list(fresh)
