"""Data sets as people download them. Never wrong classes: the right ones, or the cause."""

import errno
import re
import shlex
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from fwguide import cli, datasets
from fwguide.base.errors import InputError
from fwguide.datasets import images, layout
from fwguide.datasets.choices import Choices

pytestmark = pytest.mark.usefixtures("project")
PETS = {"cat": 4, "dog": 4}


def tree(root, *patterns):
    """`{}` in a pattern counts to four, and `*` is cat and then dog."""
    for pattern in patterns:
        for name in {pattern.replace("*", pet).format(i) for pet in PETS for i in range(4)}:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (8, 8)).save(root / name, "JPEG")
    return root


def counts(root, **choices):
    splits = layout.scan(root, Choices(**choices)).splits
    return {split: {name: len(files) for name, files in s.items()} for split, s in splits.items()}


@pytest.mark.parametrize(
    "patterns",
    [
        ["seg_train/seg_train/*/{}.jpg", "seg_test/seg_test/*/{}.jpg", "seg_pred/seg_pred/{}.jpg"],
        ["a/b/TrainSet/*/{}.jpg", "a/b/TestSet/*/{}.jpg"],
        ["my training data/train/*/{}.jpg", "my training data/val/*/{}.jpg"],
        ["entrainement/*/{}.jpg", "test/*/{}.jpg"],
        ["train/*/{}.jpg", "holdout/*/{}.jpg"],
        ["*/train/{}.jpg", "*/test/{}.jpg"],
        ["*/{}.jpg", "*/test/{}.jpg"],
        ["train/*/{}.jpg", "test/*/{}.jpg", "copy/train/*/{}.jpg", "copy/test/*/{}.jpg"],
        ["train/*.{}.jpg", "val/*.{}.jpg"],
    ],
)
def test_two_splits(tmp_path, patterns):
    assert counts(tree(tmp_path / "d", *patterns)) == {"train": PETS, "val": PETS}


@pytest.mark.parametrize(
    "patterns",
    [
        ["train/*.{}.jpg", "test1/{}.jpg"],
        ["train/train/*.{}.jpg", "test1/test1/{}.jpg"],
        ["images/*_{}.jpg"],
        ["PetImages/*/{}.jpg"],
        ["train/*/images/{}.jpg", "val/images/val_{}.jpg"],
        ["cat/siamese/{}.jpg", "dog/{}.jpg"],
    ],
)
def test_one_split(tmp_path, patterns):
    assert counts(tree(tmp_path / "d", *patterns)) == {"train": PETS}


def test_a_cameras_names_are_not_classes(tmp_path):
    root = tree(tmp_path / "d", "cat/IMG_{}.jpg", "cat/DSC{}.jpg", "dog/{}.jpg")
    assert counts(root) == {"train": {"cat": 8, "dog": 4}}


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [
        (["north/*/{}.jpg", "south/*/{}.jpg"], "have the same subfolders"),
        (["sorted/*/{}.jpg", "new/{}.jpg"], "the subfolders of sorted/ could be the classes"),
        (["known/*.{}.jpg", "unknown/{}.jpg"], "named as if by class"),
        (["images/{}.jpg", "masks/{}.jpg"], "masks/ could hold masks"),
        (["part_1/{}.jpg", "part_2/{}.jpg"], "part_1/ is not named like a class"),
        (["bus/{}.jpg", "train/{}.jpg"], "train/ could be a split"),
        (["v1/train/*/{}.jpg", "v2/train/*/{}.jpg"], "so cat, dog could be the classes"),
    ],
)
def test_a_doubt_is_named_and_the_folders_can_still_be_chosen(tmp_path, patterns, cause):
    root = tree(tmp_path / "d", *patterns)
    with pytest.raises(InputError, match=f"{cause}.*--labels folders"):
        counts(root)
    classes = counts(root, labels=("folders",))["train"]
    assert set(classes) == {pattern.split("/")[0] for pattern in patterns}


