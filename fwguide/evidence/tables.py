"""Read the tables of figures from other sources. Every row has a source and a date."""

import csv
import io
import re
from datetime import date
from itertools import zip_longest
from pathlib import Path

from fwguide.base import cache, paths, sheets
from fwguide.base.errors import InputError
from fwguide.evidence import spelling

Row = dict[str, str]
_COMMIT = re.compile(r"([\w.-]+/[\w.-]+)@(\w+):(\S+)")
_COLUMNS = {  # the columns that the pages read, in addition to `source`
    "ecosystem": "as_of library domain frameworks status latest_tag latest_tag_date note",
    "github_stars": "as_of framework stars forks dataset",
    "jobs": "as_of period population framework listings share_pct evidence",
    "papers": "as_of series venue year framework count total share_pct share_of evidence",
    "pypi_downloads": "as_of package downloads_30d method note",
    "surveys": "as_of survey year population framework share_pct evidence",
    "timeline": "date framework event evidence ends",
}


def folder() -> Path:
    return paths.docs() / "data" / "popularity"


def read_all() -> dict[str, list[Row]]:
    return {path.stem: read(path) for path in sorted(folder().glob("[!.]*.csv"))}


def read(path: Path) -> list[Row]:
    sheet = sheets.read(path)
    first, header = _header(path, sheet)
    lines = {n: row for n, row in sheet.rows.items() if n > first and row != sheet.rows[first]}
    rows = {}
    for line, cells in lines.items():
        pairs = list(zip_longest(header, cells, fillvalue=""))
        if stray := [cell for column, cell in pairs if cell and not column]:
            raise InputError(
                f"{path}, line {line}: the value {stray[0]!r} is in a column with no heading. "
                f"If a cell contains {sheet.separator!r}, put double quotes around that cell."
            )
        rows[line] = {column: cell for column, cell in pairs if column}
    for column in filter(None, header):
        dated = column in spelling.DATES
        orders = spelling.day_orders(row[column] for row in rows.values()) if dated else []
        for line, row in rows.items():
            try:
                if column == "source" and not address(row[column]):
                    raise ValueError(
                        "the source must be a web address, or a file on GitHub "
                        "written as owner/repo@commit:path"
                    )
                if dated and (row[column] or column in ("as_of", "date")):
                    row[column] = spelling.day(row[column], orders)
                row[column] = spelling.plain(column, row[column])
            except ValueError as error:
                raise InputError(f"{path}, line {line}, column `{column}`: {error}") from error
    return list(rows.values())


def _header(path: Path, sheet: sheets.Sheet) -> tuple[int, list[str]]:
    """Return the header's line number and column names. A title may come before the header."""
    named = ((line, list(map(sheets.heading, row))) for line, row in sheet.rows.items())
    line, header = next(((n, names) for n, names in named if "source" in names), (0, []))
    usual = "date" if "date" in header else "as_of"
    for column in ["source", *_COLUMNS.get(path.stem, usual).split()]:
        if column not in header:
            raise InputError(f"{path} has no column `{column}`")
    if twice := [column for column in header if column and header.count(column) > 1]:
        raise InputError(f"{path}, line {line}: two columns have the heading `{twice[0]}`")
    return line, header


def append(path: Path, rows: list[Row]) -> None:
    """Add rows in the file's own columns and with its own separator."""
    sheet, text = sheets.read(path), io.StringIO()
    writer = csv.writer(text, delimiter=sheet.separator, lineterminator="\n")
    writer.writerows([row.get(column, "") for column in _header(path, sheet)[1]] for row in rows)
    cache.replace_file(path, (sheet.text.rstrip("\r\n") + "\n" + text.getvalue()).encode())


def address(source: str) -> str:
    if match := _COMMIT.fullmatch(source):
        repository, commit, path = match.groups()
        if "*" in path:  # many files: link the folder that holds them
            folder = path.partition("*")[0].rpartition("/")[0]
            return f"https://github.com/{repository}/tree/{commit}/{folder}"
        return f"https://github.com/{repository}/blob/{commit}/{path}"
    return source if re.fullmatch(r"https?://\S+", source) else ""


def year(text: str) -> float:
    """Convert a date to a fractional year. A bare year or month counts as its midpoint."""
    if not re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
        raise ValueError(f"the date must be YYYY, YYYY-MM or YYYY-MM-DD, not {text!r}")
    day = date.fromisoformat(text + {4: "-07-01", 7: "-15", 10: ""}[len(text)])
    return day.year + (day.timetuple().tm_yday - 1) / 366


def where(rows: list[Row], **wanted: str) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]
