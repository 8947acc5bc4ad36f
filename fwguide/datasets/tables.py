"""All the tables in a folder together: the split of each image, and the column of classes."""

import os
import re
import shlex
from collections import defaultdict
from pathlib import Path

from fwguide.base.errors import InputError
from fwguide.datasets import labels, table_columns, table_file
from fwguide.datasets.choices import FILE_NAMES, FOLDERS, NO_COLUMN, Choices
from fwguide.datasets.listing import Labels, Listing, Parts, clean_name, shown, some
from fwguide.datasets.lookup import ImageIndex
from fwguide.datasets.namesakes import AmbiguousNameError, Place
from fwguide.datasets.splits import UNMARKED, Split, combine
from fwguide.datasets.table_columns import LABEL_HEADINGS, Source
from fwguide.datasets.words import is_held_out, role

_MOST_TABLES = 3  # whose columns one message lists


class Tables:
    """The tables that name a folder's images.

    Any of them may mark splits. If `--labels` is given, only its tables may give classes.
    `wrappers` are the folders that hold all the images, whose names mark no table as a split.
    """

    def __init__(self, root: Path, files: Listing, wrappers: Parts, choices: Choices) -> None:
        self.notes: list[str] = []
        self.unused_files: list[Parts] = []  # those that turned out not to name the images
        self._root, self._wrappers, self._choices = root, wrappers, choices
        self._sources: list[Source] = []
        self._label_sources: list[Source] = []
        self._unused_tables: list[str] = []
        self._label_headings: dict[str, str] = {}  # by the table's name, once they are used
        self._folders_by_name: dict[str, set[Parts]] = defaultdict(set)
        for parts in files.tables:
            self._folders_by_name[parts[-1]].add(parts[:-1])
        chosen = [_locate(root, name) for name in choices.label_tables]
        self._index = ImageIndex(files.images if chosen or files.tables else [])
        for path in dict.fromkeys(chosen):
            self._add(path, is_chosen=True)
        image_stems = {os.path.splitext(parts[-1])[0] for parts in files.images}
        for parts in files.tables:
            path, name = root.joinpath(*parts), shown(parts)
            if path in chosen:
                continue
            if "submission" in path.name.casefold():
                self.notes.append(f"{name} is not used: a submission's labels are placeholders")
            elif path.suffix in (".txt", ".json") and path.stem in image_stems:
                self.unused_files.append(parts)  # it describes one image
            else:
                try:
                    self._add(path, is_chosen=False)
                except AmbiguousNameError:
                    raise
                except InputError as error:
                    way_out = f"To go on without that file, add --exclude {shlex.quote(name)}"
                    raise InputError(f"{error}. {way_out}") from error
        self._check_flags()

    def _add(self, path: Path, is_chosen: bool) -> None:
        """Read a file, and keep it if it gives classes or splits."""
        is_inside = path.is_relative_to(self._root)
        parts = path.relative_to(self._root).parts if is_inside else (path.name,)
        name = shown(parts) if is_inside else clean_name(str(path))
        gives_labels = is_chosen or not self._choices.labels
        is_named_for_splits = bool(re.search("split|partition", path.name, re.IGNORECASE))
        try:
            table = table_file.read(path, name, self._index)
        except InputError as error:
            if gives_labels or is_named_for_splits or is_held_out(path.name):
                raise
            self.notes.append(f"{name} is not used: {error}")
            return
        if table is None and (is_chosen or is_named_for_splits):
            raise InputError(f"no column of {name} names the images in {self._root}")
        if table is None:
            self.unused_files.append(parts)
            return
        split = self._split_of_path(parts, name)
        place = Place(parts[:-1], frozenset(self._folders_by_name[parts[-1]]))
        source = table_columns.interpret(
            table, place, split, self._index, self._choices, gives_labels
        )
        if source is None:
            self._unused_tables.append(name)
            return
        self._sources.append(source)
        if gives_labels:
            self._label_sources.append(source)

    def _split_of_path(self, parts: Parts, name: str) -> Split:
        """Give the split that a table's own path marks, as test.csv and test/metadata.csv do."""
        marks = [Split(name, role(parts[-1]))]
        for depth, folder in enumerate(parts[:-1], start=1):
            if parts[:depth] != self._wrappers[:depth]:
                marks.append(Split(f"{clean_name(folder)}/", role(folder)))
        return combine(*(mark for mark in marks if mark.role is not None))

    def _check_flags(self) -> None:
        choices = self._choices
        flags = {"--image-column": choices.image_column, "--label-column": choices.label_column}
        if choices.split_column != NO_COLUMN:
            flags["--split-column"] = choices.split_column
        tables = [source.table for source in self._sources]
        for flag, name in flags.items():
            if name is not None and not any(table_file.find_column(t, name) for t in tables):
                columns = "; ".join(f"{t.name} has {', '.join(t.columns)}" for t in tables[:5])
                raise InputError(
                    f"{flag} {name!r} is not a column: {columns or 'no table names the images'}"
                )

    def splits(self) -> dict[Parts, Split]:
        """Give the split of each image that a table marks."""
        splits: dict[Parts, Split] = {}
        for source in self._sources:
            for line, image in source.images.items():
                split = source.splits[line]
                if split == UNMARKED:
                    continue
                earlier = splits.setdefault(image, split)
                if earlier.role != split.role:
                    raise InputError(
                        f"{shown(image)} is in two splits: {earlier.name} and {split.name} "
                        f"({source.table.name}, line {line}). Correct the table, or leave it out "
                        "with --exclude PATH"
                    )
        return splits

    def label_column(self, from_folders: Labels) -> str | None:
        """Give the heading of the column of classes, or None if no column could hold them.

        `from_folders` are the classes that the folders give. They only inform the message.
        """
        if self._choices.label_column is not None:
            return self._choices.label_column
        values: dict[str, list[str]] = defaultdict(list)
        for source in self._label_sources:
            for heading, cells in source.other_columns.items():
                values[heading] += [labels.identity(cell) for cell in cells.values() if cell]
        repeating = [h for h, cells in values.items() if len(set(cells)) < len(cells)]
        headings = [h for h in repeating if h in LABEL_HEADINGS]
        headings = headings or [h for h in repeating if len(set(values[h])) > 1]
        if len(headings) > 1:
            advice = self.advice(from_folders)
            lead = f"{advice}. Otherwise, choose" if advice else "Choose"
            raise InputError(
                f"several columns could be the class: {self._options(headings, from_folders)}. "
                f"{lead} a column with --label-column NAME, and a table with --labels FILE. If "
                "the folders or the files' names give the classes, add "
                f"--labels {FOLDERS} or --labels {FILE_NAMES}"
            )
        if not headings and self._choices.label_tables:
            raise InputError(
                f"no column of {some(self._choices.label_tables)} has values that repeat, as "
                "classes do. Name the column with --label-column NAME"
            )
        return headings[0] if headings else None

    def _options(self, headings: list[str], from_folders: Labels) -> str:
        """List these columns table by table, starting with the tables that name class folders."""
        options = []
        for source in sorted(
            self._label_sources, key=lambda s: not _folder_column(s, from_folders)
        ):
            columns = some(
                f"`{heading}` ({count:,} values)"
                for heading, cells in source.other_columns.items()
                if heading in headings and (count := len(set(filter(None, cells.values())))) > 1
            )
            if columns:
                options.append(f"{source.table.name} has {columns}")
        if len(options) > _MOST_TABLES:
            options[_MOST_TABLES:] = [f"{len(options):,} tables in all have such columns"]
        return "; ".join(options) or some(f"`{heading}`" for heading in headings)

    def advice(self, from_folders: Labels) -> str:
        """Give the flags for a column that holds the class folders' names, or "" if none does."""
        columns = {s.table.name: _folder_column(s, from_folders) for s in self._sources}
        heading = next(filter(None, columns.values()), None)
        if heading is None:
            return ""
        names = [name for name in columns if columns[name] == heading]
        flags = " ".join(f"--labels {shlex.quote(name)}" for name in names)
        return (
            f"The column `{heading}` of {some(names)} holds the names of the class folders. "
            f"To use it, give {flags} --label-column {shlex.quote(heading)}"
        )

    def names(self, headings: list[str]) -> str:
        """Name the tables that have any of these columns."""
        return some(
            source.table.name
            for source in self._label_sources
            if any(self._heading(source, heading) for heading in headings)
        )

    def _heading(self, source: Source, column: str) -> str | None:
        heading = table_file.find_column(source.table, column) or column
        return heading if heading in source.other_columns else None

    def labels(self, column: str) -> Labels:
        """Give the class of each image that has a value in this column of any table."""
        image_labels: Labels = {}
        for source in self._label_sources:
            if (heading := self._heading(source, column)) is None:
                continue
            self._label_headings[source.table.name] = heading
            for line, image in source.images.items():
                where = f"{source.table.name}, line {line}"
                label = " ".join(source.other_columns[heading][line].split())
                if label == "NA":
                    raise InputError(
                        f"{where}: NA could be a class or a missing value; "
                        "empty the cell, or give the class a longer name"
                    )
                if labels.is_missing(label):
                    continue
                earlier = image_labels.setdefault(image, label)
                if labels.identity(earlier) != labels.identity(label):
                    raise InputError(
                        f"{where}: {shown(image)} has two different values of `{heading}`, "
                        f"{earlier!r} and {label!r}. An image can have only one class. If they "
                        "come from two tables, choose one with --labels FILE"
                    )
        if not image_labels:
            raise InputError(f"no image gets a class from the column `{column}`")
        return labels.as_classes(image_labels, self.notes)

    def passed_over(self) -> list[str]:
        """Name the files that were looked at as tables, for when none of them gave classes."""
        tables = [source.table.name for source in self._sources] + self._unused_tables
        return tables + [shown(parts) for parts in self.unused_files]

    def report(self, classes: Labels) -> list[dict[str, str | None]]:
        """Describe the tables that gave these images classes or splits, and note the others."""
        used, unused = [], list(self._unused_tables)
        for source in self._sources:
            table = source.table
            label_column = self._label_headings.get(table.name)
            marks_splits = source.split_column or role(Path(table.name).name) is not None
            names_labelled_images = any(image in classes for image in source.images.values())
            if not (names_labelled_images and (label_column or marks_splits)):
                unused.append(table.name)
                continue
            used.append(
                {
                    "file": table.name,
                    "image_column": source.image_column,
                    "label_column": label_column,
                    "split_column": source.split_column,
                }
            )
            if unmatched := table.unmatched_rows + len(source.splits) - len(source.images):
                self.notes.append(f"rows of {table.name} that name no image: {unmatched:,}")
        if unused:
            self.notes.append(f"tables that name the images and are not used: {some(unused)}")
        return used


def _folder_column(source: Source, from_folders: Labels) -> str | None:
    """Find a column whose values are names of class folders, and contradict no image's folder."""
    folder_names = set(from_folders.values())
    for heading, cells in source.other_columns.items():
        values = {cells[line] for line in source.images}
        agrees = (
            from_folders.get(i, cells[line]) == cells[line] for line, i in source.images.items()
        )
        if len(values) > 1 and values <= folder_names and all(agrees):
            return heading
    return None


def _locate(root: Path, name: str) -> Path:
    """Find the file of a `--labels` flag, from the working directory or inside the folder."""
    for path in (Path(os.path.expanduser(name)), root / name):
        if path.is_file():
            return path.parent.resolve() / path.name
    raise InputError(
        f"--labels {name!r} is not a file, here or in {root}; give a table, "
        f"`{FOLDERS}` or `{FILE_NAMES}`"
    )
