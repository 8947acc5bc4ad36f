"""End a set of processes when their parent is gone, even if the parent was killed.

A suspended process cannot notice that by itself, so a separate guardian process watches the parent.
"""

import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from fwguide.running import process

_TAG = "FWGUIDE_GUARDED"


@contextmanager
def guard() -> Iterator[dict[str, str]]:
    """Start a guardian, and yield the environment variables that mark a process as guarded.

    Every process that has these variables ends when the `with` block or this process ends.
    """
    tag = uuid.uuid4().hex
    command = [sys.executable, "-P", "-m", __name__, tag]
    # The guardian has a separate session, so that a signal to our process group does not end it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield {_TAG: tag}


if __name__ == "__main__":
    sys.stdin.read()  # this returns when the parent's end of the pipe closes
    process.end_tagged(_TAG, sys.argv[1])
