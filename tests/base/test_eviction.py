"""The cache stays bounded, and never loses an entry that a running process has opened."""

import json
import os
import subprocess
import sys
import time

import pytest

from fwguide.base import cache, eviction, paths

pytestmark = pytest.mark.usefixtures("project")

READER = """
import sys
from fwguide.base import cache
print(cache.Entry("things", cache.key("old"), slot="a").read()["version"], flush=True)
sys.stdin.read()
"""


def entry(version, **options):
    return cache.Entry("things", cache.key(version), **options)


def store(version, **options):
    new = entry(version, **options)
    with new.lock(), new.draft() as draft:
        new.commit(draft, {"version": version})


def stored():
    records = paths.cache().glob("things/*/record.json")
    return sorted(json.loads(record.read_text())[1]["version"] for record in records)


def last_used(version, days_ago, host="elsewhere"):
    when = time.time() - days_ago * eviction.DAY
    file = entry(version).folder.with_suffix(".use")
    use = json.loads(file.read_text()) | {"time": when, "processes": [[host, 1, when]]}
    file.write_text(json.dumps(use))


def test_a_new_version_replaces_the_old_one_and_its_lock():
    store("other slot", slot="b")
    store("no slot")
    for version in "123":
        store(version, slot="a")
    assert stored() == ["3", "no slot", "other slot"]
    names = {path.stem for path in (paths.cache() / "things").iterdir()}
    assert names == {cache.key(version) for version in stored()}


def test_the_most_recently_used_versions_are_kept():
    store("1", slot="a", keep=2)
    store("2", slot="a", keep=2)
    entry("1", slot="a").read()
    store("3", slot="a", keep=2)
    assert stored() == ["1", "3"]


def test_an_entry_stays_until_the_process_that_read_it_has_ended():
    store("old", slot="a")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", READER], text=True, **pipes) as reader:
        assert reader.stdout.readline() == "old\n"
        store("new", slot="a")
        assert stored() == ["new", "old"]
    store("newer", slot="a")
    assert stored() == ["newer"]


@pytest.mark.parametrize(("days_ago", "expected"), [(0.5, ["new", "old"]), (2, ["new"])])
def test_a_process_on_another_host_keeps_its_entry_for_a_day(days_ago, expected):
    store("old", slot="a")
    last_used("old", days_ago)
    store("new", slot="a")
    assert stored() == expected


def test_entries_unused_for_a_month_are_removed_and_other_files_are_not():
    for version in ("recent", "forgotten", "unmarked"):
        store(version)
    last_used("recent", 29)
    last_used("forgotten", 31)
    entry("unmarked").folder.with_suffix(".use").unlink()
    (notes := paths.cache() / "things" / "notes").mkdir()
    for folder in (notes, entry("unmarked").folder):
        os.utime(folder, (0, 0))
    store("new")
    assert stored() == ["new", "recent"]
    assert notes.exists()


def test_a_killed_build_loses_its_draft_and_a_running_one_does_not():
    (abandoned := entry("killed").folder.with_suffix(".partial")).mkdir(parents=True)
    with entry("running", slot="a").draft() as draft:
        store("new", slot="a")
        assert draft.exists()
    assert not abandoned.exists()
