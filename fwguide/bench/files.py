"""A benchmark's settings and raw samples, and the file that holds them."""

import json
import math
import os
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import date
from pathlib import Path
from statistics import median_low
from typing import Any

from fwguide.base import cache, paths, terminal
from fwguide.base.errors import ExampleError, InputError
from fwguide.base.validation import parse
from fwguide.frameworks import FRAMEWORKS
from fwguide.topics.catalog import DEFAULT_EXPERIMENT

FORMAT = 1
DISTURBED = 0.1  # a turn is left out if other programs took this much more of the cores in it
# So is one that took this many times the median. Waits that a library measures by the wall clock
# grow while a process is suspended: tf.data now and then sleeps for seconds between two epochs.
STALLED = 1.5
METRICS = {
    "speed": "{unit}s per second",
    "epoch": "seconds per epoch",
    "import": "seconds to start and import the libraries",
    "first_step": "seconds from launch to the first step",
    "compile": "seconds that the first step takes",
    "memory": "peak memory in MB",
    "latency": "milliseconds per {unit}",
}


@dataclass(frozen=True)
class Case:
    """One configuration, as it was measured."""

    framework: str
    title: str
    images: int  # the units in an epoch, whatever they are: format 1 has this name for them
    batch_size: int

    def __post_init__(self) -> None:
        if self.framework not in FRAMEWORKS or min(self.images, self.batch_size) < 1:
            raise ValueError(
                f"the case {self.title!r} has an unknown framework, or a size that is less than 1"
            )


@dataclass(frozen=True)
class Sample:
    """One process. A clock that does not apply to its case is 0."""

    case: str
    round: int
    epoch_seconds: list[float]  # the first includes compiling, and is not steady
    peak_mb: float
    other_load: float  # the share of the cores that other programs used meanwhile
    import_seconds: float = 0
    first_step_seconds: float = 0  # from launch
    compile_seconds: float = 0  # from the start of the training loop
    latency_seconds: list[float] = field(default_factory=list)
    parameters: int = 0
    turns: list[tuple[int, float, float]] = field(default_factory=list)  # units, seconds, load
    profile: dict[str, float] = field(default_factory=dict)  # shares of the kernels' time
    sitting: int = 0  # the same for the processes of a round that took turns with each other

    def __post_init__(self) -> None:
        times = [*self.epoch_seconds, *self.latency_seconds]
        times += [figure for turn in self.turns for figure in turn[:2]]
        others = [self.peak_mb, self.other_load, self.import_seconds]
        others += [self.first_step_seconds, self.compile_seconds, *self.profile.values()]
        others += [load for _, _, load in self.turns]
        sane = all(1e-9 < t < 1e9 for t in times) and all(0 <= x < 1e9 for x in others)
        if len(self.epoch_seconds) < 2 or not sane:
            raise ValueError(
                f"a sample of {self.case} has too few epochs, or figures that are out of range"
            )

    @property
    def calmest(self) -> float:
        """The least load from other programs in any turn."""
        return min((load for _, _, load in self.turns), default=0)

    def epoch(self, units: int, usual_load: float = 1) -> float | None:
        """The seconds that an epoch of so many units takes at the steady pace.

        None if every turn met much more than the load that the case usually had.
        """
        if not self.turns:
            return math.fsum(self.epoch_seconds[1:]) / len(self.epoch_seconds[1:])
        limit = min(self.calmest, usual_load) + DISTURBED
        if not (calm := [turn for turn in self.turns if turn[2] <= limit]):
            return None
        slowest = STALLED * median_low(seconds / done for done, seconds, _ in calm)
        kept = [turn for turn in calm if turn[1] / turn[0] <= slowest]
        return units * math.fsum(turn[1] for turn in kept) / sum(turn[0] for turn in kept)


