"""The saved results that are committed beside the examples."""

import re

import pytest

from fwguide.base import paths
from fwguide.running import schedule
from fwguide.topics import catalog

FILES = sorted(paths.examples().glob("*/recorded.json"))
SLOW_TOPICS = [t for t in catalog.topics() if any(job.settings.full for job in t.jobs)]


@pytest.mark.parametrize("topic", SLOW_TOPICS, ids=lambda topic: topic.name)
def test_every_saved_result_is_up_to_date(topic):
    runs = schedule.saved_results([topic])
    faults = {
        job.name: runs[job.id].reason or runs[job.id].caveats.get("an earlier version of fwguide")
        for job in topic.jobs
        if job.settings.full
    }
    faults = {name: fault for name, fault in faults.items() if fault}
    assert faults == {}, f"run `fwguide run {topic.name} --record`"


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.parent.name)
def test_no_saved_result_names_a_folder_of_the_machine_that_ran_it(file):
    assert re.findall(r"(?<![\w.])/(?:home|root|tmp|Users|work)/\S*", file.read_text("utf-8")) == []
