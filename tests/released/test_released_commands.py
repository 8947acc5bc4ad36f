"""The release's commands, nox sessions and variables. Add to these tests; never loosen them."""

import ast
import json
import re
import signal
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from conftest import AGREE, eventually

ROOT = Path(__file__).parents[2]
FLAGS = {
    "list": "--json",
    "show": "",
    "run": "--data --full --json --record --strict",
    "data": "--json",
    "site": "--data --full --notice --out --repository --strict --url",
    "bench": "--batch-size --calibrate --data --device --epochs --frameworks --full --images"
    " --json --note --out --rounds --size",
    "refresh": "",
}


def has(record, keys):
    assert set(keys.split()) <= record.keys()


@pytest.mark.parametrize(("command", "flags"), FLAGS.items())
def test_commands_and_flags(project, command, flags):
    done = project.cli(command, "--help")
    assert done.returncode == 0
    assert set(flags.split()) <= set(re.findall(r"--[\w-]+", done.stdout))


def test_the_installed_command():
    (command,) = entry_points(group="console_scripts", name="fwguide")
    assert callable(command.load())


def test_nox_sessions():
    functions = ast.parse((ROOT / "noxfile.py").read_text("utf-8")).body
    sessions = {f.name for f in functions if "nox.session" in ast.unparse(f).partition("\n")[0]}
    assert set("docs live run tests lint browser speed refresh pin".split()) <= sessions  # noqa: SIM905


def test_exit_statuses(project):
    project.topic("good", AGREE, pytorch="x = 1", jax="x = 1")
    project.topic("apart", AGREE, pytorch="x = 1", jax="x = 2")
    project.topic("changed", "[[expect]]\nequals = { x = 2 }", jax="x = 1")
    commands = ["run good", "run changed", "run apart", "run changed --strict", "run no", "no"]
    assert [project.cli(*line.split()).returncode for line in commands] == [0, 0, 1, 1, 2, 2]

    started = project.root / "started"
    project.topic("slow", jax=f"import time; open({str(started)!r}, 'w'); time.sleep(120)")
    with project.start("run", "slow") as process:
        eventually(started.exists)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130


def test_json_keys_and_the_variables_that_move_the_folders(project):
    project.topic("t", AGREE, pytorch="x = 1", jax="x = 1")  # FWGUIDE_EXAMPLES
    (listed,) = json.loads(project.cli("list", "--json").stdout)
    assert listed.items() >= dict(name="t", title="A topic", frameworks=["pytorch", "jax"]).items()

    results = json.loads(project.cli("run", "--json").stdout)
    has(results, "format date versions machine topics benchmarks claims")
    has(results["machine"], "system processor cores memory_gb gpus python")
    (topic,) = results["topics"]
    has(topic, "name title status runs checks")
    has(topic["runs"][0], "name framework status reason seconds versions data recorded output")
    has(topic["checks"][0], "kind title region status runs absent tolerance relative difference")
    has(topic["checks"][0], "reason against recorded sides")

    data = json.loads(project.cli("data", "--json").stdout)
    has(data, "path classes train val skipped reasons notes")
    assert Path(data["path"]).is_relative_to(project.root / "cache")  # FWGUIDE_CACHE


@pytest.mark.frameworks
def test_the_benchmarks_flags_and_its_result_file(project, monkeypatch):
    monkeypatch.delenv("FWGUIDE_EXAMPLES")
    flags = "--frameworks PyTorch --images 20 --size 32 --batch-size 4 --epochs 2 --rounds 1"
    done = project.cli(*f"bench {flags} --device cpu --note hi --out r.json --json".split())
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result == json.loads((project.root / "r.json").read_text("utf-8"))
    has(result, "format date machine versions settings notes cases samples failures not_run")
    settings = dict(data="sample", frameworks=["pytorch"], images=20, whole=4000, size=32, epochs=2)
    settings |= dict(batch_size=4, rounds=1, device="cpu", full=False, calibrate=False)
    assert result["settings"].items() >= settings.items()
    case = dict(framework="pytorch", title="PyTorch", images=20, batch_size=4)
    assert result["cases"]["pytorch/streaming"].items() >= case.items()
    assert {"pytorch/memory", "decode/pillow"} <= {sample["case"] for sample in result["samples"]}
    has(result["samples"][0], "case round epoch_seconds import_seconds first_step_seconds")
    has(result["samples"][0], "compile_seconds latency_seconds peak_mb other_load parameters")
    assert (result["notes"], result["recorded"]) == (["hi"], "")
