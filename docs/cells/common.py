"""What several pages share."""

from collections.abc import Iterable

from IPython.display import display

import fwguide
from fwguide.report.html import Html, changed


def show(parts: Iterable[Html | None]) -> None:
    """Display several outputs from one cell. A guard that holds is None."""
    for part in filter(None, parts):
        display(part)  # type: ignore[no-untyped-call]


def timing_guard(holds: bool, sentence: str, live: bool) -> Html | None:
    """Act as `fwguide.guard`, but only show a notice if this build took the timings (`live`)."""
    if holds or not live:
        return fwguide.guard(holds, sentence)
    return Html(changed(f"this build did not find that {sentence}"))
