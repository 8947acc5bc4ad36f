"""Find the image that a table's cell names, by its path, its name or its name without suffix."""

import os
import re
import unicodedata
from collections import defaultdict

from fwguide.datasets import images
from fwguide.datasets.listing import Parts, clean_name


class ImageIndex:
    """The images by every ending of their paths, as a cell may give any part of a path."""

    def __init__(self, files: list[Parts]) -> None:
        self._by_ending: dict[Parts, list[Parts]] = defaultdict(list)
        for parts in files:
            key = _key(tuple(map(clean_name, parts)))
            for start in range(len(key)):
                self._by_ending[key[start:]].append(parts)

    def knows(self, cell: str) -> bool:
        """Say whether the cell names any image."""
        parts = _parts(cell)
        # A path that ends in a bare number needs its folder too: 2024/03/01 does not name 1.jpg.
        length = 2 if is_number(parts[-1]) else 1
        return bool(cell) and _key(parts)[-length:] in self._by_ending

    def find(self, cell: str, table_folder: Parts = ()) -> list[Parts]:
        """Give the images that fit the cell best: by the longest path, then by the exact name."""
        if not self.knows(cell):
            return []
        parts = _parts(cell)
        key = _key((*map(clean_name, table_folder), *parts))
        endings = (key[start:] for start in range(len(key)))
        matches = next(self._by_ending[end] for end in endings if end in self._by_ending)
        if len(matches) < 2:
            return matches
        names = ((image, clean_name(image[-1])) for image in matches)
        return [image for image, name in names if parts[-1] in (name, _stem(name))] or matches


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\d+(\.0)?", cell))


def _parts(cell: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", cell) if part != ".") or (cell,)


def _stem(name: str) -> str:
    return os.path.splitext(name)[0] if images.has_image_suffix(name) else name


def _key(parts: Parts) -> Parts:
    """Drop what a table may spell differently: letter case, the suffix, and a number's zeros."""
    stem = _stem(unicodedata.normalize("NFKC", parts[-1]))
    if is_number(stem):
        stem = stem.removesuffix(".0").lstrip("0") or "0"
    return tuple(part.casefold() for part in (*parts[:-1], stem))
