"""What programs written against the release rely on. Add to these tests; never loosen them."""

import inspect
import json
import shutil
from pathlib import Path

import pytest
from conftest import AGREE

import fwguide

STORED = Path(__file__).parent / "stored"
PUBLIC = {  # each name, and its signature if it is not an exception
    "load": "(topic, data='sample', full=False)",
    "build_info": "()",
    "benchmarks": "(data='sample', full=False)",
    "rows": "(table, **wanted)",
    "guard": "(holds, sentence)",
    "difference": "(a, b)",
    "differs": "(a, b, tolerance=0)",
    "InputError": None,
    "ExampleError": None,
    "label": "(run)",
    "installed_size": "(*packages)",
    "line_chart": "(series, title, x_label, y_label, x=None, log='')",
    "bar_chart": "(values, title, unit)",
    "Link": "(text, address)",
    "table": "(columns, rows, caption='', searchable=False, tags=())",
    "number": "(value, spec='.3g')",
    "about_run": "(benchmark)",
    "timing_chart": "(benchmark, cases, title, metric='speed', limit=None)",
    "timing_table": "(benchmark)",
    "ratio_table": "(benchmark, pairs, title, metric='speed')",
    "trap_index": "(pages)",
    "trend_chart": "(points, title, unit, log=False)",
    "timeline_chart": "(rows, title)",
    "source_note": "(rows, name, file, blind_spot)",
    "source_link": "(row)",
}


@pytest.mark.parametrize(("name", "signature"), PUBLIC.items())
def test_a_public_name_and_its_signature(name, signature):
    public = getattr(fwguide, name)
    assert name in fwguide.__all__ and name in dir(fwguide)
    if signature is None:
        assert issubclass(public, Exception)
    else:
        parameters = inspect.signature(public).parameters.values()
        untyped = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
        assert str(inspect.Signature(untyped)) == signature


def test_the_members_of_a_topics_result(project):
    project.topic("t", AGREE, pytorch="# %% r\nx = 1; print('hi')", jax="x = 1")
    topic = fwguide.load("t")
    assert topic.values("x") == {"pytorch": 1, "jax": 1}
    (run,) = topic.select("py*")
    assert (run.name, run.script, run.status, run.reason) == ("pytorch", "pytorch", "passed", "")
    assert (run.output(), run.output("r"), run.lines(), run.lines("r")) == ("hi\n", "hi\n", 1, 0)
    assert (run.values, run.versions, run.data, run.recorded) == ({"x": 1}, {}, {}, "")
    assert run.seconds > 0 and "x = 1" in run.source
    check = topic.check("x")
    assert (topic.checks, topic.traps, topic.runs[0]) == ([check], [], run)
    assert (check.status, check.difference, check.tolerance) == ("passed", 0, 1e-6)
    assert check.runs == ["pytorch", "jax"]


@pytest.fixture
def stored(project):
    shutil.copytree(STORED, project.root / "docs/data")
    return fwguide.benchmarks()


@pytest.mark.parametrize("name", ["calibration", "full", "imagenette"])
def test_a_stored_result_file_opens_whole(stored, name):
    run, file = stored[f"epyc-{name}.json"], json.loads((STORED / f"epyc-{name}.json").read_text())
    added = {key: run.settings[key] for key in ("topic", "unit", "workload", "groups")}
    settings = added | file["settings"]
    assert run.to_dict() == file | {"settings": settings, "recorded": f"epyc-{name}.json"}
    assert (run.settings, run.machine) == (settings, file["machine"])
    assert (added["topic"], added["unit"]) == ("cnn", "image")
    assert fwguide.read_benchmark(STORED / f"epyc-{name}.json") == run
    for case, fields in file["cases"].items():
        assert {key: getattr(run.cases[case], key) for key in fields} == fields
        assert len(run.values(case)) == sum(sample["case"] == case for sample in file["samples"])
        assert case in fwguide.timing_table(run).markup
    assert "training images of &quot;imagenette&quot; at 64 px" in fwguide.about_run(run).markup


def test_a_stored_result_file_gets_verdicts(stored):
    run, cases = stored["epyc-imagenette.json"], ["pytorch/memory", "flax/memory"]
    first = next(sample for sample in run.samples if sample.case == cases[0])
    steady = first.epoch_seconds[1:]
    assert run.values(cases[0])[0] == pytest.approx(9469 * len(steady) / sum(steady))
    for metric in ("epoch", "import", "first_step", "compile", "memory"):
        assert len(run.values(cases[0], metric)) == 3
    chart = fwguide.timing_chart(run, cases, "title").markup
    assert "PyTorch is faster than Flax with Grain" in chart and "images per second" in chart
    assert "2.41 times" in fwguide.ratio_table(run, {"ratio": tuple(cases)}, "title").markup
