"""What a benchmark is asked for, and the workload that a topic's harness makes of that."""

from dataclasses import dataclass, field, replace
from typing import Any

from fwguide.base.errors import InputError
from fwguide.bench.stopping import CALIBRATION_ROUNDS, FULL, LONG, QUICK, Plan
from fwguide.topics import experiment
from fwguide.topics.experiment import CaseSpec, Experiment

# A calibration compares the first with a second of its kind, and with any that are slowed.
PLAIN, TWIN, SLOWED = "calibrate/plain", "calibrate/twin", "calibrate/slowed"
BUILD_BUDGET, BUDGET, FULL_BUDGET = 170, 600, 3600  # seconds


@dataclass(frozen=True)
class Options:
    topic: str
    experiment: Experiment
    own: dict[str, Any]  # the values of the topic's own flags
    data: str
    frameworks: list[str]
    full: bool
    rounds: int | None = None  # exactly so many
    budget: float | None = None  # seconds, which are then never exceeded
    usual_budget: float = BUDGET  # otherwise; three rounds are run even if they exceed it
    device: str = "auto"
    calibrate: bool = False
    disturb: bool = False  # calibrate beside a load that comes and goes

    def __post_init__(self) -> None:
        limits = {name: option.least for name, option in self.experiment.options.items()}
        for name, value in (self.own | {"rounds": self.rounds, "budget": self.budget}).items():
            if value is not None and value < (least := limits.get(name, 1)):
                raise InputError(f"--{name.replace('_', '-')} must be at least {least}")
        known = self.experiment.frameworks
        if unknown := set(self.frameworks) - set(known):
            raise InputError(
                f"there is no benchmark for {min(unknown)!r}; choose from {', '.join(known)}"
            )
        if self.calibrate and (self.full or {PLAIN, TWIN} - {case.name for case in self.cases}):
            raise InputError(
                f"--calibrate needs the cases {PLAIN} and {TWIN}: the topic must define them, and "
                "--frameworks must include their framework. It cannot be used with --full"
            )
        if self.disturb and not self.calibrate:
            raise InputError("--disturb can only be used with --calibrate")

    @property
    def plan(self) -> Plan:
        plan = FULL if self.full or self.calibrate else LONG if self.budget else QUICK
        if rounds := self.rounds or (CALIBRATION_ROUNDS if self.calibrate else 0):
            return replace(plan, least=rounds, most=rounds)
        return plan

    @property
    def thorough(self) -> bool:
        """Whether every case has a process of its own, and a start that is timed is alone."""
        return bool(self.full or self.rounds or self.calibrate)

    @property
    def cases(self) -> list[CaseSpec]:
        when = ["calibration"] if self.calibrate else ["always", *["full"] * self.full]
        cases = [case for case in self.experiment.cases(*when) if case.framework in self.frameworks]
        return [case for case in cases if not self.disturb or case.name.startswith("calibrate/")]


def for_site(topic: str, data: str, full: bool) -> Options:
    found = experiment.read(topic)
    own = {name: option.build or option.default for name, option in found.options.items()}
    budget = FULL_BUDGET if full else BUILD_BUDGET
    return Options(topic, found, own, data, found.frameworks, full, usual_budget=budget)


@dataclass(frozen=True)
class Load:
    """One case's share of the workload."""

    units: int  # in an epoch
    args: list[str] = field(default_factory=list)  # before the case's own
    batch_size: int = 1  # units in a step
    epochs: int = 0  # how many the script runs; 0 if it goes on for as long as it gets turns
    memory: float = 1.5e9  # roughly the bytes that its process takes
    timeout: float = 900  # for the start, and for each turn
    digest: str = ""  # of any input that `args` only names


@dataclass(frozen=True)
class Workload:
    """What `prepare(options, cases)` in a harness's workload.py returns."""

    description: str  # follows "measured with"
    loads: dict[str, Load]  # by case
    settings: dict[str, Any] = field(default_factory=dict)  # for the result file
    notes: list[str] = field(default_factory=list)
