"""Install a separate environment for each framework that needs its own CUDA libraries.

PyTorch's default build includes CUDA, so it stays in fwguide's environment.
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
    """This is a virtual environment with one package's build for NVIDIA GPUs."""

    package: str
    extra: str  # the pip extra that adds CUDA

    @property
    def folder(self) -> Path:
        return paths.cache() / "environments" / self.package

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def requirements(self) -> list[str]:
        """Pin the versions that are installed with fwguide, so that both environments match."""
        dependencies = map(Requirement, metadata.requires("fwguide") or [])
        required = {dependency.name for dependency in dependencies if not dependency.marker}
        packages = {self.package, *required, *self._benchmark_packages()}
        pins = []
        for name, version in machine.versions(packages, recursive=True).items():
            requirement = f"{name}[{self.extra}]" if name == self.package else name
            public_version, _, _ = version.partition("+")  # PyPI has no labels such as `+cpu`
            pins.append(f"{requirement}=={public_version}")
        return sorted(pins)

    def _benchmark_packages(self) -> set[str]:
        """Return the packages of every case that runs in this environment."""
        packages: set[str] = set()
        for topic in experiment.names():
            for case in experiment.read(topic).cases("always", "full", "calibration"):
                if of(case.gpu_framework) != self:
                    continue
                packages.update(case.packages)
                for script in catalog.topic(case.topic or topic).scripts:
                    if script.name == case.script_name:
                        packages.update(script.packages)
        return packages

    def _stamp(self) -> str:
        """Describe an up-to-date installation. `install` saves this text when it has finished."""
        return json.dumps([sys.version, str(paths.PACKAGE), self.requirements()])

    def ready(self) -> bool:
        """Return whether the environment is installed and up to date."""
        stamp = self.folder / "installed.json"
        return stamp.exists() and stamp.read_text("utf-8") == self._stamp()

    def install(self) -> None:
        """Create the environment, and replace any earlier one."""
        terminal.note(f"Installing {self.package}[{self.extra}] in {self.folder}")
        shutil.rmtree(self.folder, ignore_errors=True)
        _uv("venv", "--quiet", "--no-project", "--python", sys.executable, str(self.folder))
        options = ["--quiet", "--no-config", "--compile-bytecode", "--python", str(self.python)]
        _uv("pip", "install", *options, *self.requirements())
        libraries = sysconfig.get_path("purelib", "venv", {"base": str(self.folder)})
        Path(libraries, "fwguide").symlink_to(paths.PACKAGE)
        (self.folder / "installed.json").write_text(self._stamp(), "utf-8")


def of(framework: str) -> Environment | None:
    """Return a framework's GPU environment, or None if it does not need one."""
    package, extra = FRAMEWORKS[framework].cuda
    return Environment(package, extra) if extra else None


def python(framework: str) -> str:
    """Return the interpreter that runs a framework's scripts on a GPU."""
    environment = of(framework)
    return str(environment.python) if environment and environment.ready() else sys.executable


def install(frameworks: list[str]) -> None:
    """Update the environments of these frameworks, except for those that are not installed."""
    if unknown := set(frameworks) - FRAMEWORKS.keys():
        raise InputError(f"no framework is called {min(unknown)!r}; see `fwguide list`")
    if sys.platform != "linux":
        raise InputError(
            "the CUDA builds of TensorFlow and JAX are for Linux only; on Windows, use WSL2"
        )
    for environment in dict.fromkeys(of(framework) for framework in frameworks):
        if environment and machine.versions([environment.package]) and not environment.ready():
            environment.install()


def _uv(*args: str) -> None:
    if not machine.versions(["uv"]):
        raise InputError(
            f"this command needs uv in the same environment. Run `{installing.command(['uv'])}`"
        )
    if status := subprocess.run([sys.executable, "-m", "uv", *args], check=False).returncode:
        raise ExampleError(f"uv exited with status {status}; see its message above")
