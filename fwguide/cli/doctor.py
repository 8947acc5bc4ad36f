"""`fwguide doctor`: what this machine has, what will not run on it, and how to fix it."""

import shutil
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from fwguide.base import machine, paths
from fwguide.bench import environments, measure
from fwguide.child.messages import Device, Failure
from fwguide.frameworks import FRAMEWORKS
from fwguide.frameworks.protocol import Framework
from fwguide.report.text import listed
from fwguide.topics import catalog, installing

DISK, MEMORY = 3e9, 4e9  # bytes that a build wants free, once everything is installed


@dataclass(frozen=True)
class Problem:
    what: str
    mend: str


def examine() -> tuple[dict[str, Any], list[Problem]]:
    existing = next(path for path in (paths.cache(), *paths.cache().parents) if path.exists())
    disk, memory = shutil.disk_usage(existing).free, machine.free_memory()
    problems, frameworks = [], {}
    if disk < DISK:
        problems.append(
            Problem("The disk is nearly full", "set FWGUIDE_CACHE to a folder on another disk")
        )
    if memory < MEMORY:
        problems.append(Problem("Little memory is free", "close other programs"))
    if fault := machine.describe().get("gpu_fault"):
        problems.append(Problem(f"The GPU cannot be reached: {fault}", "reinstall its driver"))
    for framework in (f for f in FRAMEWORKS.values() if f.project):
        frameworks[framework.key], found = _framework(framework)
        problems += found
    free = {"free_disk_gb": round(disk / 1e9, 1), "free_memory_gb": round(memory / 1e9, 1)}
    return {"machine": machine.describe() | free, "frameworks": frameworks}, problems + _examples()


def _framework(framework: Framework) -> tuple[dict[str, str], list[Problem]]:
    title, package = framework.title, framework.package
    version = machine.versions([package]).get(package, "")
    if not version:
        absent = Problem(f"{title} is not installed", installing.command([package]))
        return {"version": "", "device": ""}, [absent]
    reply, drift = measure.probe(framework.key), installing.drift([package]).strip()
    problems = []
    if drift:
        problems.append(
            Problem(f"{title} or one of its dependencies has an untested version", drift)
        )
    if isinstance(reply, Failure):
        problems.append(Problem(f"{title} {reply.reason}", installing.command([package])))
        return {"version": version, "device": ""}, problems
    gpu = reply == Device(gpu=True)
    if machine.describe()["gpus"] and not gpu:
        own = environments.of(framework.key)
        if own and not own.ready():
            mend = f"fwguide gpu {framework.key}"
        else:
            mend = "update the NVIDIA driver, and replace any CPU-only build of the framework"
        problems.append(Problem(f"{title} does not see the GPU", mend))
    return {"version": version, "device": "GPU" if gpu else "CPU"}, problems


def _examples() -> list[Problem]:
    stuck = defaultdict(set)
    for topic in catalog.topics():
        for job in topic.jobs:
            absent = [name for name in job.script.packages if not machine.versions([name])]
            reasons = [(f"needs {name}", installing.command([name])) for name in absent]
            for need in [*job.settings.requires, *["namespaces"] * job.settings.isolated]:
                reasons += [(why, _mend(need))] if (why := machine.unmet([need])) else []
            for reason in reasons:
                stuck[reason].add(
                    f"`{topic.name}`" + (" (with --full)" if job.settings.full else "")
                )
    return [
        Problem(f"An example in {_topics(topics)} {why}", mend)
        for (why, mend), topics in stuck.items()
    ]


def _topics(names: set[str]) -> str:
    return f"the topic {min(names)}" if len(names) == 1 else f"the topics {listed(sorted(names))}"


def _mend(need: str) -> str:
    if need.startswith("image:"):
        return f"docker pull {need.removeprefix('image:')}"
    if need == "namespaces":
        return (
            "use Linux; on Ubuntu, also run "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        )
    if need in ("gpu", *machine.PLATFORMS):
        return "use a machine that meets this requirement, or build the site without this example"
    return f"install {need}, and put it on the PATH"


def lines(found: dict[str, Any], problems: list[Problem]) -> list[str]:
    m = found["machine"]
    shown = [
        f"{m['system']}, Python {m['python']}, {m['cores']} cores of {m['processor']}",
        f"Free memory: {m['free_memory_gb']} GB. Free disk for the cache: {m['free_disk_gb']} GB",
        f"NVIDIA GPUs: {', '.join(m['gpus']) or 'none'}",
        "",
    ]
    for key, state in found["frameworks"].items():
        shown.append(f"{FRAMEWORKS[key].title:12}{state['version'] or '-':14}{state['device']}")
    shown += [f"\n{problem.what}.\n  To fix it: {problem.mend}" for problem in problems]
    return shown if problems else [*shown, "", "Everything can run on this machine."]
