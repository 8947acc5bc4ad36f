"""The four CNN scripts: their learning curves, and the check that they train one network."""

from collections.abc import Iterator

import fwguide
from fwguide import number
from fwguide.report.html import Html

_SMALLEST_GAP = 1e-17  # A logarithmic axis cannot show zero.


class Experiment:
    """Describe the data that the four scripts trained on, and compare their losses."""

    def __init__(self) -> None:
        self._topic = topic = fwguide.load("cnn")
        data = next((run.data for run in topic.select("*:train") if run.data), {})
        self.data = data.get("name", "none")
        self.train = number(data.get("train"), ",")
        self.whole = number(data.get("whole_train"), ",")
        self.val = number(data.get("val"), ",")
        setup: dict[str, int] = next(iter(topic.values("setup", "*:proof").values()), {})
        self.steps = number(setup.get("steps"))
        self.batch_size = number(setup.get("batch_size"))

        self._gaps = self._gaps_from_pytorch()
        rounding_gaps = self._gaps.get("pytorch:float32", [])
        self.first_rounding = next(iter(rounding_gaps), None)
        self.rounding = max(rounding_gaps, default=None)
        self.between_ports = topic.check("Training losses").difference

    def _gaps_from_pytorch(self) -> dict[str, list[float]]:
        """Return each run's relative difference from PyTorch's float64 loss at every step."""
        in_float32 = self._topic.values("losses", "*:float32")
        losses_by_run = {f"{key}:float32": losses for key, losses in in_float32.items()}
        losses_by_run |= self._topic.values("losses", "*:proof")
        reference = losses_by_run.pop("pytorch", [])
        if not reference:
            return {}
        gaps = {}
        for name, losses in losses_by_run.items():
            pairs = zip(losses, reference, strict=True)
            gaps[name] = [max(abs(loss - exact) / exact, _SMALLEST_GAP) for loss, exact in pairs]
        return gaps

    def curves(self) -> Iterator[Html]:
        """Yield charts of the training loss and the validation accuracy."""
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
        """Return a chart of how far each run's loss is from PyTorch's loss in float64."""
        title = "How far each training loss is from PyTorch's loss in float64"
        return fwguide.line_chart(
            self._gaps, title, "training step", "relative difference", log="y"
        )

    def guard_rounding(self) -> Html | None:
        drifts = self.rounding is None or self.rounding > 1e-7
        return fwguide.guard(
            drifts, "float32 rounding changes the loss by far more than the tolerance"
        )
