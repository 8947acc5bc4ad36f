"""Read a CSV file as a spreadsheet saves it or as a person types it."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bs4 import UnicodeDammit

from fwguide.base.errors import InputError

MAX_BYTES = 200_000_000
_SAMPLE_CHARACTERS = 2**16  # The separator is chosen from this much of the text.
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")


@dataclass(frozen=True)
class Sheet:
    """A sheet holds the text of a CSV file and the rows that were read from it."""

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
    sample = text[:_SAMPLE_CHARACTERS]
    separator = max(separators, key=lambda candidate: _regular_cells(sample, candidate))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                rows[reader.line_num] = cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}; is a closing quote missing?"
        ) from error
    return Sheet(text, separator, rows)


def _regular_cells(text: str, separator: str) -> int:
    """Count the cells that this separator gives in the largest set of equally wide rows."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    rows_by_width = Counter(len(row) for row in rows if len(row) > 1)
    return max((width * count for width, count in rows_by_width.items()), default=0)


def heading(cell: str) -> str:
    """Normalise a column's name, so that `File name` and `file-name` both give `file_name`."""
    return "_".join(cell.casefold().replace("-", " ").split())
