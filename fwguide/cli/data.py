"""Define `fwguide data`, which prepares a data set and prints where it is."""

import argparse
import json

from fwguide import datasets
from fwguide.base import terminal
from fwguide.datasets.choices import FILE_NAMES, FOLDERS, NO_COLUMN, Choices


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how a folder of images is read."""
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        default="sample",
        metavar="NAME_OR_FOLDER",
        help="`sample` (a small built-in data set, the default), `imagenette`, or a folder of "
        "images",
    )
    add(
        "--labels",
        action="append",
        default=[],
        metavar="FILE",
        help="where the classes come from: a table such as a CSV file (may be repeated), "
        f"`{FOLDERS}` for the folder names, or `{FILE_NAMES}` for the file names",
    )
    add("--image-column", metavar="NAME", help="the column that names each image")
    add("--label-column", metavar="NAME", help="the column that gives each image's class")
    add(
        "--split-column",
        metavar="NAME",
        help=f"the column that marks each image for training or validation, or `{NO_COLUMN}`",
    )
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="PATH",
        help="leave out this path inside the folder; `*` matches anything (may be repeated)",
    )


def run(args: argparse.Namespace) -> None:
    """Prepare the data set, and print its size, its classes and its path."""
    choices = Choices(
        labels=tuple(args.labels),
        image_column=args.image_column,
        label_column=args.label_column,
        split_column=args.split_column,
        exclude=tuple(args.exclude),
    )
    data = datasets.prepare(args.source, choices)
    terminal.report_skipped(data.reasons, data.notes)
    if choices != Choices():
        terminal.note(
            "To train on this data set, pass its prepared path to --data or fwguide.load(data=...)"
        )
    if args.json:
        print(json.dumps(data.summary(), indent=1))
        return
    counts = f"{data.train:,} training and {data.val:,} validation images"
    lines = [
        f"{counts}, {len(data.reasons):,} skipped",
        f"{len(data.classes)} classes: {', '.join(data.classes)}",
        str(data.path),
    ]
    print(terminal.printable("\n".join(lines)))
