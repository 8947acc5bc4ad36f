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
FROM_PYTORCH = {
    "Dense": "`.T`",
    "Embedding": "As it is",
    "Convolution": "`.transpose(2, 3, 1, 0)`",
    "Depthwise": "Keras `(2, 3, 0, 1)`; Flax `(2, 3, 1, 0)`",
    "Transposed": "`(2, 3, 1, 0)`, and `transpose_kernel=True` in Flax",
    "LSTM": "`.T`, and add the two biases",
    "GRU": "`.T`; swap two gates for Keras, add a bias to Flax",
    "Attention": "Split in three, `.T`, and reshape by head",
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
    title = "Each port's distance from the original, layer by layer"
    return fwguide.line_chart(lines, title, "layer", "relative error", x=shared, log="y")


class Resnet:
    def __init__(self) -> None:
        topic = fwguide.load("resnet")
        run = topic.select("pytorch:published")[0]
        self.when = f"as recorded on {run.recorded}" if run.recorded else "in this build"
        self.gap = number(topic.check("Logits, with published weights").difference, ".1e")


def meaning(setting: str, arguments: dict[str, Any]) -> tuple[Any, ...]:
    """A default without the framework's spelling of it."""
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
                " ".join(f"`{key}={value!r}`" for key, value in own.get(name, {}).items()) or "-"
                for own in self._found.values()
            ]
            rows.append([name, "alike" if alike else "≠ differ", *cells])
            tags.append({"Show": ["those alike" if alike else "those that differ"]})
        columns = ["Setting", "Defaults", *map(fwguide.label, self._found)]
        return fwguide.table(columns, rows, searchable=True, tags=tags)

    def shapes(self) -> Html:
        shapes = self._topic.values("shapes")
        by = "\N{NO-BREAK SPACE}\N{MULTIPLICATION SIGN}\N{NO-BREAK SPACE}"
        rows = [
            [name, *(by.join(map(str, found[name])) for found in shapes.values()), how]
            for name, how in FROM_PYTORCH.items()
        ]
        return fwguide.table(["Layer", *map(fwguide.label, shapes), "From PyTorch"], rows)

    def alike(self) -> Html:
        families: dict[str, dict[str, None]] = {}
        for run in self._topic.runs:
            for key, found in run.values.items():
                for name in found if key == "same" or key.startswith("without_") else []:
                    family, _, call = name.partition(": ")
                    families.setdefault(family, {})[call + "†" * (key != "same")] = None
        rows = [[family, "; ".join(calls)] for family, calls in families.items()]
        return fwguide.table(["Family", "Alike"], rows)
