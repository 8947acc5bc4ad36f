"""The tables and figures of the Deployment chapter."""

import fwguide
from fwguide import Link, number
from fwguide.report.html import Html

EXPORT_PATHS = {
    "pytorch_program": ("PyTorch: torch.export", "each-frameworks-own-format"),
    "pytorch_onnx": ("PyTorch: ONNX", "onnx"),
    "pytorch_executorch": ("PyTorch: ExecuTorch", "mobile-executorch-and-litert"),
    "pytorch_aotinductor": ("PyTorch: AOTInductor", "ahead-of-time-compilation-with-aotinductor"),
    "keras_savedmodel": ("Keras: SavedModel", "each-frameworks-own-format"),
    "keras_onnx": ("Keras: ONNX", "onnx"),
    "keras_litert": ("Keras: LiteRT", "mobile-executorch-and-litert"),
    "flax_program": ("Flax: jax.export", "each-frameworks-own-format"),
    "flax_savedmodel": ("Flax: SavedModel", "each-frameworks-own-format"),
    "flax_litert": ("Flax: LiteRT", "mobile-executorch-and-litert"),
}
QUANTISERS = {
    "pytorch_executorch": "PyTorch: torchao and ExecuTorch",
    "pytorch_onnx": "PyTorch: ONNX Runtime",
    "keras_litert": "Keras: LiteRT",
    "flax_litert": "Flax: LiteRT",
}


def _latency(seconds: list[float]) -> str:
    low, median, high = (1e6 * s for s in seconds)
    return f"{median:,.0f} ({low:,.0f} to {high:,.0f})"


class Classifier:
    def __init__(self) -> None:
        (run,) = fwguide.load("classifier").select("pytorch")
        self.data = run.data.get("name", "(not run)")
        self.train, self.val = (number(run.data.get(split), ",") for split in ("train", "val"))
        self.accuracy = number(run.values.get("accuracy"), ".1%")
        self.parameters = number(run.values.get("parameters"), ",")


class Exports:
    def __init__(self) -> None:
        runs = {run.name: run for run in fwguide.load("export").runs}
        seconds = {k: s for run in runs.values() for k, s in run.values.get("seconds", {}).items()}
        self._rows: list[list[Link | str]] = []
        gaps = []
        for name, (title, section) in EXPORT_PATHS.items():
            run, link = runs[name], Link(title, f"#{section}")
            if run.status != "passed":
                what = "failed" if run.status == "failed" else "not run"
                self._rows.append([link, f"{what}: {run.reason}", *"----"])
                continue
            gaps.append(fwguide.difference(run.values["logits"], run.values["expected"]))
            works = "yes"
            if run.recorded:
                works = f"yes (saved result from {run.recorded.split()[0]})"
            costs = (f"{run.values['size'] / 1e3:,.0f}", number(seconds.get(name), ".2g"))
            latency = _latency(run.values["latency"])
            self._rows.append([link, works, number(gaps[-1], ".1e"), *costs, latency])
        if script := runs["pytorch"].values.get("torchscript"):
            link = Link("PyTorch: TorchScript", "#two-common-export-errors-in-pytorch")
            self._rows.insert(4, [link, "can be exported" if script == "works" else "no", *"----"])
        self.tried, self.working = len(self._rows), len(gaps)
        self.largest = number(max(gaps, default=None), ".1e")
        self.machine = fwguide.build_info()["machine"]

    def table(self) -> Html:
        columns = [
            "Framework and format",
            "Works",
            "Largest difference in a logit",
            "File size (kB)",
            "Export time (s)",
            "Latency for one image (µs)",
        ]
        return fwguide.table(columns, self._rows)


