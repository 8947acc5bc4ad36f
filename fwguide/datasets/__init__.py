"""Any source of images becomes one clean folder: train/<class>/*.jpg and val/<class>/*.jpg."""

import os
import random
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fwguide.base import cache, eviction, machine, paths, terminal
from fwguide.base.errors import InputError
from fwguide.datasets import archive, images, layout, listing
from fwguide.datasets.choices import FOLDERS, Choices, Reading

IMAGENETTE_URL = "https://s3.amazonaws.com/fast-ai-imageclas/imagenette2-160.tgz"
IMAGENETTE_MD5 = "e793b78cc4c9e9a4ccc0c1155377a412"
VAL_SHARE = 0.2  # of each class, when a folder has no split of its own
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Dataset:
    name: str
    path: Path
    digest: str
    classes: list[str]
    train: int
    val: int
    reasons: dict[str, str] = field(default_factory=dict)  # skipped file: why
    notes: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)
    slot: str = ""  # the same for every version of this data set in the cache
    whole: "Dataset | None" = None  # what this is a subset of

    def note(self) -> dict[str, Any]:
        """What a page says about the data. It holds no path."""
        whole = self.whole or self
        counts = {"train": self.train, "val": self.val, "classes": len(self.classes)}
        return {"name": self.name, **counts, "whole_train": whole.train, "whole_val": whole.val}

    def summary(self) -> dict[str, Any]:
        """The public form, for `fwguide data --json`."""
        counts = {"classes": self.classes, "train": self.train, "val": self.val}
        skipped = {"skipped": list(self.reasons), "reasons": self.reasons, "notes": self.notes}
        return {"path": str(self.path), **counts, **skipped, "reading": asdict(self.reading)}


def prepare(source: str = "sample", choices: Choices | None = None) -> Dataset:
    """Prepare `sample`, `imagenette` or a folder. The source is only read.

    `choices` settle what a folder alone does not. The path of a data set that was prepared earlier
    gives that data set back, so the commands that train on it need none of those choices.
    """
    if not source:
        raise InputError("the name of the data set is empty")
    choices = choices or Choices()
    root = Path(os.path.expanduser(source)).resolve()
    is_prepared = root.name == "files" and root.parent.parent == (paths.cache() / "data").resolve()
    if choices != Choices() and (is_prepared or source in ("sample", "imagenette")):
        raise InputError(f"{source} already has its classes and splits, so it takes no flags")
    if source == "sample":
        return _cached(source, source, cache.checksum(_HERE / "sample.npz"), _write_sample)
    if source == "imagenette":
        return _cached(source, source, IMAGENETTE_MD5, _write_imagenette)
    if is_prepared:
        return _reopen(root)
    try:
        with images.allow_large_photos():
            plan = layout.scan(root, choices)
            terminal.note(f"Found {len(plan.classes):,} classes: {', '.join(plan.classes)}")
            terminal.note(plan.reading.describe())
            name, slot = listing.clean_name(root.name), cache.key(str(root), asdict(choices))
            return _cached(name, slot, plan.fingerprint(), lambda out: _write_folder(plan, out))
    except MemoryError as error:
        raise InputError(
            f"the memory ran out while reading {root}; close other programs and try again"
        ) from error


def subset(whole: Dataset, limits: dict[str, int]) -> Dataset:
    """At most so many images per split, evenly over the classes, and at least one of each."""
    if all(getattr(whole, split) <= limit for split, limit in limits.items()):
        return whole

    def write(out: Path) -> dict[str, Any]:
        for split in layout.SPLITS:
            ranked: list[tuple[int, Path]] = []
            for name in whole.classes:
                (out / split / name).mkdir(parents=True)
                ranked += enumerate(_shuffled(sorted((whole.path / split / name).iterdir())))
            count = max(limits.get(split, len(ranked)), len(whole.classes))
            for _, path in sorted(ranked)[:count]:
                shutil.copyfile(path, out / path.relative_to(whole.path))
        return {}

    slot = cache.key(whole.slot, limits)
    return replace(_cached(whole.name, slot, whole.digest, write), whole=whole)


