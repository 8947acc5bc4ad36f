"""The training benchmark's cases, their labels, and which benchmark run a page shows."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

import fwguide
from fwguide.bench.files import Benchmark
from fwguide.topics import experiment

TOPIC = "cnn"
_PLAN = experiment.read(TOPIC)
_FULL = {case.name: case for case in _PLAN.cases("full")}
_CALIBRATION = [case.name for case in _PLAN.cases("calibration")]

TITLES = {key: _PLAN.title(key) for key in _PLAN.frameworks}
STEPS = {  # the changes of cnn_tuned, applied one on top of another
    key: steps
    for key in TITLES
    if (steps := tuple(n.partition("+")[2] for n in _FULL if n.startswith(f"{key}/+")))
}
CHANGES = {  # those that `--only` takes
    key: tuple(step for step in steps if step in _FULL[f"{key}/+{step}"].args)
    for key, steps in STEPS.items()
}
ENGINES = tuple(CHANGES)  # Lightning's kernels are PyTorch's

# Each framework's case, with the images streamed or in memory, out of the box and tuned.
STREAMING, MEMORY, TUNED_MEMORY = (
    {key: f"{key}/{mode}" for key in TITLES} for mode in ("streaming", "memory", "tuned-memory")
)
TUNED = {key: f"{key}/+{CHANGES[key][-1]}" if key in CHANGES else f"{key}/tuned" for key in TITLES}

_NAMES = {
    "whole": [case.name for case in _PLAN.cases("always", "full")],
    "headline": [*STREAMING.values(), *MEMORY.values(), *TUNED.values()],
    "full": list(_FULL),
    "calibration": _CALIBRATION,
    "disturbed": [name for name in _CALIBRATION if name.startswith("calibrate/")],
}

# What some cases measure, by topic, where neither their titles nor bench.toml's groups say it.
_TASKS = {TOPIC: {"Decoding JPEGs": "decode/*"}, "llm": {"Decoding": "*/eager"}}


def labelled(cases: dict[str, str]) -> dict[str, str]:
    return {case: fwguide.label(key) for key, case in cases.items()}


def relabelled(run: Benchmark) -> Benchmark:
    """Give each case of a saved run a title that can be understood alone.

    The titles come from the topic's bench.toml. A case that is not there keeps its saved title.
    """
    topic, groups = run.about.topic, run.about.groups
    titles = {name: case.title for name, case in run.cases.items()}
    if topic in experiment.names():
        plan = experiment.read(topic)
        groups = plan.groups
        titles |= {case.name: case.title for case in plan.cases("always", "full", "calibration")}
    for task, pattern in [*groups.items(), *_TASKS.get(topic, {}).items()]:
        titles |= {n: f"{task}: {title}" for n, title in titles.items() if fnmatchcase(n, pattern)}
    cases = {name: replace(case, title=titles[name]) for name, case in run.cases.items()}
    return replace(run, cases=cases)


def choose(runs: Iterable[Benchmark], role: str) -> Benchmark | None:
    """The newest recorded run on Imagenette and a CPU that has all the cases of a role.

    The roles are `full`; `whole`, which is that on every training image; `headline`, the plain
    and tuned scripts of `whole`; `calibration`; and `disturbed`, a calibration beside a load.
    """
    every_image = role in ("whole", "headline")
    fit = [
        run
        for run in runs
        if run.recorded and (run.about.topic, run.about.device) == (TOPIC, "cpu")
        if run.settings.get("data") == "imagenette" and run.about.rounds >= 3
        if not every_image or run.settings.get("images") == run.settings.get("whole")
        if bool(run.settings.get("disturb")) == (role == "disturbed")
        if all(map(run.values, _NAMES[role]))
    ]
    return max(fit, key=lambda run: run.date, default=None)


def this_build() -> Benchmark:
    return fwguide.benchmarks()["this build"]


def shown(role: str) -> Benchmark:
    """The run that a page shows for a role."""
    if role == "full" and (run := this_build()).settings["full"] and run.samples:
        return run
    if found := choose(fwguide.benchmarks().values(), role):
        return found
    raise fwguide.InputError(f"docs/data has no {role} benchmark of {TOPIC} on Imagenette")
