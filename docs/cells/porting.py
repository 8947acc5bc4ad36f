"""The porting chapter."""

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
    def __init__(self) -> None:
        self._pages = {f"{name}.html": fwguide.load(f"port_{name}") for name in FAMILIES}
        self.count = sum(len(topic.traps) for topic in self._pages.values())

    def index(self) -> Html:
        return fwguide.trap_index(self._pages)


def layer_errors() -> Html:
    points: Any = next(iter(fwguide.load("divergence").values("points", "*:compare").values()), {})
    errors = {key: {p["path"]: max(p["error"], 1e-9) for p in own} for key, own in points.items()}
    shared = [name for name in errors.get("flax", {}) if name in errors["keras"]]
    lines = {key: [found[name] for name in shared] for key, found in errors.items()}
    title = "Relative error of each port against the original model, by layer"
    return fwguide.line_chart(lines, title, "layer", "relative error", x=shared, log="y")


class Resnet:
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
    values = [v for x in arguments.values() for v in (x if isinstance(x, list) else [x])]
    values = [0 if v is None and "epsilon" not in setting else v for v in values]
    return tuple(ALIKE.get(v.lower(), v.lower()) if isinstance(v, str) else v for v in values)


class Defaults:
    def __init__(self) -> None:
        self._topic = fwguide.load("port_defaults")
        self._found = self._topic.values("defaults")
        self._alike = {
            name: len({meaning(name, own[name]) for own in self._found.values() if name in own})
            == 1
            for found in self._found.values()
            for name in found
        }
        self.count = len(self._alike)
        self.differing = self.count - sum(self._alike.values())

    def settings(self) -> Html:
        rows, tags = [], []
        for name, alike in self._alike.items():
            cells = [
                "\n".join(f"`{key}` = `{value!r}`" for key, value in own.get(name, {}).items())
                or "-"
                for own in self._found.values()
            ]
            rows.append([setting_label(name), "same" if alike else "≠ different", *cells])
            tags.append({"Show": ["Same defaults" if alike else "Different defaults"]})
        columns = ["Setting", "Defaults", *map(fwguide.label, self._found)]
        return fwguide.table(columns, rows, searchable=True, tags=tags)

    def shapes(self) -> Html:
        shapes = self._topic.values("shapes")
        by = "\N{NO-BREAK SPACE}\N{MULTIPLICATION SIGN}\N{NO-BREAK SPACE}"
        rows = [
            [layer, *(by.join(map(str, found[name])) for found in shapes.values()), how]
            for name, (layer, how) in FROM_PYTORCH.items()
        ]
        shape_columns = [f"Shape in {fwguide.label(name)}" for name in shapes]
        return fwguide.table(["Layer", *shape_columns, "How to convert from PyTorch"], rows)

    def alike(self) -> Html:
        families: dict[str, dict[str, None]] = {}
        for run in self._topic.runs:
            for key, found in run.values.items():
                for name in found if key == "same" or key.startswith("without_") else []:
                    family, _, call = name.partition(": ")
                    label = OPERATION_LABELS.get(call, call)
                    marked = label if key == "same" else f"{label}†"
                    families.setdefault(family, {})[marked] = None
        rows = [[family, "; ".join(calls)] for family, calls in families.items()]
        return fwguide.table(["Category", "Operations that give the same results"], rows)