def _cached(name: str, slot: str, version: Any, write: Callable[[Path], dict[str, Any]]) -> Dataset:
    """Return this version of a data set. Writing it removes the slot's earlier versions."""
    entry = cache.Entry("data", cache.key(slot, version, cache.code(_HERE)), slot=slot)
    with entry.lock():
        record = entry.read()
        if record is None:
            with entry.draft() as draft:
                record = write(draft) | {"name": name, "slot": slot}
                record["classes"] = sorted(path.name for path in (draft / "train").iterdir())
                for split in layout.SPLITS:
                    record[split] = sum(1 for _ in (draft / split).glob("*/*.jpg"))
                record = entry.commit(draft, record)
    return _dataset(entry, record)


def _reopen(path: Path) -> Dataset:
    """Return the data set that was prepared at this path in the cache."""
    entry = cache.Entry("data", path.parent.name)
    record = entry.read()
    if record is None or "slot" not in record:
        raise InputError(
            f"the prepared copy {path} was changed or removed; run `fwguide data` on the "
            "original folder again, and use the path that it prints"
        )
    eviction.note_use(entry.folder, record["slot"])  # so that a newer version still replaces it
    return _dataset(entry, record)


def _dataset(entry: cache.Entry, record: dict[str, Any]) -> Dataset:
    reading = Reading(**record.pop("reading", {}))
    return Dataset(path=entry.files, reading=reading, **record)


def _shuffled(files: list[Path]) -> list[Path]:
    return random.Random(0).sample(files, len(files))


def _write_sample(out: Path) -> dict[str, Any]:
    with np.load(_HERE / "sample.npz") as sample:
        for split in layout.SPLITS:
            for name, pictures in zip(sample["classes"], sample[split], strict=True):
                (out / split / name).mkdir(parents=True)
                for i, pixels in enumerate(pictures):
                    images.save(Image.fromarray(pixels), out / split / name / f"{i:07}.jpg")
    return {}


def _write_imagenette(out: Path) -> dict[str, Any]:
    unpacked = out.parent / "download"  # inside the draft, so lost with it after a failure
    archive.unpack(IMAGENETTE_URL, IMAGENETTE_MD5, unpacked)
    with images.allow_large_photos():
        # The archive also has a table of labels with noise added on purpose.
        record = _write_folder(layout.scan(unpacked, Choices(labels=(FOLDERS,))), out)
    shutil.rmtree(unpacked)
    return record


def _write_folder(plan: layout.Layout, out: Path) -> dict[str, Any]:
    files = plan.files()
    for path in files:  # refuse before the slow part
        images.check_size(path, plan.name(path))
    staging = out / "staging"
    staging.mkdir()
    copies = {path: staging / str(i) for i, path in enumerate(files)}
    reasons, notes = dict(plan.reasons), list(plan.notes)
    pool = ThreadPoolExecutor(min(machine.cores(), 8))
    try:
        # One scale for all the deep images, so that a dark one stays darker than the rest.
        white = images.white_level(largest := max(pool.map(images.brightest, files)))
        if largest:
            notes.append(f"in images deeper than 8 bits, the value {white:,} is read as white")
        with terminal.progress("Reading images", len(files)) as advance:
            failures = pool.map(images.convert, files, copies.values(), repeat(white))
            for path, failure in zip(files, failures, strict=True):
                if failure:
                    reasons[plan.name(path)] = failure
                    del copies[path]
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)

    # Split what could be read, so that a damaged file does not move the others.
    splits: dict[str, dict[str, list[Path]]] = {split: {} for split in layout.SPLITS}
    least = 1 if "val" in plan.splits else 2
    for split, classes in plan.splits.items():
        for name, listed in classes.items():
            good = [path for path in listed if path in copies]
            if len(good) < least:
                lost = [f"{plan.name(p)}: {reasons[plan.name(p)]}" for p in listed if p not in good]
                raise InputError(
                    f"class {name!r} has {len(good)} readable image(s) in {split} and needs {least}"
                    + "".join(f"\nskipped {text}" for text in lost[:10])
                )
            if "val" not in plan.splits:
                held_out = set(_shuffled(good)[: max(1, round(len(good) * VAL_SHARE))])
                splits["val"][name] = [path for path in good if path in held_out]
                good = [path for path in good if path not in held_out]
            splits[split][name] = good
    for split, classes in splits.items():
        for name, good in classes.items():
            (out / split / name).mkdir(parents=True)
            for i, path in enumerate(good):
                copies[path].rename(out / split / name / f"{i:07}.jpg")
    shutil.rmtree(staging)
    return {
        "reasons": dict(sorted(reasons.items())),
        "notes": notes,
        "reading": asdict(plan.reading),
    }
