"""Many jobs: put them in order, run as many at once as fit, and judge their topics."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from graphlib import TopologicalSorter
from threading import Event

from fwguide import datasets
from fwguide.base import machine, terminal
from fwguide.running import agreement
from fwguide.running.jobs import Outcome, known, not_run, obtain
from fwguide.running.results import LEFT_OUT, Run, TopicResult, Verdict
from fwguide.topics import catalog, installing
from fwguide.topics.catalog import Job, Topic


def run(
    topics: list[Topic], data: str = "sample", full: bool = False, only: set[str] | None = None
) -> list[TopicResult]:
    """The topics' results. With `only`, just those topics and their prerequisites run."""
    chosen = [topic for topic in topics if only is None or topic.name in only]
    jobs = catalog.with_needs([job for topic in chosen for job in topic.jobs])
    outcomes = _run_jobs(jobs, _datasets(list(jobs.values()), data), full)
    failed: dict[str, set[str]] = {}  # by job, the failures at or before it
    for name, job in jobs.items():
        own = {name} if outcomes[name].run.status == "failed" else set()
        failed[name] = own.union(*(failed[need] for need in job.needs))

    results = []
    for topic in topics:
        runs = [outcomes[j.id].run if j.id in jobs else not_run(j, LEFT_OUT) for j in topic.jobs]
        checks = [_with_drift(agreement.judge(check, runs), runs) for check in topic.checks]
        causes = {name for job in topic.jobs for name in failed.get(job.id, ())}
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


def _with_drift(verdict: Verdict, runs: list[Run]) -> Verdict:
    if verdict.status != "failed":
        return verdict
    used = {name for run in runs if run.name in verdict.runs for name in run.versions}
    return replace(verdict, reason=verdict.reason + installing.drift(used))


def _datasets(jobs: list[Job], data: str) -> dict[str, datasets.Dataset]:
    users = [job for job in jobs if job.uses_data]
    if not users and data == "sample":
        return {}
    whole = datasets.prepare(data)
    terminal.report_skipped(whole.reasons, whole.notes)
    limits = {job.id: tuple(job.settings.subset.items()) for job in users}
    parts = {limit: datasets.subset(whole, dict(limit)) for limit in set(limits.values())}
    return {name: parts[limit] for name, limit in limits.items()}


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
    jobs: dict[str, Job], data: dict[str, datasets.Dataset], full: bool
) -> dict[str, Outcome]:
    order = TopologicalSorter({name: job.needs for name, job in jobs.items()})
    order.prepare()
    outcomes: dict[str, Outcome] = {}
    running: dict[Future[Outcome], Job] = {}
    ready: list[Job] = []

    def inputs(job: Job) -> dict[str, Outcome]:
        return {name: outcomes[name] for name in job.needs}

    def finish(job: Job, outcome: Outcome) -> None:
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
                        if found := known(job, data.get(job.id), inputs(job), full):
                            finish(job, found)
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