@pytest.mark.parametrize(
    ("patterns", "excluded"),
    [
        (["*/{}.jpg", "test/{}.jpg"], "test"),
        (["*/{}.jpg", "seg_test/{}.jpg"], "seg_test"),
        (["*/{}.jpg", "unlabelled/{}.jpg"], "unlabelled"),
        (["*/{}.jpg", "masks/{}.jpg"], "masks"),
        (["pets/*/{}.jpg", "pets/pets/*/{}.jpg"], "pets/pets"),
        (["train/*/{}.jpg", "train/copy/*/{}.jpg"], "train/copy"),
        (["train/*/{}.jpg", "train_small/*/{}.jpg"], "train_small"),
        (["*/images/{}.jpg", "*/masks/{}.jpg"], "*/masks"),
        (["*/{}.jpg", "*/{}_mask.png"], "*_mask*"),
    ],
)
def test_what_may_not_be_a_class_is_named_with_the_flag_to_leave_it(tmp_path, patterns, excluded):
    root = tree(tmp_path / "d", *patterns)
    with pytest.raises(InputError, match=re.escape(f"--exclude {shlex.quote(excluded)}")):
        counts(root)
    assert counts(root, exclude=(excluded,)) == {"train": PETS}


def test_the_files_names_can_be_chosen_over_the_folders(tmp_path):
    root = tree(tmp_path / "d", "known/*.{}.jpg", "unknown/{}.jpg")
    assert counts(root, labels=("names",)) == {"train": PETS}


def test_inside_a_split_a_class_may_be_a_train(tmp_path):
    classes = {"bullet_train": 4, "test_tube": 4, "train": 4}
    patterns = (f"{split}/{name}/{{}}.jpg" for split in ("train", "val") for name in classes)
    assert counts(tree(tmp_path / "d", *patterns)) == {"train": classes, "val": classes}


def test_files_named_by_split_are_not_classes(tmp_path):
    with pytest.raises(InputError, match="no class folders"):
        counts(tree(tmp_path / "d", "images/Train_{}.jpg", "images/Test_{}.jpg"))


def test_splits_without_labels_are_not_classes(tmp_path):
    with pytest.raises(InputError, match=r"splits but no classes.*CSV"):
        counts(tree(tmp_path / "d", "train_images/{}.jpg", "test_images/{}.jpg"))


ROWS = [("000", "chat"), ("001", "chat"), ("002", "bête"), ("003", "bête")]


@pytest.mark.parametrize(
    ("head", "row", "encoding"),
    [
        ("id,label\n", "{0},{1}\n", "utf-8"),
        ("", "{0}.jpg,{1}\n", "utf-8-sig"),
        ("Mes bêtes;;\r\n\r\nPoids;Classe;Fichier\r\n", "{2},5;{1};{0}.JPG\r\n;;\r\n", "cp1252"),
        ("Image\tSex\tLabel\n", "train_images\\{0}.jpg\t{3}\t {1} \n", "utf-16"),
        ("id,label\n", "{2},{1}\n", "utf-8"),
    ],
)
def test_labels_in_a_table(tmp_path, head, row, encoding):
    root = tree(tmp_path / "d", "train_images/00{}.jpg", "test_images/00{}.jpg")
    rows = (row.format(*cells, i, "mf"[i % 2]) for i, cells in enumerate(ROWS))
    (root / "train.csv").write_text(head + "".join(rows), encoding, newline="")
    (root / "sample_submission.csv").write_text("id,label\n000,a\n001,a\n002,b\n003,b\n")
    found = layout.scan(root)
    assert {
        name: list(map(found.name, files)) for name, files in found.splits["train"].items()
    } == {
        "chat": ["train_images/000.jpg", "train_images/001.jpg"],
        "bête": ["train_images/002.jpg", "train_images/003.jpg"],
    }
    assert "test_images/ is not used (4 images): no labels" in found.notes


