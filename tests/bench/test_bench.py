"""The benchmark, on a toy topic that brings its own proof and harness and takes no time."""

import json
import signal
import sys
from dataclasses import replace

import pytest
import toy_topic
from conftest import eventually

import fwguide
from fwguide.base import machine
from fwguide.base.errors import ExampleError, InputError
from fwguide.bench import files
from fwguide.bench.measure import measure
from fwguide.child.messages import Device


@pytest.fixture
def toy(project):
    return toy_topic.make(project)


def test_a_topics_own_proof_can_pass_and_fail_and_is_part_of_the_key(project, toy):
    assert fwguide.load("toy").values("counts") == {"lightning": [2, 3], "flax": [2, 3]}
    proof = toy.folder / "harness/proof.py"
    proof.write_text(proof.read_text().replace("a b", "a b c d"))
    assert fwguide.load("toy").values("counts")["flax"] == [4, 3]
    toy.write("flax", separator=" ")
    with pytest.raises(ExampleError, match="toy: Counts: `counts` differs"):
        fwguide.load("toy")


def test_a_run_its_table_and_its_file(project, toy):
    done = project.cli(*toy.args, "--words", 80, "--out", "r.json")
    assert done.returncode == 0, done.stderr
    assert "Counting: Lightning is faster than Flax." in done.stdout
    assert "Words per" in done.stdout and "used 80 words." in done.stdout
    assert "image" not in done.stdout.lower()
    assert "speed ratio of lightning/short to flax/short: 4.00 (" in done.stderr
    result = fwguide.read_benchmark(project.root / "r.json")
    assert result.values("flax/long") == pytest.approx([10] * 4)  # 80 words in 8 s
    assert "words per second" in fwguide.timing_chart(result, ["flax/long"], "title").markup
    assert str(project.root) not in (project.root / "r.json").read_text()

    launches = toy.launches()
    assert all(" 80 --cpu" in line for line in launches)
    assert len(launches) == 16 and all(len(set(launches[i : i + 4])) == 4 for i in (0, 4, 8, 12))
    assert "--words N" in project.cli(*toy.args, "--help").stdout


def test_a_site_benchmarks_every_experiment_that_it_runs(project, toy):
    (project.root / "docs/conf.py").write_text(
        "extensions = ['myst_parser', 'fwguide.site.extension']"
    )
    (project.root / "docs/index.md").write_text("# Start\n```{agreement} toy\n```\n")
    project.topic("other", jax="")
    assert project.cli("site", "--out", "out", "--only", "other").returncode == 0
    assert toy.launches() == []
    assert fwguide.benchmarks()["this build: toy"].values("flax/short") == pytest.approx([10] * 4)

    toy.write("flax", extra="1 / 0")
    done = project.cli("site", "--out", "out")
    assert done.returncode == 1 and "bench flax/long: raised ZeroDivisionError" in done.stderr
    (result,) = json.loads((project.root / "out/results.json").read_text())["benchmarks"]
    assert sorted(result["failures"]) == ["flax/long", "flax/short"]


def test_an_interrupted_run_goes_on_and_a_finished_one_starts_afresh(project, toy):
    hold = project.root / "hold"
    hold.touch()
    wait = f"while len(launches()) > 4 and os.path.exists({str(hold)!r}): time.sleep(0.1)"
    toy.write("lightning", extra=wait)
    toy.write("flax", extra=wait)
    with project.start(*toy.args) as process:
        eventually(lambda: len(toy.launches()) > 4)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130
    hold.unlink()
    before = len(toy.launches())
    result = json.loads(project.cli(*toy.args, "--json").stdout)
    assert (len(result["samples"]), len(toy.launches())) == (16, before + 12)
    assert result["notes"] == ["The run was interrupted and resumed."]
    project.cli(*toy.args, "--rounds", 1)
    assert len(toy.launches()) == before + 16


def test_a_case_that_cannot_run_is_named_and_is_no_failure(toy):
    toy.write("flax", extra="return None")
    result = measure(toy.options)
    assert result.not_run == dict.fromkeys(["flax/short", "flax/long"], "does not load")
    assert (result.failures, result.notes, len(result.samples)) == ({}, [], 2)


def test_a_run_with_a_failure_is_not_reused(project, toy):
    mended = project.root / "mended"
    toy.write("flax", extra=f"assert os.path.exists({str(mended)!r})")
    assert len(measure(toy.options, reuse=True).failures) == 2
    mended.touch()
    result = measure(toy.options, reuse=True)
    assert (result.failures, result.notes, len(result.samples)) == ({}, [], 4)


