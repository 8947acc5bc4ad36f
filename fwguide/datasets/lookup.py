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

    def find(self, cell: str) -> list[Parts]:
        """Give all the images that fit as much of the cell's path as any image does."""
        if not self.knows(cell):
            return []
        key = _key(_parts(cell))
        endings = (key[start:] for start in range(len(key)))
        return next(self._by_ending[end] for end in endings if end in self._by_ending)


def spelt_as(cell: str, matches: list[Parts]) -> list[Parts]:
    """Keep the images whose names fit the cell more exactly than the others do.

    A suffix tells `a.jpg` from `a.png` anywhere. Letter case and a number's zeros count only
    inside one folder, where they are all that tells two files apart.
    """
    name = _parts(cell)[-1]
    suffix = name.removeprefix(_stem(name)).casefold()
    matches = [image for image in matches if image[-1].casefold().endswith(suffix)] or matches
    if len({image[:-1] for image in matches}) > 1:
        return matches
    spellings = ((image, clean_name(image[-1])) for image in matches)
    return [image for image, own in spellings if name in (own, _stem(own))] or matches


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
