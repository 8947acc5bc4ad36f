"""What programs written against the release rely on. Add to these tests; never loosen them."""

import inspect
import json
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from conftest import AGREE

import fwguide

STORED = Path(__file__).parent / "stored"
PUBLIC = {  # each name, in the module where the release has it
    "api.load": "(topic, data='sample', full=False)",
    "api.build_info": "()",
    "api.benchmarks": "(data='sample', full=False)",
    "api.rows": "(table, **wanted)",
    "api.guard": "(holds, sentence)",
    "agreement.difference": "(a, b)",
    "agreement.differs": "(a, b, tolerance=0)",
    "errors.InputError": None,
    "errors.ExampleError": None,
    "frameworks.label": "(run)",
    "machine.installed_size": "(*packages)",
    "report.charts.line_chart": "(series, title, x_label, y_label, x=None, log='')",
    "report.charts.bar_chart": "(values, title, unit)",
    "report.html.Link": "(text, address)",
    "report.html.table": "(columns, rows, caption='', searchable=False, tags=())",
    "report.text.number": "(value, spec='.3g')",
    "report.timings.about_run": "(benchmark)",
    "report.timings.timing_chart": "(benchmark, cases, title, metric='speed', limit=None)",
    "report.timings.timing_table": "(benchmark)",
    "report.timings.ratio_table": "(benchmark, pairs, title, metric='speed')",
    "report.traps.trap_index": "(pages)",
    "report.trends.trend_chart": "(points, title, unit, log=False)",
    "report.trends.timeline_chart": "(rows, title)",
    "report.trends.source_note": "(rows, name, file, blind_spot)",
    "report.trends.source_link": "(row)",
}


@pytest.mark.parametrize(("path", "signature"), PUBLIC.items())
def test_a_public_name_its_module_and_its_signature(path, signature):
    module, _, name = path.rpartition(".")
    public = getattr(fwguide, name)
    assert name in fwguide.__all__ and name in dir(fwguide)
    assert getattr(import_module(f"fwguide.{module}"), name) is public
    if signature is None:
        assert issubclass(public, Exception)
    else:
        found = inspect.signature(public).parameters.values()
        assert str(inspect.Signature([p.replace(annotation=p.empty) for p in found])) == signature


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


def test_what_the_released_pages_import(stored):
    from fwguide.bench import plan, stats
    from fwguide.bench.plan import CHANGES, TITLES
    from fwguide.hosting import Hosting
    from fwguide.report import verdicts
    from fwguide.report.trends import series_key
    from fwguide.sourced import latest

    assert list(TITLES.values()) == ["PyTorch", "Lightning", "Keras", "Flax with Grain"]
    assert list(TITLES) == ["pytorch", "lightning", "keras", "flax"]
    assert (plan.ENGINES, plan.SLOWDOWN) == (("pytorch", "keras", "flax"), 0.25)
    assert CHANGES["pytorch"][:3] == ("channels-last", "fused-adam", "worker")
    assert tuple(CHANGES) == plan.ENGINES
    assert (Hosting.current().page("a.html"), series_key("torch")) == ("a.html", "pytorch")
    assert latest([{"as_of": "2020", "n": "a", "v": "1"}], "n", "v") == ("2020", {"a": 1})

    assert stats.mean([1, 4]).value == pytest.approx(2)
    assert stats.ratio([100, 101], [10, 10.1]).decided
    assert stats.break_even(stored["epyc-full.json"], "keras/tape", "keras/function") > 0
    assert (verdicts.amount(1234.5), verdicts.interval([2])) == ("1,234", "2")
    streaming, memory = verdicts.modes(stored["epyc-imagenette.json"])
    assert streaming.startswith("Streaming: Keras is") and memory.startswith("In memory: PyTorch")
