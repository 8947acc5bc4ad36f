"""Charts and tables for the chapter "Comparing the APIs", apart from its look-up table."""

from collections import Counter
from collections.abc import Iterator

import fwguide
from fwguide.base.pins import ACCELERATOR_LIBRARIES
from fwguide.report.html import Html

GROUPS = {
    "Training an image classifier": "cnn",
    "Tensors, gradients, data loading and debugging": (
        "tensors random gradients custom_gradient vectorising loaders augmentation printing nans"
    ),
    "Custom layers, fine-tuning and a transformer block": "layers finetune transformer",
    "Schedules, mixed precision, checkpoints and early stopping": (
        "recipe precision checkpoint early_stopping"
    ),
}
STACKS = {
    "PyTorch": "torch",
    "Lightning": "pytorch-lightning",
    "TensorFlow with Keras": "tensorflow",
    "JAX": "jax",
    "Flax": "flax",
}


def lines_of_code() -> Iterator[Html]:
    for title, topics in GROUPS.items():
        lines: Counter[str] = Counter()
        for topic in topics.split():
            runs = fwguide.load(topic).runs
            lines.update({r.script: r.lines("setup", "main", "check", "weights") for r in runs})
        yield fwguide.bar_chart(lines, title, "lines of code")


def installed_sizes() -> Html:
    rows = []
    for title, names in (STACKS | {"All six frameworks": " ".join(STACKS.values())}).items():
        if sizes := fwguide.installed_size(*names.split()):
            gpu = sum(n for name, n in sizes.items() if name.startswith(ACCELERATOR_LIBRARIES))
            rows.append(
                [title, len(sizes), f"{sum(sizes.values()) / 1e6:,.0f}", f"{gpu / 1e6:,.0f}"]
            )
    columns = ["Framework", "Number of packages", "Total size (MB)", "Size of CUDA packages (MB)"]
    caption = "Installed size with all dependencies, in the environment that built this site"
    return fwguide.table(columns, rows, caption)
