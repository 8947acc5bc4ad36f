import json
import os
import struct
import subprocess
import sys
import unicodedata
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fwguide import datasets
from fwguide.base import cache
from fwguide.base.errors import InputError
from fwguide.datasets import images, layout
from fwguide.datasets.choices import Choices

pytestmark = pytest.mark.usefixtures("project")


def picture(seed=0):
    """Grey, so that every colour mode can hold it, and different at each corner."""
    ramp = np.add.outer(np.arange(24) * 4, np.arange(40) * 2) + seed * 10
    return Image.fromarray(ramp.astype(np.uint8)).convert("RGB")


def make(root, splits=("",), classes=("cat", "dog"), count=5, suffix=".png"):
    for split in splits:
        for name in classes:
            (root / split / name).mkdir(parents=True, exist_ok=True)
            for i in range(count):
                picture(i).save(root / split / name / f"{i}{suffix}")
    return root


def prepare(root):
    return datasets.prepare(str(root))


def converted(path):
    assert images.convert(path, path.with_name("out.jpg")) == ""
    with Image.open(path.with_name("out.jpg")) as image:
        assert (image.format, image.mode) == ("JPEG", "RGB")
        return np.asarray(image).astype(int)


def test_the_sample(project):
    found = json.loads(project.cli("data", "--json").stdout)
    assert (found["train"], found["val"], found["skipped"]) == (4000, 1000, [])
    assert len(found["classes"]) == 10
    assert len(list(Path(found["path"]).glob("val/bag/*.jpg"))) == 100
    assert (Path(datasets.__file__).parent / "sample.npz").stat().st_size < 3e6


@pytest.mark.parametrize(
    "splits",
    [
        ("Train", "VALID"),
        ("TRAIN", "Validation"),
        ("training", "test"),
        ("train", "val", "test"),
        ("unzipped/train", "unzipped/val"),
    ],
)
def test_spellings_of_a_split(tmp_path, splits):
    clean = prepare(make(tmp_path / "clean", ("train", "val")))
    assert (clean.train, clean.val) == (10, 10)
    assert prepare(make(tmp_path / "other", splits)).digest == clean.digest


def test_without_a_split_a_fifth_is_held_out(tmp_path):
    flat = prepare(make(tmp_path / "flat"))
    assert (flat.classes, flat.train, flat.val) == (["cat", "dog"], 8, 2)
    assert len({path.read_bytes() for path in flat.path.glob("*/cat/*")}) == 5
    assert prepare(make(tmp_path / "bmp", suffix=".BMP")).digest == flat.digest

    kaggle = make(tmp_path / "kaggle", ("train",))
    make(kaggle, classes=("test",))  # unlabelled images
    found = prepare(kaggle)
    assert found.digest == flat.digest
    assert "test/ is not used" in found.notes[0]


def test_classes_may_be_called_train_and_test_if_the_user_says_so(tmp_path):
    root = make(tmp_path / "d", classes=("car", "test", "train"))
    with pytest.raises(InputError, match="--labels folders"):
        prepare(root)
    data = datasets.prepare(str(root), Choices(labels=("folders",)))
    assert (data.classes, data.train, data.val) == (["car", "test", "train"], 12, 3)


def test_litter_changes_nothing_and_the_source_is_only_read(tmp_path):
    clean = prepare(make(tmp_path / "clean"))
    root = make(tmp_path / "messy")
    for folder in ("__MACOSX/cat", ".ipynb_checkpoints", "cat/.thumbnails", "dog/@eaDir"):
        (root / folder).mkdir(parents=True)
        picture().save(root / folder / "0.png")
    for name in (".DS_Store", "cat/._0.png", "cat/Thumbs.db", "dog/desktop.ini", "README"):
        (root / name).write_text("litter")
    for name in ("cat/0.png~", "cat/0.png.bak"):
        picture().save(root / name, "PNG")
    (root / "New folder").mkdir()
    (root / "cat" / "loop").symlink_to(root)
    before = cache.digest(root / "cat", "*")
    found = prepare(root)
    assert (found.digest, found.reasons) == (clean.digest, {})
    assert cache.digest(root / "cat", "*") == before


