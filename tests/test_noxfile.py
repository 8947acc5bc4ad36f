"""The installation of nox's environments, with a stand-in for uv."""

import os
import shutil
import subprocess
import sys

import pytest

from fwguide.base import paths

UV = """#!/bin/sh
echo "$1" >> calls
for last; do :; done
if [ "$1" = venv ]; then
  mkdir -p "$last/bin"
  printf '#!/bin/sh\\necho python >> calls' > "$last/bin/python"
  chmod +x "$last/bin/python"
else
  echo "$last" > installed
  [ ! -e offline ]
fi
"""


@pytest.fixture
def nox(tmp_path):
    for name in ("noxfile.py", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(paths.SHIPPED / name, tmp_path)
    (tmp_path / "uv").write_text(UV)
    (tmp_path / "uv").chmod(0o755)

    def call(*flags, session="docs"):
        (tmp_path / "calls").write_text("")
        env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        command = [sys.executable, "-m", "nox", "-s", session, *flags]
        status = subprocess.run(command, cwd=tmp_path, env=env).returncode
        return status, (tmp_path / "calls").read_text().split()

    return call


def test_install_only_installs_and_runs_nothing(nox):
    assert nox("--install-only") == (0, ["venv", "pip"])
    assert nox() == (0, ["python"])


@pytest.mark.parametrize("flag", ["-R", "--no-install"])
def test_an_environment_is_kept_when_asked_and_still_known_to_be_old(nox, tmp_path, flag):
    assert nox(flag) == (0, ["venv", "pip", "python"])  # there was none to keep
    (tmp_path / "constraints.txt").write_text("other")
    assert nox(flag) == (0, ["python"])
    assert nox() == (0, ["venv", "pip", "python"])


def test_a_failed_installation_leaves_no_stamp(nox, tmp_path):
    pins = (tmp_path / "constraints.txt").read_text()
    nox()
    (tmp_path / "constraints.txt").write_text("other")
    (tmp_path / "offline").touch()
    assert nox() == (1, ["venv", "pip"])
    (tmp_path / "constraints.txt").write_text(pins)
    (tmp_path / "offline").unlink()
    assert nox() == (0, ["venv", "pip", "python"])


def test_the_quick_tests_install_no_framework_and_leave_the_shared_environment(nox, tmp_path):
    assert nox(session="quick") == (0, ["venv", "pip", "python", "python"])
    assert (tmp_path / "installed").read_text() == ".[docs,dev]\n"
    assert not (tmp_path / ".nox/env").exists()
    assert nox(session="quick") == (0, ["python", "python"])


def test_pinning_ignores_the_chosen_build_of_pytorch(tmp_path):
    shutil.copy(paths.SHIPPED / "noxfile.py", tmp_path)
    (tmp_path / "uv").write_text('#!/bin/sh\necho "${UV_TORCH_BACKEND-unset}" > backend')
    (tmp_path / "uv").chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "UV_TORCH_BACKEND": "cpu"}
    command = [sys.executable, "-m", "nox", "-s", "pin"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | env, check=True)
    assert (tmp_path / "backend").read_text() == "unset\n"
