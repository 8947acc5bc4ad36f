import subprocess
import sys
import sysconfig
import venv
from dataclasses import replace
from pathlib import Path

import pytest
import toy_topic

from fwguide.base import machine
from fwguide.base.errors import InputError
from fwguide.bench import environments
from fwguide.bench.measure import measure
from fwguide.child.messages import Device

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the CUDA builds are for Linux")


@pytest.fixture
def installed(monkeypatch):
    """What uv was asked to install. Its stand-in lends the packages that the tests run on."""
    asked = []

    def uv(command, *args):
        if command == "venv":
            venv.create(args[-1], symlinks=True)
            own = sysconfig.get_path("purelib", "venv", {"base": args[-1]})
            Path(own, "lent.pth").write_text(sysconfig.get_path("purelib"))
        else:
            asked.append([arg for arg in args if "==" in arg])

    monkeypatch.setattr(environments, "_uv", uv)
    return asked


@pytest.mark.frameworks
def test_each_cuda_gets_its_own_environment_with_the_versions_here(
    installed, tmp_path, monkeypatch
):
    monkeypatch.setenv("FWGUIDE_CACHE", str(tmp_path))
    for _ in range(2):
        environments.install(["pytorch", "lightning", "keras", "jax", "flax"])
    tensorflow, jax = installed
    versions = machine.versions(["tensorflow", "jax", "flax"])
    assert f"tensorflow[and-cuda]=={versions['tensorflow']}" in tensorflow
    assert {f"jax[cuda13]=={versions['jax']}", f"flax=={versions['flax']}"} <= set(jax)
    assert not [line for line in tensorflow + jax if line.startswith(("torch", "nvidia"))]
    assert environments.python("lightning") == sys.executable
    assert environments.python("flax") != environments.python("keras") != sys.executable
    where = [environments.python("flax"), "-P", "-c", "import fwguide; print(fwguide.__file__)"]
    assert subprocess.check_output(where, text=True).startswith(str(tmp_path))

    real = machine.versions
    monkeypatch.setattr(machine, "versions", lambda *a, **k: real(*a, **k) | {"numpy": "99"})
    assert environments.python("flax") == sys.executable


@pytest.mark.frameworks
@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_only_a_run_on_a_gpu_uses_them(project, installed, monkeypatch, device):
    toy = toy_topic.make(project)
    log = project.root / "pythons"
    toy.write("flax", extra=f"print(sys.prefix, file=open({str(log)!r}, 'a'))")
    environments.install(["flax"])
    monkeypatch.setattr("fwguide.bench.measure.probe", lambda name: Device(True))
    assert not measure(replace(toy.options, frameworks=["flax"], device=device)).failures
    expected = environments.of("flax").folder if device == "gpu" else sys.prefix
    assert set(log.read_text().split()) == {str(expected)}


def test_refusals(monkeypatch):
    with pytest.raises(InputError, match="no framework is called 'caffe'"):
        environments.install(["caffe"])
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(InputError, match="WSL2"):
        environments.install(["jax"])