def test_names_are_kept_whatever_they_hold(tmp_path):
    names = ["<b>&[x]*", "crème brûlée", os.fsdecode(b"latin\xe9")]
    root = make(tmp_path / "my photos [1]", ("train",), names)
    make(root, ("val",), [unicodedata.normalize("NFD", name) for name in names])
    found = prepare(root)
    assert (found.classes, found.val) == (["<b>&[x]*", "crème brûlée", r"latin\xe9"], 15)
    assert datasets.subset(found, {"train": 3}).train == 3


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.JPEG"),
        ("CMYK", "a.jpg"),
        ("P", "a.png"),
        ("LA", "a.png"),
        ("RGBA", "a.WebP"),
        ("I;16", "a.png"),
        ("RGB", "a.bmp"),
    ],
)
def test_colour_modes(tmp_path, mode, name):
    if mode == "I;16":
        image = Image.fromarray(np.asarray(picture().convert("L")).astype(np.uint16) * 257)
    else:
        image = picture().quantize() if mode == "P" else picture().convert(mode)
    image.save(tmp_path / name, quality=100)
    assert np.abs(converted(tmp_path / name) - picture()).max() <= 3


def test_transparency_becomes_white(tmp_path):
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save(tmp_path / "a.png")
    assert converted(tmp_path / "a.png").min() == 255


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_exif_rotation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture().rotate(90, expand=True).save(tmp_path / name, exif=exif, quality=100)
    assert np.abs(converted(tmp_path / name) - picture()).max() <= 3


@pytest.mark.parametrize(("size", "shape"), [((1, 1), (1, 1)), ((4096, 2048), (512, 1024))])
def test_sizes(tmp_path, size, shape):
    Image.new("RGB", size).save(tmp_path / "a.jpg")
    assert converted(tmp_path / "a.jpg").shape[:2] == shape


def test_a_clean_jpeg_is_not_encoded_again(tmp_path):
    picture().save(tmp_path / "a.jpg", quality=60)
    converted(tmp_path / "a.jpg")
    assert (tmp_path / "out.jpg").read_bytes() == (tmp_path / "a.jpg").read_bytes()


def test_unreadable_images_are_skipped_and_named(project, tmp_path):
    clean = prepare(make(tmp_path / "clean", suffix=".jpg"))
    root = make(tmp_path / "d", suffix=".jpg")
    (root / "cat/0cut.jpg").write_bytes((root / "cat/0.jpg").read_bytes()[:-40])
    (root / "cat/empty\x1b[2J.png").touch()
    (root / "dog/gone.jpg").symlink_to(root / "nowhere")
    (root / "dog/phone.HEIC").write_bytes(b"....ftypheic")
    os.mkfifo(root / "dog/pipe.jpg")
    picture().save(root / "loose.jpg")
    for _ in ("prepared", "from the cache"):
        done = project.cli("data", root, "--json")
        assert json.loads(done.stdout)["skipped"] == [
            "cat/0cut.jpg",
            "cat/empty\x1b[2J.png",
            "dog/gone.jpg",
            "dog/phone.HEIC",
            "dog/pipe.jpg",
            "loose.jpg",
        ]
        assert r"skipped cat/empty\x1b[2J.png: not a JPEG" in done.stderr
    assert prepare(root).digest == clean.digest


