"""The cache holds folders that are named by a key, written whole and checked when they are read."""

import glob
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

from filelock import FileLock, Timeout

from fwguide.base import eviction, paths

_RECORD = "record.json"


def key(*parts: Any) -> str:
    """Return a short hash of values that can be written as JSON."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def digest(folder: Path, pattern: str = "**/*") -> str:
    """Return a key for the names and contents of a folder's files."""
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}")
    checksums = []
    # Paths are plain strings here: for thousands of files, `Path` costs more than the hashing.
    for name in glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True):
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            checksums.append((name.replace(os.sep, "/"), checksum(path)))
    return key(sorted(checksums))


def code(*places: Path) -> list[str]:
    """Return a key for each Python file or folder of Python files.

    A folder without code raises FileNotFoundError, because its key would never change.
    """
    keys = []
    for place in places:
        if not place.is_dir():
            keys.append(checksum(place))
        elif any(place.rglob("*.py")):
            keys.append(digest(place, "**/*.py"))
        else:
            raise FileNotFoundError(f"there is no code in {place}")
    return keys


def checksum(path: Path | str, algorithm: str = "sha256") -> str:
    """Return the hash of a file's content, in hexadecimal."""
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def replace_file(path: Path, content: bytes) -> None:
    """Write a file whole, or leave it as it was."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Entry:
    """An entry is a record and its files. Hold `lock()` from the cache miss to the write.

    Entries of one `kind` that have the same `slot` are versions of one thing, such as a data set
    before and after an edit. Committing one removes the others, except for the `keep` most recently
    used (this one included) and those that another running process has opened. So entries that one
    process needs at the same time must have different slots.
    """

    def __init__(self, kind: str, name: str, slot: str = "", keep: int = 1) -> None:
        self.folder = paths.cache() / kind / name
        self.files = self.folder / "files"
        self._slot = slot
        self._keep = keep

    @contextmanager
    def lock(self, stop: Event | None = None) -> Iterator[None]:
        """Wait for the entry's lock and hold it. Setting `stop` interrupts the wait."""
        eviction.note_use(self.folder, self._slot)
        lock = FileLock(self.folder.with_suffix(".lock"))
        while not lock.is_locked:
            if stop is not None and stop.is_set():
                raise KeyboardInterrupt
            try:
                lock.acquire(timeout=0.2)
            except Timeout:
                continue
        try:
            yield
        finally:
            lock.release()

    def read(self) -> dict[str, Any] | None:
        """Return the record with the files' `digest`, or None if anything is absent or damaged."""
        if not self.folder.exists():
            return None
        eviction.note_use(self.folder, self._slot)
        try:
            record_key, record = json.loads((self.folder / _RECORD).read_text("utf-8"))
            intact = record_key == key(record) and record["digest"] == digest(self.files)
        except (OSError, ValueError, TypeError, KeyError):
            return None
        return record if intact else None

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield an empty folder for the entry's files, which is lost unless it is committed."""
        eviction.note_use(self.folder, self._slot)
        partial = self.folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        (partial / "files").mkdir(parents=True)
        try:
            yield partial / "files"
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def commit(self, draft: Path, record: dict[str, Any]) -> dict[str, Any]:
        """Make a draft and its record the entry. Return the record with the files' `digest`."""
        record = record | {"digest": digest(draft)}
        (draft.parent / _RECORD).write_text(json.dumps([key(record), record]), "utf-8")
        shutil.rmtree(self.folder, ignore_errors=True)
        draft.parent.rename(self.folder)
        self.remove_older()
        return record

    def remove_older(self) -> None:
        """Remove the entries that this one replaces, and those of its kind that are long unused."""
        eviction.note_use(self.folder, self._slot)
        eviction.remove_unused(self.folder, self._slot, self._keep)