def test_the_site_reuses_a_run_until_a_script_or_the_harness_changes(toy):
    first, second = (json.dumps(measure(toy.options, reuse=True).to_dict()) for _ in range(2))
    assert first == second  # to the letter, or the pages that show it would be written again
    assert len(toy.launches()) == 4
    toy.write("flax", 2.0)
    measure(toy.options, reuse=True)
    (toy.folder / "harness/more.py").write_text("")
    measure(toy.options, reuse=True)
    assert len(toy.launches()) == 12


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("os.kill(os.getpid(), 9)", "SIGKILL"),
        ("os._exit(0)", "ended its process before it was timed"),
    ],
)
def test_one_framework_failing_leaves_the_others(project, toy, extra, cause):
    toy.write("flax", extra=extra)
    done = project.cli(*toy.args, "--rounds", 2, "--out", "r.json")
    assert done.returncode == 1
    assert "bench flax/long" in done.stderr and cause in done.stderr
    result = files.read(project.root / "r.json")
    assert (len(result.values("lightning/long")), result.values("flax/long")) == (2, [])


@pytest.fixture
def with_gpu(monkeypatch):
    described = machine.describe() | {"gpus": ["G"]}
    monkeypatch.setattr(machine, "describe", lambda: described)


def test_a_gpu_is_used_only_if_every_framework_sees_it(toy, with_gpu, monkeypatch):
    monkeypatch.setattr("fwguide.bench.measure.probe", lambda name: Device(name == "flax"))
    result = measure(toy.options)
    assert result.settings["device"] == "cpu"
    assert "no GPU is visible to lightning" in result.notes[0]
    assert all("--cpu" in line for line in toy.launches())
    with pytest.raises(InputError, match="no GPU is visible to lightning"):
        measure(replace(toy.options, device="gpu"))
    result = measure(replace(toy.options, frameworks=["flax"]))
    assert (result.settings["device"], result.failures) == ("gpu", {})
    assert "--cpu" not in toy.launches()[-1]


def test_a_probe_that_crashes_is_not_a_missing_gpu(project, toy, with_gpu, monkeypatch):
    (project.root / "jax.py").write_text("raise OSError('bad driver')")
    monkeypatch.setenv("PYTHONPATH", str(project.root))
    options = replace(toy.options, frameworks=["flax"])
    (note,) = measure(options).notes
    assert "raised OSError: bad driver" in note and "no GPU" not in note
    with pytest.raises(ExampleError, match="bad driver"):
        measure(replace(options, device="gpu"))


def test_a_bare_case_is_read_from_its_output_and_memory_includes_workers(toy):
    hog = "import time; x = b'1' * 300_000_000; time.sleep(2)"
    bare = "__name__ == '__main__'"
    toy.write("flax", 4.0, f"if {bare}: subprocess.run([{sys.executable!r}, '-c', {hog!r}])")
    result = measure(replace(toy.options, full=True, frameworks=["flax"]))
    assert result.values("flax/bare") == [10.0]
    assert result.values("flax/bare", "memory")[0] > 300


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--rounds", "0"], "--rounds must be at least 1"),
        (["--words", "1"], "--words must be at least 2"),
        (["--size", "32"], "unrecognized arguments: --size"),
        (["--frameworks", "caffe"], "no benchmark for 'caffe'"),
        (["--out", "no/such.json"], "cannot write"),
        (["--budget", "soon"], "'soon' is not a time"),
        (["--budget", "0m"], "--budget must be at least 1"),
        (["--disturb"], "--disturb can only be used with --calibrate"),
        (["--calibrate"], "--calibrate needs"),
        (["--topic", "tyo"], "'tyo' is not a topic with a bench.toml; choose from toy"),
    ],
)
def test_bad_options_are_refused_before_measuring(project, toy, args, message):
    done = project.cli(*toy.args, *args)
    assert (done.returncode, toy.launches()) == (2, [])
    assert message in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("params =", "parms =", "case 2: unknown key `parms`"),
        ("/long", "/short", "two cases are named 'lightning/short'"),
        ('["flax"]', '["caffe"]', "there is no framework 'caffe'"),
        ('"lightning", ', '"keras", ', "needs a script for keras in toy"),
        ("options =", "compare = { speed = [['x/*']] }\noptions =", "'x/*', which matches no case"),
        ("{ words", "{ rounds", "cannot have the option `rounds`"),
    ],
)
def test_a_faulty_bench_toml_is_named(project, toy, old, new, message):
    (toy.folder / "bench.toml").write_text(toy_topic.BENCH.replace(old, new))
    done = project.cli(*toy.args)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize("module", ["timing", "workload"])
def test_a_harness_that_lacks_a_part_is_named(project, toy, module):
    (toy.folder / f"harness/{module}.py").unlink()
    done = project.cli(*toy.args)
    assert done.returncode == 2 and f"harness/{module}.py" in done.stderr


def test_out_is_refused_before_measuring_if_it_is_another_file(project, toy):
    (project.root / "notes.json").write_text('{"mine": 1}')
    done = project.cli(*toy.args, "--out", "notes.json")
    assert (done.returncode, toy.launches()) == (2, [])
    assert "notes.json exists and is not a benchmark result" in done.stderr
    assert (project.root / "notes.json").read_text() == '{"mine": 1}'