def broken_class(root):
    make(root)
    for path in (root / "dog").iterdir():
        path.write_text("damaged")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda root: None, "does not exist"),
        (lambda root: root.touch(), "is a file"),
        (lambda root: root.mkdir(), "holds no JPEG"),
        (lambda root: make(root, classes=("",)), "no class folders"),
        (lambda root: make(root, classes=("cat",)), "only one class, 'cat'"),
        (lambda root: make(root, ("train", "val"), ("cat",)), "only one class, 'cat'"),
        (lambda root: make(root, classes=("train", "val")), "splits but no classes"),
        (lambda root: make(root, ("val",)), "no train/"),
        (lambda root: make(root, count=1), "class 'cat' has 1 readable"),
        (broken_class, "skipped dog/0.png"),
        (
            lambda root: make(make(root, ("train",)), ("val",), ("cat", "fox")),
            "only in training: 'dog'; only in validation: 'fox'",
        ),
    ],
)
def test_a_bad_folder_gets_its_cause_and_status_2(project, tmp_path, build, message):
    build(tmp_path / "d")
    done = project.cli("data", tmp_path / "d", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not list((tmp_path / "cache").rglob("*.jpg"))


def claim_size(path, side):
    """Change the size in a PNG's header, and leave its pixels."""
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)


def test_importing_leaves_pillows_limit_alone():
    code = (
        "from PIL import Image; limit = Image.MAX_IMAGE_PIXELS; import fwguide.datasets; "
        "fwguide.load; print(Image.MAX_IMAGE_PIXELS == limit)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"


def test_pillows_limit_is_raised_only_while_preparing(tmp_path, monkeypatch):
    root = make(tmp_path / "d")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)  # each image has 960
    assert (prepare(root).train, Image.MAX_IMAGE_PIXELS) == (8, 100)
    claim_size(root / "dog/4.png", 20_000)
    with pytest.raises(InputError, match="limit"):
        prepare(root)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_limits_refuse_before_anything_is_decoded(tmp_path, monkeypatch):
    root = make(tmp_path / "d")
    monkeypatch.setattr(images, "convert", lambda *_: pytest.fail("decoded an image"))
    claim_size(root / "dog/4.png", 30_000)
    with pytest.raises(InputError, match=r"dog/4\.png has more than the limit of 300,000,000"):
        prepare(root)
    claim_size(root / "dog/4.png", 20_000)
    with pytest.raises(InputError, match=r"dog/4\.png has 20,000 x 20,000 pixels"):
        prepare(root)
    monkeypatch.setattr(layout, "MAX_IMAGES", 9)
    with pytest.raises(InputError, match="more than 9 images"):
        prepare(root)


def test_a_changed_source_or_a_damaged_copy_is_prepared_again(tmp_path):
    root = make(tmp_path / "d")
    first = prepare(root)
    next(first.path.rglob("*.jpg")).unlink()
    assert len(list(prepare(root).path.rglob("*.jpg"))) == 10
    picture(7).save(root / "cat/0.png")
    assert prepare(root).digest != first.digest


def test_a_subset_is_even_and_says_what_it_is_part_of(tmp_path):
    part = datasets.subset(prepare(make(tmp_path / "d", count=10)), {"train": 6, "val": 1})
    assert len(list(part.path.glob("train/cat/*"))) == 3
    counts = {"train": 6, "val": 2, "classes": 2, "whole_train": 16, "whole_val": 4}
    assert part.note() == {"name": "d", **counts}


def test_a_new_version_replaces_the_old_copy_and_its_subsets(project, tmp_path):
    root, other = make(tmp_path / "d"), prepare(make(tmp_path / "other"))
    for seed in (7, 8, 9):
        picture(seed).save(root / "cat/0.png")
        whole = prepare(str(prepare(root).path))  # opening it by its path must not pin it
        parts = [datasets.subset(whole, {"train": count}) for count in (2, 4)]
    copies = set((project.root / "cache/data").glob("*/files"))
    assert copies == {other.path, whole.path, *(part.path for part in parts)}


def test_a_prepared_path_is_the_same_data_set_and_is_not_copied(tmp_path):
    data = prepare(make(tmp_path / "birds"))
    assert prepare(data.path) == data
    with pytest.raises(InputError, match="takes no flags"):
        datasets.prepare(str(data.path), Choices(label_column="species"))
    next(data.path.rglob("*.jpg")).unlink()
    with pytest.raises(InputError, match="was changed or removed; run `fwguide data`"):
        prepare(data.path)
