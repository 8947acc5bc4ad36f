"""From what was asked to a benchmark: what can run, on which device, and what is cached."""

import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Any

from fwguide.base import cache, machine, paths, plugins, terminal
from fwguide.base.errors import ExampleError, InputError
from fwguide.base.validation import restore
from fwguide.bench import environments
from fwguide.bench.files import Benchmark, Case
from fwguide.bench.rounds import Journal, Rounds
from fwguide.bench.turns import Work
from fwguide.bench.workload import Options, Workload, for_site
from fwguide.child.messages import Device, Failure, ProbeRequest, Reply
from fwguide.running import keys, scratch
from fwguide.running.results import LEFT_OUT
from fwguide.topics import catalog, experiment, installing
from fwguide.topics.catalog import Script, Topic
from fwguide.topics.experiment import CaseSpec


def measure(options: Options, reuse: bool = False, left_out: str = "") -> Benchmark:
    """Measure, going on from a run that was interrupted or had less time than it needed.

    `reuse` accepts a finished run as well. With `left_out`, nothing runs, and that is given as the
    reason.
    """
    asked = options.cases
    topics = {t.name: t for t in catalog.topics(case.topic or options.topic for case in asked)}
    scripts = {case.name: _script(topics[case.topic or options.topic], case) for case in asked}
    reasons = {case.name: left_out or _obstacle(case, scripts[case.name]) for case in asked}
    cases = [case for case in asked if not reasons[case.name]]
    harness = catalog.harness(options.topic)
    prepare = plugins.load(harness, "workload").prepare
    workload: Workload = prepare(options, cases) if cases else Workload("nothing", {})
    gpu = _use_gpu(options, cases, workload.notes)
    work = [
        Work(case, scripts[case.name], workload.loads[case.name], gpu, _python(case, gpu))
        for case in cases
    ]
    packages = sorted({p for w in work for p in (*w.script.packages, *w.case.packages)})
    general = ("topic", "frameworks", "full", "calibrate", "disturb", "budget")
    result = Benchmark(
        date=datetime.now(UTC).date().isoformat(),
        machine=machine.describe(),
        versions=machine.versions(packages),
        settings={name: getattr(options, name) for name in general}
        | {"data": Path(options.data).name}
        | {"rounds": 0, "confidence": options.plan.confidence}
        | options.own
        | workload.settings
        | {"unit": options.experiment.unit, "groups": options.experiment.groups}
        | {"workload": workload.description, "device": "gpu" if gpu else "cpu"},
        cases={
            w.case.name: Case(w.case.framework, w.case.title, w.load.units, w.load.batch_size)
            for w in work
        },
        samples=[],
        failures={},
        not_run={name: reason for name, reason in reasons.items() if reason},
        notes=workload.notes,
    )
    if gpu:
        result.settings["tf32"] = "allowed"
    if slowed := {case.name: case.slowdown for case in cases if case.slowdown}:
        result.settings["slowdowns"] = slowed
    if not work:
        return result
    # One key for the whole run: a ratio between samples of different runs would mean little.
    code = [cache.code(harness, Path(__file__).parent, paths.PACKAGE / "child"), keys.runner_code()]
    settings = result.settings | {"budget": None}  # so that a larger one can go on
    wanted = [settings, options.rounds, options.experiment.pairs(list(result.cases))]
    key = cache.key([asdict(w) for w in work], wanted, code, keys.surroundings(packages))
    # Each way of asking has a slot of its own, so that `bench` does not evict a site's benchmark.
    entry = cache.Entry("bench", key, slot=cache.key(settings), keep=3)
    # The lock is the same for every benchmark, so that two never run at once.
    with cache.Entry("bench", "machine").lock():
        return _sample(result, options, work, entry, reuse)


def for_build(data: str, full: bool, only: set[str] | None = None) -> list[Benchmark]:
    """A site's own benchmark of each experiment, measured unless it is cached."""
    found = []
    for name in experiment.names():
        options, reason = for_site(name, data, full), ""
        if only is not None and name not in only:
            reason = LEFT_OUT
        elif not (full or options.experiment.every_build):
            reason = "runs only with `--full`"
        found.append(measure(options, True, reason))
    return found


def _script(topic: Topic, case: CaseSpec) -> Script:
    for script in topic.scripts:
        if script.name == (case.script or case.framework):
            return script
    raise InputError(
        f"the case {case.name} needs a script for {case.script or case.framework} in {topic.name}"
    )


def _obstacle(case: CaseSpec, script: Script) -> str:
    packages = [*script.packages * case.uses_script, *case.packages]
    return installing.missing(case.framework, packages) or machine.unmet(case.requires)


def _python(case: CaseSpec, gpu: bool) -> str:
    return environments.python(case.engine or case.framework) if gpu else sys.executable


def probe(framework: str) -> Reply:
    with scratch.fresh({}, timed=True, gpu=True, python=environments.python(framework)) as place:
        return place.ask(ProbeRequest(framework), 300, Event())


def _use_gpu(options: Options, cases: list[CaseSpec], notes: list[str]) -> bool:
    found = machine.describe()
    may_have = found["gpus"] or "gpu_fault" in found or sys.platform == "darwin"
    if options.device == "cpu" or (options.device == "auto" and not may_have):
        return False
    engines = dict.fromkeys(case.engine or case.framework for case in cases if case.uses_script)
    replies = {name: probe(name) for name in engines}
    crashes = [
        f"the GPU check for {name} {reply.reason}"
        for name, reply in replies.items()
        if isinstance(reply, Failure)
    ]
    blind = [name for name, reply in replies.items() if reply == Device(gpu=False)]
    why = "; ".join(crashes + ([f"no GPU is visible to {', '.join(blind)}"] if blind else []))
    if found["gpus"] and any(map(environments.of, blind)):
        terminal.note("Run `fwguide gpu` to install NVIDIA GPU builds of the frameworks.")
    if why and options.device == "gpu":
        raise (ExampleError if crashes else InputError)(f"--device gpu: {why}")
    if why:
        notes.append(f"Everything ran on the CPU, because {why}.")
    return not why


def _sample(
    empty: Benchmark, options: Options, work: list[Work], entry: cache.Entry, reuse: bool
) -> Benchmark:
    def save(record: dict[str, Any]) -> None:
        with entry.draft() as draft:
            entry.commit(draft, record)

    saved = entry.read()
    journal = restore(Journal, saved) if saved else Journal(empty.date)
    if journal.finished and reuse and not journal.failures and journal.budget == options.budget:
        return _ended(journal.fill(empty), options)
    more_time = (options.budget or 0) > max(journal.budget or 0, journal.seconds)
    if journal.finished and not (journal.ran_out and more_time and journal.rounds):
        journal = Journal(empty.date)
    elif journal.rounds:
        terminal.note(f"Resuming after round {journal.rounds} of an earlier run")
        journal.note("The run was interrupted and resumed.")
    Rounds(options, work, empty, journal).run(save)
    journal = restore(Journal, asdict(journal))  # to the letter as it is read back
    return _ended(journal.fill(empty), options)


def _ended(run: Benchmark, options: Options) -> Benchmark:
    run.settings["confidence"] = options.plan.confidence_after(run.about.rounds)
    return run
