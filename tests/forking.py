"""Run the `fwguide` command in a copy of a process that has already imported it.

The tests run the command hundreds of times, and most of a short command's time is its imports. Each
call still gets a process of its own, with the caller's environment variables.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def _startup_variables():
    """Return the environment variables that Python reads only when it starts."""
    prefixes = ("PYTHON", "LANG", "LC_")
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)}


_USUAL_VARIABLES = _startup_variables()


def is_equivalent(folder):
    """Return whether a copy would behave like a new `python -m fwguide` in this folder."""
    has_other_package = (folder / "fwguide").exists()
    return (
        sys.platform == "linux"
        and not has_other_package
        and _startup_variables() == _USUAL_VARIABLES
    )


def run(args, folder, timeout):
    """Run the command in a folder, and return what `subprocess.run` would."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fwguide.cli"])
    with tempfile.TemporaryDirectory() as logs:
        stdout, stderr = Path(logs, "stdout"), Path(logs, "stderr")
        arguments = ([str(arg) for arg in args], folder, dict(os.environ), stdout, stderr)
        process = context.Process(target=_main, args=arguments)
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(args, timeout)
        finally:
            process.kill()
        output, errors = stdout.read_text("utf-8"), stderr.read_text("utf-8")
    return subprocess.CompletedProcess(args, process.exitcode, output, errors)


def _main(args, folder, environment, stdout, stderr):
    from fwguide import cli

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for path, stream in ((stdout, sys.stdout), (stderr, sys.stderr)):
        with path.open("wb") as file:
            os.dup2(file.fileno(), stream.fileno())
    sys.exit(cli.main(args))
