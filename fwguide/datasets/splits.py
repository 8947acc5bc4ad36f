"""Choose the images to train on and those to validate on, from the splits that a folder marks."""

from collections.abc import Iterable
from dataclasses import dataclass

from fwguide.base.errors import InputError
from fwguide.datasets.listing import some
from fwguide.datasets.words import Role


@dataclass(frozen=True)
class Split:
    """Images that a folder, a table or a value in a column marks as belonging together."""

    name: str  # as messages show it, such as "test/"
    role: Role | None


UNMARKED = Split("", None)


def combine(*marks: Split) -> Split:
    """Give the split of an image that has several marks. One that holds the image out wins."""
    held_out = [mark for mark in marks if mark.role not in (None, Role.TRAIN)]
    return next((mark for mark in (*held_out, *marks) if mark != UNMARKED), UNMARKED)


def choose(labelled: Iterable[Split]) -> dict[Split, str]:
    """Assign "train" or "val" to those of the splits with labels that are to be used."""
    splits = sorted(set(labelled), key=lambda split: split.name)
    train = [split for split in splits if split.role == Role.TRAIN]
    held_out = [split for split in splits if split.role not in (None, Role.TRAIN)]
    without_role = [split for split in splits if split.role is None]
    if not train and len(without_role) > 1:
        raise InputError(
            f"the names of these splits do not say which is for training: {_names(splits)}. "
            "Call them train and val. If a column gave them and it is not a split, add "
            "--split-column none"
        )
    if not train and held_out and not without_role:
        raise InputError(
            f"only {_names(held_out)} has classes, and there is no train/ or train.csv with two "
            "or more. Images that are marked for validation or testing are never trained on. If "
            "the name does not mean a split, rename it, give the folder that holds the classes, "
            "or for a column add --split-column none"
        )
    train = train or without_role
    if held_out:
        best = min(split.role for split in held_out if split.role is not None)
        val = [split for split in held_out if split.role == best]
    else:
        others = [split for split in without_role if split not in (*train, UNMARKED)]
        val = others if len(others) == 1 else []
    return dict.fromkeys(train, "train") | dict.fromkeys(val, "val")


def _names(splits: list[Split]) -> str:
    return some(split.name or "the images without a split" for split in splits)
