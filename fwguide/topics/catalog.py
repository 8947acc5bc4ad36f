"""What exists: topics, their scripts, and the runs and checks that their manifests ask for."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from fwguide.base import paths
from fwguide.base.errors import InputError
from fwguide.base.validation import parse
from fwguide.frameworks import FRAMEWORKS
from fwguide.topics import manifest, script_text
from fwguide.topics.manifest import Check, Manifest, Settings, Table, Trap

DEFAULT_EXPERIMENT = "cnn"  # of `bench --topic`


@dataclass(frozen=True)
class Script:
    name: str  # the file's name without the topic: `flax`, `flax_linen`
    framework: str
    filename: str
    source: str
    packages: tuple[str, ...]
    regions: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """One script under one variant: one process."""

    topic: str
    script: Script
    variant: str
    settings: Settings
    reads: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.script.name}:{self.variant}" if self.variant else self.script.name

    @property
    def id(self) -> str:
        return f"{self.topic}/{self.name}"

    @property
    def identity(self) -> list[str]:
        """What stays the same when the script is edited. The cache keeps a few results for each."""
        return [self.id, *self.settings.args]

    @property
    def needs(self) -> list[str]:
        return [n if "/" in n else f"{self.topic}/{n}" for n in self.settings.needs]

    @property
    def harness(self) -> Path:
        return harness(self.settings.harness or self.topic)

    @property
    def uses_data(self) -> bool:
        return "{data}" in self.settings.args

    @property
    def command(self) -> str:
        """The command line as a reader would type it; none if a driver imports the script."""
        if self.settings.driver:
            return ""
        env = [f"{name}={shlex.quote(value)}" for name, value in self.settings.env.items()]
        args = ["FOLDER" if arg == "{data}" else arg for arg in self.settings.args]
        return " ".join([*env, shlex.join(["python", self.script.filename, *args])])


@dataclass(frozen=True)
class Topic:
    name: str
    title: str
    scripts: list[Script]
    jobs: list[Job]
    checks: list[Check]  # with `runs` spelt out
    traps: list[Trap]
    chapter: str
    names: dict[str, str] = field(default_factory=dict)

    @property
    def frameworks(self) -> list[str]:
        return list(dict.fromkeys(script.framework for script in self.scripts))


def names() -> list[str]:
    if not paths.examples().is_dir():
        raise InputError(f"there is no folder of examples at {paths.examples()}")
    folders = (p for p in paths.examples().iterdir() if p.is_dir() and p.name[0] not in "._")
    return sorted(p.name for p in folders if any(p.glob("*.py")) or any(p.glob("*.toml")))


def harness(name: str) -> Path:
    """The folder of a topic's harness. One that has none uses the default experiment's."""
    folder = paths.examples() / name / "harness"
    default = paths.SHIPPED / "examples" / DEFAULT_EXPERIMENT / "harness"
    return folder if folder.exists() else default


def topics(wanted: Iterable[str] = ()) -> list[Topic]:
    """The named topics, or all of them."""
    known = names()
    return [_read(name, known) for name in dict.fromkeys(wanted) or known]


def topic(name: str) -> Topic:
    return _read(name, names())


def _read(name: str, known: list[str]) -> Topic:
    if name not in known:
        close = get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "`fwguide list` shows the topics"
        raise InputError(f"there is no topic {name!r}; {hint}")
    folder = paths.examples() / name
    order = list(FRAMEWORKS)
    scripts = sorted(
        (_script(path) for path in folder.glob("[!.]*.py")),
        key=lambda script: (order.index(script.framework), script.name),
    )
    try:
        return _topic(name, scripts, *manifest.read((folder / "topic.toml").read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / 'topic.toml'}: {error}") from error


def chapters(among: list[Topic]) -> list[str]:
    """The chapters that these topics belong to, in alphabetical order."""
    return sorted({topic.chapter for topic in among} - {""})


def choose(among: list[Topic], words: list[str]) -> set[str]:
    """The names of the topics that these words name, as topics or as chapters."""
    chosen = set()
    for word in ",".join(words).lower().replace("/", " ").replace(",", " ").split() or [""]:
        found = {t.name for t in among if word and word in (t.name.lower(), t.chapter.lower())}
        if not found:
            known = chapters(among)
            close = get_close_matches(word, known + [t.name for t in among], n=1)
            hint = (
                f"did you mean {close[0]!r}?" if close else f"the chapters are {', '.join(known)}"
            )
            raise InputError(f"there is no topic or chapter {word!r}; {hint}")
        chosen |= found
    return chosen


def with_needs(wanted: list[Job]) -> dict[str, Job]:
    """The jobs and their prerequisites, by id, each after its own."""
    jobs = {job.id: job for job in wanted}
    queue = list(wanted)
    while queue:
        job = queue.pop()
        for name in (name for name in job.needs if name not in jobs):
            others = {other.id: other for other in topic(name.partition("/")[0]).jobs}
            if name not in others:
                raise InputError(f"{job.id} needs {name}, and there is no such run")
            jobs[name] = others[name]
            queue.append(others[name])
    order = TopologicalSorter({name: job.needs for name, job in jobs.items()})
    try:
        return {name: jobs[name] for name in order.static_order()}
    except CycleError as error:
        raise InputError(
            f"these runs need each other, in a cycle: {' -> '.join(error.args[1])}"
        ) from error


def _script(path: Path) -> Script:
    topic_name = re.escape(path.parent.name)
    match = re.fullmatch(rf"(({'|'.join(FRAMEWORKS)})(?:_\w+)?)_{topic_name}", path.stem)
    try:
        if match is None:
            raise ValueError(
                f"name it FRAMEWORK_{path.parent.name}.py, "
                f"where FRAMEWORK is one of {', '.join(FRAMEWORKS)}"
            )
        text = path.read_text("utf-8-sig")
        regions = tuple(script_text.regions(text))
        packages = tuple(requirement.name for requirement in script_text.requirements(text))
        return Script(match[1], match[2], path.name, text, packages, regions)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _topic(name: str, scripts: list[Script], file: Manifest, shared: Table) -> Topic:
    if not scripts:
        raise ValueError("the topic has no scripts")
    known = [script.name for script in scripts]
    _match(list(file.scripts), known, "script")
    references = [check.against for check in file.checks if check.against]
    labelled = list(dict.fromkeys([*known, *file.variants, *references]))
    _match(list(file.names), labelled, "script, variant or `against` variable")

    jobs = []
    for variant, table in (file.variants or {"": {}}).items():
        chosen = _match(parse(list[str], table.pop("scripts", ["*"])), known, "script")
        for script in scripts:
            if script.name in chosen:
                settings = parse(Settings, shared | table | file.scripts.get(script.name, {}))
                args, sources = (
                    [word.replace("{script}", script.name) for word in words]
                    for words in (settings.args, settings.sources)
                )
                if absent := [path for path in sources if not (paths.examples() / path).is_file()]:
                    raise ValueError(
                        f"`sources` names {absent[0]}, which is not a file in examples/"
                    )
                jobs.append(
                    Job(name, script, variant, replace(settings, args=args, sources=sources))
                )
    if idle := set(known) - {job.script.name for job in jobs}:
        raise ValueError(f"no variant runs the script {min(idle)!r}")

    for job in (job for job in jobs if job.settings.driver):
        if (other := job.settings.harness) and not (paths.examples() / other).is_dir():
            raise ValueError(f"`harness` must name a topic, but there is no topic {other!r}")
        if not (job.harness / f"{job.settings.driver}.py").is_file():
            raise ValueError(f"there is no driver {job.settings.driver!r} in the folder harness/")

    checks = [_spell_out(check, jobs) for check in file.checks]
    for i, job in enumerate(jobs):
        checked = (
            n for check in checks if job.name in check.runs for n in check.reads_of(job.name)
        )
        jobs[i] = replace(job, reads=tuple(sorted({*job.settings.keep, *checked})))
    _refuse_stray_marks(scripts, {check.region for check in checks})
    for check in file.checks:
        _refuse_left_out(check, jobs)
    return Topic(name, file.title, scripts, jobs, checks, file.trap, file.chapter, file.names)


def _spell_out(check: Check, jobs: list[Job]) -> Check:
    known = [job.name for job in jobs if not check.region or check.region in job.script.regions]
    if not known:
        raise ValueError(f"no script has the region {check.region!r}")
    sides = [_match(side, known, "run") for side in check.sides]
    runs = [run for side in sides for run in side] or _match(check.runs, known, "run")
    if len(runs) < check.least_runs:
        raise ValueError(f"[[{check.kind}]] on {', '.join(check.reads)} has too few runs to check")
    return replace(check, runs=runs, sides=sides)


def _refuse_stray_marks(scripts: list[Script], checked: set[str]) -> None:
    """A mark that is nearly that of a region which its script lacks is a slip."""
    for script in scripts:
        others = checked.union(*(other.regions for other in scripts if other is not script))
        lacking = others - set(script.regions)
        for name in script_text.attempted_marks(script.source):
            if name in script.regions and name in others:
                continue
            # A region that is only listed may well have a name like another's.
            near = [region for region in lacking if region.lower() == name.lower()]
            if near := near or get_close_matches(name, lacking & checked, cutoff=0.8):
                raise ValueError(
                    f"{script.filename} has a region marker for `{name}` that looks mistyped; "
                    f"write it as `# %% {near[0]}`"
                )


def _refuse_left_out(check: Check, jobs: list[Job]) -> None:
    """A script that sets a check's names, which nothing else reads, was meant to take part."""
    sides = [pattern for side in check.sides for pattern in side]
    for job in jobs if check.region else []:
        named = any(fnmatchcase(job.name, pattern) for pattern in sides or check.runs)
        unread = set(check.reads) - set(job.reads)
        if not named or not unread or check.region in job.script.regions:
            continue
        if set(check.reads) <= script_text.assigned(job.script.source):
            raise ValueError(
                f"{job.script.filename} sets `{min(unread)}` but has no region {check.region!r}, "
                f"so it is not checked: add `# %% {check.region}`, or leave it out of `runs`"
            )


def _match(patterns: list[str], known: list[str], what: str) -> list[str]:
    found = []
    for pattern in patterns:
        matches = [name for name in known if fnmatchcase(name, pattern)]
        if not matches:
            raise ValueError(f"{pattern!r} matches no {what}; choose from {', '.join(known)}")
        found += matches
    return list(dict.fromkeys(found))
