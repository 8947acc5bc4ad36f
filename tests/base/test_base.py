import os

import pytest

from fwguide.base import cache, machine


def test_what_is_not_there_has_no_key(tmp_path):
    for make in (cache.digest, cache.code):
        with pytest.raises(FileNotFoundError, match="gone"):
            make(tmp_path / "gone")
    (tmp_path / "__pycache__").mkdir()  # what moving code leaves behind
    with pytest.raises(FileNotFoundError, match="no code"):
        cache.code(tmp_path)


@pytest.mark.parametrize(
    ("program", "requirement"),
    [("nvidia-smi", "gpu"), ("docker", "image:a"), ("unshare", "namespaces")],
)
def test_a_probe_that_crashes_is_not_an_absence(tmp_path, monkeypatch, program, requirement):
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    monkeypatch.setattr(machine, "describe", machine.describe.__wrapped__)
    assert machine.unmet([requirement]).endswith("which was not available")
    (tmp_path / program).write_text("#!/bin/sh\necho 'Driver mismatch' >&2; exit 9")
    (tmp_path / program).chmod(0o755)
    assert machine.unmet([requirement]).endswith(f"`{program}` failed: Driver mismatch")
