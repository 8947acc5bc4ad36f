"""A CSV file as a spreadsheet saves it or a person types it."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bs4 import UnicodeDammit

from fwguide.base.errors import InputError

MAX_BYTES = 200_000_000
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")


@dataclass(frozen=True)
class Sheet:
    text: str
    separator: str
    rows: dict[int, list[str]]  # trimmed, by the line on which each ends, without the empty ones


def read_text(path: Path) -> str:
    """Read a file in UTF-8, in UTF-16 with a byte-order mark, or in Windows-1252."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    # A byte-order mark decides if there is one. Otherwise the first encoding that is valid does.
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    damaged = decoded.contains_replacement_characters or "\0" in text
    if text and (damaged or decoded.original_encoding not in _ENCODINGS):
        raise InputError(f"{path} is in an unknown encoding; save it as CSV in UTF-8")
    return text


def read(path: Path, separators: str = ",;\t|") -> Sheet:
    """Read a table, whose cells are divided by whichever of `separators` fits its rows best."""
    text = read_text(path)
    separator = max(separators, key=lambda mark: _regular_cells(text[: 2**16], mark))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[reader.line_num] = cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}; is a closing quote missing?"
        ) from error
    return Sheet(text, separator, rows)


def _regular_cells(text: str, separator: str) -> int:
    """How many cells this separator gives in the largest set of rows that are equally wide."""
    widths = Counter(map(len, csv.reader(io.StringIO(text, newline=""), delimiter=separator)))
    return max((width * count for width, count in widths.items() if width > 1), default=0)


def heading(cell: str) -> str:
    """One spelling for a column's name."""
    return "_".join(cell.casefold().replace("-", " ").split())
