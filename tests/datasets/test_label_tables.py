"""Tables of labels: each image gets its own row's class and split, or the command says why not."""

import json
import random
import unicodedata

import pytest
from PIL import Image

import fwguide
from fwguide import datasets
from fwguide.base.errors import InputError
from fwguide.datasets import layout
from fwguide.datasets.choices import Choices

pytestmark = pytest.mark.usefixtures("project")
NUMBERS = random.Random(0).sample(range(20), 20)
TRAIN, TEST = [n for n in NUMBERS if n < 12], [n for n in NUMBERS if n >= 12]


def pet(number):
    return "dog" if number % 2 else "cat"


def split(number):
    return "train" if number in TRAIN else "test"


def folder(root, pattern="images/{n}.jpg"):
    for number in NUMBERS:
        path = root / pattern.format(n=number, pet=pet(number), split=split(number))
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), number).save(path)
    return root


def table(path, header, row, numbers=NUMBERS, encoding="utf-8"):
    lines = [row(n) if callable(row) else row for n in numbers]
    lines = [
        line.format(i=i, n=n, pet=pet(n), split=split(n), third=n % 3)
        for i, (n, line) in enumerate(zip(numbers, lines, strict=True))
    ]
    path.write_text("\n".join([header, *lines] if header else lines), encoding)


def read(root, **choices):
    """Give the class of each image's number, in each split."""
    return {
        name: {int(path.stem): label for label, paths in classes.items() for path in paths}
        for name, classes in layout.scan(root, Choices(**choices)).splits.items()
    }


ALL = {"train": {n: pet(n) for n in NUMBERS}}
SPLIT = {"train": {n: pet(n) for n in TRAIN}, "val": {n: pet(n) for n in TEST}}


@pytest.fixture
def root(tmp_path):
    return folder(tmp_path / "d")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",id,label", "{i},{n},{pet}"),
        ("Unnamed: 0,id,label", "{i},{n}.0,{pet}"),
        ("id,label,taken", "{n},{pet},2024/03/{i:02}"),
        ("row,file,label", "{i},{n}.jpg,{pet}"),
        ("Exported on,Monday\nimage,colour,label", "C:\\photos\\{n}.JPG,{third},{pet}"),
        ("file, cat, dog", lambda n: f"{n}.jpg, {1 - n % 2}, {n % 2}"),
        ("", "gone{n}.jpg,{pet}\n{n}.jpg,{pet}"),
    ],
)
def test_each_image_gets_the_label_of_its_own_row(root, header, row):
    table(root / "labels.csv", header, row)
    assert read(root) == ALL


@pytest.mark.parametrize(
    ("header", "row", "cause", "choices"),
    [
        ("row,id,label", "{i},{n},{pet}", "`row`, `id`.*--image-column", {"image_column": "id"}),
        ("", "{i},{n},{pet}", "--image-column", {"image_column": "2"}),
        (",label", "{n},{pet}", "--image-column", {"image_column": "1"}),
        (
            "id,category,Species",
            "{n},{third},{pet}",
            "`category`.*`species`.*--label-column",
            {"label_column": "Species"},
        ),
        ("id,label,split", "{n},{pet},{third}", "--split-column none", {"split_column": "none"}),
    ],
)
def test_two_readings_are_named_and_a_flag_settles_them(root, header, row, cause, choices):
    table(root / "labels.csv", header, row)
    with pytest.raises(InputError, match=cause):
        read(root)
    assert read(root, **choices) == ALL


def test_a_table_gives_the_classes_of_folders_that_only_store_images(tmp_path):
    root = folder(tmp_path / "d", "part_{n}/{n}.jpg")
    table(root / "metadata.csv", "image,diagnosis", "{n},{pet}")
    assert read(root) == ALL


