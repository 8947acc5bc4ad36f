"""Write messages and progress bars to standard error, with control characters made harmless."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console


def printable(text: str) -> str:
    """Spell out control characters, which a file's name or a script could send to a terminal."""
    return "".join(_escaped(character) for character in text)


def _escaped(character: str) -> str:
    if character.isprintable() or character == "\n":
        return character
    return character.encode("unicode_escape").decode("ascii")


def note(text: str) -> None:
    """Print a message to standard error."""
    print(printable(text), file=sys.stderr)


def report_skipped(reasons: dict[str, str], notes: list[str]) -> None:
    """Print why each file was skipped, and then the notes."""
    for name, reason in reasons.items():
        note(f"skipped {name}: {reason}")
    for text in notes:
        note(text)


@contextmanager
def progress(title: str, total: int | None, unit: str = "") -> Iterator[Callable[[int], None]]:
    """Show a progress bar, and yield the function that advances it by a number of steps."""
    counter = bars.DownloadColumn() if unit == "bytes" else bars.MofNCompleteColumn()
    columns = (
        title,
        bars.BarColumn(),
        counter,
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True, force_jupyter=False)
    with bars.Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda steps: bar.advance(task, steps)