@dataclass(frozen=True)
class Benchmark:
    date: str
    machine: dict[str, Any]
    versions: dict[str, str]
    settings: dict[str, Any]
    cases: dict[str, Case]
    samples: list[Sample]
    failures: dict[str, str]  # case: cause
    not_run: dict[str, str]
    notes: list[str]
    recorded: str = ""  # the file's name, unless this was measured just now

    @property
    def about(self) -> "About":
        found = self.settings if "topic" in self.settings else _first_release(self.settings)
        return parse(About, _fields(About, found))

    def metric(self, name: str) -> str:
        """A metric in words."""
        return METRICS[name].format(unit=self.about.unit)

    def values(self, case: str, metric: str = "speed") -> list[float]:
        """One figure per process, in the unit that `metric` names."""
        return [figure for _, figure in self.by_round(case, metric)]

    def by_round(self, case: str, metric: str = "speed") -> list[tuple[int, float]]:
        found, samples = [], [s for s in self.samples if s.case == case]
        usual_load = median_low([sample.calmest for sample in samples] or [0])
        for sample in samples:
            epoch = sample.epoch(self.cases[case].images, usual_load) or 0
            calls = sorted(sample.latency_seconds) or [0]
            figures = {
                "speed": epoch and self.cases[case].images / epoch,
                "epoch": epoch,
                "import": sample.import_seconds,
                "first_step": sample.first_step_seconds,
                "compile": sample.compile_seconds,
                "memory": sample.peak_mb,
                "latency": 1000 * calls[len(calls) // 2],
            }
            found += [(sample.round, figures[metric])] if figures[metric] else []
        return found

    def sittings(self, case: str) -> dict[int, int]:
        """By round."""
        return {sample.round: sample.sitting for sample in self.samples if sample.case == case}

    def problems(self) -> list[str]:
        return [f"bench {case}: {why}" for case, why in self.failures.items()]

    def raise_failures(self) -> None:
        if self.failures:
            raise ExampleError("\n".join(self.problems()))

    def to_dict(self) -> dict[str, Any]:
        record = asdict(self)
        for sample in record["samples"]:  # so that a file from before the turns stays as it was
            sample["turns"] = [list(turn) for turn in sample["turns"]]
            for key in [key for key in ("turns", "profile", "sitting") if not sample[key]]:
                del sample[key]
        return {"format": FORMAT, **record}

    @classmethod
    def from_dict(cls, record: Any) -> "Benchmark":
        """Raises ValueError, with the cause, for anything but a whole result."""
        if not isinstance(record, dict) or type(record.get("format")) is not int:
            raise ValueError("it has no format number")
        if record["format"] != FORMAT:
            advice = "update fwguide" if record["format"] > FORMAT else "there is no such format"
            raise ValueError(f"it is in format {record['format']}, not {FORMAT}: {advice}")
        result = parse(cls, {key: value for key, value in record.items() if key != "format"})
        date.fromisoformat(result.date)
        _ = parse(_Machine, _fields(_Machine, result.machine)), result.about
        if unknown := {sample.case for sample in result.samples} - result.cases.keys():
            raise ValueError(f"it has samples of an unknown case, {min(unknown)!r}")
        return result


@dataclass
class _Machine:
    """What the reports read of a result's `machine`. It may hold more."""

    processor: str
    cores: int
    system: str
    gpus: list[Any]


@dataclass
class About:
    """Likewise for its `settings`."""

    topic: str
    unit: str
    workload: str
    groups: dict[str, str]
    device: str
    rounds: int
    confidence: float = 0  # of a ratio's interval, if the cases took turns
    slowdowns: dict[str, float] = field(default_factory=dict)  # planted, by case

    def __post_init__(self) -> None:
        if not 0 <= self.confidence < 1:
            raise ValueError("`confidence` must be between 0 and 1")


def _first_release(old: dict[str, Any]) -> dict[str, Any]:
    """Its files do not say what they timed, since it had only one experiment."""
    counts = parse(dict[str, int], {key: old.get(key) for key in ("images", "whole", "size")})
    used, whole, size = counts.values()
    part = "all" if used == whole else f"{used:,} of the"
    return old | {
        "topic": DEFAULT_EXPERIMENT,
        "unit": "image",
        "workload": f'{part} {whole:,} training images of "{old.get("data")}" at {size} px',
        "groups": {"Streaming": "*/streaming", "In memory": "*/memory"},
    }


def _fields(kind: type, group: dict[str, Any]) -> dict[str, Any]:
    return {f.name: group[f.name] for f in fields(kind) if f.name in group}


def read(path: Path) -> Benchmark | None:
    """A result file; None if it is JSON of another kind."""
    try:
        record = json.loads(path.read_bytes())
        marks = {"format", "machine", "cases", "samples"}  # a damaged one may have lost one
        if not isinstance(record, dict) or len(marks - record.keys()) > 1:
            return None
        return Benchmark.from_dict(record)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a usable benchmark result: {error}") from error


def recorded() -> list[Benchmark]:
    """The result files under docs/data."""
    folder, found = paths.docs() / "data", []
    for path in sorted(p for p in folder.rglob("[!.]*") if p.suffix.lower() == ".json"):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and (benchmark := read(path)):
            found.append(replace(benchmark, recorded=name))
        else:
            terminal.note(f"docs/data/{name} is not a benchmark result, so it is not shown")
    return found


def check_destination(path: Path) -> None:
    """Raise InputError unless a result can be written there without destroying another file.

    An earlier result may be replaced, and so may an empty file such as `mktemp` leaves.
    """
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK | os.X_OK)):
        raise InputError(f"cannot write {path}: give the name of a file in a writable folder")
    if os.path.lexists(path) and not _is_result_or_empty(path):
        raise InputError(
            f"{path} exists and is not a benchmark result, so it was left as it is. "
            "Choose another name, or delete the file"
        )


def _is_result_or_empty(path: Path) -> bool:
    try:
        return path.is_file() and (path.stat().st_size == 0 or read(path) is not None)
    except InputError:
        return False


def write(benchmark: Benchmark, path: Path) -> None:
    """Write the file whole. Samples take a line each, so that the file reads and diffs well."""
    check_destination(path)
    record = benchmark.to_dict()
    rows = ",\n".join(f"  {json.dumps(sample)}" for sample in record.pop("samples"))
    head = json.dumps(record, indent=1).removesuffix("\n}")
    cache.replace_file(path, f'{head},\n "samples": [\n{rows}\n ]\n}}\n'.encode())
