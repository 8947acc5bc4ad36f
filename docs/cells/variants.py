"""Compiling, backends and other models."""

from collections.abc import Iterator

import fwguide
from fwguide import ratio_table, timing_chart
from fwguide.bench import stats
from fwguide.report import verdicts
from fwguide.report.html import Html
from fwguide.report.ratios import Ratio, showing
from fwguide.report.timings import gain_chart, grouped_chart, origin

from .cases import ENGINES, labelled, shown

COMPILERS = {  # the compiled case, and the eager one
    "torch.compile": ("pytorch/compile", "pytorch/eager"),
    "tf.function": ("keras/function", "keras/tape"),
    "tf.function, XLA": ("keras/xla", "keras/tape"),
    "jax.jit": ("flax/jit", "flax/eager"),
}
BACKENDS = {"keras/memory": "TensorFlow", "keras/on-torch": "PyTorch", "keras/on-jax": "JAX"}
ON_BACKENDS = {case: f"Keras on {backend}" for case, backend in BACKENDS.items()}


def _each(name: str) -> dict[str, str]:
    return labelled({key: f"{key}/{name}" for key in ENGINES})


def _as_code(compiler: str) -> str:
    function, _, option = compiler.partition(", ")
    return f"`{function}` with {option}" if option else f"`{function}`"


class Variants:
    def __init__(self) -> None:
        self.run = shown("full")
        self.hardware = verdicts.hardware(self.run)
        gains = [stats.compare(self.run, *pair) for pair in COMPILERS.values()]
        winners = sum(bool(gain and gain.low > 1) for gain in gains)
        self.winners = ("none", "one", "two", "three", "all")[winners]
        self.on_convolutions, self.on_transformer, self.on_backends = (
            verdicts.standing(self.run, labels, "trained")
            for labels in (_each("memory"), _each("transformer"), ON_BACKENDS)
        )

    def pays(self, compiler: str) -> str:
        """Say what a compiler gains and when it breaks even. This follows the compiler's name."""
        compiled, eager = COMPILERS[compiler]
        gain = stats.compare(self.run, compiled, eager)
        if gain is None:
            return "did not run"
        if not gain.decided:
            return "made no measurable difference"
        if gain.value < 1:
            return f"slowed training down by {1 - gain.value:.0%}, so it never saves time here"
        steps = stats.break_even(self.run, eager, compiled) or 1
        when = (
            f"after about {float(f'{steps:.2g}'):,.0f} steps"
            if steps > 1
            else "from the first step"
        )
        margin = verdicts.margin(gain.value)
        return f"sped up training by {margin}. Including compilation, it saved time {when}"

    def chart(self) -> Html:
        title = "Training speed with and without compilation"
        return gain_chart(self.run, {"": COMPILERS}, title, ("compiler on", "compiler off"))

    def costs(self) -> Html:
        run, rows, ratios = self.run, [], []
        for name, pair in COMPILERS.items():
            ratios += (found := [Ratio(run, *pair, metric) for metric in ("speed", "memory")])
            first = [verdicts.interval(run.values(case, "compile")) for case in pair]
            rows.append([_as_code(name), *found, *(text.partition(" ")[0] for text in first)])
        columns = [
            "Compiler",
            "Speed relative to eager",
            "Peak memory relative to eager",
            "First step, compiled (s)",
            "First step, eager (s)",
        ]
        caption = origin(run, "Benefit and cost of compilation")
        return showing(ratios, fwguide.table(columns, rows, caption))

    def loops(self) -> Html:
        pairs = {
            "Lightning relative to a hand-written PyTorch loop": (
                "lightning/memory",
                "pytorch/memory",
            ),
            "Keras's `fit` relative to a hand-written loop with `tf.function`": (
                "keras/memory",
                "keras/function",
            ),
        }
        return ratio_table(self.run, pairs, "Speed of built-in and hand-written training loops")

    def backends(self) -> Iterator[Html]:
        yield timing_chart(self.run, ON_BACKENDS, "Training speed of Keras on each backend")
        yield timing_chart(
            self.run, ON_BACKENDS, "Time of the first Keras step on each backend", "compile"
        )

    def transformer(self) -> Iterator[Html]:
        groups = {"CNN": _each("memory"), "Transformer": _each("transformer")}
        yield grouped_chart(self.run, groups, "Training speed of a CNN and a transformer")
        pairs = {
            f"{model}: {fwguide.label(a)} relative to {fwguide.label(b)}": (f"{a}/{c}", f"{b}/{c}")
            for a, b in (("pytorch", "keras"), ("flax", "pytorch"))
            for model, c in (("CNN", "memory"), ("Transformer", "transformer"))
        }
        yield ratio_table(self.run, pairs, "Speed ratios for the CNN and the transformer")

    def batch_sizes(self) -> Html:
        sizes = {name: case.batch_size for name, case in self.run.cases.items()}
        groups = {
            fwguide.label(key): {
                case: f"Batch size {sizes[case]}"
                for case in (f"{key}/batch-8", f"{key}/memory", f"{key}/batch-128")
                if case in sizes
            }
            for key in ENGINES
        }
        return grouped_chart(self.run, groups, "Training speed by batch size")

    def latency(self) -> Html:
        return timing_chart(
            self.run, _each("batch-8"), "Inference latency for one image", "latency"
        )
