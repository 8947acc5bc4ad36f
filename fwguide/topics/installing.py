"""What a reader should install: in a script's header, and when something is missing or other."""

import shlex
import sys
from collections.abc import Iterable
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from fwguide.base import machine, paths
from fwguide.base.pins import ACCELERATOR_LIBRARIES, Pins
from fwguide.frameworks import FRAMEWORKS
from fwguide.topics import script_text

OLDEST = ">=3.11"
PYTHONS = f"{OLDEST},<3.15"  # left to itself uv takes the newest, which lacks TensorFlow and Grain


@cache
def pins() -> Pins:
    return Pins(paths.SHIPPED / "constraints.txt")


def _named(packages: Iterable[str]) -> list[str]:
    """The packages and the frameworks that they install: Flax works only on its own JAX."""
    frameworks = {framework.package for framework in FRAMEWORKS.values()}
    names = [str(canonicalize_name(name)) for name in packages]
    return sorted({*names, *(pin.name for pin in pins().tree(names) if pin.name in frameworks)})


def everything(packages: list[str]) -> list[str]:
    """Requirements for the packages and for all that they install."""
    unknown = [name for name in packages if not pins().lines(name)]
    return [pin.line for pin in pins().tree(packages)] + unknown


def pinned(script: str, indirect: bool = True) -> str:
    """A script whose header has the pinned versions, for uv also those of `indirect` packages."""
    own = {str(canonicalize_name(r.name)): r for r in script_text.requirements(script)}
    direct, named = [], _named(own)
    for name in named:
        # A version, an extra or an address that the author wrote is the author's choice.
        bare = name not in own or str(own[name]) == own[name].name
        direct += (bare and pins().lines(name)) or [str(own[name])]
    if direct == sorted(map(str, own.values())):
        return script
    rest = [pin.line for pin in pins().tree(own) if pin.name not in named]
    text = script_text.with_requirements(script, direct, rest if indirect else [])
    return text.replace(f'requires-python = "{OLDEST}"', f'requires-python = "{PYTHONS}"', 1)


def command(packages: Iterable[str]) -> str:
    """The pip command for the pinned versions of some packages."""
    here = {pin.name: pin.version for pin in pins().tree(packages) if pin.applies}
    wanted = (f"{name}=={here[name]}" if name in here else name for name in _named(packages))
    return f"pip install {' '.join(wanted)}"


def missing(framework: str, packages: Iterable[str]) -> str:
    """How to install those of a script's packages that are absent, or "" if none is."""
    absent = [name for name in packages if not machine.versions([name])]
    if not absent:
        return ""
    extra = framework if machine.extra_holds(framework, absent) else "all"
    return (
        f"needs {', '.join(absent)}. Run `{command(absent)}`, "
        f'or in a clone of fwguide run `pip install ".[{extra}]"`'
    )


def other_versions(versions: dict[str, str]) -> dict[str, str]:
    """This build's versions of those libraries whose version is not the given one.

    A library that is not installed counts with its pinned version. A label such as `+cpu` names a
    build of the same release, so it makes no difference.
    """
    current = {pin.name: pin.version for pin in pins().tree(versions) if pin.applies}
    current |= machine.versions(versions)
    return {
        name: current[name]
        for name, version in versions.items()
        if name in current and not name.startswith(ACCELERATOR_LIBRARIES)
        if current[name].partition("+")[0] != version.partition("+")[0]
    }


def drift(packages: Iterable[str]) -> str:
    """For a failure's message: the versions that are not the pinned ones, and the cure."""
    installed = machine.versions(packages, recursive=True)
    other = [
        pin
        for pin in pins().tree(installed)
        if pin.applies and pin.name in installed
        if not SpecifierSet(f"=={pin.version}").contains(installed[pin.name], prereleases=True)
    ]
    if not other:
        return ""
    found = ", ".join(f"{p.name} {installed[p.name]} (pinned {p.version})" for p in other)
    pip = [sys.executable, "-m", "pip", "install"]
    if not machine.versions(["pip"]):  # as in an environment that uv made
        pip = ["uv", "pip", "install", "--python", sys.executable]
    cure = shlex.join([*pip, *(f"{pin.name}=={pin.version}" for pin in other)])
    return (
        f"\nThese packages differ from the versions that fwguide is tested on: {found}. "
        f"Run `{cure}`"
    )
