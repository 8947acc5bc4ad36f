"""The files under a folder, as images, tables and others. Litter is passed over."""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from fwguide.base.errors import InputError
from fwguide.datasets import images

Parts = tuple[str, ...]  # a path from the root
Labels = dict[Parts, str]  # the class of each image
_MOST_NAMES = 10  # in one message
# Formats that labels come in and that are not read. Such a file cannot be passed over in silence.
UNREAD_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet", ".mat")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", *UNREAD_SUFFIXES)
_LITTER = {
    *("__macosx", "__pycache__", "@eadir", "$recycle.bin", "lost+found"),
    *("system volume information", "thumbs.db", "desktop.ini"),
}


@dataclass
class Listing:
    images: list[Parts] = field(default_factory=list)
    tables: list[Parts] = field(default_factory=list)
    others: list[Parts] = field(default_factory=list)


def clean_name(name: str) -> str:
    """One spelling of accents on every system; bytes that are not UTF-8 are spelt out."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode("utf-8", "backslashreplace"))


def shown(parts: Parts) -> str:
    """Write a path from the root as messages show it."""
    return clean_name("/".join(parts))


def some(names: Iterable[str]) -> str:
    """List the first few names, for a message."""
    listed = list(names)
    return ", ".join(listed if len(listed) <= _MOST_NAMES else [*listed[:_MOST_NAMES], "..."])


def read(root: Path, limit: int, exclude: tuple[str, ...] = ()) -> Listing:
    """List the files under `root`, apart from the paths that match a pattern in `exclude`."""
    listing = Listing()
    patterns = {Path(clean_name(pattern)).as_posix() for pattern in exclude}
    unused_patterns = set(patterns)

    def is_excluded(path: Path) -> bool:
        name = shown(path.relative_to(root).parts) if patterns else ""
        matching = {p for p in patterns if p == name or fnmatchcase(name, p)}
        unused_patterns.difference_update(matching)
        return bool(matching)

    for path in _walk(root, (root,), is_excluded):
        parts = path.relative_to(root).parts
        if path.suffix.lower() in _TABLE_SUFFIXES and path.is_file():
            listing.tables.append(parts)
        else:
            (listing.images if images.looks_like_image(path) else listing.others).append(parts)
        if len(listing.images) > limit:
            raise InputError(f"{root} holds more than {limit:,} images, which is the limit")
    if unused_patterns:
        raise InputError(
            f"--exclude {min(unused_patterns)!r} matches nothing; give a path from {root}"
        )
    for files in (listing.images, listing.tables, listing.others):
        # Neither letter case nor extension decides a file's place.
        files.sort(key=lambda p: (clean_name(os.path.splitext("/".join(p))[0]).casefold(), p))
    return listing


def _walk(
    folder: Path, above: tuple[Path, ...], is_excluded: Callable[[Path], bool]
) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                name, path = entry.name.casefold(), Path(entry.path)
                if name.startswith((".", "~$")) or name.endswith(("~", ".bak")) or name in _LITTER:
                    continue
                if is_excluded(path):
                    continue
                if not os.path.isdir(path):
                    yield path
                elif (real := path.resolve()) not in above:  # links may form a loop
                    yield from _walk(path, (*above, real), is_excluded)
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from error
