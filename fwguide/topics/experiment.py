"""A topic's bench.toml: the unit of its workload, its own flags, and the cases to time."""

import tomllib
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import combinations, product
from typing import Any, Literal

from fwguide.base import paths
from fwguide.base.errors import InputError
from fwguide.base.validation import parse
from fwguide.frameworks import FRAMEWORKS
from fwguide.topics import catalog

Metric = Literal["speed", "import", "first_step", "compile", "memory", "latency"]


@dataclass(frozen=True)
class Option:
    """A whole number that `fwguide bench` takes as a flag."""

    help: str
    default: int | None = None
    least: int = 1
    build: int | None = None  # the default in a site's build, and with the sample data
    calibration: int | None = None


@dataclass(frozen=True)
class CaseSpec:
    """One `[[case]]` table, which stands for a case in each of its `frameworks`."""

    name: str
    frameworks: list[str]
    title: str = "{title}"
    when: Literal["always", "full", "calibration"] = "always"
    beside: str = ""  # cases with the same word take their turns next to each other
    process: str = ""  # when time is short, cases with the same word run in one, in this order
    topic: str = ""  # whose script runs, if not this topic's
    script: str = ""  # which of them, if not the one that has the framework's name alone
    args: list[str] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)  # for the harness
    packages: list[str] = field(default_factory=list)  # beyond the script's own
    requires: list[str] = field(default_factory=list)
    engine: str = ""  # the framework that must see the GPU, if not the script's
    uses_script: bool = True
    bare: bool = False  # run under plain `python`, and read `printed_epoch`
    rounds: int | None = None
    slowdown: float = 0  # planted in every step, for a calibration

    @property
    def framework(self) -> str:
        return self.frameworks[0]


@dataclass(frozen=True)
class Experiment:
    unit: str  # of the workload, in the singular
    case: list[CaseSpec]
    options: dict[str, Option] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)  # of frameworks, where they differ
    groups: dict[str, str] = field(default_factory=dict)  # patterns of the cases to rank
    # By metric, lists of patterns. Rounds go on for any two cases of a list that are undecided.
    compare: dict[Metric, list[list[str]]] = field(default_factory=dict)
    every_build: bool = True  # if not, a site's build times it only with --full
    cpu_args: list[str] = field(default_factory=list)
    printed_epoch: str = ""  # finds an epoch's seconds in a script's output

    @property
    def frameworks(self) -> list[str]:
        return [key for key in FRAMEWORKS if any(key in spec.frameworks for spec in self.case)]

    def title(self, framework: str) -> str:
        return self.titles.get(framework, FRAMEWORKS[framework].title)

    def cases(self, *when: str) -> list[CaseSpec]:
        """The cases of these occasions, each with one framework and its own name and title."""
        return [
            replace(
                spec,
                frameworks=[key],
                name=spec.name.replace("{framework}", key),
                process=spec.process.replace("{framework}", key),
                title=spec.title.replace("{title}", self.title(key)),
            )
            for spec in self.case
            for key in spec.frameworks
            if spec.when in when
        ]

    def pairs(self, names: list[str]) -> list[tuple[str, str, str]]:
        """The comparisons among these cases, each as two of them and a metric."""
        lists = [("speed", [pattern]) for pattern in self.groups.values()]
        lists += [(metric, one) for metric, several in self.compare.items() for one in several]
        found = []
        for (metric, patterns), key in product(lists, self.frameworks):
            spelt = [pattern.replace("{framework}", key) for pattern in patterns]
            chosen = [name for name in names if any(fnmatchcase(name, p) for p in spelt)]
            found += [(a, b, metric) for a, b in combinations(chosen, 2)]
        return list(dict.fromkeys(found))

    def __post_init__(self) -> None:
        named = {key for spec in self.case for key in [*spec.frameworks, spec.engine] if key}
        if unknown := named - FRAMEWORKS.keys():
            raise ValueError(f"there is no framework {min(unknown)!r}")
        for occasion in (("always", "full"), ("calibration",)):
            names = [case.name for case in self.cases(*occasion)]
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two cases are named {twice[0]!r}")
        names = [case.name for case in self.cases("always", "full", "calibration")]
        for pattern in (p for lists in self.compare.values() for one in lists for p in one):
            if not any(fnmatchcase(name, pattern.replace("{framework}", "*")) for name in names):
                raise ValueError(f"`compare` has {pattern!r}, which matches no case")


def names() -> list[str]:
    """The topics that have a benchmark."""
    own = {name for name in catalog.names() if (paths.examples() / name / "bench.toml").exists()}
    return [name for name in catalog.names() if name in own | {catalog.DEFAULT_EXPERIMENT}]


def read(name: str) -> Experiment:
    if name != catalog.DEFAULT_EXPERIMENT and name not in names():
        raise InputError(
            f"{name!r} is not a topic with a bench.toml; choose from {', '.join(names())}"
        )
    own = paths.examples() / name / "bench.toml"
    path = paths.own_or_shipped(own, f"examples/{name}/bench.toml")
    for part in ("workload.py", "timing.py"):
        if not (catalog.harness(name) / part).is_file():
            raise InputError(f"{name} has a bench.toml, so it needs harness/{part}")
    try:
        return parse(Experiment, tomllib.loads(path.read_text("utf-8-sig")))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
