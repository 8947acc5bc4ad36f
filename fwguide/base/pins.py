"""Read the versions that the build runs from constraints.txt, which is their only source.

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
_PIN = re.compile(r"^(?P<line>(?P<name>[\w.-]+)==[^#\n]*)(?:# via (?P<via>.*))?", re.MULTILINE)


@dataclass(frozen=True)
class Pin:
    """A pin is one line of constraints.txt. A package has several if Python's version decides."""

    name: str
    line: str  # `jax==0.12.1 ; python_full_version >= '3.12'`
    via: frozenset[str]  # the packages that require it

    @property
    def version(self) -> str:
        specifier = next(iter(Requirement(self.line).specifier))
        return specifier.version

    @property
    def applies(self) -> bool:
        """Return whether the pin is meant for this Python and this platform."""
        marker = Requirement(self.line).marker
        return marker is None or marker.evaluate()


class Pins:
    """This holds the pins of a constraints file, apart from those of accelerator libraries."""

    def __init__(self, file: Path) -> None:
        text = _LOCAL_LABEL.sub(r"\1", file.read_text("utf-8"))
        self._pins = [
            Pin(canonicalize_name(name), line.strip(), frozenset(via.split(", ")))
            for line, name, via in _PIN.findall(text)
            if not name.startswith(ACCELERATOR_LIBRARIES)
        ]

    def tree(self, packages: Iterable[str]) -> list[Pin]:
        """Return the pins of these packages and of all that they install."""
        names: set[str] = set(map(canonicalize_name, packages))
        while True:
            dependencies = {pin.name for pin in self._pins if pin.via & names}
            if dependencies <= names:
                return [pin for pin in self._pins if pin.name in names]
            names |= dependencies

    def lines(self, package: str) -> list[str]:
        """Return the lines that pin one package. There are none if the project does not use it."""
        return [pin.line for pin in self._pins if pin.name == canonicalize_name(package)]
