"""What the name of a folder, a file or a column says about the images that it holds."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache


class Role(IntEnum):
    """What a split is for. Of the held-out splits, the earliest here is used for validation."""

    TRAIN = 0
    VALIDATION = 1
    DEVELOPMENT = 2
    TEST = 3


_SPELLINGS = {
    Role.TRAIN: "train(ing)?",
    Role.VALIDATION: "val|valid|validate|validation",
    Role.DEVELOPMENT: "dev|eval|evaluation|holdout",
    Role.TEST: "test(ing)?",
}
_MASKS = "masks|segmentations?|trimaps|annotations|labels|gt|ground ?truth"
_CONTAINERS = (
    "(jpeg ?|all |raw )?(images?|imgs?|inputs?)|data ?(set)?|unlabell?ed( images| data)?"
    "|unsorted|thumbnails|(.* )?(part|batch|fold|shard)"
)


def _words(name: str) -> list[str]:
    """Split `TestSet` or `seg_train_2` into its words, in lower case and without digits."""
    name = unicodedata.normalize("NFKC", name)
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=2**16)
def role(name: str) -> Role | None:
    """Say which split a name such as `seg_train`, `TestSet` or `test1` stands for, if only one."""
    roles = {
        candidate
        for candidate, spelling in _SPELLINGS.items()
        for word in _words(name)
        if re.fullmatch(f"({spelling})(set|data|images|list)?", word)
    }
    return roles.pop() if len(roles) == 1 else None


def is_held_out(name: str) -> bool:
    return role(name) not in (None, Role.TRAIN)


def is_only_a_split(name: str) -> bool:
    """Tell `train` and `test1` from `bullet_train` and `test_tube`, which may well be classes."""
    return role(name) is not None and len(_words(name)) == 1


@lru_cache(maxsize=2**16)
def is_masks(name: str) -> bool:
    """Say whether a folder is named for annotations of other images, as `masks` is."""
    return bool(re.fullmatch(_MASKS, " ".join(_words(name))))


def is_container(name: str) -> bool:
    """Say whether a folder is named for storing files, as `images` and `part_1` are."""
    return bool(re.fullmatch(_CONTAINERS, " ".join(_words(name))))
