"""The page that compares training speed, and the page of saved benchmark results."""

import re
from collections.abc import Iterator

import fwguide
from fwguide import ratio_table, timing_chart
from fwguide.bench import stats
from fwguide.bench.files import Benchmark
from fwguide.report import verdicts
from fwguide.report.html import Html, Link, inline
from fwguide.report.ratios import Ratio, showing
from fwguide.report.timings import grouped_chart, origin

from . import cases
from .answers import Answers
from .cases import MEMORY, STREAMING, TUNED, TUNED_MEMORY, labelled

DECODERS = [f"decode/{key}" for key in ("pillow", "torchvision", "torchcodec", "tensorflow")]
PEAKS = {"peak/matmul": "PyTorch's default kernel", "peak/onednn": "oneDNN's kernel"}
MODELS = {cases.TOPIC: "Image classifier", "llm": "Language model"}


def _heading(run: Benchmark) -> str:
    model = MODELS.get(run.about.topic, f"`{run.about.topic}`")
    return f"{model}: {verdicts.purpose(run)}, {len(run.cases)} configurations"


def _anchor(run: Benchmark) -> str:
    return "run-" + re.sub(r"[^\w.-]", "-", run.recorded)


def recorded() -> Iterator[Html]:
    """Show a summary of the saved runs, then a section for each with its table folded."""
    runs = [run for run in fwguide.benchmarks().values() if run.recorded]
    runs.sort(key=lambda run: (run.date, len(run.cases)), reverse=True)
    main = cases.choose(runs, "whole")
    rows = [
        [
            Link(_heading(run) + (" (main results)" if run is main else ""), f"#{_anchor(run)}"),
            run.date,
            verdicts.hardware(run).removeprefix("a "),
        ]
        for run in runs
    ]
    yield fwguide.table(["Run", "Date", "Hardware"], rows, "Saved benchmark runs, newest first")
    for run in runs:
        table = fwguide.timing_table(cases.relabelled(run))
        yield Html(
            f'<section id="{_anchor(run)}"><h2>{inline(_heading(run))} ({run.date})</h2>'
            f"{fwguide.about_run(run).markup}"
            f"<details><summary>Results of all {len(run.cases)} configurations</summary>"
            f"{table.markup}</details></section>"
        )


def training(run: Benchmark) -> Html:
    groups = {"Streaming from disk": labelled(STREAMING), "Images in memory": labelled(MEMORY)}
    title = "Training speed before optimising: Keras and Flax compiled, PyTorch and Lightning eager"
    return grouped_chart(run, groups, title)


def loading(run: Benchmark) -> Html:
    epochs, rows, ratios = stats.steadied(run, "epoch"), [], []
    for key, streamed in STREAMING.items():
        disk, held = epochs.get(streamed), epochs.get(MEMORY[key])
        if disk and held and run.cases[MEMORY[key]].images == run.cases[streamed].images:
            ratios.append(ratio := Ratio(run, MEMORY[key], streamed))
            extra = stats.mean(disk).value - stats.mean(held).value
            rows.append([fwguide.label(key), verdicts.interval(held), f"{extra:+.2f}", ratio])
    columns = [
        "Framework",
        "Epoch with images in memory (s)",
        "Added by streaming (s)",
        "Streaming time relative to in-memory time",
    ]
    caption = origin(run, "Time that loading adds to one epoch")
    return showing(ratios, fwguide.table(columns, rows, caption))


