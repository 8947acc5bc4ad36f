"""Execute one script as `__main__`, then reply with the values that were asked for."""

import ast
import gc
import json
import os
import signal
import sys
import threading
import time
import traceback
import types
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from fwguide.child.values import plain


def execute(
    script: Path, marks: list[tuple[int, int]], reads: list[str], ends: dict[str, int]
) -> dict[str, Any]:
    """Run a script, noting how much it has printed after each top-level statement.

    A name to be read as `region.name` is taken away where its region ends, so that a later
    region cannot pass on an earlier one's value.
    """
    taken: dict[str, Any] = {}

    def mark(line: int, following: int) -> None:
        marks.append((line, os.fstat(1).st_size))
        for region, _, name in (read.partition(".") for read in reads):
            if name in vars(module) and line < ends.get(region, 0) <= following:
                taken[f"{region}.{name}"] = vars(module).pop(name)

    tree = ast.parse(script.read_text("utf-8"), str(script))
    body: list[ast.stmt] = []
    for node, following in zip(tree.body, [*tree.body[1:], None], strict=False):
        body.append(node)
        if getattr(following, "module", "") != "__future__":
            next_line = following.lineno if following else sys.maxsize
            call = ast.parse(f"__mark__({node.lineno}, {next_line})").body[0]
            body.append(ast.increment_lineno(call, node.lineno - 1))
    tree.body = body
    module = types.ModuleType("__main__")
    vars(module).update(__file__=str(script), __mark__=mark)
    sys.modules["__main__"] = module
    try:
        exec(compile(tree, str(script), "exec"), vars(module))
    except SystemExit as stop:
        if stop.code:
            raise
    return vars(module) | taken


def watch_deprecations(script: Path, found: list[str]) -> None:
    """Collect the deprecation warnings that are addressed to the script itself."""
    show = warnings.showwarning

    def record(message: Any, category: type[Warning], filename: str, *rest: Any) -> None:
        if filename == str(script) and issubclass(category, DeprecationWarning | FutureWarning):
            found.append(f"{category.__name__}: {message}")
        show(message, category, filename, *rest)

    warnings.showwarning = record  # type: ignore[assignment]


def follow_parent() -> None:
    """A build that is killed outright cannot end its examples, so they end themselves."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.killpg(0, signal.SIGKILL)

    if hasattr(os, "killpg"):
        threading.Thread(target=watch, daemon=True).start()


def raise_loopback() -> None:
    """A new network namespace has one interface, and it starts switched off."""
    import fcntl
    import socket
    import struct

    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def main(order: dict[str, Any]) -> dict[str, Any]:
    script = Path(order["script"])
    sys.argv = [script.name, *order["args"]]
    sys.path.insert(0, str(script.parent))
    marks: list[tuple[int, int]] = []
    deprecations: list[str] = []
    watch_deprecations(script, deprecations)
    try:
        if order["driver"]:
            driver = import_module(f"fwguide.child.{order['driver']}")
            names = driver.run(script, order["framework"], order["args"])
        else:
            names = execute(script, marks, order["reads"], order["ends"])
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            return {"error": f"exited with the message {stop.code}"}
        return {"error": f"exited with status {stop.code}"}
    except BaseException as error:
        traceback.print_exc()
        return {"error": f"raised {type(error).__name__}: {str(error).strip():.500}"}

    values = {}
    for name in order["reads"]:
        if name not in names:
            return {"error": f"does not define `{name}`, which topic.toml names"}
        try:
            values[name] = plain(names[name])
        except (TypeError, ValueError) as error:
            return {"error": f"`{name}` cannot be kept: {error}"}
    return {"values": values, "marks": marks, "deprecations": deprecations}


if __name__ == "__main__":
    follow_parent()
    request = json.loads(sys.argv[1])
    if request["isolated"]:
        raise_loopback()
    # A framework's import makes millions of objects and no garbage. Looking for some less
    # often, and not again on the way out, saves a third of a small example's time.
    if not request["timed"]:
        gc.set_threshold(100_000)
    Path(request["reply"]).write_text(json.dumps(main(request)), "utf-8")
    gc.freeze()
