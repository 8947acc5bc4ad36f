"""Turn text, from a table's cells or from names such as cat.1.jpg, into the names of classes."""

import os
import re
from collections import Counter, defaultdict

from fwguide.base.errors import InputError
from fwguide.datasets import words
from fwguide.datasets.listing import Labels, Parts, clean_name

_CAMERAS = re.compile(r"(img|image|dscn?|dscf|pxl|photo|picture|pic|screenshot|scan|p)", re.I)
# What spreadsheets, pandas and databases write where there is no value.
_MISSING = re.compile(r"|#?n/a|#na|#(ref|value|div/0|num|null)!|#name\?|nan|<na>|null", re.I)
_RESERVED = r'/\\\0:*?"<>|' if os.name == "nt" else r"/\\\0"
_UNSAFE_IN_FOLDER = re.compile(rf"[{_RESERVED}]|^\.|%(?=[0-9A-F]{{2}})")


def from_names(files: list[Parts]) -> Labels:
    """Give each image's word before its number, if nearly all have one and the words repeat."""
    labels = {}
    for parts in files:
        match = re.fullmatch(r"(\D*[^\W\d_])[\W_]*\d+\)?(\.\w+)?", clean_name(parts[-1]))
        if match and not _CAMERAS.fullmatch(match[1]):
            labels[parts] = match[1]
    counts = Counter(map(identity, labels.values()))
    repeated = len(counts) > 1 and min(counts.values()) > 1
    are_splits = any(map(words.is_held_out, counts))  # as in train_1.jpg and test_1.jpg
    return labels if repeated and not are_splits and len(labels) >= 0.9 * len(files) else {}


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def identity(label: str) -> str:
    """Give what two spellings of a label have in common: `Cat` is `cat`, and `1.0` is `1`."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", label).casefold()


def as_classes(labels: Labels, notes: list[str]) -> Labels:
    """Give each label its commonest spelling, as a folder's name, and note the other spellings."""
    spellings = defaultdict(list)
    for label, _ in Counter(labels.values()).most_common():
        spellings[identity(label)].append(label)
    for key, (usual, *others) in spellings.items():
        if others and key.isalpha() and len(key) <= 2:
            raise InputError(
                f"the labels {usual!r} and {others[0]!r} could be one class or two; "
                "spell them alike, or give them names that differ in more than letter case"
            )
        notes.extend(f"the label {other!r} is read as {usual!r}" for other in others)
    names = {key: _folder_name(usual) for key, (usual, *_) in spellings.items()}
    return {parts: names[identity(label)] for parts, label in labels.items()}


def _folder_name(label: str) -> str:
    """Escape as a web address does, so that different labels never share a folder."""
    return _UNSAFE_IN_FOLDER.sub(lambda match: f"%{ord(match[0]):02X}", label)
