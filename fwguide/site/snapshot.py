"""The results of one site build, on disk, and the record of which page read which.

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

FOLDER = "FWGUIDE_SNAPSHOT"  # variables that Sphinx and its notebook kernels inherit
LOG = "FWGUIDE_READS"
STRICT = "FWGUIDE_STRICT"
# Its other records, beside one for each topic. No topic starts with an underscore.
BUILD, BENCHMARKS, TABLES, GAPS = "_build", "_benchmarks", "_tables", "_gaps"


def active() -> bool:
    return FOLDER in os.environ


def write(folder: Path, records: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    wanted = {folder / f"{name}.json": json.dumps(r).encode() for name, r in records.items()}
    for path in set(folder.iterdir()) - wanted.keys():
        path.unlink()
    for path, content in wanted.items():
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)


def read(name: str) -> Any:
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
    return restore(TopicResult, read(name))
