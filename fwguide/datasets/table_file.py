"""Read one file as a table whose rows name images: find its header and its image column."""

import json
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from fwguide.base import sheets
from fwguide.base.errors import InputError
from fwguide.datasets import images, listing
from fwguide.datasets.lookup import ImageIndex, is_number

Rows = dict[int, list[str]]  # by line
Column = dict[int, str]  # the cells, by line


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, Column]  # by heading, with only the rows that name an image
    image_columns: list[str]  # the headings of the columns that could name the images
    unmatched_rows: int


def heading(text: str) -> str:
    """Give one spelling for a column's name, whether it comes from a file or from a flag."""
    return sheets.heading(unicodedata.normalize("NFC", text))


def find_column(table: Table, name: str) -> str | None:
    """Give the heading that a flag means. A column without a heading is called by its number."""
    return next((h for h in (heading(name), f"column_{name}") if h in table.columns), None)


def read(path: Path, name: str, index: ImageIndex) -> Table | None:
    """Read a table, or return None if the file does not name the images."""
    suffix = path.suffix.lower()
    if suffix in listing.UNREAD_SUFFIXES:
        raise InputError(f"{name} may hold labels in a format that is not read; save it as CSV")
    if suffix == ".json":
        strings = set(re.findall(r'"([^"]*)"', sheets.read_text(path)))
        if sum(1 for text in strings if index.knows(text) and not is_number(text)) > 1:
            raise InputError(
                f"{name} names the images in a format that is not read; save it as CSV"
            )
        return None
    if suffix == ".jsonl":
        return _table(name, _json_lines(path, name), index)
    if suffix != ".txt":
        return _table(name, sheets.read(path).rows, index)
    try:
        readings = [sheets.read(path).rows, sheets.read(path, separators=" ").rows]
    except InputError:
        return None  # such as a licence or a log
    # Prose may mention an image or two. In a list, most rows name one.
    tables = (_table(name, rows, index) for rows in readings if _is_regular(rows))
    return next(filter(None, tables), None)


def _is_regular(rows: Rows) -> bool:
    """Tell a list, whose rows are equally wide apart from a few comments, from prose."""
    widths = [len(row) for row in rows.values()]
    return any(widths.count(width) >= 0.75 * len(widths) for width in set(widths))


def _json_lines(path: Path, name: str) -> Rows:
    records = {}
    for line, text in enumerate(sheets.read_text(path).split("\n"), start=1):
        try:
            if text.strip():
                records[line] = dict(json.loads(text).items())
        except (ValueError, AttributeError) as error:
            raise InputError(f"{name}, line {line}, is not a JSON object") from error
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    return {0: keys} | {
        line: ["" if record.get(key) is None else str(record[key]).strip() for key in keys]
        for line, record in records.items()
    }


def _table(name: str, rows: Rows, index: ImageIndex) -> Table | None:
    rows = {n: [unicodedata.normalize("NFC", cell) for cell in row] for n, row in rows.items()}
    cells_by_position = zip_longest(*rows.values(), fillvalue="")
    named = [set(filter(index.knows, set(cells))) for cells in cells_by_position]
    most = max(map(len, named), default=0)
    positions = [position for position, cells in enumerate(named) if 2 * len(cells) > most]
    # Numbers can match by chance, so they give way to a column of names.
    positions = [p for p in positions if not all(map(is_number, named[p]))] or positions
    if most == 0 or (most == 1 and len(rows) > 2):  # one match may be chance
        return None
    listed = {
        line: row
        for line, row in rows.items()
        if any(position < len(row) and row[position] in named[position] for position in positions)
    }
    header_line = _header_line(rows, listed)
    header = [] if header_line is None else rows[header_line]
    columns: dict[str, Column] = defaultdict(dict)
    width = max(len(header), *map(len, listed.values()))
    headings = _headings(header, width)
    for line, row in listed.items():
        if header and any(row[len(header) :]):
            raise InputError(
                f"{name}, line {line}, has more cells than its header; "
                "put quotes around any cell that holds the separator"
            )
        for column, cell in zip_longest(headings, row, fillvalue=""):
            columns[column][line] = cell
    # pandas writes its row numbers under an empty heading. They are not the images' numbers.
    row_numbers = [
        p
        for p in positions
        if header and headings[p].startswith(("column_", "unnamed:")) and is_number(min(named[p]))
    ]
    image_columns = [headings[p] for p in positions if p not in row_numbers]
    rows_below_header = [line for line in rows if header_line is None or line > header_line]
    return Table(name, dict(columns), image_columns, len(rows_below_header) - len(listed))


def _header_line(rows: Rows, listed: Rows) -> int | None:
    """Find the header among the titles, and the rows for absent images, that come first."""
    first_line = min(listed)
    data_cells = {pair for row in listed.values() for pair in enumerate(row) if pair[1]}
    candidates = [
        line
        for line, row in rows.items()
        if line < first_line
        and 2 * len(row) > len(listed[first_line])
        and not data_cells.intersection(enumerate(row))
        and not any(map(images.has_image_suffix, row))
    ]
    return max(candidates, key=lambda line: (sum(1 for c in rows[line] if c), line), default=None)


def _headings(header: list[str], width: int) -> list[str]:
    """Name each column. One whose heading is empty or repeated is named by its number."""
    texts = [heading(cell) for cell in header] + [""] * (width - len(header))
    return [
        text if text and texts.count(text) == 1 else f"column_{number}"
        for number, text in enumerate(texts, start=1)
    ]
