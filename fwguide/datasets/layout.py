"""Decide the classes and splits of a folder, or stop and say which readings it has.

Folders, tables and the files' names are each read by their own module. This one compares them.
"""

import os
import shlex
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fwguide.base.errors import InputError
from fwguide.datasets import labels, listing, pairs, splits, tree, words
from fwguide.datasets.choices import (
    FILE_NAMES,
    FOLDERS,
    FOLDERS_AND_TABLES,
    TABLES,
    Choices,
    Reading,
)
from fwguide.datasets.listing import Labels, Parts, clean_name, shown, some
from fwguide.datasets.splits import UNMARKED, Split
from fwguide.datasets.tables import Tables
from fwguide.datasets.tree import Tree

MAX_IMAGES = 2_000_000
SPLITS = ("train", "val")
_SHAPE = (
    "put each class's images in a subfolder of its own, or list the labels in a CSV file "
    "and give it with --labels FILE"
)


@dataclass
class Layout:
    root: Path
    splits: dict[str, dict[str, list[Path]]] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)

    def name(self, path: Path) -> str:
        return clean_name(path.relative_to(self.root).as_posix())

    @property
    def classes(self) -> list[str]:
        return sorted(self.splits["train"])

    def files(self) -> list[Path]:
        return [p for split in self.splits.values() for paths in split.values() for p in paths]

    def fingerprint(self) -> Any:
        """Changes when a file is added, removed, replaced, relabelled or made readable."""
        stats = ((path, os.stat(path) if path.exists() else None) for path in self.files())
        files = [(str(p), s and (s.st_size, s.st_mtime_ns, s.st_ctime_ns)) for p, s in stats]
        sizes = [{name: len(paths) for name, paths in s.items()} for s in self.splits.values()]
        return [files, sizes, self.reasons, self.notes, asdict(self.reading)]


def scan(root: Path, choices: Choices | None = None) -> Layout:
    """Sort the images under `root` into splits and classes, decoding at most a small sample."""
    choices = choices or Choices()
    if not root.exists():
        raise InputError(f"{root} does not exist; give a folder, `sample` or `imagenette`")
    if not root.is_dir():
        raise InputError(f"{root} is a file, not a folder; if it is an archive, unpack it first")
    files = listing.read(root, MAX_IMAGES, choices.exclude)
    if not files.images:
        raise InputError(f"{root} holds no JPEG, PNG or other images")
    layout = Layout(root)
    folders = Tree(files.images, trusted=FOLDERS in choices.labels)
    tables = Tables(root, files, folders.top.path, choices)
    table_splits = tables.splits()
    marks = {
        image: splits.combine(table_splits.get(image, UNMARKED), folders.splits[image])
        for image in files.images
    }
    classes_from, classes = _classes(layout, folders, tables, choices)
    chosen = splits.choose(marks[image] for image in classes)
    used = [image for image in files.images if image in classes and marks[image] in chosen]
    if classes_from != TABLES:
        _check_masks(root, folders.top.path, {image: classes[image] for image in used}, choices)
    for image in used:
        by_class = layout.splits.setdefault(chosen[marks[image]], {})
        by_class.setdefault(classes[image], []).append(root.joinpath(*image))
    if fault := _fault_in_classes(layout):
        raise InputError(fault + _next_step(tables, folders, classes_from, choices))

    train, val = ([s.name for s in chosen if chosen[s] == name and s.name] for name in SPLITS)
    layout.reading = Reading(classes_from, tables.report(classes), train, val)
    lack = "no class folders" if FOLDERS in choices.labels else "no labels"
    _report_unused(layout, folders, set(used), marks, classes, lack)
    layout.notes += tables.notes
    if FOLDERS in choices.labels and not val and (advice := tables.advice(folders.classes)):
        layout.notes.append(f"{advice} in place of --labels {FOLDERS}")
    if classes_from == FOLDERS and (names := folders.classes_with_subfolders()):
        layout.notes.append(f"the subfolders of {some(names)} count as part of those classes")
    if not val:
        layout.notes.append("no validation split: a fifth of each class is held out")
    if others := sorted(map(shown, files.others + tables.unused_files)):
        layout.notes.append(f"files that are not images, {len(others):,} in all: {some(others)}")
    return layout


def _classes(layout: Layout, folders: Tree, tables: Tables, choices: Choices) -> tuple[str, Labels]:
    """Give where the classes come from, and the class of each image that has one."""
    if FOLDERS in choices.labels and folders.classes:
        return FOLDERS, folders.classes
    if column := tables.label_column(folders.classes):
        return _from_table(layout.root, folders, tables, column, choices)
    if folders.classes and FILE_NAMES not in choices.labels:
        if doubt := _paired_folders(layout.root, folders) or folders.doubt():
            masks = tree.masks_among(list(folders.classes), folders.top.path)
            raise _unclear(layout.root, masks or doubt)
        return FOLDERS, folders.classes
    if FOLDERS not in choices.labels and (from_names := _from_names(folders)):
        if doubt := _paired_folders(layout.root, folders):
            raise InputError(doubt)
        return FILE_NAMES, labels.as_classes(from_names, layout.notes)
    message = _why_no_classes(layout.root, folders, choices)
    if names := tables.passed_over():
        message += f". No image gets a class from these files: {some(names)}"
    raise InputError(message)


def _paired_folders(root: Path, folders: Tree) -> str:
    """Name two folders that hold versions of the same pictures, or return "" if none do."""
    for siblings in folders.class_folders():
        if pair := pairs.among(root, siblings):
            first, second = (shown(folder.path) for folder in pair)
            return (
                f"files of the same name in {first}/ and {second}/ show nearly the same picture, "
                "so they could be copies, or pairs of input and target. To leave one folder out, "
                f"add --exclude {shlex.quote(first)} or --exclude {shlex.quote(second)}"
            )
    return ""


