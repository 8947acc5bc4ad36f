"""Save the results of runs that need `--full`, so that other builds can show them."""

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
    """These are the fields of a `Run` that are saved."""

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
    """This is the content of a topic's recorded.json."""

    format: Literal[2]
    runs: dict[str, _SavedResult]


def stand_in(job: Job, blank: Run, current: Origin) -> Run:
    """Fill in `blank` with the job's saved result, or with the reason why it cannot be shown."""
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
    slow_jobs = {job.name for job in topic.jobs if job.settings.full}
    today = datetime.now(UTC).date().isoformat()
    date_and_processor = f"{today} on {machine.describe()['processor']}"
    new_results = {
        run.name: restore(_SavedResult, asdict(run) | {"recorded": date_and_processor})
        for run in result.runs
        if run.name in slow_jobs and run.status == "passed" and not run.recorded
    }
    if new_results:
        all_results = _read(topic.name) | new_results
        runs = {name: saved for name, saved in all_results.items() if name in slow_jobs}
        text = json.dumps(asdict(_File(format=2, runs=runs)))
        cache.replace_file(_path(topic.name), _SCRATCH.sub("", text).encode() + b"\n")
    return list(new_results)


def _changes(saved: Origin, current: Origin) -> list[str]:
    """Name what has changed, among the things that make a saved result out of date."""
    changed = [name for name, key in saved.parts.items() if current.parts.get(name) != key]
    same_name = saved.data_name == current.data_name
    if same_name and saved.data_key and saved.data_key != current.data_key:
        changed.append("data set")
    return changed


def _caveats(saved: _SavedResult, current: Origin) -> dict[str, str]:
    """Return the differences from this build that need a note, but leave a result worth showing."""
    origin = saved.origin
    caveats = {}
    if origin.parts.keys() != current.parts.keys():
        caveats["an earlier version of fwguide"] = (
            "only its script and its command are known to be unchanged"
        )
    if origin.data_name and origin.data_name != current.data_name:
        caveats["another data set"] = f"`{origin.data_name}`"
    if libraries := _changed_libraries(saved):
        caveats["other library versions"] = libraries
    if variables := _changed_variables(origin, current):
        caveats["other environment variables"] = variables
    return caveats


def _changed_libraries(saved: _SavedResult) -> str:
    """Name the first few libraries whose version has changed, the script's direct ones first."""
    saved_versions = saved.origin.libraries
    new_versions = installing.other_versions(saved_versions)
    direct = [name for name in new_versions if name in saved.versions]
    indirect = [name for name in new_versions if name not in saved.versions]
    names = direct + indirect
    text = ", ".join(
        f"{name} {saved_versions[name]} (this build has {new_versions[name]})"
        for name in names[:_LIBRARIES_NAMED]
    )
    if len(names) > _LIBRARIES_NAMED:
        text += f" and {len(names) - _LIBRARIES_NAMED} more"
    return text


def _changed_variables(saved: Origin, current: Origin) -> str:
    """Name the environment variables that have been set, unset or changed."""
    names = sorted(saved.variables.keys() | current.variables.keys())
    changed = [name for name in names if saved.variables.get(name) != current.variables.get(name)]
    return ", ".join(f"`{name}`" for name in changed)


def _path(topic: str) -> Path:
    return paths.examples() / topic / "recorded.json"


def _read(topic: str) -> dict[str, _SavedResult]:
    """Read a topic's saved results, by the name of the run."""
    path = _path(topic)
    if not path.exists():
        return {}
    try:
        return parse(_File, _upgraded(json.loads(path.read_bytes()))).runs
    except ValueError as error:
        raise InputError(f"{path} is not a valid file of saved results: {error}") from error


def _upgraded(file: Any) -> Any:
    """Convert the content of a file in format 1 to format 2, and return any other as it is.

    Format 1 had one `key` in place of the origin, which covered only the script and its command.
    """
    match file:
        case {"format": 1, "runs": dict(runs)}:
            for run in runs.values():
                match run:
                    case {"key": key, "versions": versions, "data": dict(data)}:
                        origin = Origin(
                            parts={keys.SCRIPT: key},
                            data_name=data.get("name", ""),
                            data_key="",
                            libraries=versions,
                            variables={},
                        )
                        run["origin"] = asdict(origin)
                        del run["key"]
            return file | {"format": 2}
    return file
