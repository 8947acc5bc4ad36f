"""Files that share a name, and tables that share a column: the right reading, or the way to it."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fwguide.base.errors import InputError
from fwguide.datasets import layout
from fwguide.datasets.choices import Choices

PETS = ("cat", "dog")


def photo(seed: int) -> np.ndarray:
    """Give a smooth picture that is unlike those of other seeds."""
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((48, 48)), float)


def save(path: Path, pixels: np.ndarray | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.zeros((8, 8)) if pixels is None else pixels
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)


def names(pattern: str, numbers: range = range(4)) -> list[str]:
    return [pattern.format(pet=pet, i=i) for pet in PETS for i in numbers]


def fill(root: Path, *patterns: str) -> None:
    for pattern in patterns:
        for name in names(pattern):
            save(root / name)


def write(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))


def read(root: Path, choices: Choices) -> dict[str, list[str]]:
    """Give each split's images, as a class and a path."""
    plan = layout.scan(root, choices)
    return {
        split: sorted(f"{label} {plan.name(p)}" for label, paths in classes.items() for p in paths)
        for split, classes in plan.splits.items()
    }


@pytest.mark.parametrize("flags", [{"label_column": "column_2"}, {"labels": ("names",)}])
@pytest.mark.parametrize(
    ("masks", "pattern"),
    [
        ("annotations/trimaps", "annotations/trimaps"),
        ("annotations", "annotations/*.png"),
        ("outlines", "outlines"),
        ("images/outlines", "*/outlines"),
        ("images", "images/*.png"),
    ],
)
def test_a_listed_name_that_fits_a_photo_and_a_mask(tmp_path, masks, pattern, flags):
    fill(tmp_path, "images/{pet}_{i}.jpg", masks + "/{pet}_{i}.png")
    write(tmp_path / "annotations/trainval.txt", names("{pet}_{i} {pet} {i}", range(2)))
    write(tmp_path / "annotations/test.txt", names("{pet}_{i} {pet} {i}", range(2, 4)))
    with pytest.raises(InputError) as stop:
        read(tmp_path, Choices(**flags))
    for text in ("images/cat_2.jpg", f"{masks}/cat_2.png", f"--exclude {shlex.quote(pattern)}"):
        assert text in str(stop.value)
    assert "--exclude annotations/test.txt" not in str(stop.value)
    assert read(tmp_path, Choices(exclude=(pattern,), **flags)) == {
        "train": names("{pet} images/{pet}_{i}.jpg", range(2)),
        "val": names("{pet} images/{pet}_{i}.jpg", range(2, 4)),
    }


@pytest.mark.parametrize(
    ("table", "other"), [("labels.csv", "test"), ("train.csv", "extra"), ("train/x.csv", "extra")]
)
def test_the_training_folder_is_not_preferred(tmp_path, table, other):
    fill(tmp_path, "train/{pet}{i}.jpg", other + "/{pet}{i}.jpg")
    write(tmp_path / table, ["id,label", *names("{pet}{i},{pet}")])
    with pytest.raises(InputError, match=f"--exclude {other}"):
        read(tmp_path, Choices())
    expected = {"train": names("{pet} train/{pet}{i}.jpg")}
    assert read(tmp_path, Choices(exclude=(other,))) == expected


def test_a_suffix_in_the_table_outweighs_nearness(tmp_path):
    fill(tmp_path, "images/{pet}{i}.jpg", "meta/{pet}{i}.png")
    write(tmp_path / "meta/x.csv", ["id,label", *names("{pet}{i}.jpg,{pet}")])
    assert read(tmp_path, Choices()) == {"train": names("{pet} images/{pet}{i}.jpg")}


def test_each_folder_has_its_own_table(tmp_path):
    for part in ("part_1", "part_2"):
        fill(tmp_path, part + "/{pet}{i}.jpg")
        write(tmp_path / part / "metadata.csv", ["id,label", *names("{pet}{i}.jpg,{pet}")])
    expected = names("{pet} part_1/{pet}{i}.jpg") + names("{pet} part_2/{pet}{i}.jpg")
    assert read(tmp_path, Choices()) == {"train": sorted(expected)}


def test_a_column_names_the_folder(tmp_path):
    fill(tmp_path, "{pet}/{i}.jpg")
    write(tmp_path / "x.csv", ["id,label", *names("{i}.jpg,{pet}")])
    assert read(tmp_path, Choices()) == {"train": names("{pet} {pet}/{i}.jpg")}


