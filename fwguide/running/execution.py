"""Execute one job's script in a scratch folder, and collect what it printed, set and wrote."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from threading import Event

from fwguide.base import paths
from fwguide.child.messages import Failure, RunRequest, Values
from fwguide.running import scratch
from fwguide.running.results import Run
from fwguide.topics import script_text
from fwguide.topics.catalog import Job


def execute(
    job: Job, run: Run, data: Path | None, inputs: list[Path], outputs: Path, stop: Event
) -> tuple[Run, bytes]:
    """Fill in `run`, and return it with all that the script wrote to standard error.

    The script starts beside the files in the folders `inputs`. If it passes, its working folder
    is copied to `outputs`.
    """
    settings, source = job.settings, job.script.source
    with scratch.fresh(settings.env, settings.timed, settings.gpu) as place:
        for folder in inputs:
            shutil.copytree(folder, place.work, dirs_exist_ok=True)
        for name in settings.sources:
            shutil.copy(paths.examples() / name, place.work)
        script = place.place(job.script)
        request = RunRequest(
            script=str(script),
            framework=job.script.framework,
            args=[str(data) if data and arg == "{data}" else arg for arg in settings.args],
            reads=list(job.reads),
            ends={name: region.lines.stop for name, region in script_text.regions(source).items()},
            hidden=scratch.hidden(job.script),
            timed=settings.timed,
            isolated=settings.isolated,
            harness=str(job.harness),
            driver=settings.driver,
        )
        start = time.perf_counter()
        reply = place.ask(request, settings.timeout, stop)
        run = replace(run, seconds=round(time.perf_counter() - start, 2))
        stdout, stderr = place.stdout(), place.stderr()
        if isinstance(reply, Failure):
            return replace(run, status="failed", reason=reply.reason, log=reply.log), stderr
        assert isinstance(reply, Values)

        chunks, begin = [], 0
        for line, end in [*reply.marks, [source.count("\n"), len(stdout)]]:
            if end > begin:
                chunks.append((line, place.text(stdout[begin:end])))
                begin = end
        script.unlink(missing_ok=True)
        bytecode = shutil.ignore_patterns("__pycache__")
        shutil.copytree(place.work, outputs, dirs_exist_ok=True, ignore=bytecode)
    warnings = [] if settings.old_api else reply.deprecations
    run = replace(run, status="passed", chunks=chunks, values=reply.values, deprecations=warnings)
    return run, stderr
