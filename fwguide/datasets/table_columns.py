"""What a table's columns say about each image: its split, and the labels that it could have."""

import re
from dataclasses import dataclass

from fwguide.base.errors import InputError
from fwguide.datasets import labels, words
from fwguide.datasets.choices import NO_COLUMN, Choices
from fwguide.datasets.listing import Parts, some
from fwguide.datasets.lookup import ImageIndex
from fwguide.datasets.namesakes import Namesakes, Place
from fwguide.datasets.splits import UNMARKED, Split
from fwguide.datasets.table_file import Column, Table, find_column
from fwguide.datasets.words import Role, role

LABEL_HEADINGS = ("label", "labels")  # a column with such a name needs no flag
_MOST_SPLITS = 5  # in a column that only its values mark as the split
_SPLIT_HEADINGS = re.compile(r"(.*_)?(split|partition)|set|subset")
_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no"}


@dataclass(frozen=True)
class Source:
    """A table whose rows have been matched with the images."""

    table: Table
    image_column: str
    split_column: str | None
    images: dict[int, Parts]  # by line
    splits: dict[int, Split]  # by line
    other_columns: dict[str, Column]  # those that could hold the classes


def interpret(
    table: Table,
    place: Place,
    table_split: Split,
    index: ImageIndex,
    choices: Choices,
    gives_labels: bool,
) -> Source | None:
    """Match the rows with images, or return None if the table can give no class and no split.

    `place` is where the table lies, and `table_split` is the split that its own path marks.
    `gives_labels` is false if `--labels` names another source of the classes.
    """
    chosen_image_column = find_column(table, choices.image_column or "")
    chosen_label_column = find_column(table, choices.label_column or "")
    image_columns = [chosen_image_column] if chosen_image_column else table.image_columns
    image_columns = [heading for heading in image_columns if heading != chosen_label_column]
    taken = [*image_columns, chosen_label_column, *LABEL_HEADINGS]
    split_column = _split_column(table, choices.split_column, taken)
    other_columns = {
        heading: cells
        for heading, cells in table.columns.items()
        if heading not in (*image_columns[:1], split_column) and any(cells.values())
    }
    could_label = (
        choices.label_tables
        or chosen_image_column
        or chosen_label_column
        or any(heading in LABEL_HEADINGS or _repeats(c) for heading, c in other_columns.items())
    )
    if not ((gives_labels and could_label) or split_column or table_split != UNMARKED):
        return None
    splits = dict.fromkeys(next(iter(table.columns.values())), table_split)
    if split_column:
        splits |= _splits(split_column, table.columns[split_column])

    readings = [_images(table, heading, place, splits, index) for heading in image_columns]
    if not readings or any(reading != readings[0] for reading in readings):
        options = _quoted(image_columns or list(table.columns))
        raise InputError(
            f"it is unclear which column of {table.name} names the images: {options}. "
            "Choose one with --image-column NAME"
        )
    if not readings[0]:
        raise InputError(f"the column `{image_columns[0]}` of {table.name} names no image")
    other_columns = _join_one_hot(other_columns, choices.label_column)
    return Source(table, image_columns[0], split_column, readings[0], splits, other_columns)


def _repeats(cells: Column) -> bool:
    return len(set(cells.values())) < len(cells)


def _split_column(table: Table, chosen: str | None, taken: list[str | None]) -> str | None:
    if chosen == NO_COLUMN:
        return None
    if chosen and (heading := find_column(table, chosen)):
        return heading
    headings = [h for h, cells in table.columns.items() if h not in taken and _is_split(h, cells)]
    if len(headings) > 1:
        raise InputError(
            f"{table.name} has several columns that could be the split: {_quoted(headings)}. "
            "Choose one with --split-column NAME"
        )
    return headings[0] if headings else None


def _is_split(heading: str, cells: Column) -> bool:
    values = set(filter(None, cells.values()))
    if values and (_SPLIT_HEADINGS.fullmatch(heading) or _is_flag(heading, values)):
        return True
    if not 0 < len(values) <= _MOST_SPLITS:
        return False
    roles = set(map(role, values))
    return None not in roles or (Role.TRAIN in roles and any(map(words.is_held_out, values)))


def _is_flag(heading: str, values: set[str]) -> bool:
    """Say whether a column is like `is_valid`, with yes or no in each row."""
    is_named_so = words.is_only_a_split(re.sub("^i[sn]_|_(image|set)$", "", heading))
    return is_named_so and set(map(labels.identity, values)) <= _YES | _NO


def _splits(heading: str, cells: Column) -> dict[int, Split]:
    values = set(filter(None, cells.values()))
    roles = {value: role(value) for value in values}
    if _is_flag(heading, values):
        opposite = Role.TEST if role(heading) == Role.TRAIN else Role.TRAIN
        roles = {v: role(heading) if labels.identity(v) in _YES else opposite for v in values}
    splits = {value: Split(f"`{heading}` = {value}", roles[value]) for value in values}
    return {line: splits[cell] for line, cell in cells.items() if cell}


def _images(
    table: Table, heading: str, place: Place, splits: dict[int, Split], index: ImageIndex
) -> dict[int, Parts]:
    """Give the image that each row names in this column."""
    images = {}
    namesakes = Namesakes(table, heading, place)
    for line, cell in table.columns[heading].items():
        matches = index.find(cell)
        if len(matches) > 1:
            images[line] = namesakes.choose(matches, line, splits[line])
        elif matches:
            images[line] = matches[0]
    return images


def _join_one_hot(columns: dict[str, Column], chosen: str | None) -> dict[str, Column]:
    """Replace columns of 0 and 1 that have exactly one 1 in each row by a column of headings."""
    binary = {
        heading: {line for line, cell in cells.items() if labels.identity(cell) == "1"}
        for heading, cells in columns.items()
        if set(map(labels.identity, set(cells.values()))) <= {"0", "1"}
    }
    marked = sorted(line for lines in binary.values() for line in lines)
    if len(binary) < 2 or marked != sorted(next(iter(columns.values()))):
        return columns
    joined = {line: heading for heading, lines in binary.items() for line in lines}
    kept = columns if chosen else {h: cells for h, cells in columns.items() if h not in binary}
    return kept | {"one_hot": joined}


def _quoted(headings: list[str]) -> str:
    return some(f"`{heading}`" for heading in headings)
