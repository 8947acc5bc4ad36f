"""Claims about speed, each judged on the recorded run by one rule both ways."""

from collections.abc import Callable
from dataclasses import dataclass

from fwguide.bench.stats import Estimate
from fwguide.evidence.claims import NO_LONGER, UNTESTED, Evidence, Finding, NoEvidence, by_parts
from fwguide.report.ratios import Ratio

from .cases import choose

ABOVE, BELOW, LEVEL = "faster", "slower", "level"


@dataclass(frozen=True)
class Part:
    """A ratio as the linked page shows it, and the outcomes that would bear the claim out."""

    words: str
    a: str
    b: str
    claimed: tuple[str, ...] = (ABOVE,)
    metric: str = "speed"
    by: float = 1  # the ratio that it is judged against

    def call(self, found: Estimate | None) -> str:
        if found is None:
            return "undecided"
        if self.by == 1:
            return found.verdict
        return ABOVE if found.low > self.by else BELOW if found.high < self.by else "undecided"

    def finding(self, ratio: Ratio) -> str:
        near = self.by != 1 and self.call(ratio.estimate) == "undecided"
        return f"{self.words} {ratio}" + ", too close to call against the claim's margin" * near


def _rule(*parts: Part, remark: str = "") -> Callable[[Evidence], Finding]:
    def rule(evidence: Evidence) -> Finding:
        if not (run := choose(evidence.benchmarks, "whole")):
            raise NoEvidence("No recorded benchmark has the cases that it needs.")
        ratios = {part: Ratio(run, part.a, part.b, part.metric) for part in parts}
        calls = {part: part.call(ratio.estimate) for part, ratio in ratios.items()}
        otherwise = UNTESTED if "undecided" in calls.values() else NO_LONGER
        found = "; ".join(part.finding(ratio) for part, ratio in ratios.items())
        verdict = by_parts([call in part.claimed for part, call in calls.items()], otherwise)
        return verdict, f"On our CPU: {found}.{remark}"

    return rule


def _models(a: str, b: str, words: str, *claimed: str, by: float = 1) -> list[Part]:
    return [
        Part(f"{words} on convolutions", f"{a}/memory", f"{b}/memory", claimed, by=by),
        Part("on a transformer", f"{a}/transformer", f"{b}/transformer", claimed, by=by),
    ]


_KERAS_STREAMING = Part("Keras against PyTorch", "keras/streaming", "pytorch/streaming")
RULES = {
    "streaming": _rule(
        _KERAS_STREAMING,
        Part("Flax against PyTorch", "flax/streaming", "pytorch/streaming"),
    ),
    "decoding": _rule(
        Part("`tf.io` decodes, against Pillow,", "decode/tensorflow", "decode/pillow"),
        Part("streaming, Keras against PyTorch", "keras/streaming", "pytorch/streaming"),
        # If Pillow is the cause, another decoder closes the gap.
        Part("and without Pillow", "keras/streaming", "pytorch/torchvision", (LEVEL, BELOW)),
    ),
    "reader": _rule(
        Part("its speed against Pillow's", "pytorch/torchvision", "pytorch/streaming"),
        Part("Keras's against it", "keras/streaming", "pytorch/torchvision"),
    ),
    "in_memory": _rule(
        Part("PyTorch against Keras", "pytorch/memory", "keras/memory"),
        Part("against Flax", "pytorch/memory", "flax/memory"),
        Part("Lightning against Flax", "lightning/memory", "flax/memory", (LEVEL,)),
        Part("Flax against Keras", "flax/memory", "keras/memory"),
    ),
    "overhead": _rule(
        Part("Lightning against PyTorch", "lightning/memory", "pytorch/memory", (BELOW,)),
        Part("`fit` against a step by hand", "keras/memory", "keras/function", (BELOW,)),
    ),
    "pytorch_faster": _rule(*_models("pytorch", "keras", "PyTorch against Keras", ABOVE, LEVEL)),
    "tensorflow_faster": _rule(
        *_models("pytorch", "keras", "PyTorch against Keras", BELOW, by=1 / 1.25),
        remark=' We take "far more" to mean by a quarter.',
    ),
    "eager_cost": _rule(
        Part("`tf.function`'s speed against eager's", "keras/function", "keras/tape"),
        Part("its memory", "keras/function", "keras/tape", (BELOW,), "memory"),
    ),
    "jax_fastest": _rule(
        *_models("flax", "pytorch", "Flax against PyTorch", ABOVE),
    ),
}
