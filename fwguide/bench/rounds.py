"""Rounds until the comparisons are settled or the time is up, saving after each."""

import math
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from fwguide.base import terminal
from fwguide.bench import disturbance, stats
from fwguide.bench.files import Benchmark, Sample
from fwguide.bench.stats import Estimate
from fwguide.bench.stopping import ALWAYS
from fwguide.bench.turns import OutOfTime, Round, Work
from fwguide.bench.workload import Options
from fwguide.child.messages import Failure
from fwguide.running import guardian
from fwguide.topics import installing

STARTS = ("import", "first_step", "compile")  # the metrics that need a cold start
COSTS = ("compile",)  # reported in seconds, not as a ratio, so the fewest rounds will do
FEWEST_LAPS = 3
SHOWN = 8  # open comparisons, after a round
RAN_OUT = "The run stopped at its time limit"
Pair = tuple[str, str, str]


@dataclass
class Journal:
    date: str
    finished: bool = False
    budget: float | None = None  # the user's
    ran_out: bool = False
    rounds: int = 0
    seconds: float = 0
    samples: list[Sample] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes += [text] * (text not in self.notes)

    def fill(self, empty: Benchmark) -> Benchmark:
        return replace(
            empty,
            date=self.date,
            settings=empty.settings | {"rounds": self.rounds, "seconds": round(self.seconds)},
            samples=self.samples,
            failures=self.failures,
            not_run=empty.not_run | self.not_run,
            notes=empty.notes + self.notes,
        )


class Rounds:
    def __init__(
        self, options: Options, work: list[Work], empty: Benchmark, journal: Journal
    ) -> None:
        self.options, self.work, self.empty, self.journal = options, work, empty, journal
        self.plan = options.plan
        self.pairs = options.experiment.pairs([w.case.name for w in work])
        fixed = options.rounds or options.calibrate or any(w.load.epochs for w in work)
        self.budget = options.budget or (math.inf if fixed else options.usual_budget)
        self.cost = (0.0, 0.0)  # the last round's seconds for a case: beside its laps, and a lap
        self.memory: dict[str, float] = {}  # the most bytes that each case was seen to need

    def run(self, save: Callable[[dict[str, object]], None]) -> None:
        journal = self.journal
        journal.finished, journal.ran_out, journal.budget = False, False, self.options.budget
        journal.notes = [note for note in journal.notes if not note.startswith(RAN_OUT)]
        with ExitStack() as stack:
            compiled = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fwguide-")))
            env = stack.enter_context(guardian.guard())
            if self.options.disturb:
                stack.enter_context(disturbance.running(env))
            try:
                while due := self._due():
                    self._round(due, env, compiled)
                    save(asdict(journal))
                    self._tell()
            except OutOfTime:
                journal.ran_out = True
                journal.note(f"{RAN_OUT} of {self.budget:g} seconds.")
        journal.finished = True
        save(asdict(journal))

    def _open(self) -> dict[Pair, Estimate | None]:
        """The comparisons that more rounds could settle."""
        so_far, out = self.journal.fill(self.empty), self.journal.failures | self.journal.not_run
        found = {
            (a, b, metric): stats.compare(so_far, a, b, metric)
            for a, b, metric in self.pairs
            if not {a, b} & out.keys() and (metric == "speed" or self.options.thorough)
        }
        if self.journal.rounds < self.plan.least:
            return found
        return {
            pair: ratio
            for pair, ratio in found.items()
            if ratio and pair[2] not in COSTS and not self.plan.settled(ratio, pair[2])
        }

    def _due(self) -> list[Work]:
        number, options, pairs = self.journal.rounds + 1, self.options, self._open()
        if number > self.plan.most:
            return []
        wanted = {name for a, b, _ in pairs for name in (a, b)}
        cold = {name for a, b, metric in pairs if metric in STARTS for name in (a, b)}
        all_cold = not options.calibrate and (options.rounds or (number == 1 and not options.full))
        due = []
        for w in self.work:
            name = w.case.name
            if name in self.journal.failures | self.journal.not_run:
                continue
            needed = number <= self.plan.least or name in wanted
            if number <= w.case.rounds if w.case.rounds else needed:
                load = replace(w.load, memory=1.2 * self.memory.get(name, 0) or w.load.memory)
                due.append(replace(w, load=load, cold=bool(all_cold) or name in cold))
        return due

    def _laps(self, cases: int) -> int:
        """As many as leave time for the rounds that must follow."""
        (beside, lap), done = self.cost, self.journal.rounds
        left = self.budget - self.journal.seconds
        if not lap or math.isinf(left):
            return self.plan.laps
        for rounds in range(max(1, self.plan.least - done), 0, -1):
            laps = math.floor((left / rounds / cases - beside) / lap)
            if laps >= FEWEST_LAPS:
                return min(laps, self.plan.laps)
        if done < ALWAYS and not self.options.budget:
            return FEWEST_LAPS
        raise OutOfTime

    def _round(self, due: list[Work], env: dict[str, str], compiled: Path) -> None:
        journal, start, laps = self.journal, time.monotonic(), self._laps(len(due))
        number = journal.rounds + 1
        binding = self.options.budget or number > ALWAYS
        deadline = start + self.budget - journal.seconds if binding else math.inf
        try:
            with terminal.progress(f"Round {number}", len(due)) as advance:
                this = Round(self.options, number, laps, env, compiled, deadline, advance)
                this.run(due)
        finally:
            journal.seconds += (took := time.monotonic() - start)
        self.cost = ((took - laps * this.lap_seconds) / len(due), this.lap_seconds / len(due))
        journal.rounds = number
        for name, size in this.own_memory.items():
            self.memory[name] = max(size, self.memory.get(name, 0))
        if this.crowded:
            journal.note(
                "The processes did not all fit in memory at once, so they were timed in several "
                "groups."
            )
        for w in due:
            name, outcome = w.case.name, this.outcomes[w.case.name]
            if isinstance(outcome, Sample):
                journal.samples.append(outcome)
                continue
            if isinstance(outcome, Failure):
                journal.failures[name] = outcome.reason + installing.drift(w.script.packages)
            else:
                journal.not_run[name] = outcome.reason
            terminal.note(f"{name}: {outcome.reason}")

    def _tell(self) -> None:
        """Show the intervals that have yet to close, the widest first."""
        journal = self.journal
        ratios = {pair: ratio for pair, ratio in self._open().items() if ratio}
        budget = f" of {self.budget:g}" * math.isfinite(self.budget)
        spent = f"{journal.seconds:.0f}{budget} s"
        terminal.note(
            f"Round {journal.rounds} is done ({spent} used). "
            f"Comparisons that need more rounds: {len(ratios)}"
        )
        for a, b, metric in sorted(ratios, key=lambda p: ratios[p].low / ratios[p].high)[:SHOWN]:
            ratio = ratios[a, b, metric]
            bounds = f" ({ratio.low:.2f} to {ratio.high:.2f})" * (ratio.high < 10 * ratio.low)
            terminal.note(f"  {metric} ratio of {a} to {b}: {ratio.value:.2f}{bounds}")
