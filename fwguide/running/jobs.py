"""One job: from the cache, from a recording, or executed, unless something stands in its way."""

import shutil
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any

from fwguide.base import cache, machine, paths
from fwguide.child.messages import Failure, RunRequest, Values
from fwguide.datasets import Dataset
from fwguide.running import recordings, scratch
from fwguide.running.results import Run
from fwguide.topics import installing, script_text
from fwguide.topics.catalog import Job

_KEPT = ("status", "chunks", "values", "deprecations", "seconds")  # of a run, in the cache


@dataclass(frozen=True)
class Outcome:
    run: Run
    cached: bool = False
    files: Path | None = None  # what the script wrote, for the jobs that need it
    digest: str = ""


def not_run(job: Job, reason: str = "") -> Run:
    script = job.script
    fields = (script.framework, script.filename, script.source, job.command)
    return Run(job.name, *fields, "not run", reason)


def known(job: Job, data: Dataset | None, inputs: dict[str, Outcome], full: bool) -> Outcome | None:
    """A job's outcome, given its data set and those of its prerequisites; None if it must run."""
    run, packages = not_run(job), job.script.packages
    if job.settings.full and not full:
        return Outcome(recordings.stand_in(job, run), cached=True)
    if reason := installing.missing(job.script.framework, packages):
        return Outcome(replace(run, status="not installed", reason=reason))
    if reason := _obstacle(job, inputs):
        return Outcome(replace(run, reason=reason))
    entry = cache.Entry("runs", _key(job, data, inputs))
    record = entry.read()  # without the lock: one that is being replaced reads as absent
    return None if record is None else _outcome(_blank(job, data), record, entry, cached=True)


def obtain(job: Job, data: Dataset | None, inputs: dict[str, Outcome], stop: Event) -> Outcome:
    """Run a job that was not `known`, unless another build has done so since."""
    run, entry = _blank(job, data), cache.Entry("runs", _key(job, data, inputs))
    with entry.lock(stop):
        if (record := entry.read()) is not None:
            return _outcome(run, record, entry, cached=True)
        with entry.draft() as draft:
            run = _execute(job, run, data, inputs, draft, stop)
            if run.status == "failed":
                return Outcome(run)
            record = entry.commit(draft, {name: getattr(run, name) for name in _KEPT})
    return _outcome(run, record, entry, cached=False)


def _blank(job: Job, data: Dataset | None) -> Run:
    versions = machine.versions(job.script.packages)
    return replace(not_run(job), versions=versions, data=data.note() if data else {})


def _outcome(run: Run, record: dict[str, Any], entry: cache.Entry, cached: bool) -> Outcome:
    digest = record.pop("digest")
    return Outcome(replace(run, **record), cached, entry.files, digest)


def _obstacle(job: Job, inputs: dict[str, Outcome]) -> str:
    if reason := machine.unmet([*job.settings.requires, *["namespaces"] * job.settings.isolated]):
        return reason
    unfinished = (name for name, outcome in inputs.items() if outcome.files is None)
    return next((f"needs the files of {name}, which did not finish" for name in unfinished), "")


def _key(job: Job, data: Dataset | None, inputs: dict[str, Outcome]) -> str:
    return cache.key(
        job.script.filename,
        job.script.source,
        asdict(job.settings),
        job.reads,
        data and data.digest,
        [outcome.digest for outcome in inputs.values()],
        cache.code(Path(__file__), *[job.harness] * bool(job.settings.driver)),
        [(paths.examples() / name).read_text("utf-8-sig") for name in job.settings.sources],
        "import fwguide" in job.script.source
        and cache.code(paths.PACKAGE / "diagnose", paths.PACKAGE / "frameworks"),
        scratch.surroundings(job.script.packages),
    )


def _execute(
    job: Job, run: Run, data: Dataset | None, inputs: dict[str, Outcome], keep: Path, stop: Event
) -> Run:
    """Complete the run, and leave the files that the script wrote in `keep`."""
    settings, text = job.settings, job.script.source
    with scratch.fresh(settings.env, settings.timed, settings.gpu) as place:
        for folder in filter(None, (outcome.files for outcome in inputs.values())):
            shutil.copytree(folder, place.work, dirs_exist_ok=True)
        for name in settings.sources:
            shutil.copy(paths.examples() / name, place.work)
        script = place.place(job.script)
        request = RunRequest(
            script=str(script),
            framework=job.script.framework,
            args=[str(data.path) if data and arg == "{data}" else arg for arg in settings.args],
            reads=list(job.reads),
            ends={name: region.lines.stop for name, region in script_text.regions(text).items()},
            hidden=scratch.hidden(job.script),
            timed=settings.timed,
            isolated=settings.isolated,
            harness=str(job.harness),
            driver=settings.driver,
        )
        start = time.perf_counter()
        reply = place.ask(request, settings.timeout, stop)
        run = replace(run, seconds=round(time.perf_counter() - start, 2))
        if isinstance(reply, Failure):
            reason = reply.reason + installing.drift(job.script.packages)
            return replace(run, status="failed", reason=reason, log=reply.log)
        assert isinstance(reply, Values)

        stdout, chunks, begin = place.stdout(), [], 0
        for line, end in [*reply.marks, [text.count("\n"), len(stdout)]]:
            if end > begin:
                chunks.append((line, place.text(stdout[begin:end])))
                begin = end
        script.unlink(missing_ok=True)
        litter = shutil.ignore_patterns("__pycache__")
        shutil.copytree(place.work, keep, dirs_exist_ok=True, ignore=litter)
    warnings = [] if settings.old_api else reply.deprecations
    return replace(run, status="passed", chunks=chunks, values=reply.values, deprecations=warnings)
