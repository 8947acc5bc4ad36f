"""An example's surroundings: its empty folder, its variables, and what it leaves there."""

import os
import re
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from fwguide.base import machine
from fwguide.child import messages
from fwguide.child.messages import Failure, Reply, Request, RunRequest
from fwguide.frameworks import FRAMEWORKS
from fwguide.running import process
from fwguide.topics.catalog import Script


@dataclass(frozen=True)
class Scratch:
    root: Path
    work: Path  # the process starts here, beside nothing but its script and its inputs
    env: dict[str, str]
    python: str

    def place(self, script: Script) -> Path:
        (self.work / script.filename).write_text(script.source, "utf-8")
        return self.work / script.filename

    def ask(self, request: Request, timeout: float, stop: Event) -> Reply:
        """Have a fresh process answer a request."""
        messages.write(request, self.root / "request.json")
        command = [self.python, "-P", "-m", "fwguide.child", str(self.root / "request.json")]
        if isinstance(request, RunRequest) and request.isolated:
            command = [*machine.UNSHARE, *command]
        fault = process.supervise(command, self.work, self.env, self.root, timeout, stop)
        try:
            reply: Reply = messages.read(self.root / "reply.json")
        except (OSError, ValueError):
            reply = Failure(fault or "ended its process before its values could be read")
        if isinstance(reply, Failure):
            return replace(reply, log=self.log())
        return Failure(fault, self.log()) if fault else reply

    def stdout(self) -> bytes:
        return (self.root / "stdout").read_bytes()

    def stderr(self) -> bytes:
        return (self.root / "stderr").read_bytes()

    def log(self) -> str:
        return self.text(self.stderr()[-3000:])

    def text(self, raw: bytes) -> str:
        """Output without colours or the paths of this machine."""
        shown = raw.decode("utf-8", "replace").replace(f"{self.work}{os.sep}", "")
        shown = shown.replace(str(self.work), ".").replace("\r\n", "\n")
        shown = re.sub(r"\x1b\[[\d;]*m", "", shown)  # colours
        return shown.replace(sysconfig.get_path("purelib"), "site-packages")


@contextmanager
def fresh(
    env: dict[str, str], timed: bool, gpu: bool, python: str = sys.executable
) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="fwguide-", ignore_cleanup_errors=True) as temporary:
        root = Path(temporary).resolve()
        (root / "work").mkdir()
        yield Scratch(root, root / "work", _environment(root, timed, gpu) | env, python)


def _environment(scratch: Path, timed: bool, gpu: bool) -> dict[str, str]:
    env = os.environ | {
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "NO_COLOR": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    for framework in FRAMEWORKS.values():  # all of them, since a script may import several
        env |= framework.environment(scratch, gpu)
    if not timed:
        env["OMP_NUM_THREADS"] = "1"  # untimed jobs run one per core
        # Linux's allocator keeps what it has, in large pages, and so faults far less often.
        env["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000"
    return env


def hidden(script: Script, packages: Iterable[str] = ()) -> list[str]:
    """Optional libraries that a reader who installs only the script's packages would not have."""
    needed = machine.versions([*script.packages, *packages], recursive=True)
    pairs = {pair for f in FRAMEWORKS.values() if f.package in needed for pair in f.optional}
    return [module for module, name in pairs if name not in needed and module not in script.source]
