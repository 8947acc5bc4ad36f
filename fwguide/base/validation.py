"""Convert plain data to records, and explain what does not fit in a message that names its key."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")
Location = tuple[str | int, ...]  # the keys and list positions that lead to a value
_adapter: Any = cache(TypeAdapter)


def parse(kind: type[T], data: Any) -> T:
    """Read what a person may have written, or raise ValueError with the first fault.

    Nothing is coerced and no key is ignored: a misspelling must not turn a check off.
    """
    try:
        record: T = _adapter(kind).validate_json(
            json.dumps(data, default=str), strict=True, extra="forbid"
        )
    except ValidationError as error:
        raise ValueError(_explain(kind, error.errors()[0])) from None
    return record


def restore(kind: type[T], data: Any) -> T:
    """Read back what the package itself has written."""
    record: T = _adapter(kind).validate_python(data)
    return record


def _explain(kind: type, fault: Any) -> str:
    """Put one of pydantic's errors into words."""
    location = fault["loc"]
    if fault["type"] == "value_error":
        return _within(location, str(fault["ctx"]["error"]))

    parent, key = _split_at_key(location)
    if fault["type"] == "missing":
        message = f"the key `{key}` is missing"
    elif fault["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
        message = f"unknown key `{key}`"
        if is_dataclass(kind) and not parent:
            message += f"; the keys here are {', '.join(field.name for field in fields(kind))}"
    else:
        subject = f"`{key}`" if key else "it"
        rule = fault["msg"].replace("Input should", "must")
        message = f"{subject} {rule}, not {fault['input']!r:.80}"
    return _within(parent, message)


def _split_at_key(location: Location) -> tuple[Location, str]:
    """Return the path to the last key, and that key. A bare list has a position in its place.

    For example, ("agree", 1, "names", 0) gives ("agree", 1) and "names".
    """
    for index in reversed(range(len(location))):
        if isinstance(location[index], str):
            return location[:index], _name(location[index])
    return (), _name(location[0]) if location else ""


def _within(location: Location, message: str) -> str:
    """Put a place in front of a message, as in "agree 2: the key `names` is missing"."""
    place = " ".join(_name(part) for part in location)
    return f"{place}: {message}" if place else message


def _name(part: str | int) -> str:
    """Return a key as it is, and a position in a list counted from 1."""
    return str(part + 1) if isinstance(part, int) else part
