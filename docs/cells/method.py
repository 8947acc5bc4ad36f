"""The benchmark's settings and its calibration."""

from collections.abc import Iterator

import fwguide
from fwguide import number
from fwguide.bench import calibration, stats
from fwguide.bench.files import DISTURBED, STALLED
from fwguide.bench.stopping import FULL, QUICK, TURN
from fwguide.bench.workload import PLAIN, TWIN
from fwguide.report import verdicts
from fwguide.report.html import Html
from fwguide.report.ratios import Ratio, showing

from .cases import STREAMING, shown

FALSE_WINNERS, FOUND = 0.05, 0.9  # the promises
# The slowdown that each must find
PROMISED = {"A default build": 0.25, "With --full": 0.05}
MODES = {"streaming": ("streaming", "bare"), "in memory": ("memory", "bare-memory")}


class Method:
    turn, stalled, disturbed = number(TURN), number(STALLED), number(DISTURBED, ".0%")
    draws, borrowed = number(calibration.DRAWS, ","), stats.BORROWED

    def __init__(self) -> None:
        self.quiet, self.loaded = shown("calibration"), shown("disturbed")
        self.runs = {"Quiet": self.quiet, "Beside a load": self.loaded}
        self.rounds = len(self.quiet.values(PLAIN))

    @staticmethod
    def plans() -> Html:
        rows = [
            [name, plan.laps, f"{plan.least} to {plan.most}", f"{plan.confidence:.1%}"]
            for name, plan in (("A default build", QUICK), ("With `--full`", FULL))
        ]
        return fwguide.table(["", "Calm turns in a round", "Rounds", "A ratio's interval"], rows)

    def planted(self) -> Html:
        rows, ratios = [], []
        planted = {TWIN: 0.0} | self.quiet.about.slowdowns
        for slowdown, case in sorted((size, case) for case, size in planted.items()):
            ratios += (found := [Ratio(run, PLAIN, case) for run in self.runs.values()])
            rows.append([f"{1 + slowdown:.2f} times", *found])
        table = fwguide.table(["The true ratio", *self.runs], rows, "Measured over all the rounds")
        return showing(ratios, table)

    def trials(self) -> Iterator[Html | None]:
        both = list(zip(*map(calibration.trials, self.runs.values()), strict=True))
        rows = [
            [
                pair[0].plan.replace("--full", "`--full`"),
                f"finds a slowdown of {s:.0%}" if (s := pair[0].slowdown) else "invents a winner",
                *(f"{trial.called:.1%} ({trial.rounds:.0f} rounds)" for trial in pair),
            ]
            for pair in both
        ]
        caption = "Share of replayed benchmarks, and their mean length"
        yield fwguide.table(["Benchmark", "Outcome", *self.runs], rows, caption)
        trials = [trial for pair in both for trial in pair]
        rare = all(t.called <= FALSE_WINNERS for t in trials if not t.slowdown)
        yield fwguide.guard(rare, "false winners stay below 5%")
        found = all(t.called >= FOUND for t in trials if t.slowdown >= PROMISED.get(t.plan, 1))
        yield fwguide.guard(found, "the promised slowdowns are found nine times in ten")

    def against_bare(self) -> Iterator[Html | None]:
        run, (base, *others), rows, ratios = self.quiet, STREAMING, [], []
        for mode, (turns, bare) in MODES.items():
            for key in others:
                pair = [Ratio(run, f"{key}/{name}", f"{base}/{name}") for name in (turns, bare)]
                inside, outside = (stats.round_ratios(run, r.a, r.b) for r in pair)
                agree = not stats.ratio(inside, outside).decided
                rows.append([f"{fwguide.label(key)}, {mode}", *pair, agree])
                ratios += pair
        columns = [f"Speed against {fwguide.label(base)}'s", "In turns", "Bare", "They agree"]
        yield showing(ratios, fwguide.table(columns, rows))
        yield fwguide.guard(all(row[-1] for row in rows), "turns and bare runs agree")

    def growth(self) -> Html:
        def change(key: str, metric: str) -> str:
            cases = (self.quiet.values(f"{key}/{name}", metric) for name in ("bare", "tenfold"))
            return ", then ".join(verdicts.amount(stats.mean(v).value) for v in cases)

        rows = [[fwguide.label(k), change(k, "epoch"), change(k, "memory")] for k in STREAMING]
        return fwguide.table(["", "Seconds for an epoch", "Peak memory, MB"], rows)
