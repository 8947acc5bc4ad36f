"""Convert a result file from an earlier version of fwguide to the current shape, as it is read."""

import re
from typing import Any

from fwguide.base.validation import parse
from fwguide.topics.catalog import DEFAULT_EXPERIMENT

# These are the notes that fwguide used to write, each with its current wording.
_NOTES = {
    r"so they ran in several sittings": "so they were timed in several groups",
    r"The budget of (\S+) s ended the run": r"The run stopped at its time limit of \1 seconds",
}


def upgrade(record: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a result file in the current shape.

    The record has not been validated yet. A part that has the wrong type is passed on unchanged,
    so that the validation reports it.
    """
    record = dict(record)
    settings, notes = record.get("settings"), record.get("notes")
    if isinstance(settings, dict) and "topic" not in settings:
        record["settings"] = settings | _image_classifier_settings(settings)
    if isinstance(notes, list):
        record["notes"] = [_reword(note) if isinstance(note, str) else note for note in notes]
    return record


def _image_classifier_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that files lacked while the image classifier was the only benchmark."""
    counts = parse(dict[str, int], {key: settings.get(key) for key in ("images", "whole", "size")})
    share = "all" if counts["images"] == counts["whole"] else f"{counts['images']:,} of the"
    images = f'{share} {counts["whole"]:,} training images of "{settings.get("data")}"'
    return {
        "topic": DEFAULT_EXPERIMENT,
        "unit": "image",
        "workload": f"{images} at {counts['size']} px",
        "groups": {"Streaming": "*/streaming", "In memory": "*/memory"},
    }


def _reword(note: str) -> str:
    for pattern, replacement in _NOTES.items():
        note = re.sub(pattern, replacement, note)
    return note
