"""The porting chapter."""

from collections import defaultdict
from typing import Any

import fwguide
from fwguide import number
from fwguide.report.html import Html

FAMILIES = [
    "layers",
    "sequences",
    "losses",
    "training",
    "images",
    "numbers",
    "transformers",
    "signals",
    "files",
]
# Other words for the same setting. RMSNorm's None is a value of its own, and stays one.
ALIKE = {"valid": 0, "none": 0, "sum_over_batch_size": "mean"}
# For each layer in the scripts: its name for readers, and how to convert PyTorch's weights.
FROM_PYTORCH = {
    "Dense": ("Dense", "Transpose with `.T`."),
    "Embedding": ("Embedding", "Copy without changes."),
    "Convolution": ("Convolution", "Use `.transpose(2, 3, 1, 0)`."),
    "Depthwise": (
        "Depthwise convolution",
        "Use `.transpose(2, 3, 0, 1)` for Keras, or `.transpose(2, 3, 1, 0)` for Flax.",
    ),
    "Transposed": (
        "Transposed convolution",
        "Use `.transpose(2, 3, 1, 0)`. In Flax, also pass `transpose_kernel=True`.",
    ),
    "LSTM": ("LSTM", "Transpose with `.T`, and add the two biases together."),
    "GRU": (
        "GRU",
        "Transpose with `.T`. For Keras, swap the first two gates. "
        "For Flax, add a bias to the layer `dense_h`, which has none by default.",
    ),
    "Attention": (
        "Multi-head attention",
        "Split into query, key and value. Transpose each, then reshape it to separate the heads.",
    ),
}
# Labels for the settings that the scripts name too briefly for a reader.
SETTING_LABELS = {
    "Adagrad accumulator": "Adagrad initial accumulator value",
    "AdamW decay": "AdamW weight decay",
    "Adadelta decay": "Adadelta decay rate",
    "Lion decay": "Lion weight decay",
    "RMSprop decay": "RMSprop decay rate",
}
# Labels for the operations that the scripts name too briefly for a reader.
OPERATION_LABELS = {
    "convolution, `same`": "convolution with `same` padding",
    "convolution, `same` with an even kernel": "convolution with `same` padding and an even kernel",
    "reflecting padding": "reflection padding",
    "L2 normalising of a matrix": "L2 normalisation of a matrix",
    "hinge, labels of ±1": "hinge loss with labels of ±1",
    "AdamW, with the decay given": "AdamW, with the same weight decay",
    "bilinear enlarging": "bilinear upscaling",
    "nearest-neighbour doubling": "nearest-neighbour upscaling by a factor of 2",
    "antialiased shrinking": "antialiased downscaling",
    "quarter turn": "rotation by 90 degrees",
    "greyscale": "conversion to greyscale",
    "hue": "hue adjustment",
    "rounding halves": "rounding of values that end in .5",
    "remainder of negatives": "remainder of negative numbers",
}


class Catalogue:
    """Count and list the porting traps of every family."""

    def __init__(self) -> None:
        self._pages = {f"{name}.html": fwguide.load(f"port_{name}") for name in FAMILIES}
        self.count = sum(len(topic.traps) for topic in self._pages.values())

    def index(self) -> Html:
        return fwguide.trap_index(self._pages)


def layer_errors() -> Html:
    """Return a chart of each port's error, at the layers that both ports have."""
    comparisons = fwguide.load("divergence").values("points", "*:compare")
    points_by_port: dict[str, Any] = next(iter(comparisons.values()), {})
    errors = {}
    for port, points in points_by_port.items():
        # A logarithmic axis cannot show an error of zero.
        errors[port] = {point["path"]: max(point["error"], 1e-9) for point in points}
    shared = [layer for layer in errors.get("flax", {}) if layer in errors["keras"]]
    lines = {port: [errors[port][layer] for layer in shared] for port in errors}
    title = "Relative error of each port against the original model, by layer"
    return fwguide.line_chart(lines, title, "layer", "relative error", x=shared, log="y")


