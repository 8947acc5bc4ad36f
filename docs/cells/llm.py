"""The language-model chapter: the results of its checks and of its pretrained model."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

import fwguide
from fwguide import label, number
from fwguide.report.html import Html

LOSSES = "Training from the same weights gives the same losses, in float64"
PUBLISHED = "Our scripts reproduce the logits of SmolLM2"

# The examples save their results under short keys. These are the labels that readers see.
MISTAKES = {
    "None": "No mistake (rounding only)",
    "Rotary pairs are neighbours": "RoPE pairs adjacent features",
    "Rotary base ten times too large": "RoPE's base (`rope_theta`) is ten times too large",
    "Key heads tiled, not repeated": "Key heads are matched with the wrong query heads",
    "No causal mask": "The causal mask is missing",
    "The norm's epsilon is 1e-6": "RMSNorm's epsilon is 1e-6 instead of 1e-5",
    "Padding counts in the loss": "The loss includes padding tokens",
    "No clipping": "Gradients are not clipped",
    "Adam's weight decay, not AdamW's": "The optimiser is Adam with weight decay instead of AdamW",
    "The schedule is a step ahead": "The learning rate schedule is one step ahead",
    "PyTorch's clipping, left as it is": "Clipping adds 1e-6 to the norm (PyTorch's default)",
}
EXPORT_PATHS = {
    "torch.export": "`torch.export`",
    "llama.cpp, F32": "llama.cpp, float32",
    "llama.cpp, Q8_0": "llama.cpp, 8-bit weights (`Q8_0`)",
}


class Llama:
    def __init__(self) -> None:
        self.topic = topic = fwguide.load("llm")
        self.between = number(topic.check(LOSSES).difference, ".0e")
        self.published = number(topic.check(PUBLISHED).difference, ".0e")
        base, adapted = self._one("counts", "pytorch:proof") or (None, None)
        self.weights, self.adapter = number(base, ","), number(base and adapted - base, ",")
        self.padding = number(self._one("padding", "pytorch:proof"), ".0%")
        lengths = self._one("prompt_lengths", "pytorch:proof") or [None]
        self.lengths = " and ".join(number(length, "d") for length in lengths)
        default = self._one("default", "*:published") or {}
        self.default_gap = number(default.get("gap"), ".2g")
        self.default_same = number(default.get("same"), ".0%")
        self.default_tokens = number(default.get("tokens"), "d")
        count = self._one("parameters", "*:published")
        self.millions = number(count and count / 1e6, ".0f")

    def _one(self, name: str, pattern: str) -> Any:
        return next(iter(self.topic.values(name, pattern).values()), None)

    def learning(self) -> Iterator[Html | None]:
        losses = self.topic.values("losses", "*:train")
        means = {
            key: [fmean(own[i : i + 10]) for i in range(0, len(own), 10)]
            for key, own in losses.items()
        }
        steps = [10 * (i + 1) for i in range(max(map(len, means.values()), default=0))]
        title = "Training loss of the tiny Llama, averaged over ten steps"
        yield fwguide.line_chart(means, title, "training step", "cross-entropy per token", x=steps)
        falls = all(own[-1] < 0.75 * own[0] for own in means.values())
        yield fwguide.guard(falls, "the training loss falls in every framework")

    def mistakes(self) -> Iterator[Html | None]:
        found = self._one("mistakes", "*:mistakes") or {}
        limit = self.topic.check(LOSSES).tolerance
        rows = [
            [MISTAKES.get(name, name), number(gap, ".0e"), bool(gap > limit)]
            for name, gap in found.items()
        ]
        columns = [
            "Mistake in the PyTorch script",
            "Largest relative change in the loss",
            "Detected",
        ]
        yield fwguide.table(columns, rows)
        yield fwguide.guard(all(row[-1] for row in rows), "the check detects every mistake")

    def precision(self) -> Html:
        rows = [
            [label(key), number(found["gap"], ".2g"), number(found["same"], ".1%")]
            for key, found in self.topic.values("bfloat16", "*:proof").items()
        ]
        columns = [
            "Framework",
            "Largest change in a logit",
            "Positions with the same most likely token",
        ]
        return fwguide.table(columns, rows, "The tiny Llama in bfloat16, compared with float32")

    def rounding(self) -> Iterator[Html | None]:
        found = self._one("rounding", "*:mistakes") or {}
        rows = [
            [MISTAKES.get(name, name), *(number(gap, ".2g") for gap in gaps)]
            for name, gaps in found.items()
        ]
        caption = "Largest difference in a logit, compared with the correct model in float64"
        yield fwguide.table(["Mistake", "In bfloat16", "In float32"], rows, caption)
        if found:
            (low, high), *wrong = found.values()
            clear = high < low / 1000 and all(gaps[1] > 100 * high for gaps in wrong)
            yield fwguide.guard(
                clear, "float32 removes the rounding error but none of the mistakes"
            )
            hidden = any(gaps[0] < 2 * low for gaps in wrong)
            yield fwguide.guard(hidden, "a mistake can be as small as bfloat16's rounding error")

    def texts(self) -> Html:
        found = self._one("texts", "pytorch:proof") or {}
        rows = [[name, text.replace("`", "'")] for name, text in found.items()]
        return fwguide.table(["Decoding method", "Text that the tiny Llama generates"], rows)

    def conversation(self) -> Html:
        rows = [
            [title, (self._one(name, "*:published") or "").replace("\n", " ↵ ")]
            for title, name in (("Prompt", "template"), ("Answer", "answer"))
        ]
        return fwguide.table(["Message", "Text (↵ marks a line break)"], rows)

    def ports(self) -> Iterator[Html | None]:
        names = {"pytorch:real": "PyTorch", "keras:real": "Keras on TensorFlow"}
        names |= {"keras:real-jax": "Keras on JAX", "keras:real-torch": "Keras on PyTorch"}
        names |= {"flax:real": "Flax"}
        runs = [(names[r.name], r.values) for r in self.topic.select("*:real*") if r.values]
        rows = [
            [
                name,
                number(fwguide.difference(found["logits"], found["expected"]), ".1e"),
                number(found["peak_gb"], ".1f"),
            ]
            for name, found in runs
        ]
        columns = ["Framework", "Largest difference in a logit", "Peak memory (GB)"]
        yield fwguide.table(columns, rows, "SmolLM2 in our scripts, compared with Transformers")
        small = all(found["peak_gb"] <= 2.5 for _, found in runs)
        yield fwguide.guard(small, "each script runs SmolLM2 in 2.5 GB of memory")

    def taught(self) -> Html | None:
        runs = [run for run in self.topic.select("*:teach") if run.status == "passed"]
        lines = [run.output().strip().splitlines() for run in runs]
        changed = all("matey" in own[-1] and "matey" not in own[0] for own in lines)
        return fwguide.guard(changed, "fine-tuning changes the model's answer")


def export_table() -> Html:
    """Return a table of the size and accuracy of each exported model."""
    rows = [
        [
            EXPORT_PATHS.get(name, name),
            f"{found['bytes'] / 1e6:,.0f}",
            number(found["gap"], ".2g"),
            found["same"],
        ]
        for own in fwguide.load("llm_export").values("routes").values()
        for name, found in own.items()
    ]
    columns = [
        "Export path",
        "File size (MB)",
        "Largest difference",
        "Same most likely token (out of 64)",
    ]
    return fwguide.table(columns, rows, "Exported SmolLM2, compared with Transformers")
