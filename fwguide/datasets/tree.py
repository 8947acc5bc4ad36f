"""The classes and splits that folders give, and any reason to doubt that they are classes."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from fwguide.datasets import labels, words
from fwguide.datasets.listing import Labels, Parts, clean_name, shown, some
from fwguide.datasets.splits import Split, combine
from fwguide.datasets.words import Role, role


@dataclass(frozen=True)
class Folder:
    path: Parts
    files: list[Parts]  # the images at any depth

    @cached_property
    def children(self) -> "dict[str, Folder]":
        below, depth = defaultdict(list), len(self.path)
        for parts in (parts for parts in self.files if len(parts) > depth + 1):
            below[clean_name(parts[depth])].append(parts)
        return {name: Folder(files[0][: depth + 1], files) for name, files in sorted(below.items())}

    @property
    def nested(self) -> bool:
        """Whether most of its images are in subfolders."""
        return 2 * sum(len(child.files) for child in self.children.values()) > len(self.files)

    @cached_property
    def inner(self) -> "Folder":
        """Past the folders that only wrap one other, as an archive's do."""
        if self.nested and len(self.children) == 1:
            return next(iter(self.children.values())).inner
        return self

    @property
    def groups(self) -> "dict[str, Folder]":
        """The subfolders that its images are sorted into; none if they lie together."""
        return self.inner.children if self.inner.nested else {}

    def subfolder_names(self) -> set[str]:
        """The names of the folders inside it at any depth, apart from those of splits."""
        names = {name for parts in self.files for name in parts[len(self.path) : -1]}
        return {clean_name(name) for name in names if role(name) is None}