class Resnet:
    """Say how closely the ports of ResNet match the original, and where that figure is from."""

    def __init__(self) -> None:
        topic = fwguide.load("resnet")
        run = topic.select("pytorch:published")[0]
        self.source = (
            "That figure is a saved result. This build of the site did not download the weights."
            if run.recorded
            else "That figure was measured when this site was built."
        )
        check = topic.check(
            "With published weights, the ports give the same logits as the original"
        )
        self.gap = number(check.difference, ".1e")


def setting_label(name: str) -> str:
    """Return the label that a reader sees for one of the scripts' settings."""
    return SETTING_LABELS.get(name, name.replace(" rate", " learning rate"))


def meaning(setting: str, arguments: dict[str, Any]) -> tuple[Any, ...]:
    """Return a default in a form that does not depend on how the framework spells it."""

    def normalised(value: Any) -> Any:
        if value is None and "epsilon" not in setting:
            return 0
        if isinstance(value, str):
            return ALIKE.get(value.lower(), value.lower())
        return value

    values = []
    for argument in arguments.values():
        values += argument if isinstance(argument, list) else [argument]
    return tuple(normalised(value) for value in values)


def _arguments_cell(arguments: dict[str, Any]) -> str:
    return "\n".join(f"`{name}` = `{value!r}`" for name, value in arguments.items()) or "-"


class Defaults:
    """Compare the frameworks' default settings, weight shapes and equivalent operations."""

    def __init__(self) -> None:
        self._topic = fwguide.load("port_defaults")
        self._defaults = self._topic.values("defaults")
        meanings = defaultdict(set)
        for defaults in self._defaults.values():
            for setting, arguments in defaults.items():
                meanings[setting].add(meaning(setting, arguments))
        self._is_alike = {setting: len(meanings[setting]) == 1 for setting in meanings}
        self.count = len(self._is_alike)
        self.differing = sum(1 for alike in self._is_alike.values() if not alike)

    def settings(self) -> Html:
        """Return a searchable table of each setting's default in each framework."""
        rows, tags = [], []
        for setting, alike in self._is_alike.items():
            cells = [
                _arguments_cell(defaults.get(setting, {})) for defaults in self._defaults.values()
            ]
            rows.append([setting_label(setting), "same" if alike else "≠ different", *cells])
            tags.append({"Show": ["Same defaults" if alike else "Different defaults"]})
        columns = ["Setting", "Defaults", *map(fwguide.label, self._defaults)]
        return fwguide.table(columns, rows, searchable=True, tags=tags)

    def shapes(self) -> Html:
        """Return a table of each layer's weight shapes, and how to convert PyTorch's weights."""
        shapes = self._topic.values("shapes")
        times = "\N{NO-BREAK SPACE}\N{MULTIPLICATION SIGN}\N{NO-BREAK SPACE}"
        rows = []
        for layer, (title, conversion) in FROM_PYTORCH.items():
            cells = [times.join(map(str, by_layer[layer])) for by_layer in shapes.values()]
            rows.append([title, *cells, conversion])
        shape_columns = [f"Shape in {fwguide.label(name)}" for name in shapes]
        return fwguide.table(["Layer", *shape_columns, "How to convert from PyTorch"], rows)

    def alike(self) -> Html:
        """Return a table of the operations that agree, marking those that a framework lacks."""
        labels_by_family: dict[str, list[str]] = defaultdict(list)
        for run in self._topic.runs:
            for group, operations in run.values.items():
                if group != "same" and not group.startswith("without_"):
                    continue
                mark = "" if group == "same" else "†"
                for operation in operations:
                    family, _, call = operation.partition(": ")
                    label = OPERATION_LABELS.get(call, call) + mark
                    if label not in labels_by_family[family]:
                        labels_by_family[family].append(label)
        rows = [[family, "; ".join(labels)] for family, labels in labels_by_family.items()]
        return fwguide.table(["Category", "Operations that give the same results"], rows)
