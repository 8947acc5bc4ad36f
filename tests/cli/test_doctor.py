import json

import pytest

from fwguide import cli
from fwguide.base import machine
from fwguide.bench import measure
from fwguide.child.messages import Device, Failure


@pytest.fixture
def doctor(project, monkeypatch, capsys):
    def run(*flags, **replies):
        monkeypatch.setattr(measure, "probe", lambda key: replies.get(key, Device(gpu=True)))
        monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
        assert cli.main(["doctor", *flags]) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.frameworks
def test_a_framework_that_is_blind_or_broken_gets_its_command(doctor, monkeypatch):
    described = machine.describe() | {"gpus": ["A card"]}
    monkeypatch.setattr(machine, "describe", lambda: described)
    blind = Device(gpu=False)
    report = json.loads(doctor("--json", flax=blind, keras=blind, pytorch=Failure("crashed")))
    devices = {key: state["device"] for key, state in report["frameworks"].items()}
    assert (devices["flax"], devices["jax"], devices["pytorch"]) == ("CPU", "GPU", "")
    mends = {problem["what"]: problem["mend"] for problem in report["problems"]}
    assert mends["Flax does not see the GPU"] == "fwguide gpu flax"
    assert mends["Keras does not see the GPU"] == "fwguide gpu keras"
    assert mends["PyTorch crashed"].startswith("pip install torch==")


def test_it_names_what_will_not_run(doctor, project, monkeypatch):
    project.topic("a", 'requires = ["no-such-program"]', {"jax": ["no-such-package"]}, jax="")
    monkeypatch.setattr(machine, "free_memory", lambda: 10**9)
    printed = doctor()
    problem = "An example in the topic `a` needs no-such-package."
    assert f"{problem}\n  To fix it: pip install no-such-package" in printed
    assert "install no-such-program, and put it on the PATH" in printed
    assert "Little memory is free" in printed


@pytest.mark.parametrize(
    ("need", "system", "processor", "met"),
    [
        ("posix", "Darwin", "arm64", True),
        ("posix", "Windows", "AMD64", False),
        ("not-macos", "Darwin", "arm64", False),
        ("not-macos", "Windows", "AMD64", True),
        ("x86-64", "Windows", "AMD64", True),
        ("x86-64", "Darwin", "arm64", False),
    ],
)
def test_what_a_platform_cannot_do_has_its_reason(monkeypatch, need, system, processor, met):
    monkeypatch.setattr(machine.platform, "system", lambda: system)
    monkeypatch.setattr(machine.platform, "machine", lambda: processor)
    assert machine.unmet([need]).endswith(f"the machine runs {system} on {processor}") != met
