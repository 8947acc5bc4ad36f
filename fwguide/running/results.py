"""What happened: plain records that every later stage reads and that serialise to JSON."""

from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from fwguide.frameworks import label
from fwguide.topics import script_text
from fwguide.topics.manifest import Trap

LEFT_OUT = "was left out by `--only`"


@dataclass(frozen=True)
class Origin:
    """What a saved result came from, which a later build compares with its own."""

    parts: dict[str, str]  # a key for the script, the settings, the prerequisites and so on
    data_name: str  # empty if neither the run nor a prerequisite reads a data set
    data_key: str
    libraries: dict[str, str]  # versions, including those of indirect dependencies
    variables: dict[str, str]  # a key for each framework variable in the environment


@dataclass(frozen=True)
class Run:
    """One script in one process."""

    name: str
    framework: str
    filename: str
    source: str
    command: str  # empty when a driver imported the script
    status: Literal["passed", "failed", "not run", "not installed"]
    reason: str = ""
    log: str = ""  # the end of standard error, after a failure
    chunks: list[tuple[int, str]] = field(default_factory=list)  # line number, what it printed
    values: dict[str, Any] = field(default_factory=dict)
    deprecations: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0
    recorded: str = ""  # the date and processor, if this is a saved result
    # What a saved result was made with, such as "other library versions", and the details.
    caveats: dict[str, str] = field(default_factory=dict)
    origin: Origin | None = None  # only for a run that needs --full

    @property
    def script(self) -> str:
        return self.name.partition(":")[0]

    @property
    def variant(self) -> str:
        return self.name.partition(":")[2]

    @property
    def caveat_sentences(self) -> list[str]:
        """How the build that saved this result differed from this one, for readers."""
        return [
            f"The result was saved with {kind}: {details}."
            for kind, details in self.caveats.items()
        ]

    def lines(self, *without: str) -> int:
        """Lines of code, without imports, comments, settings and the named regions."""
        return script_text.count_lines(self.source, without)

    def output(self, region: str = "") -> str:
        """What the script, or one region of it, printed."""
        lines = script_text.regions(self.source)[region].lines if region else None
        return "".join(text for line, text in self.chunks if lines is None or line in lines)


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check."""

    kind: str
    title: str
    region: str
    status: Literal["passed", "failed", "changed", "not run"]
    runs: list[str]  # those that took part
    absent: list[str]  # those that could not
    tolerance: float
    relative: bool
    difference: float | None = None  # the largest for `agree`, the smallest for `differ`
    reason: str = ""
    against: str = ""  # each run's own name that it was compared with
    recorded: list[str] = field(default_factory=list)  # the runs that are recordings
    sides: list[list[str]] = field(default_factory=list)  # for `differ`, the runs that are alike


@dataclass(frozen=True)
class TopicResult:
    name: str
    title: str
    runs: list[Run]
    checks: list[Verdict]
    traps: list[Trap] = field(default_factory=list)
    blocked_by: list[str] = field(default_factory=list)  # failed prerequisites in other topics
    names: dict[str, str] = field(default_factory=dict)  # of scripts and variants, for readers

    def label(self, run: str) -> str:
        """A run's name for readers, in the topic's own words where it has them."""
        script, _, variant = run.partition(":")
        name, note = self.names.get(script) or label(script), self.names.get(variant, variant)
        return f"{name} ({note})" if note else name

    def select(self, pattern: str = "*") -> list[Run]:
        """The runs whose names match a pattern such as `*:train`."""
        found = [run for run in self.runs if fnmatchcase(run.name, pattern)]
        if not found:
            raise KeyError(f"{self.name} has no run that matches {pattern!r}")
        return found

    def values(self, name: str, pattern: str = "*") -> dict[str, Any]:
        """A kept value by run, for the matching runs that finished.

        The keys leave out the variant where all those runs have the same one.
        """
        runs = self.select(pattern)
        short = len({run.variant for run in runs}) == 1
        finished = [run for run in runs if run.status == "passed"]
        for run in finished:
            if name not in run.values:
                raise KeyError(f"{self.name}/{run.name} did not keep {name!r}; add it to `keep`")
        return {run.script if short else run.name: run.values[name] for run in finished}

    def check(self, title: str) -> Verdict:
        for verdict in self.checks:
            if verdict.title == title:
                return verdict
        raise KeyError(f"{self.name} has no check titled {title!r}")

    def problems(self, strict: bool = False) -> list[str]:
        """What must fail a build, each with its topic, framework and cause."""
        bad = ("failed", "changed", "not installed") if strict else ("failed",)
        found = [f"{self.name}/{r.name}: {r.reason}" for r in self.runs if r.status in bad]
        found += [f"{self.name}: {c.title}: {c.reason}" for c in self.checks if c.status in bad]
        if strict:
            found += [f"{self.name}/{r.name}: {text}" for r in self.runs for text in r.deprecations]
        return found

    @property
    def status(self) -> str:
        if self.problems():
            return "failed"
        if any(c.status == "changed" for c in self.checks) or any(
            r.deprecations for r in self.runs
        ):
            return "changed"
        finished = [run.status == "passed" for run in self.runs]
        if not all(finished):
            return "partly run" if any(finished) else "not run"
        recorded = [bool(run.recorded) for run in self.runs]
        return "recorded" if all(recorded) else "partly recorded" if any(recorded) else "passed"

    def summary(self) -> dict[str, Any]:
        """The public form, for `--json` and `results.json`."""
        fields = "name framework status reason seconds versions data recorded caveats"
        return {
            "name": self.name,
            "title": self.title,
            "status": self.status,
            "runs": [
                {key: getattr(run, key) for key in fields.split()} | {"output": run.output()}
                for run in self.runs
            ],
            "checks": [asdict(verdict) for verdict in self.checks],
        }
