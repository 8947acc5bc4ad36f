"""Every session uses one environment, .nox/env: the frameworks take several gigabytes."""

import glob
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "tests", "docs"]

ENV = Path(".nox/env").resolve()
BIN = ENV / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = ("all", "dev")
PROSE = ("README.md", "CHANGELOG.md", "docs", "fwguide")


def uv(run: Callable[..., object], *args: str, unset: tuple[str, ...] = ()) -> None:
    """Run uv, without the environment variables named in `unset`."""
    program = shutil.which("uv")
    command = [program] if program else [sys.executable, "-m", "uv"]
    # nox would join standard error to standard output, which `--json` needs for itself.
    run(*command, *args, env=dict.fromkeys(unset), stderr=None)


def install(session: nox.Session) -> None:
    """Bring the shared environment up to date, if the pins have changed."""
    names = ("pyproject.toml", "constraints.txt", ".python-version")
    wanted = hashlib.sha256(bytes(ENV) + b"".join(Path(n).read_bytes() for n in names)).hexdigest()
    stamp = ENV / "installed"
    exists = bool(shutil.which("python", path=BIN))
    # nox honours -R and --no-install only for environments of its own, and has no public way
    # to ask for them.
    keep = session._runner.global_config.no_install
    if exists and (keep or (stamp.exists() and stamp.read_text() == wanted)):
        return
    stamp.unlink(missing_ok=True)  # an installation that stops halfway matches no pins
    uv(session.run_install, "venv", "--quiet", "--allow-existing", "--no-project", str(ENV))
    # Without compiled bytecode, every example's imports take two or three times as long.
    options = ["--python", str(ENV), "--compile-bytecode", "--constraint", "constraints.txt"]
    uv(session.run_install, "pip", "install", *options, "--editable", f".[{','.join(EXTRAS)}]")
    stamp.write_text(wanted)


def python(session: nox.Session, *args: str, stdout: int | None = None) -> None:
    install(session)
    session.run(str(BIN / "python"), *args, stdout=stdout, stderr=None)


@nox.session
def docs(session: nox.Session) -> None:
    """Build the site in docs/_build/html. What follows -- goes to `fwguide site`."""
    python(session, "-m", "fwguide", "site", *session.posargs)


@nox.session
def live(session: nox.Session) -> None:
    """Serve the site, and rebuild and reload it whenever a page or an example is saved."""
    python(session, "docs/live.py", *session.posargs)


@nox.session
def run(session: nox.Session) -> None:
    """Run topics and compare them. What follows -- goes to `fwguide run`."""
    python(session, "-m", "fwguide", "run", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests. What follows -- goes to pytest."""
    if session.posargs:
        python(session, "-m", "pytest", *session.posargs)
        return
    # The examples go first, so that the timed ones do not share the cores with tests.
    python(session, "-m", "fwguide", "run", stdout=subprocess.DEVNULL)
    python(session, "-m", "pytest", "-nlogical", "--maxprocesses=4")


@nox.session
def lint(session: nox.Session) -> None:
    """Check the code with ruff, mypy and import-linter, the prose with Vale, and the workflows."""
    python(session, "-m", "ruff", "check")
    python(session, "-m", "ruff", "format", "--check")
    python(session, "-m", "mypy")
    session.run(str(BIN / "lint-imports"), "--no-cache", "--no-logo")
    if shutil.which("vale"):
        session.run("vale", "--glob=!docs/_build/**", *PROSE, *glob.glob("examples/*/*.toml"))
    else:
        session.warn("Vale is not on the PATH, so the prose was not checked")
    if shutil.which("actionlint"):
        session.run("actionlint")
    else:
        session.warn("actionlint is not on the PATH, so the workflows were not checked")


@nox.session
def browser(session: nox.Session) -> None:
    """Build the site and check it in Chromium."""
    python(session, "-m", "pytest", "-m", "browser", *session.posargs)


@nox.session
def notebooks(session: nox.Session) -> None:
    """Execute every notebook in a kernel, and the listings as copied. `-- -k WORD` chooses some."""
    python(session, "-m", "pytest", "-m", "notebooks", *session.posargs)


@nox.session
def speed(session: nox.Session) -> None:
    """Time cold and warm builds and the tests. It takes an hour; `-- --builds` half that."""
    python(session, ".ci/speed.py", *session.posargs)


@nox.session
def refresh(session: nox.Session) -> None:
    """Append today's stars and downloads to docs/data/popularity. It needs the network."""
    python(session, "-m", "fwguide", "refresh")


@nox.session
def pin(session: nox.Session) -> None:
    """Write constraints.txt again. `-- --upgrade` moves it to the newest releases."""
    # The groups are the extras without their pins. The `via` notes say what installs what.
    groups = [f"--group={extra}" for extra in EXTRAS]
    options = ["--universal", "--python-version=3.11", "--no-header", "--annotation-style=line"]
    files = ["pyproject.toml", "--output-file=constraints.txt"]
    arguments = ["pip", "compile", "--quiet", *files, *groups, *options, *session.posargs]
    # With a backend chosen, uv would pin `torch==X+cpu`, which readers cannot install from PyPI.
    uv(session.run, *arguments, unset=("UV_TORCH_BACKEND",))
