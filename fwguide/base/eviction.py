"""Keep the cache from growing without limit, without removing what a running build needs.

Beside each entry `NAME` is a file `NAME.use`, which says when the entry was last used and by which
processes. A process writes that file before it locks or reads the entry. One lock per kind of entry
covers both that and removal, so an entry cannot disappear under a process that has opened it.
"""

import json
import os
import platform
import re
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil
from filelock import FileLock

DAY = 24 * 60 * 60
MAX_UNUSED_SECONDS = 30 * DAY
# Only what is named by a key is removed, in case the cache is a folder that has other files too.
_ENTRY_FILE = re.compile(r"([0-9a-f]{24})(\.(lock|partial|use))?")


@dataclass(frozen=True)
class _Use:
    slot: str
    time: float
    processes: list[tuple[str, int, float]]  # each one's host name, id and time of use

    def other_processes(self) -> list[tuple[str, int, float]]:
        """The processes, apart from this one, that may still be running."""
        return [
            (host, pid, when)
            for host, pid, when in self.processes
            if (host, pid) != _this_process() and _may_be_running(host, pid, when)
        ]

    def is_open(self) -> bool:
        """Whether any process that used the entry may still be running."""
        return any(_may_be_running(*process) for process in self.processes)


def note_use(entry: Path, slot: str) -> None:
    """Mark an entry's folder as used now, and as needed for as long as this process runs."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    with _kind_lock(entry):
        now = time.time()
        processes = [*_last_use(entry).other_processes(), (*_this_process(), now)]
        entry.with_suffix(".use").write_text(json.dumps(asdict(_Use(slot, now, processes))))


def remove_unused(newest: Path, slot: str, keep: int) -> None:
    """Remove the entries beside `newest` that are no longer needed.

    These are the entries of its slot beyond the `keep` most recently used, those that have not
    been used for a month, and whatever a failed or interrupted attempt left behind.
    """
    with _kind_lock(newest):
        matches = map(_ENTRY_FILE.fullmatch, os.listdir(newest.parent))
        entries = {newest.parent / match[1] for match in matches if match} - {newest}
        uses = {entry: _last_use(entry) for entry in entries}
        versions = [e for e, use in uses.items() if slot and use.slot == slot and e.exists()]
        versions.sort(key=lambda entry: uses[entry].time, reverse=True)
        for entry in versions[keep - 1 :]:
            if not uses[entry].other_processes():
                _remove(entry)
        for entry, use in uses.items():
            expired = time.time() - use.time > MAX_UNUSED_SECONDS
            if (expired or not entry.exists()) and not use.is_open():
                _remove(entry)


def _kind_lock(entry: Path) -> FileLock:
    return FileLock(entry.parent.with_suffix(".lock"))


def _this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _may_be_running(host: str, pid: int, last_seen: float) -> bool:
    """A process on another host or in another container cannot be seen, so it gets a day."""
    if host == platform.node():
        return psutil.pid_exists(pid)
    return time.time() - last_seen < DAY


def _last_use(entry: Path) -> _Use:
    """An entry whose `.use` file is missing or damaged counts as last used when it was written."""
    try:
        return _Use(**json.loads(entry.with_suffix(".use").read_bytes()))
    except (OSError, ValueError, TypeError):
        pass
    try:
        return _Use("", entry.stat().st_mtime, [])
    except FileNotFoundError:
        return _Use("", 0, [])


def _remove(entry: Path) -> None:
    for folder in (entry, entry.with_suffix(".partial")):
        shutil.rmtree(folder, ignore_errors=True)
    for suffix in (".lock", ".use"):
        with suppress(OSError):
            entry.with_suffix(suffix).unlink()
