"""An environment for each framework whose build for NVIDIA GPUs needs a CUDA of its own.

PyTorch's default build brings CUDA along, so it stays in fwguide's environment.
"""

import json
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from fwguide.base import machine, paths, terminal
from fwguide.base.errors import ExampleError, InputError
from fwguide.frameworks import FRAMEWORKS
from fwguide.topics import catalog, experiment, installing


@dataclass(frozen=True)
class Environment:
    package: str
    extra: str

    @property
    def folder(self) -> Path:
        return paths.cache() / "environments" / self.package

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def requirements(self) -> list[str]:
        """The versions installed beside fwguide, so that a result's `versions` hold for both."""
        own = map(Requirement, metadata.requires("fwguide") or [])
        packages = {self.package, *(r.name for r in own if not r.marker)}
        for name in experiment.names():
            for case in experiment.read(name).cases("always", "full", "calibration"):
                if of(case.engine or case.framework) == self:
                    wanted = case.script or case.framework
                    scripts = catalog.topic(case.topic or name).scripts
                    packages |= {p for s in scripts if s.name == wanted for p in s.packages}
                    packages |= set(case.packages)
        found = machine.versions(packages, recursive=True)
        names = {name: name for name in found} | {self.package: f"{self.package}[{self.extra}]"}
        # PyPI has no version with a label such as `+cpu`.
        return sorted(f"{names[name]}=={v.partition('+')[0]}" for name, v in found.items())

    def _stamp(self) -> str:
        return json.dumps([sys.version, str(paths.PACKAGE), self.requirements()])

    def ready(self) -> bool:
        stamp = self.folder / "installed.json"
        return stamp.exists() and stamp.read_text("utf-8") == self._stamp()

    def install(self) -> None:
        terminal.note(f"Installing {self.package}[{self.extra}] in {self.folder}")
        shutil.rmtree(self.folder, ignore_errors=True)
        _uv("venv", "--quiet", "--no-project", "--python", sys.executable, str(self.folder))
        options = ["--quiet", "--no-config", "--compile-bytecode", "--python", str(self.python)]
        _uv("pip", "install", *options, *self.requirements())
        libraries = sysconfig.get_path("purelib", "venv", {"base": str(self.folder)})
        Path(libraries, "fwguide").symlink_to(paths.PACKAGE)
        (self.folder / "installed.json").write_text(self._stamp(), "utf-8")


def of(framework: str) -> Environment | None:
    package, extra = FRAMEWORKS[framework].cuda
    return Environment(package, extra) if extra else None


def python(framework: str) -> str:
    """The interpreter that a framework's processes get on a GPU."""
    found = of(framework)
    return str(found.python) if found and found.ready() else sys.executable


def install(frameworks: list[str]) -> None:
    """Bring their environments up to date. A framework that is not installed gets none."""
    if unknown := set(frameworks) - FRAMEWORKS.keys():
        raise InputError(f"no framework is called {min(unknown)!r}; see `fwguide list`")
    if sys.platform != "linux":
        raise InputError(
            "the CUDA builds of TensorFlow and JAX are for Linux only; on Windows, use WSL2"
        )
    for found in dict.fromkeys(filter(None, map(of, frameworks))):
        if machine.versions([found.package]) and not found.ready():
            found.install()


def _uv(*args: str) -> None:
    if not machine.versions(["uv"]):
        raise InputError(
            f"this command needs uv in the same environment. Run `{installing.command(['uv'])}`"
        )
    if status := subprocess.run([sys.executable, "-m", "uv", *args], check=False).returncode:
        raise ExampleError(f"uv exited with status {status}; see its message above")
