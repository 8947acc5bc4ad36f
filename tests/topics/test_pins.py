"""Whatever a reader takes away installs the versions that the build ran."""

import re
import subprocess
import sys
import tomllib
import zipfile
from email import message_from_bytes
from importlib.metadata import version

import pytest
from conftest import AGREE, HEADER
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from fwguide.base import machine, paths
from fwguide.base.pins import Pins
from fwguide.site import downloads
from fwguide.topics import catalog, installing

SCRIPTS = [script for topic in catalog.topics() for script in topic.scripts]


def header(text):
    block = re.search(r"(?ms)^# /// script\n(.*?)^# ///$", text)[1]
    return tomllib.loads(re.sub(r"(?m)^# ?", "", block))


def assert_as_installed(lines, packages, **environment):
    """On this machine the requirements fix each of the packages, and all that they install."""
    assert machine.versions(["flax"]), "without the frameworks there is little to compare"
    wanted = (Requirement(line) for line in lines)
    here = {r.name: r.specifier for r in wanted if not r.marker or r.marker.evaluate(environment)}
    for name, found in machine.versions(packages, recursive=True).items():
        if not name.startswith(("nvidia-", "cuda-", "triton")):
            assert (name, str(here.get(name))) == (name, f"=={found.partition('+')[0]}")


@pytest.mark.frameworks
def test_a_downloaded_script_pins_all_that_it_installs_and_keeps_its_code():
    for script in SCRIPTS:
        text = installing.pinned(script.source)
        found = header(text)
        limits = found.get("tool", {}).get("uv", {}).get("constraint-dependencies", [])
        assert_as_installed(found["dependencies"] + limits, script.packages)
        assert text.partition("# ///\n")[2] == script.source.partition("# ///\n")[2]


def test_uv_is_kept_from_a_python_that_has_no_wheels():
    found = header(installing.pinned(catalog.topic("linear").scripts[-1].source))
    allowed = SpecifierSet(found["requires-python"])
    assert list(allowed.filter(["3.11.2", "3.14.1", "3.15.0"])) == ["3.11.2", "3.14.1"]


@pytest.mark.frameworks
def test_flax_brings_its_jax_to_any_tool_that_reads_the_header(project):
    project.topic("t", packages={"flax": ["flax"]}, flax="")
    found = header(project.cli("show", "t", "flax").stdout)["dependencies"]
    assert any(line.startswith(f"jax=={version('jax')}") for line in found)


def test_an_authors_own_requirements_and_tables_are_kept():
    text = HEADER.format('["jax<0.5", "Pillow", "unheard-of"]\n# [tool.uv]\n# offline = true')
    found = header(installing.pinned(text))
    assert {"jax<0.5", f"pillow=={version('pillow')}", "unheard-of"} <= set(found["dependencies"])
    assert found["tool"]["uv"]["offline"]


@pytest.mark.frameworks
def test_a_notebook_installs_the_same():
    text = downloads.notebook(catalog.topic("linear"), "flax")
    assert_as_installed(re.findall(r'\\"([\w.-]+==[^"]*)\\" ?', text), ["flax", "optax"])


@pytest.mark.frameworks
def test_the_wheels_extras_are_pinned(tmp_path):
    build = [sys.executable, "-m", "uv", "--quiet", "build", "--wheel", "-o", tmp_path]
    subprocess.run([*build, paths.SHIPPED], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
        lines = message_from_bytes(wheel.read(name)).get_all("Requires-Dist")
        assert "fwguide/bundled/constraints.txt" in wheel.namelist()
    pins = [line for line in lines if "extra ==" in line]
    assert_as_installed(pins, ["flax", "grain", "matplotlib"], extra="flax")
    assert_as_installed(pins, {name for s in SCRIPTS for name in s.packages}, extra="all")
    assert not [line for line in lines if line.startswith("nvidia")]


@pytest.mark.frameworks
@pytest.mark.parametrize("code", ["raise ImportError", "x = 2"])
def test_a_failure_on_other_versions_names_them_and_the_cure(project, monkeypatch, code):
    project.topic("t", AGREE, {"flax": ["flax"]}, flax=code, numpy="x = 1")
    assert "differ from the versions" not in project.cli("run").stderr
    (project.root / "site/jax-99.dist-info").mkdir(parents=True)
    (project.root / "site/jax-99.dist-info/METADATA").write_text("Name: jax\nVersion: 99\n")
    monkeypatch.setenv("PYTHONPATH", str(project.root / "site"))
    done = project.cli("run")
    assert done.returncode == 1
    assert f"jax 99 (pinned {version('jax')})" in done.stderr
    assert re.search(rf"pip install.* jax=={version('jax')}`", done.stderr)


@pytest.mark.frameworks
def test_advice_on_a_missing_package_has_versions():
    command = installing.command(["flax", "unheard-of"])
    assert f"flax=={version('flax')} jax=={version('jax')} " in command
    assert command.endswith(" unheard-of")


def test_a_label_of_pytorchs_own_index_reaches_no_reader(tmp_path, monkeypatch):
    (file := tmp_path / "constraints.txt").write_text(
        "torch==2.9.1 ; sys_platform == 'darwin'  # via timm\n"
        "torch==2.9.1+cpu ; sys_platform != 'darwin'  # via timm\n"
        "torchvision==0.24.1+cpu  # via timm\n"
        "timm==1.0\n"
    )
    monkeypatch.setattr(installing, "pins", lambda: Pins(file))
    script = installing.pinned(HEADER.format('["timm"]'))
    assert "torch==2.9.1 ; sys_platform != 'darwin'" in script and "+cpu" not in script
    assert "torchvision==0.24.1" in installing.everything(["timm"])
    assert installing.command(["timm"]) == "pip install timm==1.0 torch==2.9.1"
