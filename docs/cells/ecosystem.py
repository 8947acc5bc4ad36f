"""The libraries around the frameworks, on the Frameworks page and in the Deployment chapter."""

import fwguide
from fwguide.evidence.tables import Row
from fwguide.report.html import Html

TOOLS = (
    "ONNX, ONNX Runtime, tf2onnx, ExecuTorch, torchao, LiteRT, LiteRT Torch, TensorFlow.js, "
    "LitServe, TensorFlow Serving, TorchServe, BentoML, Triton Inference Server, vLLM, "
    "TFX, Kubeflow Pipelines, Metaflow, MLflow, TorchX"
)
STATUSES = {"maintenance": "maintenance only", "seeks a maintainer": "looking for a maintainer"}


def _dated(row: Row) -> fwguide.Link:
    """Return the date of a row's status, as a link to its source."""
    return fwguide.Link(row["as_of"], fwguide.source_link(row).address)


def _status(row: Row) -> str:
    """Return a library's status in the words that the pages show."""
    return STATUSES.get(row["status"], row["status"])


def guard_pretrained() -> Html | None:
    """Warn if one of the main libraries of pretrained models supports another framework."""
    hubs = ("Transformers", "Diffusers", "timm")
    supported = {row["frameworks"] for row in fwguide.rows("ecosystem") if row["library"] in hubs}
    return fwguide.guard(
        supported == {"PyTorch"}, "Transformers, Diffusers and timm support only PyTorch"
    )


def libraries() -> Html:
    """Return a searchable table of every library, sorted by its purpose."""
    rows = [
        [row["domain"], row["library"], row["frameworks"], _status(row), _dated(row)]
        for row in sorted(fwguide.rows("ecosystem"), key=lambda row: row["domain"].lower())
    ]
    columns = ["Purpose", "Library", "Works with", "Status", "Status as of"]
    return fwguide.table(columns, rows, searchable=True)


def production_tools() -> Html:
    """Return a table of the deployment tools, with the status and latest release of each."""
    by_name = {row["library"]: row for row in fwguide.rows("ecosystem")}
    rows = []
    for name in TOOLS.split(", "):
        row = by_name[name]
        remark = row["note"] if row["latest_tag"] and "http" not in row["note"] else ""
        status = ": ".join(filter(None, [_status(row), remark]))
        release = f"{row['latest_tag']}, {row['latest_tag_date']}" if row["latest_tag"] else "-"
        rows.append([row["library"], status, release, _dated(row)])
    return fwguide.table(["Tool", "Status", "Latest release that we found", "Status as of"], rows)
