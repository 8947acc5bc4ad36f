"""This machine and the libraries on it, found without importing any of them."""

import csv
import os
import platform
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# Runs a command with loopback alone, and a host name of its own.
UNSHARE = ("unshare", "--map-root-user", "--net", "--uts")
PLATFORMS = {
    "posix": "Linux or macOS",
    "not-macos": "Linux or Windows",
    "x86-64": "an x86-64 processor",
}
_SYSTEMS = {"posix": {"Linux", "macOS"}, "not-macos": {"Linux", "Windows"}}


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _ask(*command: str) -> tuple[str, str]:
    """What a program prints, and why it failed. One that is absent does neither."""
    if not shutil.which(command[0]):
        return "", ""
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=30)
    except (OSError, subprocess.SubprocessError) as error:
        return "", f"`{command[0]}` failed: {error}"
    if done.returncode:
        words = (done.stderr or done.stdout).strip().partition("\n")[0].rstrip(".?")
        return "", f"`{command[0]}` failed: {words or f'status {done.returncode}'}"
    return done.stdout.strip(), ""


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return _ask("sysctl", "-n", "machdep.cpu.brand_string")[0] or platform.machine()


def _container(name: str) -> int:
    """A figure of Linux's memory limit, or 0 if there is none."""
    file = Path("/sys/fs/cgroup") / name
    text = file.read_text().strip() if file.exists() else ""
    return int(text) if text.isdigit() else 0


def memory() -> int:
    """Bytes of memory, within a container's limit if there is one."""
    total = psutil.virtual_memory().total
    return min(total, _container("memory.max") or total)


def free_memory() -> int:
    """Bytes that new processes can have. A container's file cache would give way to them."""
    free, stat = psutil.virtual_memory().available, Path("/sys/fs/cgroup/memory.stat")
    if limit := _container("memory.max"):
        figures = dict(line.split() for line in stat.read_text().splitlines())
        return min(free, limit - int(figures["anon"]) - int(figures["shmem"]))
    return free


@cache
def describe() -> dict[str, Any]:
    gpus, fault = _ask("nvidia-smi", "--query-gpu=name", "--format=csv,noheader")
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": _processor(),
        "cores": cores(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpus": gpus.splitlines(),
        "python": platform.python_version(),
    } | ({"gpu_fault": fault} if fault else {})


def needs(requires: Sequence[str]) -> list[str]:
    """A manifest's `requires` in words, with its limits on the operating system combined."""
    systems = [_SYSTEMS[name] for name in requires if name in _SYSTEMS]
    words = [" or ".join(sorted(set.intersection(*systems), key=str.lower))] if systems else []
    return words + [_need(name) for name in requires if name not in _SYSTEMS]


def _need(name: str) -> str:
    if name in PLATFORMS:
        return PLATFORMS[name]
    if name == "gpu":
        return "an NVIDIA GPU"
    if name == "namespaces":
        return "a private network from Linux's `unshare`"
    if name.startswith("image:"):
        return f"Docker running with the image `{name.removeprefix('image:')}` pulled"
    return f"the program `{name}`"


def unmet(requires: Sequence[str]) -> str:
    """Why this machine cannot meet a manifest's `requires`, or "" if it can."""
    for name in requires:
        if name in PLATFORMS:
            system, processor = platform.system(), platform.machine()
            fits = {
                "posix": system != "Windows",
                "not-macos": system != "Darwin",
                "x86-64": processor in ("x86_64", "AMD64"),
            }
            if not fits[name]:
                wanted = needs(requires)[0] if name in _SYSTEMS else PLATFORMS[name]
                return f"needs {wanted}, but the machine runs {system} on {processor}"
            continue
        if name == "gpu":
            found, fault = describe()["gpus"], describe().get("gpu_fault")
        elif name == "namespaces":
            found, fault = _ask(*UNSHARE, "echo", "yes")
        elif (image := name.removeprefix("image:")) != name:
            found, fault = _ask("docker", "images", "--quiet", image)
        else:
            found, fault = shutil.which(name), ""
        if not found:
            cause = f"but {fault}" if fault else "which was not available"
            return f"needs {_need(name)}, {cause}"
    return ""


@cache
def _installed(package: str, extra: str) -> tuple[str, list[Requirement]] | None:
    """A distribution's version, and what it requires with this extra."""
    try:
        found = metadata.distribution(package)
    except metadata.PackageNotFoundError:
        return None
    wanted = (Requirement(line) for line in found.requires or [])
    return found.version, [r for r in wanted if not r.marker or r.marker.evaluate({"extra": extra})]


def versions(packages: Iterable[str], *, recursive: bool = False) -> dict[str, str]:
    """The versions of those of the packages that are installed."""
    found: dict[str, str] = {}
    queue = [(canonicalize_name(name), "") for name in packages]
    for name, extra in queue:  # it grows as dependencies turn up
        if installed := _installed(name, extra):
            found[name], needs = installed
            more = {(canonicalize_name(r.name), e) for r in needs for e in ("", *r.extras)}
            queue += sorted(more.difference(queue)) if recursive else []
    return found


def extra_holds(extra: str, packages: Iterable[str]) -> bool:
    """Whether one of fwguide's own extras names all these packages."""
    _, needs = _installed("fwguide", extra) or ("", [])
    return set(map(canonicalize_name, packages)) <= {canonicalize_name(r.name) for r in needs}


@cache
def _size(package: str) -> int:
    record = metadata.distribution(package).read_text("RECORD") or ""
    return sum(int(row[2]) for row in csv.reader(record.splitlines()) if row and row[2])


def installed_size(*packages: str) -> dict[str, int]:
    """Bytes, without bytecode, of the installed packages and of all that they require."""
    return {name: _size(name) for name in versions(packages, recursive=True)}
