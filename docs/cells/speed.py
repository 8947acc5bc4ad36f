"""Which is fastest, and the recorded runs."""

from collections.abc import Iterator

import fwguide
from fwguide import ratio_table, timing_chart
from fwguide.bench import stats
from fwguide.bench.files import Benchmark
from fwguide.report import verdicts
from fwguide.report.html import Html
from fwguide.report.ratios import Ratio, showing
from fwguide.report.timings import grouped_chart, origin

from . import cases
from .answers import Answers
from .cases import MEMORY, STREAMING, TUNED, TUNED_MEMORY, labelled

DECODERS = [f"decode/{key}" for key in ("pillow", "torchvision", "torchcodec", "tensorflow")]
PEAKS = {"peak/matmul": "PyTorch's own", "peak/onednn": "oneDNN's"}


def recorded() -> Iterator[Html]:
    for run in sorted(fwguide.benchmarks().values(), key=lambda run: run.date, reverse=True):
        if run.recorded:
            yield fwguide.timing_table(run)
            yield fwguide.about_run(run)


def training(run: Benchmark) -> Html:
    groups = {"Streaming from disk": labelled(STREAMING), "Images in memory": labelled(MEMORY)}
    return grouped_chart(run, groups, "Training speed, out of the box")


def loading(run: Benchmark) -> Html:
    epochs, rows, ratios = stats.steadied(run, "epoch"), [], []
    for key, streamed in STREAMING.items():
        disk, held = epochs.get(streamed), epochs.get(MEMORY[key])
        if disk and held and run.cases[MEMORY[key]].images == run.cases[streamed].images:
            ratios.append(ratio := Ratio(run, MEMORY[key], streamed))
            extra = stats.mean(disk).value - stats.mean(held).value
            rows.append([fwguide.label(key), verdicts.interval(held), f"{extra:+.2f}", ratio])
    columns = ["", "Computing, s", "Loading adds, s", "A streamed epoch takes"]
    return showing(ratios, fwguide.table(columns, rows, origin(run, "One epoch")))


def decoding(run: Benchmark) -> Html:
    return timing_chart(run, DECODERS, "Decoding JPEGs")


class Speed(Answers):
    def __init__(self) -> None:
        super().__init__()
        self.build = cases.this_build()
        speeds = stats.steadied(self.run)
        peak, self.peak_case = max((stats.mean(speeds[case]).value, case) for case in PEAKS)
        self.peak_library = PEAKS[self.peak_case]
        self.peak = verdicts.amount(peak)
        self.gigaflops = verdicts.amount(peak * self.run.settings["flops"] / 1e9)

    def article(self) -> Html:
        pairs = {
            "Streaming: Keras against PyTorch": ("keras/streaming", "pytorch/streaming"),
            "Streaming: Flax against PyTorch": ("flax/streaming", "pytorch/streaming"),
            "In memory: PyTorch against Keras": ("pytorch/memory", "keras/memory"),
            "In memory: PyTorch against Flax": ("pytorch/memory", "flax/memory"),
            "In memory: Flax against Keras": ("flax/memory", "keras/memory"),
            "In memory: Lightning against Flax": ("lightning/memory", "flax/memory"),
        }
        return ratio_table(self.run, pairs, "The article's findings, tried again")

    def shares(self) -> Iterator[Html | None]:
        modes, peak = (STREAMING, MEMORY, TUNED, TUNED_MEMORY), self.peak_case
        ratios = {key: [Ratio(self.run, mode[key], peak) for mode in modes] for key in STREAMING}
        rows = [
            [fwguide.label(key), *(f"{r.estimate.value:.0%}" for r in row if r.estimate)]
            for key, row in ratios.items()
        ]
        columns = ["", "Streaming", "In memory", "Tuned, streaming", "Tuned, in memory"]
        table = fwguide.table(columns, rows, origin(self.run, "Share of the machine's peak"))
        every = [ratio for row in ratios.values() for ratio in row]
        yield showing(every, table)
        below = all(ratio.estimate and ratio.estimate.value < 0.9 for ratio in every)
        yield fwguide.guard(below, "no script comes within a tenth of the peak")

    def decoders(self) -> Iterator[Html]:
        yield decoding(self.run)
        pairs = {
            "`tf.io` against Pillow": ("decode/tensorflow", "decode/pillow"),
            "Streaming: Keras against PyTorch without Pillow": (
                "keras/streaming",
                "pytorch/torchvision",
            ),
        }
        yield ratio_table(self.run, pairs, "Is Pillow to blame?")

    def starting(self) -> Iterator[Html]:
        run, streaming = self.run, labelled(STREAMING)
        yield timing_chart(run, streaming, "Starting Python and importing", "import")
        yield timing_chart(run, streaming, "From launch to the first finished step", "first_step")
        yield timing_chart(run, streaming, "Peak memory, streaming", "memory")
        yield timing_chart(run, labelled(MEMORY), "Peak memory, holding Imagenette", "memory")

    def elsewhere(self) -> Iterator[Html | None]:
        rest = (run for run in fwguide.benchmarks().values() if run.recorded != self.run.recorded)
        if other := cases.choose(rest, "headline"):
            pairs = {
                "Keras against PyTorch, streaming": (STREAMING["keras"], STREAMING["pytorch"]),
                "Keras against PyTorch, in memory": (MEMORY["keras"], MEMORY["pytorch"]),
                "Keras tuned against plain, streaming": (TUNED["keras"], STREAMING["keras"]),
            }
            ratios = {k: [Ratio(run, *v) for run in (self.run, other)] for k, v in pairs.items()}
            rows = [[name, *both] for name, both in ratios.items()]
            table = fwguide.table(["Speed", "The run above", origin(other, "Another")], rows)
            yield showing((ratio for both in ratios.values() for ratio in both), table)
            found = [(here.estimate, there.estimate) for here, there in ratios.values()]
            apart = all(a and b and (a.low > b.high or b.low > a.high) for a, b in found[:2])
            yield fwguide.guard(apart, "Keras's place depends on the processor")

    def onednn(self) -> Html:
        pair = (STREAMING["keras"], "keras/no-onednn")
        pairs = {"Keras as it comes against `TF_ENABLE_ONEDNN_OPTS=0`": pair}
        return ratio_table(self.run, pairs, "What oneDNN is worth, streaming")

    def fresh(self) -> Iterator[Html]:
        yield fwguide.about_run(self.build)
        yield training(self.build)
        yield decoding(self.build)
        yield loading(self.build)
