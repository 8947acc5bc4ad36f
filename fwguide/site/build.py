"""Turn finished results into the site."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fwguide.base import cache, machine, paths
from fwguide.base.errors import InputError
from fwguide.bench.files import Benchmark
from fwguide.evidence import tables
from fwguide.frameworks import FRAMEWORKS
from fwguide.report import ratios
from fwguide.running.results import TopicResult
from fwguide.site import downloads, hosting, notebook, notices, snapshot
from fwguide.topics import installing

_TOOLS = ("sphinx", "myst-nb", "sphinx-book-theme", "sphinx-copybutton", "sphinxext-opengraph")
_MARK = ".fwguide"  # in every folder that a build has written to


def check(out: Path) -> None:
    """Refuse before anything runs if the site cannot be built, or would overwrite other files."""
    if missing := [tool for tool in _TOOLS if not machine.versions([tool])]:
        raise InputError(
            f"building the site needs {', '.join(missing)}. Run `{installing.command(_TOOLS)}`"
        )
    if out.exists() and not (out.is_dir() and ((out / _MARK).exists() or not any(out.iterdir()))):
        raise InputError(
            f"{out} is neither an empty folder nor an earlier build of the site, so it was not "
            "overwritten. Choose another folder with --out"
        )


def build(
    results: list[TopicResult],
    timings: list[Benchmark],
    out: Path,
    strict: bool,
    host: hosting.Hosting,
) -> list[str]:
    """Write the site, failures and all. Returns Sphinx's own problems."""
    entry = cache.Entry("sites", cache.key(str(out), str(paths.docs())))
    entry.remove_older()
    finished = entry.folder / "finished"
    with entry.lock():
        # Sphinx reports a warning only when it reads the page, so after a build that failed
        # or was interrupted it must read them all. So too when the code that renders changes.
        cells = cache.digest(paths.cells(), "**/*.py")
        code = [cache.code(paths.PACKAGE), cells, machine.versions(_TOOLS)]
        recipe = cache.key(code, strict, host.url, host.repository)
        if not finished.exists() or finished.read_bytes() != recipe.encode():
            shutil.rmtree(entry.folder, ignore_errors=True)
        finished.unlink(missing_ok=True)
        out.mkdir(parents=True, exist_ok=True)
        (out / _MARK).touch()

        info = notebook.publish(results, timings) | {"notice": host.notice}
        # Every page loads this, so even one that is not written again knows the build's date.
        offered = [
            {"key": f.key, "title": f.title, "family": f.family}
            for f in FRAMEWORKS.values()
            if f.project  # those that the site is about
        ]
        stamp = json.dumps({"date": info["date"], "notice": host.notice, "frameworks": offered})
        (out / "_static").mkdir(exist_ok=True)
        (out / "_static" / "build.js").write_text(f"const fwguideBuild = {stamp};\n", "utf-8")
        records: dict[str, Any] = {topic.name: asdict(topic) for topic in results}
        records |= {snapshot.BUILD: info, snapshot.BENCHMARKS: info["benchmarks"]}
        records[snapshot.TABLES] = tables.read_all()
        records[snapshot.GAPS] = notices.gaps(results, timings)
        snapshot.write(entry.folder / "snapshot", records)
        scripts = [cache.digest(paths.examples(), f"*/*.{kind}") for kind in ("py", "toml")]
        scripts.append(cache.checksum(paths.SHIPPED / "constraints.txt"))
        sources = [scripts, cache.digest(entry.folder / "snapshot"), _sources()]
        pages = _Stamp(entry.folder / "pages", sources, out)
        warned = not pages.holds() and _sphinx(entry.folder, out, strict, host)
        if not (offer := _Stamp(entry.folder / "downloads", scripts, out / "examples")).holds():
            downloads.write(offer.folder)
            offer.write()
        if tables.folder().is_dir():
            shutil.copytree(tables.folder(), out / "data", dirs_exist_ok=True)
        info["ratios"] = ratios.shown(out)
        (out / "results.json").write_text(json.dumps(info, indent=1, allow_nan=False), "utf-8")
        if not warned:
            pages.write()
            finished.write_text(recipe)
    return ["Sphinx reported the problems above" + installing.drift(_TOOLS)] if warned else []


def _sphinx(folder: Path, out: Path, strict: bool, host: hosting.Hosting) -> bool:
    """Whether it reported problems."""
    inherited = os.environ.get("PYTHONPATH")
    env = os.environ | {
        snapshot.FOLDER: str(folder / "snapshot"),
        snapshot.STRICT: "1" if strict else "",
        hosting.VARIABLE: json.dumps(asdict(host)),
        "JUPYTER_PREFER_ENV_PATH": "1",  # this environment's kernel, not the user's
        "PYTHONPATH": os.pathsep.join(filter(None, [str(paths.docs()), inherited])),
    }
    options = ["--fail-on-warning", "--quiet", "--doctree-dir", str(folder / "doctrees")]
    options += ["--jobs", str(machine.cores() if sys.platform == "linux" else 1)]  # it forks
    command = [sys.executable, "-P", "-m", "sphinx", *options, str(paths.docs()), str(out)]
    return bool(subprocess.run(command, env=env, stdout=sys.stderr, check=False).returncode)


def _sources() -> list[object]:
    """Keys for all that Sphinx reads beside the results and the code."""
    places = sorted(path for path in paths.docs().iterdir() if path.name not in ("_build", "cells"))
    places += [paths.PACKAGE / "site" / "extension" / name for name in ("static", "templates")]
    places = [path for path in places if path.exists()]  # an editor's lock is a link to nothing
    return [(p.name, cache.digest(p) if p.is_dir() else cache.checksum(p)) for p in places]


@dataclass(frozen=True)
class _Stamp:
    """Says that a folder is as it was left, and was made from these sources."""

    file: Path
    sources: object
    folder: Path

    def holds(self) -> bool:
        return self.file.exists() and self.file.read_bytes() == self._state()

    def write(self) -> None:
        self.file.write_bytes(self._state())

    def _state(self) -> bytes:
        return cache.key(self.sources, self.folder.is_dir() and cache.digest(self.folder)).encode()