def _check_masks(root: Path, wrappers: Parts, classes: Labels, choices: Choices) -> None:
    """Stop at masks among the images. `--labels folders` vouches only for the class folders."""
    images, names = list(classes), set(classes.values())
    if masks := tree.masks_among(images, wrappers, names if FOLDERS in choices.labels else ()):
        could_be_class = not choices.labels and not tree.masks_among(images, wrappers, names)
        raise _unclear(root, masks) if could_be_class else InputError(f"in {root}, {masks}")


def _from_table(
    root: Path, folders: Tree, tables: Tables, column: str, choices: Choices
) -> tuple[str, Labels]:
    """Use a table's column, unless the folders could be classes too and disagree with it."""
    from_table, from_folders = tables.labels(column), folders.plausible_classes()
    is_chosen = bool(choices.labels or choices.label_column)
    uses_folder_names = set(from_table.values()) <= set(from_folders.values())
    if not from_folders or (is_chosen and not uses_folder_names):
        return TABLES, from_table
    together = _together(from_folders, from_table)
    if together and not folders.doubt():
        if together == from_folders:
            return FOLDERS, together
        return TABLES if together.keys() == from_table.keys() else FOLDERS_AND_TABLES, together
    if together or is_chosen:
        return TABLES, from_table
    raise _unclear(
        root,
        f"the column `{column}` of {tables.names([column])} groups the images differently from "
        f"the folders {some(sorted(set(from_folders.values())))}. To use the table, add "
        f"--label-column {shlex.quote(column)}",
    )


def _together(from_folders: Labels, from_table: Labels) -> Labels:
    """Join class folders with a table that agrees with them, or return {} if it does not agree.

    The table may call the classes by other names, such as numbers, and may label images that are
    in no class folder. The classes keep the folders' names.
    """
    folder_of = {name: name for name in from_folders.values()}
    links = {
        (from_table[image], name) for image, name in from_folders.items() if image in from_table
    }
    if len({name for _, name in links}) < len(links):
        return {}  # one folder has several labels
    if any(folder_of.setdefault(label, name) != name for label, name in links):
        return {}  # one label has several folders
    if not folder_of.keys() >= set(from_table.values()):
        return {}
    return {image: folder_of[label] for image, label in from_table.items()} | from_folders


def _from_names(folders: Tree) -> Labels:
    """Read the files' names in each outer folder by itself, as a test folder may have no labels."""
    from_names = labels.from_names(folders.top.files)
    for folder in folders.top.children.values():
        from_names |= labels.from_names(folder.files)
    return from_names


def _report_unused(
    layout: Layout,
    folders: Tree,
    used: set[Parts],
    marks: dict[Parts, Split],
    classes: Labels,
    lack: str,
) -> None:
    """Name each split or outer folder that is wholly unused, and each other image by itself.

    `lack` is the reason to give for a split or folder whose images have no class.
    """
    used_splits = {marks[image] for image in used}
    unused_folders = {
        image: f"{name}/"
        for name, folder in folders.top.children.items()
        if used.isdisjoint(folder.files)
        for image in folder.files
    }
    groups = defaultdict(list)
    for image, split in marks.items():
        if image in unused_folders:
            groups[unused_folders[image]].append(image)
        elif split not in used_splits and split != UNMARKED:
            groups[split.name].append(image)
        elif image not in classes:
            layout.reasons[shown(image)] = "not inside a class folder, and without a label"
        elif image not in used:
            layout.reasons[shown(image)] = "in neither the training nor the validation split"
    for name, images in groups.items():
        has_labels = any(image in classes for image in images)
        reason = "other splits are used" if has_labels else lack
        layout.notes.append(f"{name} is not used ({len(images):,} images): {reason}")


def _unclear(root: Path, doubt: str) -> InputError:
    return InputError(
        f"the classes of {root} are unclear: {doubt}. "
        f"To use each folder as a class, add --labels {FOLDERS}"
    )


def _why_no_classes(root: Path, folders: Tree, choices: Choices) -> str:
    if FILE_NAMES in choices.labels:
        return f"the files in {root} are not named by class, as cat.1.jpg is"
    names = {clean_name(name) for image in folders.top.files for name in image[-2:-1]}
    if len(names) == 1 and words.role(name := names.pop()) is None and not words.is_container(name):
        return f"{root} has only one class, {name!r}, and needs two: {_SHAPE}"
    if folders.starts_with_splits:
        return (
            f"{root} has splits but no classes: in each, {_SHAPE}. If the folders that look like "
            f"splits are the classes, add --labels {FOLDERS}"
        )
    return f"{root} has no class folders and no table of labels: {_SHAPE}"


def _next_step(tables: Tables, folders: Tree, classes_from: str, choices: Choices) -> str:
    """Say how to go on when a table gave unusable classes. The text continues a message."""
    if classes_from != TABLES:
        return ""
    if not choices.label_tables and (advice := tables.advice(folders.classes)):
        return f". {advice}"
    return (
        ". If the wrong table or column was read, choose one with --labels FILE and "
        "--label-column NAME"
    )


def _fault_in_classes(layout: Layout) -> str:
    """Say why these classes cannot be trained on, or return "" if they can."""
    train = layout.splits["train"]
    val = layout.splits.get("val", train)
    if train.keys() != val.keys():
        sides = (("training", train.keys() - val.keys()), ("validation", val.keys() - train.keys()))
        detail = "; ".join(
            f"only in {side}: {some(map(repr, sorted(only)))}" for side, only in sides if only
        )
        return f"the classes differ between the splits of {layout.root}; {detail}"
    if len(train) < 2:
        return f"{layout.root} has only one class, {min(train)!r}, and needs two"
    return ""