@pytest.mark.parametrize("place", ["", "cat"])
@pytest.mark.parametrize("has_test_folder", [False, True])
def test_a_table_that_disagrees_with_class_folders_is_asked_about(tmp_path, place, has_test_folder):
    root = folder(tmp_path / "d", "{pet}/{n}.jpg")
    if has_test_folder:
        folder(root, "test/new{n}.jpg")
    table(root / place / "x.csv", "image,diagnosis", "{n},{third}")
    with pytest.raises(InputError, match=r"x\.csv.*--label-column diagnosis.*--labels folders"):
        read(root)
    assert read(root, label_column="diagnosis") == {"train": {n: str(n % 3) for n in NUMBERS}}
    assert read(root, labels=("folders",), exclude=("test",) if has_test_folder else ()) == ALL


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("split", split),
        ("part", lambda n: "\uff54rain" if n == 0 else split(n)),  # a full-width letter
        ("Usage", lambda n: "Training" if n in TRAIN else "PublicTest"),
        ("is_valid", lambda n: n in TEST),
        ("is_training_image", lambda n: int(n in TRAIN)),
        ("subset", lambda n: "" if n in TRAIN else "test"),
    ],
)
@pytest.mark.parametrize("name", ["labels.csv", "train.csv"])
def test_a_split_column_is_kept(root, name, heading, value):
    table(root / name, f"id,kind,{heading}", lambda n: f"{n},{pet(n)},{value(n)}")
    assert read(root) == SPLIT


def test_one_of_two_split_columns_is_chosen_by_a_flag(root):
    table(root / "x.csv", "id,label,old_split,split", "{n},{pet},train,{split}")
    with pytest.raises(InputError, match=r"`old_split`, `split`.*--split-column"):
        read(root)
    assert read(root, split_column="split") == SPLIT


def test_tables_for_each_split_over_one_folder(root):
    table(root / "train.csv", "id,label", "{n},{pet}", TRAIN)
    table(root / "test.csv", "id,label", "{n},{pet}", TEST)
    assert read(root) == read(root, labels=("train.csv", "test.csv")) == SPLIT
    assert read(root, labels=("train.csv",)) == {"train": SPLIT["train"]}
    table(root / "test.csv", "id", "{n}", TEST)
    assert read(root) == {"train": SPLIT["train"]}
    assert "test.csv is not used (8 images): no labels" in layout.scan(root).notes
    table(root / "test.csv", "id", "{n}")
    with pytest.raises(InputError, match="is in two splits"):
        read(root)


@pytest.mark.parametrize("choices", [{}, {"labels": ("folders",)}])
def test_lists_split_class_folders(tmp_path, choices):
    root = folder(tmp_path / "d", "{pet}/{n}.jpg")
    table(root / "trainval.txt", "", "{pet}/{n}", TRAIN)
    table(root / "test.txt", "", "{pet}/{n}", TEST)
    assert read(root, **choices) == SPLIT


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("metadata.csv", "file_name,label", "{n}.jpg,{pet}"),
        ("metadata.jsonl", "", '{{"file_name": "{n}.jpg", "label": "{pet}"}}'),
        ("labels.txt", "", "{n}.jpg {pet}"),
    ],
)
def test_a_table_inside_each_split(tmp_path, name, header, row):
    root = folder(folder(tmp_path / "d", "train/{n}.jpg"), "test/{n}.jpg")  # the same names twice
    table(root / "train" / name, header, row, TRAIN)
    table(root / "test" / name, header, row, TEST)
    assert read(root) == SPLIT
    assert {path.parent.name for path in layout.scan(root).splits["val"]["cat"]} == {"test"}


def test_class_folders_for_training_and_a_table_for_validation(tmp_path):
    root = folder(tmp_path / "d", "{split}/{pet}/{n}.jpg")
    for path in list(root.glob("test/*/*.jpg")):
        path.rename(root / "test" / path.name)
    table(root / "test/annotations.txt", "", "{n}.jpg\t{pet}", TEST)
    assert read(root) == SPLIT


