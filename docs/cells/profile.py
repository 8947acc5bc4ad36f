"""Where a training step's time goes, by kind of kernel."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import fwguide
from fwguide.bench import stats
from fwguide.bench.files import Benchmark
from fwguide.report import verdicts
from fwguide.report.drawing import Point, canvas
from fwguide.report.html import Html
from fwguide.report.timings import origin

from .cases import MEMORY, TUNED_MEMORY
from .common import timing_guard

# Not the frameworks' colours, which mean something else.
KINDS = {
    "Convolutions": ("#5f7f95", ""),
    "BatchNorm": ("#d9b44a", ""),
    "Pooling": ("#c8553d", "////"),
    "The rest": ("#b4b9bf", ""),
}
LABELS = {kind: kind for kind in KINDS} | {"The rest": "Other kernels"}


class Profile:
    def __init__(self, run: Benchmark) -> None:
        self.run = run
        shares = defaultdict(list)
        for sample in (sample for sample in run.samples if sample.profile):
            shares[sample.case].append(sample.profile)
        speeds = stats.steadied(run)
        self.steps: dict[str, dict[str, float]] = {}  # milliseconds, by case and kind
        for case, found in shares.items():
            step = 1000 * run.cases[case].batch_size / stats.mean(speeds[case]).value
            self.steps[case] = {k: step * fmean(one.get(k, 0) for one in found) for k in KINDS}

    def ms(self, case: str, *kinds: str) -> str:
        step = self.steps.get(case)
        return fwguide.number(sum(step[kind] for kind in kinds or KINDS) if step else None, ".0f")

    def guards(self) -> Iterator[Html | None]:
        tuned = [self.steps[case] for case in TUNED_MEMORY.values() if case in self.steps]
        live = not self.run.recorded
        largest = all(step["Convolutions"] == max(step.values()) for step in tuned)
        sentence = "convolutions are the largest part of the step in every optimised script"
        yield timing_guard(largest, sentence, live)
        if tuned:
            ranked = sorted(tuned, key=lambda step: sum(step.values()))
            gap = {kind: ranked[-1][kind] - ranked[0][kind] for kind in KINDS}
            most = 2 * gap["Convolutions"] >= sum(gap.values())
            sentence = "convolutions explain most of the gap between the slowest and fastest script"
            yield timing_guard(most, sentence, live)

    def chart(self) -> Html:
        rows = {
            fwguide.label(key) + suffix: self.steps[cases[key]]
            for key in MEMORY
            for suffix, cases in (("", MEMORY), (", optimised", TUNED_MEMORY))
            if cases[key] in self.steps
        }
        title = origin(self.run, "Time of one training step, by kind of kernel")
        unit = "milliseconds"
        if not rows:
            return fwguide.table([title], [])
        with canvas(0.8 + 0.3 * len(rows)) as drawing:
            axes, ends = drawing.axes, [0.0] * len(rows)
            for kind, (colour, hatch) in KINDS.items():
                widths = [step[kind] for step in rows.values()]
                drawn = axes.barh(list(rows), widths, 0.7, left=ends, color=colour)
                for bar in drawn:
                    bar.set(hatch=hatch, hatchcolor="#ffffff66")
                ends = [end + width for end, width in zip(ends, widths, strict=True)]
                drawing.add(LABELS[kind], colour, *drawn, sign="▨" if hatch else "■")
                for y, (name, width) in enumerate(zip(rows, widths, strict=True)):
                    centre = (ends[y] - width / 2, y)
                    drawing.points.append(Point(LABELS[kind], name, width, centre))
            axes.bar_label(drawn, [f"{end:.0f}" for end in ends], padding=3, size=9)
            axes.set(xlabel=f"{unit} (lower is better)", xlim=(0, 1.12 * max(ends)))
            axes.invert_yaxis()
            numbers = [[name, *map(verdicts.amount, step.values())] for name, step in rows.items()]
            alt = "; ".join(f"{name}: {', '.join(parts)}" for name, *parts in numbers)
            table = fwguide.table(["Script", *LABELS.values()], numbers, "Milliseconds per step")
            alt = f"{unit} in {', '.join(LABELS.values())}. {alt}."
            return drawing.figure(title, unit, alt, table)
