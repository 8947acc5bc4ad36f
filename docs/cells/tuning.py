"""Out of the box against tuned."""

from collections.abc import Iterator

import fwguide
from fwguide import ratio_table
from fwguide.report.html import Html
from fwguide.report.timings import gain_chart, grouped_chart

from .answers import Answers
from .cases import MEMORY, STEPS, STREAMING, TUNED, TUNED_MEMORY, labelled, shown

MODES = {"Streaming from disk": (TUNED, STREAMING), "Images in memory": (TUNED_MEMORY, MEMORY)}


class Tuning(Answers):
    def __init__(self) -> None:
        super().__init__(shown("full"))

    def chart(self) -> Html:
        groups = {
            mode: {fwguide.label(key): (after[key], before[key]) for key in after}
            for mode, (after, before) in MODES.items()
        }
        return gain_chart(self.run, groups, "What tuning gains", ("tuned", "out of the box"))

    def ranking(self) -> Html:
        groups = {mode: labelled(after) for mode, (after, _) in MODES.items()}
        return grouped_chart(self.run, groups, "Training speed, tuned")

    def changes(self) -> Iterator[Html]:
        for key, changes in STEPS.items():
            cases = [f"{key}/streaming", *(f"{key}/+{change}" for change in changes)]
            pairs = {f"+ `{change}`": (cases[i + 1], cases[i]) for i, change in enumerate(changes)}
            pairs["All together"] = (cases[-1], cases[0])
            yield ratio_table(self.run, pairs, f"{fwguide.label(key)}, streaming")

    def reader(self) -> Html:
        pairs = {
            "`torchvision.io` against Pillow": ("pytorch/torchvision", "pytorch/streaming"),
            "Keras against `torchvision.io`": ("keras/streaming", "pytorch/torchvision"),
        }
        return ratio_table(self.run, pairs, "Streaming, with the rest out of the box")
