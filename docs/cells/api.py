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
    """Yield a chart for each group of topics, with the total length of each framework's code."""
    for title, topics in GROUPS.items():
        totals: Counter[str] = Counter()
        for topic in topics.split():
            lines_by_script = {
                run.script: run.lines("setup", "main", "check", "weights")
                for run in fwguide.load(topic).runs
            }
            totals.update(lines_by_script)
        yield fwguide.bar_chart(totals, title, "lines of code")


def installed_sizes() -> Html:
    """Return a table of the disk space that each framework needs with its dependencies."""
    rows = []
    installations = {title: [package] for title, package in STACKS.items()}
    installations["All six frameworks"] = list(STACKS.values())
    for title, packages in installations.items():
        if sizes := fwguide.installed_size(*packages):
            total = sum(sizes.values())
            cuda = sum(sizes[name] for name in sizes if name.startswith(ACCELERATOR_LIBRARIES))
            rows.append([title, len(sizes), f"{total / 1e6:,.0f}", f"{cuda / 1e6:,.0f}"])
    columns = ["Framework", "Number of packages", "Total size (MB)", "Size of CUDA packages (MB)"]
    caption = "Installed size with all dependencies, in the environment that built this site"
    return fwguide.table(columns, rows, caption)