def test_a_label_stays_a_name_and_a_new_one_is_noticed(tmp_path):
    root = tree(tmp_path / "d", "a{}.jpg", "b0.jpg")
    (root / "x.csv").write_text("a0,../up\na1,../UP\na2,b\na3,b\ngone,b\n")
    found = datasets.prepare(str(root))
    assert (found.classes, list(found.reasons)) == (["%2E.%2Fup", "b"], ["b0.jpg"])
    assert "rows of x.csv that name no image: 1" in found.notes
    assert "the label '../UP' is read as '../up'" in found.notes
    (root / "x.csv").write_text("a0,a\na1,a\na2,b\na3,b\ngone,b\n")
    assert datasets.prepare(str(root)).classes == ["a", "b"]


@pytest.mark.parametrize(
    ("pattern", "text", "cause"),
    [
        ("{}.jpg", "id,sex,age\n0,m,old\n1,f,old\n2,m,new\n3,f,new", "--label-column"),
        ("{}.jpg", "id,label\n0,a\n1,a\n2,b\n3,b\n0,b", "two different values"),
        ("*/*{}.jpg", "id,label\ncat0,a\ncat1,b\ndog0,a\ndog1,b", "groups the images differently"),
    ],
)
def test_an_unclear_table(tmp_path, pattern, text, cause):
    (tree(tmp_path / "d", pattern) / "x.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        counts(tmp_path / "d")


def test_a_table_that_only_repeats_the_class_folders(tmp_path):
    root = tree(tmp_path / "d", "*/*{}.jpg")
    (root / "x.csv").write_text("id,label\ncat0,0\ncat1,0\ndog0,1\ndog1,1")
    assert counts(root) == {"train": PETS}


@pytest.mark.parametrize("suffix", [".ppm", ".tif", ".gif", ".tga", ".picture"])
def test_whatever_pillow_reads_is_an_image_and_the_rest_is_named(tmp_path, suffix):
    root = tree(tmp_path / "d", "*/{}.jpg")
    Image.new("RGB", (8, 8)).save(root / f"cat/new{suffix}", "PNG" if len(suffix) > 4 else None)
    (root / "cat/notes.txt").write_text("Some cats.")
    found = datasets.prepare(str(root))
    assert (found.train + found.val, found.reasons) == (9, {})
    assert "files that are not images, 1 in all: cat/notes.txt" in found.notes


def deep_colour_png(path, values):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in np.dstack([values] * 3))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 8, 16, 2, 0, 0, 0))
    data = chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + data)


@pytest.mark.parametrize("kind", ["12 bits", "16 bits", "12 bits in colour", "floats"])
def test_deep_images_share_one_scale(tmp_path, kind):
    top = {"16 bits": 65535, "floats": 1}.get(kind, 4095)
    for name, share in {"dark": 0.04, "light": 0.8}.items():
        (folder := tmp_path / "d" / name).mkdir(parents=True)
        values = np.full((8, 8), share * top, "float32" if kind == "floats" else "uint16")
        for i in range(2):
            if "colour" in kind:
                deep_colour_png(folder / f"{i}.png", values)
            else:
                Image.fromarray(values).save(folder / f"{i}.{'tif' if top == 1 else 'png'}")
    path = datasets.prepare(str(tmp_path / "d")).path
    greys = [np.asarray(Image.open(file)).mean() for file in sorted(path.glob("train/*/*"))]
    assert greys == [10, 204]


def test_a_lack_of_memory_is_not_remembered_as_a_bad_image(tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError

    root = tree(tmp_path / "d", "*/{}.jpg")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="memory ran out"):
        patch.setattr(images, "_deep", fail)
        datasets.prepare(str(root))
    assert datasets.prepare(str(root)).reasons == {}


def test_the_classes_come_first_and_a_full_disk_is_named(tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(images.shutil, "copyfile", fail)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    assert cli.main(["data", str(tree(tmp_path / "d", "*/{}.jpg"))]) == 2
    printed = capsys.readouterr().err
    assert printed.startswith("Found 2 classes: cat, dog")
    assert "set FWGUIDE_CACHE" in printed


def test_a_terminal_that_lacks_a_letter(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = project.cli("data", tree(tmp_path / "d", "cat/{}.jpg", "犬/{}.jpg"))
    assert (done.returncode, done.stdout.splitlines()[1]) == (0, r"2 classes: cat, \u72ac")
