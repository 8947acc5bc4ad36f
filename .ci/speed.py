"""Time the builds and the tests on copies of the pages and examples, with empty caches.

It writes the table that docs/about/build.md shows. Run it on a quiet machine.
`--builds` leaves the tests out.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from fwguide.base import machine, paths

TABLE = paths.docs() / "data" / "build-speed.txt"
FWGUIDE = (sys.executable, "-m", "fwguide")
COLD_BUILD = "The whole site, with an empty cache"


def seconds(commands: list[list[str]], env: dict[str, str]) -> float:
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, env=os.environ | env, stdout=sys.stderr, check=True)
    return time.perf_counter() - start


def measure(folder: Path) -> list[tuple[str, float, int]]:
    """Return each row of the table: its title, its measured seconds and its goal in seconds."""
    shutil.copytree(paths.docs(), folder / "docs", ignore=shutil.ignore_patterns("_build"))
    shutil.copytree(paths.examples(), folder / "examples")
    env = {f"FWGUIDE_{name.upper()}": str(folder / name) for name in ("docs", "examples", "cache")}
    chapter = [*FWGUIDE, "site", "--strict", "--only", "internals"]
    apart = env | {"FWGUIDE_CACHE": str(folder / "chapter")}
    rows = [("One chapter, with an empty cache", seconds([chapter], apart), 120)]
    for title, edited, target in (
        (COLD_BUILD, "", 900),
        ("Rebuild with no change", "", 10),
        ("Rebuild after editing one page", "docs/porting/layers.md", 60),
        ("Rebuild after editing one script", "examples/port_layers/keras_port_layers.py", 60),
        (
            "Rebuild after editing a script that other scripts depend on",
            "examples/export/pytorch_export.py",
            60,
        ),
    ):
        if edited:
            with (folder / edited).open("a", encoding="utf-8") as file:
                file.write("\nAn edit.\n" if edited.endswith(".md") else "# An edit.\n")
        rows.append((title, seconds([[*FWGUIDE, "site", "--strict"]], env), target))
        print(rows[-1], flush=True)
        if title == COLD_BUILD:
            results = json.loads((folder / "docs/_build/html/results.json").read_bytes())
            runs = (run for topic in results["topics"] for run in topic["runs"])
            total = sum(run["seconds"] for run in runs if not run["recorded"])
            rows.append(("The examples in that build, summed over all processes", total, 700))
    if "--builds" in sys.argv:
        return rows
    tests = [[sys.executable, "-m", "nox", "-s", "tests"]]
    cold = {"FWGUIDE_CACHE": str(folder / "tests")}
    return [*rows, ("The tests, with an empty cache", seconds(tests, cold), 900)]


def clock(value: float) -> str:
    minutes, rest = divmod(round(value), 60)
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes > 1 else f"{value:.0f} s"


def main() -> None:
    with TemporaryDirectory() as folder:
        rows = measure(Path(folder))
    found = machine.describe()
    lines = ["| What was timed | Measured time | Goal |", "|---|---|---|"]
    for title, took, goal in rows:
        remark = " (not met)" if took > goal else ""
        lines.append(f"| {title} | {clock(took)} | {clock(goal)}{remark} |")
    lines += ["", f"Measured on {date.today()} on {found['cores']} cores of {found['processor']}."]
    TABLE.write_text("\n".join(lines) + "\n", "utf-8")
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
