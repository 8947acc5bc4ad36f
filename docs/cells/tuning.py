"""The plain training scripts compared with those that are optimised for speed."""

from collections.abc import Iterator
from itertools import pairwise

import fwguide
from fwguide import ratio_table
from fwguide.report.html import Html
from fwguide.report.timings import gain_chart, grouped_chart

from .answers import Answers
from .cases import MEMORY, STEPS, STREAMING, TUNED, TUNED_MEMORY, labelled, shown

MODES = {"Streaming from disk": (TUNED, STREAMING), "Images in memory": (TUNED_MEMORY, MEMORY)}
OPTIMISATIONS = {
    "channels-last": "Channels-last memory layout",
    "fused-adam": "Fused Adam",
    "worker": "Data loader worker",
    "pool-first": "Pooling before ReLU",
    "byte-resize": "Resizing in one call",
    "onednn": "oneDNN kernels",
    "fused-norm": "Fused BatchNorm",
    "grouped-steps": "Several steps per call",
    "sliced-pool": "Max pooling with slices",
    "cached-call": "Cached model traversal",
}


class Tuning(Answers):
    """Report what optimising each script gains, in total and step by step."""

    def __init__(self) -> None:
        super().__init__(shown("full"))

    def chart(self) -> Html:
        groups = {
            mode: {fwguide.label(key): (after[key], before[key]) for key in after}
            for mode, (after, before) in MODES.items()
        }
        title = "Training speed before and after optimising"
        return gain_chart(self.run, groups, title, ("optimised", "plain"))

    def ranking(self) -> Html:
        """Return a chart that compares the optimised scripts with each other."""
        groups = {mode: labelled(after) for mode, (after, _) in MODES.items()}
        return grouped_chart(self.run, groups, "Training speed of the optimised scripts")

    def changes(self) -> Iterator[Html]:
        """Yield a table for each framework of what each optimisation adds to those before it."""
        for key, changes in STEPS.items():
            cases = [f"{key}/streaming", *(f"{key}/+{change}" for change in changes)]
            pairs = {
                OPTIMISATIONS[change]: (after, before)
                for change, (before, after) in zip(changes, pairwise(cases), strict=True)
            }
            pairs["All together, relative to the plain script"] = (cases[-1], cases[0])
            title = f"{fwguide.label(key)}: speed-up from each optimisation when streaming"
            yield ratio_table(self.run, pairs, title)

    def reader(self) -> Html:
        """Return a table of what changing only PyTorch's image decoder gains."""
        pairs = {
            "PyTorch with `torchvision.io` relative to PyTorch with Pillow": (
                "pytorch/torchvision",
                "pytorch/streaming",
            ),
            "Keras relative to PyTorch with `torchvision.io`": (
                "keras/streaming",
                "pytorch/torchvision",
            ),
        }
        return ratio_table(self.run, pairs, "Streaming speed when only the image decoder changes")
