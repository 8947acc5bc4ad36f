"""Define `fwguide doctor`, which reports what cannot run on this machine and how to fix it."""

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
from fwguide.topics.catalog import Job

# A build needs this much to be free, after everything is installed.
DISK_BYTES = 3e9
MEMORY_BYTES = 4e9


@dataclass(frozen=True)
class Problem:
    """Something that will not work on this machine. The fields are keys of the JSON output."""

    what: str
    mend: str  # how to fix it


def examine() -> tuple[dict[str, Any], list[Problem]]:
    """Return facts about the machine and its frameworks, and the problems that were found."""
    # The cache's folder may not exist yet, so measure the nearest folder that does.
    cache_disk = next(path for path in (paths.cache(), *paths.cache().parents) if path.exists())
    free_disk = shutil.disk_usage(cache_disk).free
    free_memory = machine.free_memory()
    problems = []
    if free_disk < DISK_BYTES:
        problems.append(
            Problem("The disk is nearly full", "set FWGUIDE_CACHE to a folder on another disk")
        )
    if free_memory < MEMORY_BYTES:
        problems.append(Problem("Little memory is free", "close other programs"))
    if fault := machine.describe().get("gpu_fault"):
        problems.append(Problem(f"The GPU cannot be reached: {fault}", "reinstall its driver"))

    frameworks = {}
    for framework in FRAMEWORKS.values():
        if framework.project:
            state, framework_problems = _examine_framework(framework)
            frameworks[framework.key] = state
            problems += framework_problems
    problems += _example_problems()

    description = machine.describe() | {
        "free_disk_gb": round(free_disk / 1e9, 1),
        "free_memory_gb": round(free_memory / 1e9, 1),
    }
    return {"machine": description, "frameworks": frameworks}, problems


def _examine_framework(framework: Framework) -> tuple[dict[str, str], list[Problem]]:
    """Return a framework's version and the device that it sees, and its problems."""
    title, package = framework.title, framework.package
    version = machine.versions([package]).get(package, "")
    if not version:
        absent = Problem(f"{title} is not installed", installing.command([package]))
        return {"version": "", "device": ""}, [absent]
    problems = []
    if drift := installing.drift([package]).strip():
        problems.append(
            Problem(f"{title} or one of its dependencies has an untested version", drift)
        )
    reply = measure.probe(framework.key)
    if isinstance(reply, Failure):
        problems.append(Problem(f"{title} {reply.reason}", installing.command([package])))
        return {"version": version, "device": ""}, problems
    sees_gpu = reply == Device(gpu=True)
    if machine.describe()["gpus"] and not sees_gpu:
        gpu_environment = environments.of(framework.key)
        if gpu_environment and not gpu_environment.ready():
            fix = f"fwguide gpu {framework.key}"
        else:
            fix = "update the NVIDIA driver, and replace any CPU-only build of the framework"
        problems.append(Problem(f"{title} does not see the GPU", fix))
    return {"version": version, "device": "GPU" if sees_gpu else "CPU"}, problems


def _example_problems() -> list[Problem]:
    """Return one problem for each thing that examples need and this machine lacks."""
    topics_by_obstacle = defaultdict(set)
    for topic in catalog.topics():
        for job in topic.jobs:
            name = f"`{topic.name}` (with --full)" if job.settings.full else f"`{topic.name}`"
            for obstacle in _obstacles(job):
                topics_by_obstacle[obstacle].add(name)
    return [
        Problem(f"An example in {_topics(names)} {reason}", fix)
        for (reason, fix), names in topics_by_obstacle.items()
    ]


def _obstacles(job: Job) -> list[tuple[str, str]]:
    """Return each reason why a job cannot run here, with its fix."""
    obstacles = []
    for package in job.script.packages:
        if not machine.versions([package]):
            obstacles.append((f"needs {package}", installing.command([package])))
    needs = list(job.settings.requires)
    if job.settings.isolated:
        needs.append("namespaces")
    for need in needs:
        if reason := machine.unmet([need]):
            obstacles.append((reason, _fix_for(need)))
    return obstacles


def _topics(names: set[str]) -> str:
    noun = "topic" if len(names) == 1 else "topics"
    return f"the {noun} {listed(sorted(names))}"


def _fix_for(need: str) -> str:
    """Say how to meet one of the requirements that a topic lists in `requires`."""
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


def lines(facts: dict[str, Any], problems: list[Problem]) -> list[str]:
    """Describe the result of `examine` for the terminal."""
    host = facts["machine"]
    report = [
        f"{host['system']}, Python {host['python']}, {host['cores']} cores of {host['processor']}",
        f"Free memory: {host['free_memory_gb']} GB. "
        f"Free disk for the cache: {host['free_disk_gb']} GB",
        f"NVIDIA GPUs: {', '.join(host['gpus']) or 'none'}",
        "",
    ]
    for key, state in facts["frameworks"].items():
        version = state["version"] or "-"
        report.append(f"{FRAMEWORKS[key].title:12}{version:14}{state['device']}")
    for problem in problems:
        report.append(f"\n{problem.what}.\n  To fix it: {problem.mend}")
    if not problems:
        report += ["", "Everything can run on this machine."]
    return report
