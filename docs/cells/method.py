"""The benchmark's settings and its calibration."""

from collections.abc import Iterator

import fwguide
from fwguide import number
from fwguide.bench import calibration, stats
from fwguide.bench.files import DISTURBED, STALLED
from fwguide.bench.stopping import ALWAYS, FULL, QUICK, TURN
from fwguide.bench.workload import PLAIN, TWIN
from fwguide.report import verdicts
from fwguide.report.html import Html
from fwguide.report.ratios import Ratio, showing

from .cases import STREAMING, shown

FALSE_WINNERS, FOUND = 0.05, 0.9  # the error rate and the detection rate that the page promises
# Each way to run a benchmark is a plan with its largest number of rounds.
DEFAULT, SHORTENED, THOROUGH = (QUICK, QUICK.most), (QUICK, ALWAYS), (FULL, FULL.most)
LABELS = {DEFAULT: "Default", SHORTENED: "Default, cut short", THOROUGH: "With `--full`"}
PROMISED = {DEFAULT: 0.25, THOROUGH: 0.05}  # the slowdown that each must detect
MODES = {"streaming": ("streaming", "bare"), "in memory": ("memory", "bare-memory")}


class Method:
    turn, stalled, disturbed = number(TURN), number(STALLED), number(DISTURBED, ".0%")
    draws, borrowed = number(calibration.DRAWS, ","), stats.BORROWED

    def __init__(self) -> None:
        self.quiet, self.loaded = shown("calibration"), shown("disturbed")
        self.runs = {"Quiet machine": self.quiet, "With a background load": self.loaded}
        self.rounds = len(self.quiet.values(PLAIN))

    @staticmethod
    def plans() -> Html:
        rows = [
            [name, plan.laps, f"{plan.least} to {plan.most}", f"{plan.confidence:.1%}"]
            for name, plan in ((LABELS[DEFAULT], QUICK), (LABELS[THOROUGH], FULL))
        ]
        columns = ["Benchmark", "Calm turns for each case in a round", "Rounds", "Confidence level"]
        return fwguide.table(
            columns, rows, "Settings of the two benchmarks that a site build can run"
        )

    def planted(self) -> Html:
        rows, ratios = [], []
        planted = {TWIN: 0.0} | self.quiet.about.slowdowns
        for slowdown, case in sorted((size, case) for case, size in planted.items()):
            ratios += (found := [Ratio(run, PLAIN, case) for run in self.runs.values()])
            rows.append([f"{1 + slowdown:.2f} times", *found])
        caption = "Speed of the original script divided by the speed of each copy, over all rounds"
        table = fwguide.table(["Expected ratio", *self.runs], rows, caption)
        return showing(ratios, table)

    def trials(self) -> Iterator[Html | None]:
        both = list(zip(*map(calibration.trials, self.runs.values()), strict=True))
        rows = [
            [
                LABELS[calibration.PLANS[pair[0].plan]],
                f"Detects a {s:.0%} slowdown" if (s := pair[0].slowdown) else "False positive",
                *(f"{trial.called:.1%} ({trial.rounds:.0f} rounds)" for trial in pair),
            ]
            for pair in both
        ]
        caption = "Share of simulated benchmarks with each outcome (and mean number of rounds)"
        yield fwguide.table(["Benchmark", "Outcome", *self.runs], rows, caption)
        trials = [trial for pair in both for trial in pair]
        rare = all(t.called <= FALSE_WINNERS for t in trials if not t.slowdown)
        yield fwguide.guard(rare, "the rate of false positives stays below 5%")
        promised = [t for t in trials if t.slowdown >= PROMISED.get(calibration.PLANS[t.plan], 1)]
        detected = all(trial.called >= FOUND for trial in promised)
        yield fwguide.guard(detected, "the promised slowdowns are detected nine times in ten")

    def against_bare(self) -> Iterator[Html | None]:
        run, (base, *others), rows, ratios = self.quiet, STREAMING, [], []
        for mode, (turns, bare) in MODES.items():
            for key in others:
                pair = [Ratio(run, f"{key}/{name}", f"{base}/{name}") for name in (turns, bare)]
                inside, outside = (stats.round_ratios(run, r.a, r.b) for r in pair)
                agree = not stats.ratio(inside, outside).decided
                rows.append([f"{fwguide.label(key)}, {mode}", *pair, agree])
                ratios += pair
        columns = ["Script", "Taking turns", "Running alone", "The two ratios agree"]
        caption = f"Training speed relative to {fwguide.label(base)}, measured in two ways"
        yield showing(ratios, fwguide.table(columns, rows, caption))
        sentence = "scripts that take turns have the same speed ratios as scripts that run alone"
        yield fwguide.guard(all(row[-1] for row in rows), sentence)

    def growth(self) -> Html:
        def figures(key: str, metric: str) -> list[str]:
            cases = (self.quiet.values(f"{key}/{name}", metric) for name in ("bare", "tenfold"))
            return [verdicts.amount(stats.mean(values).value) for values in cases]

        rows = [[fwguide.label(k), *figures(k, "epoch"), *figures(k, "memory")] for k in STREAMING]
        columns = [
            "Framework",
            "Epoch time (s)",
            "Epoch time with ten times as many images (s)",
            "Peak memory (MB)",
            "Peak memory with ten times as many images (MB)",
        ]
        return fwguide.table(columns, rows, "Streaming a data set that is ten times as large")
