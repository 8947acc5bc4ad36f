"""Convert a table's cells to one standard format. An invalid cell raises `ValueError`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime

from fwguide.frameworks import FRAMEWORKS

DATES = ("as_of", "date", "latest_tag_date")
_WHOLE = (
    *("stars", "forks", "downloads_30d", "downloads_raw", "window_days", "list_size"),
    *("year", "count", "total", "listings", "sample_size", "respondents"),
)
_SHARES = ("share_pct", "share_of_pt_tf_pct")
_LOWER = ("series", "method", "package", "status", "evidence", "ends")
_CHOICES = {"evidence": ("primary", "secondary"), "ends": ("yes",)}
_NAMES = {name.casefold(): name for f in FRAMEWORKS.values() if (name := f.project)}
_ISO = re.compile(r"\d{4}(-\d\d){0,2}")
_DAY_FIRST, _MONTH_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"), ("%m/%d/%Y", "%m/%d/%y")
_PLAIN = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y")
_WORDS = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


def plain(column: str, text: str) -> str:
    if not text:
        return text
    if column in _WHOLE:
        if grouped := re.fullmatch(r"[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*", text):
            return text.replace(grouped[1], "")
        if not (whole := re.fullmatch(r"(\d+)([.,]00?)?", text)):
            raise ValueError(f"the value must be a whole number, not {text!r}")
        return whole[1]
    if column in _SHARES:
        share = text.removesuffix("%").strip().replace(",", ".")
        if not re.fullmatch(r"\d+(\.\d+)?", share) or float(share) > 100:
            raise ValueError(f"the value must be a number from 0 to 100, not {text!r}")
        return share
    text = text.lower() if column in _LOWER else text
    if text not in _CHOICES.get(column, [text]):
        choices = ", ".join(map(repr, _CHOICES[column]))
        raise ValueError(f"the value must be {choices} or empty, not {text!r}")
    return _NAMES.get(text.casefold(), text) if column == "framework" else text


def day_orders(column: Iterable[str]) -> list[tuple[str, ...]]:
    """Return the orders (day first, month first) that fit every date in a column."""
    unusual = {text for text in column if not _ISO.fullmatch(text)}
    texts = [text for text in unusual if _days(text, _DAY_FIRST + _MONTH_FIRST)]
    orders = [_DAY_FIRST, _MONTH_FIRST]
    return [order for order in orders if all(_days(text, order) for text in texts)] or orders


def day(text: str, orders: list[tuple[str, ...]]) -> str:
    if _ISO.fullmatch(text):
        date.fromisoformat(f"{text}-01-01"[:10])
        return text
    days = _days(text, [*_PLAIN, *_WORDS, *(form for order in orders for form in order)])
    if len(days) > 1:
        raise ValueError(
            f"the date {text!r} could be {' or '.join(sorted(days))}; write it as YYYY-MM-DD"
        )
    if not days:
        raise ValueError(f"the date must be YYYY, YYYY-MM or YYYY-MM-DD, not {text!r}")
    return days.pop()


def _days(text: str, forms: Iterable[str]) -> set[str]:
    found, text = set(), re.sub(r"[ T]0?0:00(:00)?$", "", text)
    for form in forms:
        with suppress(ValueError):
            found.add(datetime.strptime(text, form).date().isoformat())
    return found