@pytest.mark.parametrize(
    ("first", "second", "classes", "encoding"),
    [
        ("<30", ">30", ["<30", ">30"], "utf-8"),
        ("a/b", "a%2Fb", ["a%252Fb", "a%2Fb"], "utf-8"),
        ("None", "-", ["-", "None"], "utf-8"),
        ("maçã", "pão", ["maçã", "pão"], "cp1252"),
    ],
)
def test_different_labels_stay_apart(root, first, second, classes, encoding):
    table(
        root / "x.csv", "id,label", lambda n: f"{n},{first if n % 2 else second}", NUMBERS, encoding
    )
    assert datasets.prepare(str(root)).classes == classes


def test_accents_make_one_class_and_a_missing_value_makes_none(root):
    labels = ["bête", unicodedata.normalize("NFD", "bête"), "chat", "#N/A", "NaN"]
    table(root / "x.csv", "id,label", lambda n: f"{n},{labels[n % 5]}")
    data = datasets.prepare(str(root))
    assert (data.classes, data.train + data.val) == (["bête", "chat"], 12)
    assert set(data.reasons) == {f"images/{n}.jpg" for n in NUMBERS if n % 5 > 2}


@pytest.mark.parametrize(
    ("name", "header", "row", "cause"),
    [
        ("x.csv", "id,label", lambda n: f"{n},{'aA'[n % 2]}", "one class or two"),
        ("x.csv", "id,label", lambda n: f"{n},{['EU', 'NA'][n % 2]}", "class or a missing value"),
        ("x.csv", "id,label", "{n},{pet}, small", "more cells than its header"),
        ("test.csv", "id,label", "{n},{pet}", "never trained on"),
        ("x.csv", "id,label", "other{n},{pet}", "No image gets a class from these files: x.csv"),
        ("x.xlsx", "", "", "save it as CSV.*--exclude x.xlsx"),
        ("x.json", "", '"{n}.jpg": "{pet}",', "save it as CSV"),
        ("train_test_split.txt", "", "x{n} 1", "no column of train_test_split.txt names"),
    ],
)
def test_a_table_that_cannot_be_used_stops_the_command(root, name, header, row, cause):
    table(root / name, header, row)
    with pytest.raises(InputError, match=cause):
        read(root)


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"labels": ("gone.csv",)}, "'gone.csv' is not a file"),
        ({"labels": ("folders", "x.csv")}, "cannot be combined"),
        ({"label_column": "breed"}, "--label-column 'breed' is not a column: x.csv has id, label"),
        ({"image_column": "file"}, "--image-column 'file' is not a column"),
        ({"image_column": "label"}, "`label` of x.csv names no image"),
        ({"split_column": "part"}, "--split-column 'part' is not a column"),
        ({"exclude": ("gone",)}, "--exclude 'gone' matches nothing"),
    ],
)
def test_a_wrong_flag_is_named(root, choices, cause):
    table(root / "x.csv", "id,label", "{n},{pet}")
    with pytest.raises(InputError, match=cause):
        read(root, **choices)


def test_the_reading_is_printed_and_the_prepared_path_can_be_trained_on(project, root):
    table(project.root / "x.csv", "row,id,size,kind,part", "{i},{n},{third},{pet},{split}")
    flags = "--labels x.csv --image-column id --label-column kind --split-column part"
    done = project.cli("data", root, *flags.split(), "--json")
    printed = json.loads(done.stdout)
    columns = {"image_column": "id", "label_column": "kind", "split_column": "part"}
    assert printed["reading"] == {
        "classes_from": "tables",
        "tables": [{"file": str(project.root / "x.csv"), **columns}],
        "train": ["`part` = train"],
        "val": ["`part` = test"],
    }
    assert "x.csv (image column `id`, label column `kind`, split column `part`)" in done.stderr
    assert "pass its prepared path to --data" in done.stderr

    project.topic("count", 'args = ["{data}"]', pytorch="x = 1")
    (run,) = fwguide.load("count", data=printed["path"]).runs
    assert (run.data["name"], run.data["train"], run.data["val"]) == ("d", 12, 8)
