"""Store the results of one build of the site, and log which page reads which result.

`fwguide site` writes a file only when its content changes. Directives and notebook cells
both get results through `read`, which logs the file, and the Sphinx extension makes the
logged files dependencies of the page. That is all that marks a page out of date.
"""

import json
import os
from pathlib import Path
from typing import Any

from fwguide.base.errors import InputError
from fwguide.base.validation import restore
from fwguide.running.results import TopicResult

# Sphinx and its notebook kernels inherit these environment variables.
FOLDER = "FWGUIDE_SNAPSHOT"
LOG = "FWGUIDE_READS"
STRICT = "FWGUIDE_STRICT"

# A snapshot has a record for each topic, and these. No topic's name starts with an underscore.
BUILD = "_build"
BENCHMARKS = "_benchmarks"
TABLES = "_tables"
GAPS = "_gaps"


def active() -> bool:
    """Return whether this process is part of a build of the site."""
    return FOLDER in os.environ


def write(folder: Path, records: dict[str, Any]) -> None:
    """Make a folder hold exactly these records, without touching a file that is unchanged."""
    folder.mkdir(parents=True, exist_ok=True)
    contents = {
        folder / f"{name}.json": json.dumps(record).encode() for name, record in records.items()
    }
    for path in set(folder.iterdir()) - contents.keys():
        path.unlink()
    for path, content in contents.items():
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)


def read(name: str) -> Any:
    """Return a record, and log that the current page depends on it."""
    if not active():
        raise InputError("there are no results to show; build with `fwguide site`")
    path = Path(os.environ[FOLDER]) / f"{name}.json"
    if not path.exists():
        raise InputError(f"there is no topic {name!r}; `fwguide list` shows the topics")
    if log := os.environ.get(LOG):
        with open(log, "a", encoding="utf-8") as file:
            print(path, file=file)
    return json.loads(path.read_text("utf-8"))


def topic(name: str) -> TopicResult:
    """Return the result of a topic in this build."""
    return restore(TopicResult, read(name))