def decoding(run: Benchmark) -> Html:
    return timing_chart(run, DECODERS, "JPEG decoding speed")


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
            "Streaming: Keras relative to PyTorch": ("keras/streaming", "pytorch/streaming"),
            "Streaming: Flax relative to PyTorch": ("flax/streaming", "pytorch/streaming"),
            "In memory: PyTorch relative to Keras": ("pytorch/memory", "keras/memory"),
            "In memory: PyTorch relative to Flax": ("pytorch/memory", "flax/memory"),
            "In memory: Flax relative to Keras": ("flax/memory", "keras/memory"),
            "In memory: Lightning relative to Flax": ("lightning/memory", "flax/memory"),
        }
        return ratio_table(self.run, pairs, "The comparisons in SoftwareMill's article, repeated")

    def shares(self) -> Iterator[Html | None]:
        modes, peak = (STREAMING, MEMORY, TUNED, TUNED_MEMORY), self.peak_case
        ratios = {key: [Ratio(self.run, mode[key], peak) for mode in modes] for key in STREAMING}
        rows = [
            [fwguide.label(key), *(f"{r.estimate.value:.0%}" for r in row if r.estimate)]
            for key, row in ratios.items()
        ]
        columns = [
            "Framework",
            "Streaming",
            "In memory",
            "Optimised, streaming",
            "Optimised, in memory",
        ]
        caption = origin(self.run, "Training speed as a share of the hardware limit")
        table = fwguide.table(columns, rows, caption)
        every = [ratio for row in ratios.values() for ratio in row]
        yield showing(every, table)
        below = all(ratio.estimate and ratio.estimate.value < 0.9 for ratio in every)
        yield fwguide.guard(below, "every script stays below 90% of the hardware limit")

    def decoders(self) -> Iterator[Html]:
        yield decoding(self.run)
        pairs = {
            "Decoding alone: `tf.io` relative to Pillow": ("decode/tensorflow", "decode/pillow"),
            "Training while streaming: Keras relative to PyTorch with `torchvision.io`": (
                "keras/streaming",
                "pytorch/torchvision",
            ),
        }
        yield ratio_table(self.run, pairs, "Pillow's effect on decoding and on training")

    def starting(self) -> Iterator[Html]:
        run, streaming = self.run, labelled(STREAMING)
        yield timing_chart(
            run, streaming, "Time to start Python and import the libraries", "import"
        )
        yield timing_chart(
            run, streaming, "Time from launch to the end of the first training step", "first_step"
        )
        yield timing_chart(run, streaming, "Peak memory when streaming from disk", "memory")
        yield timing_chart(run, labelled(MEMORY), "Peak memory with Imagenette in memory", "memory")

    def elsewhere(self) -> Iterator[Html | None]:
        rest = (run for run in fwguide.benchmarks().values() if run.recorded != self.run.recorded)
        if other := cases.choose(rest, "headline"):
            pairs = {
                "Keras relative to PyTorch, streaming": (STREAMING["keras"], STREAMING["pytorch"]),
                "Keras relative to PyTorch, in memory": (MEMORY["keras"], MEMORY["pytorch"]),
                "Optimised Keras relative to plain Keras, streaming": (
                    TUNED["keras"],
                    STREAMING["keras"],
                ),
            }
            ratios = {k: [Ratio(run, *v) for run in (self.run, other)] for k, v in pairs.items()}
            rows = [[name, *both] for name, both in ratios.items()]
            columns = ["Comparison", "First machine", origin(other, "Second machine")]
            table = fwguide.table(columns, rows, "Ratios of training speed on two processors")
            yield showing((ratio for both in ratios.values() for ratio in both), table)
            found = [(here.estimate, there.estimate) for here, there in ratios.values()]
            apart = all(a and b and (a.low > b.high or b.low > a.high) for a, b in found[:2])
            yield fwguide.guard(apart, "Keras's speed relative to PyTorch depends on the processor")

    def onednn(self) -> Html:
        pair = (STREAMING["keras"], "keras/no-onednn")
        pairs = {"Keras with oneDNN relative to Keras with `TF_ENABLE_ONEDNN_OPTS=0`": pair}
        return ratio_table(self.run, pairs, "Effect of oneDNN on training speed when streaming")

    def fresh(self) -> Iterator[Html]:
        yield fwguide.about_run(self.build)
        yield training(self.build)
        yield decoding(self.build)
        yield loading(self.build)
