"""Notice folders that hold two versions of each picture, as `noisy/` and `clean/` do.

Names alone cannot tell, since `cat/1.jpg` beside `dog/1.jpg` is common. So a few files are decoded.
"""

import os
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from fwguide.datasets import images
from fwguide.datasets.listing import Parts, shown
from fwguide.datasets.tree import Folder

_MOST_FOLDERS = 6  # that are compared with one another
_FEWEST_NAMES, _MOST_NAMES = 3, 12  # in the sample from two folders
_LEAST_CORRELATION = 0.7  # between two versions of one picture
_LEAST_LEAD = 0.02  # over the correlation with every file of another name


def among(root: Path, folders: list[Folder]) -> tuple[Folder, Folder] | None:
    """Give two of the folders in which files of the same name show the same picture, if any."""
    thumbnail = cache(lambda image: images.thumbnail(root.joinpath(*image)))
    indexed = [(folder, _by_name(folder)) for folder in folders[:_MOST_FOLDERS]]
    for (first, first_files), (second, second_files) in combinations(indexed, 2):
        names = sorted(first_files.keys() & second_files.keys())
        if len(names) < _FEWEST_NAMES:
            continue
        sample = names[:: max(1, len(names) // _MOST_NAMES)][:_MOST_NAMES]
        left = np.stack([thumbnail(first_files[name]) for name in sample])  # (names, pixels)
        right = np.stack([thumbnail(second_files[name]) for name in sample])
        if _mostly_match(left @ right.T):
            return first, second
    return None


def _by_name(folder: Folder) -> dict[str, Parts]:
    """Give a folder's images by their paths inside it, without the suffix."""
    depth = len(folder.inner.path)
    return {os.path.splitext(shown(image[depth:]))[0]: image for image in folder.files}


def _mostly_match(correlations: np.ndarray) -> bool:
    """Say whether most files resemble the file of the same name, and do so more than any other.

    The second condition is for data in which all the pictures are alike, such as chest X-rays.
    """
    same_name = np.diag(correlations)
    best_other = np.where(np.eye(len(correlations), dtype=bool), -1, correlations).max(axis=1)
    matches = (same_name > _LEAST_CORRELATION) & (same_name > best_other + _LEAST_LEAD)
    return bool(matches.mean() > 0.5)
