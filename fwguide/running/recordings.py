"""Saved results of the runs that need `--full`, which other builds show in their place."""

import json
import re
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from fwguide.base import cache, machine, paths
from fwguide.base.errors import InputError
from fwguide.base.validation import parse, restore
from fwguide.running import keys
from fwguide.running.results import Origin, Run, TopicResult
from fwguide.topics import installing
from fwguide.topics.catalog import Job, Topic

# A value may hold an error's text, and so the folder that its script ran in.
_SCRATCH = re.compile(r"""(?:[A-Z]:\\\\|/)[^\s"'(]{0,200}?fwguide-\w{8}[/\\]+work[/\\]+""")
_LIBRARIES_NAMED = 3


@dataclass(frozen=True)
class _SavedResult:
    """The fields of a `Run` that are saved."""

    origin: Origin
    recorded: str
    chunks: list[tuple[int, str]]
    values: dict[str, Any]
    deprecations: list[str]
    versions: dict[str, str]
    data: dict[str, Any]
    seconds: float


@dataclass(frozen=True)
class _File:
    format: Literal[2]
    runs: dict[str, _SavedResult]


def stand_in(job: Job, blank: Run, current: Origin) -> Run:
    """The job's run in a build without `--full`: its saved result, unless that is out of date."""
    saved = _read(job.topic).get(job.name)
    if saved is None:
        return replace(blank, reason="runs only with `--full` and has no saved result")
    if changed := _changes(saved.origin, current):
        reason = (
            "runs only with `--full`, and its saved result is out of date. "
            f"The example was edited after the result was saved (changed: {', '.join(changed)})"
        )
        return replace(blank, reason=reason)
    return replace(blank, status="passed", caveats=_caveats(saved, current), **vars(saved))


def save(topic: Topic, result: TopicResult) -> list[str]:
    """Save the topic's `full` runs that finished, and return their names. Others are kept."""
    slow = [job.name for job in topic.jobs if job.settings.full]
    when = f"{datetime.now(UTC).date().isoformat()} on {machine.describe()['processor']}"
    fresh = {
        run.name: restore(_SavedResult, asdict(run) | {"recorded": when})
        for run in result.runs
        if run.name in slow and run.status == "passed" and not run.recorded
    }
    if fresh:
        runs = {name: row for name, row in (_read(topic.name) | fresh).items() if name in slow}
        text = _SCRATCH.sub("", json.dumps(asdict(_File(2, runs))))
        cache.replace_file(_path(topic.name), text.encode() + b"\n")
    return list(fresh)


def _changes(saved: Origin, current: Origin) -> list[str]:
    """The names of what has changed, among the things that make a saved result out of date."""
    changed = [name for name, key in saved.parts.items() if current.parts.get(name) != key]
    same_name = saved.data_name == current.data_name
    if same_name and saved.data_key and saved.data_key != current.data_key:
        changed.append("data set")
    return changed


def _caveats(saved: _SavedResult, current: Origin) -> dict[str, str]:
    """The differences from this build that leave a saved result worth showing, with a note."""
    origin, caveats = saved.origin, {}
    if origin.parts.keys() != current.parts.keys():
        caveats["an earlier version of fwguide"] = (
            "only its script and its command are known to be unchanged"
        )
    if origin.data_name and origin.data_name != current.data_name:
        caveats["another data set"] = f"`{origin.data_name}`"
    if others := installing.other_versions(origin.libraries):
        direct_first = sorted(others, key=lambda name: name not in saved.versions)
        named = [
            f"{name} {origin.libraries[name]} (this build has {others[name]})"
            for name in direct_first[:_LIBRARIES_NAMED]
        ]
        rest = f" and {len(others) - len(named)} more" if len(others) > len(named) else ""
        caveats["other library versions"] = ", ".join(named) + rest
    if variables := {name for name, _ in origin.variables.items() ^ current.variables.items()}:
        caveats["other environment variables"] = ", ".join(f"`{v}`" for v in sorted(variables))
    return caveats


def _path(topic: str) -> Path:
    return paths.examples() / topic / "recorded.json"


def _read(topic: str) -> dict[str, _SavedResult]:
    path = _path(topic)
    if not path.exists():
        return {}
    try:
        return parse(_File, _upgraded(json.loads(path.read_bytes()))).runs
    except ValueError as error:
        raise InputError(f"{path} is not a valid file of saved results: {error}") from error


def _upgraded(file: Any) -> Any:
    """Format 1 had one `key` in place of the origin, and it covered only the script and command."""
    match file:
        case {"format": 1, "runs": dict(runs)}:
            for run in runs.values():
                match run:
                    case {"key": key, "versions": versions, "data": dict(data)}:
                        origin = Origin({keys.SCRIPT: key}, data.get("name", ""), "", versions, {})
                        run["origin"] = asdict(origin)
                        del run["key"]
            return file | {"format": 2}
    return file
