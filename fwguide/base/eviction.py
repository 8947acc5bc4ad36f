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
    """This is the content of an entry's `.use` file."""

    slot: str
    time: float
    processes: list[tuple[str, int, float]]  # each one's host name, id and time of use

    def other_processes(self) -> list[tuple[str, int, float]]:
        """Return the processes, apart from this one, that may still be running."""
        return [
            (host, pid, when)
            for host, pid, when in self.processes
            if (host, pid) != _this_process() and _may_be_running(host, pid, when)
        ]

    def is_open(self) -> bool:
        """Return whether any process that used the entry may still be running."""
        return any(_may_be_running(*process) for process in self.processes)


def note_use(entry: Path, slot: str) -> None:
    """Mark an entry's folder as used now, and as needed for as long as this process runs."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    with _kind_lock(entry):
        now = time.time()
        host, pid = _this_process()
        use = _Use(slot, now, processes=[*_last_use(entry).other_processes(), (host, pid, now)])
        entry.with_suffix(".use").write_text(json.dumps(asdict(use)))


def remove_unused(newest: Path, slot: str, keep: int) -> None:
    """Remove the entries beside `newest` that are no longer needed.

    These are the entries of its slot beyond the `keep` most recently used, those that have not
    been used for a month, and whatever a failed or interrupted attempt left behind.
    """
    with _kind_lock(newest):
        uses = {entry: _last_use(entry) for entry in _entries_in(newest.parent) - {newest}}
        if slot:
            versions = [entry for entry, use in uses.items() if use.slot == slot and entry.exists()]
            versions.sort(key=lambda entry: uses[entry].time, reverse=True)
            for entry in versions[keep - 1 :]:  # `newest` is one of those that are kept.
                if not uses[entry].other_processes():
                    _remove(entry)
        for entry, use in uses.items():
            expired = time.time() - use.time > MAX_UNUSED_SECONDS
            unfinished = not entry.exists()
            if (expired or unfinished) and not use.is_open():
                _remove(entry)


def _entries_in(folder: Path) -> set[Path]:
    """Return the path of every entry that has a file in the folder, even if only its lock."""
    matches = (_ENTRY_FILE.fullmatch(name) for name in os.listdir(folder))
    return {folder / match[1] for match in matches if match}


def _kind_lock(entry: Path) -> FileLock:
    """Return the lock that all entries of this entry's kind share."""
    return FileLock(entry.parent.with_suffix(".lock"))


def _this_process() -> tuple[str, int]:
    """Return the host name and the id of this process."""
    return platform.node(), os.getpid()


def _may_be_running(host: str, pid: int, last_seen: float) -> bool:
    """Return whether a process may be alive. One on another host is presumed alive for a day."""
    if host == platform.node():
        return psutil.pid_exists(pid)
    return time.time() - last_seen < DAY


def _last_use(entry: Path) -> _Use:
    """Read an entry's `.use` file. If it is missing or damaged, use the time of the last write."""
    with suppress(OSError, ValueError, TypeError):
        return _Use(**json.loads(entry.with_suffix(".use").read_bytes()))
    try:
        last_written = entry.stat().st_mtime
    except FileNotFoundError:
        last_written = 0
    return _Use(slot="", time=last_written, processes=[])


def _remove(entry: Path) -> None:
    for folder in (entry, entry.with_suffix(".partial")):
        shutil.rmtree(folder, ignore_errors=True)
    for suffix in (".lock", ".use"):
        with suppress(OSError):
            entry.with_suffix(suffix).unlink()