@pytest.mark.parametrize(
    ("source", "photos", "masks", "pattern"),
    [
        ("names", "images/{pet}_{i}.jpg", "trimaps/{pet}_{i}.png", "trimaps"),
        ("folders", "{pet}/images/{i}.jpg", "{pet}/masks/{i}.png", "*/masks"),
        ("folders", "{pet}/{i}.jpg", "{pet}/{i}_mask.png", "*_mask*"),
    ],
)
def test_choosing_the_labels_does_not_let_masks_in(tmp_path, source, photos, masks, pattern):
    fill(tmp_path, photos, masks)
    with pytest.raises(InputError, match=re.escape(f"--exclude {shlex.quote(pattern)}") + "$"):
        read(tmp_path, Choices(labels=(source,)))
    choices = Choices(labels=(source,), exclude=(pattern,))
    assert read(tmp_path, choices) == {"train": names("{pet} " + photos)}


def test_every_message_about_tiny_imagenet_leads_to_the_flags_that_work(tmp_path):
    fill(tmp_path, "train/{pet}/images/{pet}_{i}.jpg", "val/images/v{pet}{i}.jpg")
    for pet in PETS:
        boxes = [f"{pet}_{i}.jpg\t0\t{i}" for i in range(4)]
        write(tmp_path / f"train/{pet}/{pet}_boxes.txt", boxes)
    write(tmp_path / "val/val_annotations.txt", names("v{pet}{i}.jpg\t{pet}\t{i}"))
    flags = "--labels val/val_annotations.txt --label-column column_2"
    with pytest.raises(InputError, match=rf"annotations.txt has `column_2` \(2 values\).*{flags}"):
        layout.scan(tmp_path)
    with pytest.raises(InputError, match=flags):
        layout.scan(tmp_path, Choices(label_column="column_2"))

    plan = layout.scan(tmp_path, Choices(labels=("folders",)))
    assert plan.reading.tables == []
    assert "val/ is not used (8 images): no class folders" in plan.notes
    assert any(flags in note for note in plan.notes)

    choices = Choices(labels=("val/val_annotations.txt",), label_column="column_2")
    assert read(tmp_path, choices) == {
        "train": names("{pet} train/{pet}/images/{pet}_{i}.jpg"),
        "val": names("{pet} val/images/v{pet}{i}.jpg"),
    }
    assert layout.scan(tmp_path, choices).reading.describe().splitlines()[:2] == [
        "Classes: from the folders' names and a table",
        "Table: val/val_annotations.txt (image column `column_1`, label column `column_2`)",
    ]


@pytest.mark.parametrize("split", ["", "train"])
@pytest.mark.parametrize(
    ("first", "second", "degrade"),
    [
        ("high", "low", lambda pixels: pixels[::2, ::2] * 0.1),
        ("input", "target", lambda pixels: pixels.mean(axis=2)),
        ("clean", "noisy", lambda pixels: np.random.default_rng(0).normal(pixels, 50)),
    ],
)
def test_paired_pictures_are_not_classes(tmp_path, split, first, second, degrade):
    for i in range(5):
        save(tmp_path / split / first / f"{i}.jpg", photo(i))
        save(tmp_path / split / second / f"{i}.png", degrade(photo(i)))
    with pytest.raises(InputError, match=f"{first}/ and .*{second}/ show .*--labels folders"):
        layout.scan(tmp_path)
    assert layout.scan(tmp_path, Choices(labels=("folders",))).classes == [first, second]


def test_the_files_names_do_not_let_pairs_in(tmp_path):
    for seed, name in enumerate(names("{pet}_{i}.jpg")):
        save(tmp_path / "high" / name, photo(seed))
        save(tmp_path / "low" / name, photo(seed) / 4)
    with pytest.raises(InputError, match="--exclude low"):
        read(tmp_path, Choices(labels=("names",)))
    choices = Choices(labels=("names",), exclude=("low",))
    assert read(tmp_path, choices) == {"train": names("{pet} high/{pet}_{i}.jpg")}


@pytest.mark.parametrize("shared", [0, 0.7, 0.9])
def test_classes_may_share_names_even_if_all_their_pictures_are_alike(tmp_path, shared):
    for seed, name in enumerate(names("{pet}/{i}.jpg")):
        save(tmp_path / name, shared * photo(99) + (1 - shared) * photo(seed))
    assert read(tmp_path, Choices()) == {"train": names("{pet} {pet}/{i}.jpg")}
