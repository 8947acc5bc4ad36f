"""Runs that need --full, and what stands in for them; and runs in a private network."""

import json

import pytest

from fwguide.base import machine
from fwguide.running import schedule
from fwguide.topics import catalog

AGAINST = "full = true\n[[agree]]\nnames = ['x']\nagainst = 'y'\ntolerance = 0.5"


def result():
    return schedule.run(catalog.topics())[0]


def test_a_recording_stands_in_dated_until_its_script_is_edited(project):
    project.topic("t", AGAINST, jax="x, y = 1, 1.25; print('hi')")
    assert result().status == "not run"
    assert project.ran("run", "--record") == ["t/jax"]
    (run,), (check,) = result().runs, result().checks
    assert (result().status, run.output(), check.difference) == ("recorded", "hi\n", 0.25)
    assert run.recorded.endswith(machine.describe()["processor"]) and check.recorded == ["jax"]
    assert f"jax (saved result from {run.recorded})" in project.cli("run").stdout
    assert schedule.run(catalog.topics(), full=True)[0].status == "passed"

    project.topic("t", AGAINST, jax="x, y = 1, 1")
    assert "edited after the result was saved" in result().runs[0].reason


def test_a_recording_holds_no_path_of_this_machine(project):
    project.topic("t", "full = true\nkeep = ['error']", jax="error = f'at\\n{__file__}:3'")
    project.ran("run", "--record")
    assert result().values("error") == {"jax": "at\njax_t.py:3"}


def test_a_failure_or_an_absent_run_leaves_the_recording_as_it_was(project):
    file = project.topic("t", AGAINST, jax="x = y = 1") / "recorded.json"
    project.ran("run", "--record")
    before = file.read_bytes()
    project.topic("t", AGAINST, jax="x, y = 1, 2")
    done = project.cli("run", "--record")
    assert done.returncode == 1 and "`x` of jax differs from its `y` by 1" in done.stderr
    project.topic("t", f"requires = ['no-such-program']\n{AGAINST}", jax="x = y = 1")
    assert project.ran("run", "--record") == []
    assert file.read_bytes() == before


@pytest.mark.parametrize("content", ["{", "[]", json.dumps({"format": 3, "runs": {}})])
def test_a_damaged_recording_is_named(project, content):
    (project.topic("t", AGAINST, jax="x = y = 1") / "recorded.json").write_text(content)
    done = project.cli("run")
    assert (
        done.returncode == 2 and "recorded.json is not a valid file of saved results" in done.stderr
    )


@pytest.mark.skipif(bool(machine.unmet(["namespaces"])), reason="it needs a network namespace")
def test_an_isolated_run_has_loopback_and_nothing_else(project):
    code = """
        import socket, psutil
        up = [name for name, state in psutil.net_if_stats().items() if state.isup]
        socket.create_connection((server := socket.create_server(("127.0.0.1", 0))).getsockname())
    """
    project.topic("t", "isolated = true\nkeep = ['up']", jax=code)
    assert result().values("up") == {"jax": ["lo"]}


def test_an_isolated_run_does_not_start_without_a_private_network(project, monkeypatch):
    project.topic("t", "isolated = true", jax="")
    monkeypatch.setattr(machine, "UNSHARE", ("no-such-program",))
    (run,) = result().runs
    assert run.status == "not run" and "needs a private network" in run.reason