class Quantised:
    def __init__(self) -> None:
        self._results = fwguide.load("quantise").values("results", "*_*")
        pairs = [(result["int8"], result["float32"]) for result in self._results.values()]
        shares = [small["size"] / large["size"] for small, large in pairs]
        moves = [100 * abs(small["accuracy"] - large["accuracy"]) for small, large in pairs]
        self.smallest = number(min(shares, default=None), ".0%")
        self.largest = number(max(shares, default=None), ".0%")
        self.moved = number(max(moves, default=None), ".1f")
        self.logit = number(max((large["largest"] for _, large in pairs), default=None), ".0f")

    def table(self) -> Html:
        rows = [
            [
                QUANTISERS[name],
                kind,
                f"{found['size'] / 1e3:,.0f}",
                f"{found['accuracy']:.1%}",
                f"{found['gap']:.2g}" if kind == "int8" else "-",
                _latency(found["latency"]),
            ]
            for name, pair in self._results.items()
            for kind, found in pair.items()
        ]
        columns = [
            "Framework and tool",
            "Data type",
            "File size (kB)",
            "Accuracy",
            "Largest difference in a logit",
            "Latency for one image (µs)",
        ]
        return fwguide.table(columns, rows)


def workers() -> Html:
    rows = [
        [
            fwguide.label(run.name),
            number(fwguide.difference(run.values["frozen"], run.values["one_worker"]), ".0e"),
            number(run.values["gap"], ".0e"),
            "every interface"
            if run.values.get("everywhere")
            else ", ".join(run.values["listening"]),
        ]
        for run in fwguide.load("workers").runs
        if run.status == "passed"
    ]
    return fwguide.table(
        [
            "Framework",
            "Difference with BatchNorm frozen",
            "Difference with BatchNorm in training mode",
            "Network address that the workers listened on",
        ],
        rows,
        "Largest difference in any weight between training with two workers and with one worker, "
        "after three training steps in float64",
    )


class Beside:
    """Which tools can be installed together with the current frameworks."""

    def __init__(self) -> None:
        topic = fwguide.load("beside")
        self._fits, self._releases = topic.values("fits"), topic.values("releases")

    def guard_pipelines(self) -> Html | None:
        neutral = all(
            f[tool] for f in self._fits.values() for tool in ("kfp", "metaflow", "mlflow")
        )
        return fwguide.guard(
            neutral and not self._fits.get("tensorflow", {}).get("tfx"),
            "TFX conflicts with the current TensorFlow, while Kubeflow Pipelines, Metaflow and "
            "MLflow can be installed with all three frameworks",
        )

    def guard_converters(self) -> Html | None:
        fit = [
            f.get(tool) for f in self._fits.values() for tool in ("tensorflowjs", "litert-torch")
        ]
        return fwguide.guard(
            not any(fit),
            "the TensorFlow.js converter and LiteRT Torch conflict with the current frameworks",
        )

    def table(self) -> Html:
        newest = {tool: name for found in self._releases.values() for tool, name in found.items()}
        rows = [
            [f"`{release}`", *(found.get(tool, "-") for found in self._fits.values())]
            for tool, release in newest.items()
        ]
        return fwguide.table(
            ["Newest release of the tool", *map(fwguide.label, self._fits)],
            rows,
            "Whether each tool can be installed together with the framework version that this "
            "site uses (`kfp` is Kubeflow Pipelines)",
        )


class Pipelines:
    def __init__(self) -> None:
        self._outcomes = fwguide.load("pipeline").values("outcome")

    def table(self) -> Html:
        columns = []
        for key in ("tensorflow", "pytorch"):
            setup, run = (self._outcomes.get(f"{key}:{name}") for name in ("install", "run"))
            if setup and run:
                needs = f"{setup['engine']}, Python {setup['python']}"
                why = run["refused"].get("bad", "no error")
                columns.append([setup["tool"], needs, setup["packages"], run["released"], why])
        names = [
            "Pipeline tool",
            "Framework and Python versions",
            "Packages installed",
            "Models released",
            "Error for the invalid batch",
        ]
        header, *rows = zip(names, *columns, strict=True)
        return fwguide.table(list(header), list(map(list, rows)))