class Tree:
    """Reads `<class>/`, `<split>/<class>/` and `<class>/<split>/`.

    With `trusted`, the user has said that the folders are classes, even one called `test`.
    """

    def __init__(self, images: list[Parts], trusted: bool = False) -> None:
        self.top = Folder((), images).inner
        outer = self.top.children
        named_splits = [folder for name, folder in outer.items() if role(name) is not None]
        self.starts_with_splits = any(folder.groups for folder in named_splits) or (
            not trusted
            and bool(named_splits)
            and (
                len(named_splits) == len(outer)
                or any(labels.from_names(folder.files) for folder in named_splits)
            )
        )
        # The folders that hold class folders. One that is not named as a split counts as one
        # if it holds the same classes, as `entrainement/` beside `test/` does.
        self._parents = [self.top]
        if self.starts_with_splits:
            class_sets = [folder.groups.keys() for folder in named_splits if folder.groups]
            self._parents = [f for f in outer.values() if f.groups.keys() in class_sets]
        self.classes: Labels = {}
        self.splits = {parts: self._split(parts) for parts in images}
        for parent in self._parents:
            for name, folder in parent.groups.items():
                self.classes |= dict.fromkeys(folder.files, name)
                if self.starts_with_splits or trusted:
                    self.splits |= {parts: self._split(parts, folder) for parts in folder.files}

    def _split(self, image: Parts, class_folder: Folder | None = None) -> Split:
        """Give the split that the folders above an image mark. A class folder marks none."""
        top_depth = len(self.top.path)
        marks = []
        for depth, name in enumerate(image[:-1]):
            is_class = class_folder is not None and depth == len(class_folder.path) - 1
            wraps_the_splits = self.starts_with_splits and depth < top_depth
            if is_class or wraps_the_splits:
                continue
            if depth == top_depth:
                is_split = role(name) is not None or class_folder is not None
            else:
                is_split = words.is_held_out(name) or words.is_only_a_split(name)
            if is_split:
                marks.append(Split(f"{clean_name(name)}/", role(name)))
        return combine(*marks)

    def class_folders(self) -> list[list[Folder]]:
        """Give the folders that would be the classes, in one list for each split."""
        return [list(parent.groups.values()) for parent in self._parents]

    def plausible_classes(self) -> Labels:
        """Give `classes` without folders such as `images` and `test`, if two classes remain."""
        names = {
            name
            for name in set(self.classes.values())
            if not (words.is_container(name) or words.is_masks(name))
            and (self.starts_with_splits or role(name) is None)
        }
        if len(names) < 2:
            return {}
        return {image: name for image, name in self.classes.items() if name in names}

    def doubt(self) -> str:
        """Give another reasonable reading of the folders, or "" if they are plainly classes."""
        trains = [parent for parent in self._parents if self._is_training(parent)]
        if len(trains) > 1:
            return (
                f"{_list(trains)} are each named as the training split. To keep only one, leave "
                f"out the others, as in {_exclude(trains[-1])}"
            )
        return next(filter(None, map(self._doubt_among, self._parents)), "")

    def _is_training(self, parent: Folder) -> bool:
        names = parent.path[-1:] if self.starts_with_splits else parent.path
        return Role.TRAIN in map(role, names)

    def _doubt_among(self, parent: Folder) -> str:
        folders = parent.groups
        in_split = self.starts_with_splits or self._is_training(parent)
        for name, folder in folders.items():
            where, way_out = f"{shown(folder.path)}/", f"To leave it out, add {_exclude(folder)}"
            if words.is_container(name):
                return (
                    f"{where} is not named like a class. {way_out}; if a table has the classes, "
                    "add --labels FILE"
                )
            could_be_split = words.is_only_a_split(name) and words.is_held_out(name)
            if could_be_split or (role(name) is not None and not in_split):
                return f"{where} could be a split without labels. {way_out}"
            if folder.groups.keys() & folders.keys() - {name}:
                return f"{where} holds the same folders again, so it could be a copy. {way_out}"
        if in_split:
            return ""
        counts = Counter(name for f in folders.values() for name in f.subfolder_names())
        if len(shared := sorted(name for name, count in counts.items() if count > 1)) > 1:
            return (
                f"{_list(list(folders.values()))} have the same subfolders, so {some(shared)} "
                "could be the classes. If the outer folders are splits, call them train and val, "
                "or give only the one to train on"
            )
        has_flat_folder = any(not folder.groups for folder in folders.values())
        for folder in folders.values():
            where = f"{shown(folder.path)}/"
            if has_flat_folder and len(folder.groups) >= len(folders):
                return f"the subfolders of {where} could be the classes. If so, give that folder"
            if labels.from_names(folder.files):
                return f"the files in {where} are named as if by class. If so, add --labels names"
        return ""

    def classes_with_subfolders(self) -> list[str]:
        """The classes whose images are sorted further, other than into splits."""
        return sorted(
            {
                name
                for parent in self._parents
                for name, folder in parent.groups.items()
                if any(role(subfolder) is None for subfolder in folder.groups)
            }
        )


def masks_among(images: list[Parts], wrappers: Parts, accepted: Collection[str] = ()) -> str:
    """Say which of these images look like the masks of others, or return "" if none do.

    `wrappers` are the folders that hold the whole data set, and `accepted` are the names of
    folders that the user has said are classes. Neither kind is taken for a folder of masks.
    """
    stems = {os.path.splitext(parts[-1])[0] for parts in images}
    for parts in images:
        for name in filter(words.is_masks, parts[len(wrappers) : -1]):
            if clean_name(name) in accepted:
                continue
            pattern = shlex.quote(clean_name(name if name == parts[0] else f"*/{name}"))
            return f"{clean_name(name)}/ could hold masks. To leave it out, add --exclude {pattern}"
        match = re.match(r"(.+)([_-](mask|seg|segmentation))[\W_]", parts[-1], re.IGNORECASE)
        if match and match[1] in stems:
            pattern = shlex.quote(f"*{match[2]}*")
            return (
                f"{shown(parts)} could be a mask. To leave out the masks, add --exclude {pattern}"
            )
    return ""


def _list(folders: list[Folder]) -> str:
    return some(f"{shown(folder.path)}/" for folder in folders)


def _exclude(folder: Folder) -> str:
    return f"--exclude {shlex.quote(shown(folder.path))}"
