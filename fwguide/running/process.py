"""Run one process within limits, and leave none of its descendants behind."""

import os
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event

import psutil

MAX_OUTPUT = 1_000_000  # bytes, on standard output and on standard error
_TAG = "FWGUIDE_PROCESS"


def supervise(
    command: Sequence[str],
    cwd: Path,
    env: dict[str, str],
    logs: Path,
    timeout: float,
    stop: Event,
    watch: Callable[[int], None] | None = None,
) -> str:
    """Run a command, and return why it failed, or "" if it succeeded.

    The output goes to the files `stdout` and `stderr` in the folder `logs`. Setting `stop` ends the
    process and raises KeyboardInterrupt. `watch` is called with the process ID many times a second.
    """
    tag = uuid.uuid4().hex
    stdout_file, stderr_file = logs / "stdout", logs / "stderr"
    deadline = time.monotonic() + timeout
    with stdout_file.open("wb") as stdout, stderr_file.open("wb") as stderr:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env | {_TAG: tag},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        while True:
            status = child.poll()
            if max(stdout_file.stat().st_size, stderr_file.stat().st_size) > MAX_OUTPUT:
                return f"printed more than {MAX_OUTPUT:,} bytes"
            if status is not None:
                return explain(status)
            if time.monotonic() > deadline:
                return f"timed out after {timeout:g} s"
            if watch:
                watch(child.pid)
            if stop.wait(0.05):
                raise KeyboardInterrupt
    finally:
        _end(child, tag)


def explain(status: int) -> str:
    """Describe a process's exit status, or return "" for success."""
    if status == 0:
        return ""
    if status > 0:
        return f"exited with status {status}"
    try:
        name = signal.Signals(-status).name
    except ValueError:
        name = f"signal {-status}"
    hint = " (out of memory?)" if name == "SIGKILL" else ""
    return f"was killed by {name}{hint}"


def _end(child: subprocess.Popen[bytes], tag: str) -> None:
    """Kill a process and all its descendants."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    end_tagged(_TAG, tag)  # a descendant can leave the process group, but it still has the tag


def end_tagged(variable: str, tag: str) -> None:
    """Kill every process whose environment has this value for this variable."""
    for process in psutil.process_iter():
        # On macOS, reading the environment of another user's process can raise SystemError.
        with suppress(psutil.Error, OSError, SystemError):
            if process.environ().get(variable) == tag:
                process.kill()
