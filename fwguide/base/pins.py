"""The versions that the build runs. constraints.txt is their one source.

The wheel's build reads this file by its path, so it imports nothing from the package.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# Which of these is wanted depends on the build of PyTorch, so that is left to choose them.
ACCELERATOR_LIBRARIES = ("nvidia-", "cuda-", "triton")
# A version such as `2.9.1+cpu` exists only on PyTorch's own index, which a reader does not use.
_LOCAL_LABEL = re.compile(r"(==[\w.!]+)\+[\w.]+")


@dataclass(frozen=True)
class Pin:
    """One line of constraints.txt. A package has several if Python's version decides."""

    name: str
    line: str  # `jax==0.12.1 ; python_full_version >= '3.12'`
    via: frozenset[str]  # the packages that require it

    @property
    def version(self) -> str:
        return next(iter(Requirement(self.line).specifier)).version

    @property
    def applies(self) -> bool:
        """Whether it is meant for this Python and this platform."""
        marker = Requirement(self.line).marker
        return marker is None or marker.evaluate()


class Pins:
    def __init__(self, file: Path) -> None:
        text = _LOCAL_LABEL.sub(r"\1", file.read_text("utf-8"))
        rows = re.findall(r"(?m)^(([\w.-]+)==[^#\n]*)(?:# via (.*))?", text)
        self._pins = [
            Pin(canonicalize_name(name), line.strip(), frozenset(via.split(", ")))
            for line, name, via in rows
            if not name.startswith(ACCELERATOR_LIBRARIES)
        ]

    def tree(self, packages: Iterable[str]) -> list[Pin]:
        """The pins of these packages and of all that they install."""
        names: set[str] = set(map(canonicalize_name, packages))
        while more := {pin.name for pin in self._pins if pin.via & names} - names:
            names |= more
        return [pin for pin in self._pins if pin.name in names]

    def lines(self, package: str) -> list[str]:
        """A package's own pins; none if it is not one of the project's."""
        return [pin.line for pin in self._pins if pin.name == canonicalize_name(package)]
