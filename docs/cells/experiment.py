"""The four CNN scripts: their learning curves, and the check that they train one network."""

from collections.abc import Iterator

import fwguide
from fwguide import number
from fwguide.report.html import Html


class Experiment:
    def __init__(self) -> None:
        self._topic = topic = fwguide.load("cnn")
        data = next((run.data for run in topic.select("*:train") if run.data), {})
        self.data = data.get("name", "none")
        counts = (number(data.get(key), ",") for key in ("train", "whole_train", "val"))
        self.train, self.whole, self.val = counts
        setup: dict[str, int] = next(iter(topic.values("setup", "*:proof").values()), {})
        self.steps, self.batch_size = number(setup.get("steps")), number(setup.get("batch_size"))

        single = topic.values("losses", "*:float32")
        losses = {f"{n}:float32": v for n, v in single.items()} | topic.values("losses", "*:proof")
        exact = losses.pop("pytorch", [])
        self._gaps = {
            name: [max(abs(v - e) / e, 1e-17) for v, e in zip(values, exact, strict=True)]
            for name, values in (losses.items() if exact else [])
        }
        self._rounding = self._gaps.get("pytorch:float32", [])
        self.first_rounding = next(iter(self._rounding), None)
        self.rounding = max(self._rounding, default=None)
        self.between_ports = topic.check("Training losses").difference

    def curves(self) -> Iterator[Html]:
        histories = self._topic.values("history", "*:train")
        for key, title, unit in [
            ("loss", "Training loss in each epoch", "cross-entropy"),
            (
                "val_accuracy",
                "Validation accuracy after each epoch",
                "fraction classified correctly",
            ),
        ]:
            curves = {name: [row[key] for row in rows] for name, rows in histories.items()}
            yield fwguide.line_chart(curves, title, "epoch", unit)

    def distances(self) -> Html:
        title = "How far each training loss is from PyTorch's loss in float64"
        return fwguide.line_chart(
            self._gaps, title, "training step", "relative difference", log="y"
        )

    def guard_rounding(self) -> Html | None:
        drifts = self.rounding is None or self.rounding > 1e-7
        return fwguide.guard(
            drifts, "float32 rounding changes the loss by far more than the tolerance"
        )
