"""Decide which image a row means when its name fits several, or stop and name the folders.

An image is ruled out only because it is known to belong elsewhere: to another split, to another
folder's own table, or to a folder that other rows name. Being near the table counts for nothing,
since masks are often kept beside the lists of images.
"""

import os
import shlex
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from fwguide.base.errors import InputError
from fwguide.datasets import lookup
from fwguide.datasets.listing import Parts, clean_name, shown
from fwguide.datasets.splits import UNMARKED, Split
from fwguide.datasets.table_file import Table
from fwguide.datasets.words import role


class AmbiguousNameError(InputError):
    """A row fits several images. The message already says how to go on."""


@dataclass(frozen=True)
class Place:
    """Where a table lies."""

    folder: Parts
    peers: frozenset[Parts]  # the folders that hold a table with the same file name


@dataclass(frozen=True)
class Namesakes:
    """Settles the names in one column of a table."""

    table: Table
    heading: str
    place: Place

    def choose(self, matches: list[Parts], line: int, split: Split) -> Parts:
        """Give the one image among `matches` that the row on this line means."""
        cell = self.table.columns[self.heading][line]
        matches = _keep(matches, self.place.folder, self._table_folder)
        depth = len(_common_start([image[:-1] for image in matches]))
        matches = _keep(matches, split.role, lambda image: _first(list(map(role, image[depth:-1]))))
        for heading, values in self._other_values.items():

            def named_folder(image: Parts, values: set[str] = values) -> Hashable:
                names = (clean_name(name).casefold() for name in image[depth:-1])
                return next((name for name in names if name in values), None)

            matches = _keep(matches, self.table.columns[heading][line].casefold(), named_folder)
        matches = lookup.spelt_as(cell, matches)
        if len(matches) == 1:
            return matches[0]
        first, second = matches[:2]
        patterns = (self._pattern(first, second), self._pattern(second, first))
        flags = " or ".join(f"--exclude {shlex.quote(p)}" for p in dict.fromkeys(patterns) if p)
        message = (
            f"{self.table.name}, line {line}: {cell!r} could be {shown(first)} or {shown(second)}. "
            "Give each image's path in the table"
        )
        if flags:
            message += f", or leave out the files that it does not mean, with {flags}"
        # Going on without a table of splits would train on the test images, so it is not offered.
        raise (InputError if split == UNMARKED else AmbiguousNameError)(message)

    @cached_property
    def _other_values(self) -> dict[str, set[str]]:
        return {
            heading: {cell.casefold() for cell in cells.values()}
            for heading, cells in self.table.columns.items()
            if heading != self.heading
        }

    def _table_folder(self, image: Parts) -> Parts | None:
        folder = image[: len(self.place.folder)]
        return folder if folder in self.place.peers else None

    def _pattern(self, image: Parts, other: Parts) -> str:
        """Give a pattern that leaves out `image` and its like, but not `other` or the table."""
        folder, other_folder = image[:-1], other[:-1]
        suffix = os.path.splitext(image[-1])[1]
        if folder == other_folder:
            return "" if other[-1].endswith(suffix) else shown((*folder, f"*{suffix}"))
        start = len(_common_start([folder, other_folder]))
        end = len(folder) - len(_common_start([folder[start:][::-1], other_folder[start:][::-1]]))
        if start == end:
            return ""  # the folder also holds the other image
        if self.place.folder[:end] == folder[:end]:
            return shown((*folder[:end], f"*{suffix}"))
        return shown(("*", *folder[start:end]) if start else folder[:end])


def _keep(
    matches: list[Parts], wanted: Hashable, owner: Callable[[Parts], Hashable]
) -> list[Parts]:
    """Drop the images that have another owner, provided that some image has the wanted one."""
    owners = {image: owner(image) for image in matches}
    if wanted is None or wanted not in owners.values():
        return matches
    return [image for image in matches if owners[image] in (wanted, None)]


def _first(values: list[Hashable]) -> Hashable:
    return next((value for value in values if value is not None), None)


def _common_start(paths: list[Parts]) -> Parts:
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))
    return tuple(names[0] for names in levels)
