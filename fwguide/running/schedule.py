"""Many jobs: put them in order, run as many at once as fit, and judge their topics."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from graphlib import TopologicalSorter
from threading import Event

from fwguide import datasets
from fwguide.base import machine, terminal
from fwguide.running import agreement, keys, recordings
from fwguide.running.jobs import Outcome, known, not_run, obtain
from fwguide.running.results import LEFT_OUT, Origin, Run, TopicResult, Verdict
from fwguide.topics import catalog, installing
from fwguide.topics.catalog import Job, Topic


def run(
    topics: list[Topic], data: str = "sample", full: bool = False, only: set[str] | None = None
) -> list[TopicResult]:
    """The topics' results. With `only`, just those topics and their prerequisites run."""
    chosen = [topic for topic in topics if only is None or topic.name in only]
    jobs = catalog.with_needs([job for topic in chosen for job in topic.jobs])
    job_data = _datasets(jobs, data)
    outcomes = _run_jobs(jobs, job_data, _origins(jobs, data, job_data), full)
    failures = {name for name, outcome in outcomes.items() if outcome.run.status == "failed"}
    prerequisites = _prerequisites(jobs)

    results = []
    for topic in topics:
        runs = [outcomes[j.id].run if j.id in jobs else not_run(j, LEFT_OUT) for j in topic.jobs]
        checks = [_with_drift(agreement.judge(check, runs), runs) for check in topic.checks]
        causes = failures & {name for job in topic.jobs for name in prerequisites.get(job.id, ())}
        blocked_by = sorted(name for name in causes if jobs[name].topic != topic.name)
        results.append(
            TopicResult(topic.name, topic.title, runs, checks, topic.traps, blocked_by, topic.names)
        )
    # A failed prerequisite in a topic that was not asked for must not pass unnoticed.
    shown = {topic.name for topic in topics}
    for name, outcome in outcomes.items():
        if outcome.run.status == "failed" and jobs[name].topic not in shown:
            results.append(TopicResult(jobs[name].topic, name, [outcome.run], []))
    return results


def saved_results(topics: list[Topic]) -> dict[str, Run]:
    """What a default build shows for each run that needs `--full`, by its id. Nothing is run."""
    jobs = catalog.with_needs([job for topic in topics for job in topic.jobs])
    origins = _origins(jobs, "sample", _datasets(jobs, "sample"))
    return {
        name: recordings.stand_in(jobs[name], not_run(jobs[name]), origin)
        for name, origin in origins.items()
    }


def _prerequisites(jobs: dict[str, Job]) -> dict[str, set[str]]:
    """Each job's direct and indirect prerequisites. In `jobs`, a job comes after its own."""
    prerequisites: dict[str, set[str]] = {}
    for name, job in jobs.items():
        prerequisites[name] = set(job.needs).union(*(prerequisites[need] for need in job.needs))
    return prerequisites


def _origins(
    jobs: dict[str, Job], source: str, data: dict[str, datasets.Dataset]
) -> dict[str, Origin]:
    """What each job that needs `--full` depends on, noted before anything runs."""
    return {
        name: keys.origin(jobs[name], [jobs[need] for need in needs], source, data.get(name))
        for name, needs in _prerequisites(jobs).items()
        if jobs[name].settings.full
    }


def _with_drift(verdict: Verdict, runs: list[Run]) -> Verdict:
    if verdict.status != "failed":
        return verdict
    used = {name for run in runs if run.name in verdict.runs for name in run.versions}
    return replace(verdict, reason=verdict.reason + installing.drift(used))


def _datasets(jobs: dict[str, Job], data: str) -> dict[str, datasets.Dataset]:
    """The data set of each job that reads one, itself or through a prerequisite."""
    users = [job for job in jobs.values() if job.uses_data]
    if not users and data == "sample":
        return {}
    whole = datasets.prepare(data)
    terminal.report_skipped(whole.reasons, whole.notes)
    limits = {job.id: tuple(job.settings.subset.items()) for job in users}
    parts = {limit: datasets.subset(whole, dict(limit)) for limit in set(limits.values())}
    indirect = {name: whole for name, needs in _prerequisites(jobs).items() if needs & set(limits)}
    return indirect | {name: parts[limit] for name, limit in limits.items()}


def fits(job: Job, running: list[Job], room: int) -> bool:
    """Whether a job may start beside these, given the bytes that were free before any started.

    One job always may, since its `memory` is only an estimate. A timed one runs alone.
    """
    together = [other.settings for other in (job, *running)]
    return not running or (
        not any(settings.timed for settings in together)
        and sum(settings.cores for settings in together) <= machine.cores()
        # The running jobs may not have taken theirs yet, and other programs may have grown.
        and sum(settings.memory for settings in together) * 1e9 <= room
        and job.settings.memory * 1e9 <= machine.free_memory()
    )


def _run_jobs(
    jobs: dict[str, Job], data: dict[str, datasets.Dataset], origins: dict[str, Origin], full: bool
) -> dict[str, Outcome]:
    order = TopologicalSorter({name: job.needs for name, job in jobs.items()})
    order.prepare()
    outcomes: dict[str, Outcome] = {}
    running: dict[Future[Outcome], Job] = {}
    ready: list[Job] = []

    def inputs(job: Job) -> dict[str, Outcome]:
        return {name: outcomes[name] for name in job.needs}

    def look_up(job: Job) -> Outcome | None:
        if job.settings.full and not full:
            return Outcome(recordings.stand_in(job, not_run(job), origins[job.id]), cached=True)
        return known(job, data.get(job.id), inputs(job))

    def finish(job: Job, outcome: Outcome) -> None:
        if job.settings.full and full:
            outcome = replace(outcome, run=replace(outcome.run, origin=origins[job.id]))
        outcomes[job.id] = outcome
        if (seconds := outcome.run.seconds) and not outcome.cached:
            terminal.note(f"ran {job.id}: {outcome.run.status} in {seconds:.1f} s")
        order.done(job.id)
        advance(1)

    stop, pool, room = Event(), ThreadPoolExecutor(machine.cores()), 0
    try:
        with terminal.progress("Running examples", len(jobs)) as advance:
            while order.is_active():
                # What needs no process is looked up here: threads would only fight over the GIL.
                while names := order.get_ready():
                    for job in (jobs[name] for name in names):
                        if outcome := look_up(job):
                            finish(job, outcome)
                        else:
                            ready.append(job)
                room = room if running else machine.free_memory()
                for job in sorted(ready, key=lambda job: job.settings.timed):
                    if fits(job, list(running.values()), room):
                        ready.remove(job)
                        running[pool.submit(obtain, job, data.get(job.id), inputs(job), stop)] = job
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    finish(running.pop(future), future.result())
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    return outcomes
