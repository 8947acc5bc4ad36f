"""The keys of `topic.toml`, their types and their defaults."""

import tomllib
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from fwguide.base.validation import parse


@dataclass(frozen=True)
class Settings:
    """How a script is run: the topic's keys, then its variant's, then the script's own."""

    timeout: float = 300
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    keep: list[str] = field(default_factory=list)
    requires: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    subset: dict[str, int] = field(default_factory=dict)
    driver: str = ""
    harness: str = ""
    memory: float = 1.5  # GB at its peak, roughly
    cores: int = 1
    timed: bool = False
    gpu: bool = False
    full: bool = False
    old_api: bool = False
    isolated: bool = False

    def __post_init__(self) -> None:
        for name in ("timeout", "memory", "cores"):
            if not getattr(self, name) > 0:
                raise ValueError(f"`{name}` must be more than 0")
        if set(self.subset) - {"train", "val"} or min(self.subset.values(), default=1) < 1:
            raise ValueError("`subset` takes `train` and `val`, each a number of examples")


@dataclass(frozen=True)
class Check:
    """One `[[agree]]`, `[[differ]]` or `[[expect]]` table."""

    kind: Literal["agree", "differ", "expect"]
    title: str = ""
    region: str = ""
    runs: list[str] = field(default_factory=lambda: ["*"])
    names: list[str] = field(default_factory=list)
    tolerance: float = 0
    relative: bool = False
    allow_nan: bool = False
    equals: dict[str, Any] = field(default_factory=dict)
    contains: dict[str, str] = field(default_factory=dict)
    against: str = ""
    sides: list[list[str]] = field(default_factory=list)
    own: dict[str, str] = field(default_factory=dict)  # runs that give another name for `names`

    def __post_init__(self) -> None:
        expects = bool(self.equals or self.contains)
        if self.kind == "expect" and (self.names or not expects):
            raise ValueError("[[expect]] takes `equals` or `contains`, and no `names`")
        if self.kind != "expect" and (expects or not self.names):
            raise ValueError(f"[[{self.kind}]] takes `names`, and no `equals` or `contains`")
        if (self.against and self.kind != "agree") or (self.sides and self.kind != "differ"):
            raise ValueError("only [[agree]] takes `against`, and only [[differ]] takes `sides`")
        if len(self.sides) == 1 or not all(self.sides):
            raise ValueError("`sides` needs two or more lists of runs")
        if not 0 <= self.tolerance < float("inf"):
            raise ValueError("`tolerance` must be finite and not negative")

    @property
    def least_runs(self) -> int:
        return 1 if self.kind == "expect" or self.against else 2

    @property
    def reads(self) -> list[str]:
        return [*self.names, *self.equals, *self.contains, *filter(None, [self.against])]

    def reads_of(self, run: str) -> list[str]:
        return [self.own[run]] if run in self.own else self.reads


@dataclass(frozen=True)
class Trap:
    """One `[[trap]]` table: a region whose `default` differs between the sides.

    With a `fix` for each run, a script sets `like_RUN` to the default of every other side, which
    is named after its first run. With one `fix` for all, every script's `fixed` is the same.
    """

    region: str
    title: str
    shows: Literal["forward", "evaluation", "training", "nan"]
    symptom: str
    cause: str
    fix: str | dict[str, str]
    sides: list[list[str]]  # the runs, grouped by what they give by default
    tolerance: float = 1e-5
    no_setting: bool = False  # the fix is the closest way, because no argument does it
    error: str = ""  # words of the error that a default raises

    def __post_init__(self) -> None:
        runs = {name for side in self.sides for name in side}
        if isinstance(self.fix, dict) and self.fix.keys() != runs:
            raise ValueError(f"{self.region} needs a `fix` for each of {', '.join(sorted(runs))}")

    @property
    def results(self) -> list[str]:
        """The names that its scripts set."""
        likes = [f"like_{side[0]}" for side in self.sides]
        return ["default", *(likes if isinstance(self.fix, dict) else ["fixed"])]

    @property
    def checks(self) -> list[Check]:
        shared: dict[str, Any] = {"region": self.region, "tolerance": self.tolerance}
        default, *fixes = (f"{self.region}.{name}" for name in self.results)
        differ = Check(
            "differ", self.title, names=[default], sides=self.sides, allow_nan=True, **shared
        )
        if isinstance(self.fix, str):
            return [differ, Check("agree", f"{self.title}, once fixed", names=fixes, **shared)]
        found = [differ]
        for side, name in zip(self.sides, fixes, strict=True):
            title, own = f"{self.title}, made like {side[0]}", {side[0]: default}
            runs = [side[0], *(run for run in self.fix if run not in side)]
            found.append(Check("agree", title, runs=runs, names=[name], own=own, **shared))
        return found


Table = dict[str, Any]


@dataclass(frozen=True)
class Manifest:
    """A topic.toml without its `Settings`. The tables are read once their defaults are known."""

    title: str
    chapter: str = ""
    # Labels for readers: of scripts, of variants, and of the variables that `against` names.
    names: dict[str, str] = field(default_factory=dict)
    variants: dict[str, Table] = field(default_factory=dict)
    scripts: dict[str, Table] = field(default_factory=dict)
    agree: list[Table] = field(default_factory=list)
    differ: list[Table] = field(default_factory=list)
    expect: list[Table] = field(default_factory=list)
    trap: list[Trap] = field(default_factory=list)

    @property
    def checks(self) -> list[Check]:
        groups = {"agree": self.agree, "differ": self.differ, "expect": self.expect}
        own = [parse(Check, t | {"kind": kind}) for kind, group in groups.items() for t in group]
        return own + [check for trap in self.trap for check in trap.checks]


def read(text: str) -> tuple[Manifest, Table]:
    """A manifest, and the settings at its top."""
    settings = tomllib.loads(text)
    own = {f.name: settings.pop(f.name) for f in fields(Manifest) if f.name in settings}
    return parse(Manifest, own), settings
