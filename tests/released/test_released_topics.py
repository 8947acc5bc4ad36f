"""Topics, recordings and pages written for the release. Add to these tests; never loosen them."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import AGREE

import fwguide

EXAMPLES = Path(__file__).parents[2] / "examples"
EVERY_KEY = """
timeout = 60
args = ["a"]
env = { N = "1" }
keep = ["seen"]
requires = []
needs = []
subset = { train = 10, val = 10 }
driver = ""
timed = false
gpu = false
full = false
old_api = false
isolated = false

[variants.one]
scripts = ["*"]
args = ["b"]

[scripts.jax]
env = { N = "2" }

[[agree]]
title = "Alike"
region = "r"
runs = ["*:one"]
names = ["x"]
tolerance = 0.1
relative = true
allow_nan = true
against = "y"

[[differ]]
names = ["seen"]
sides = [["pytorch:one"], ["jax:one"]]

[[expect]]
equals = { x = 1 }
contains = { word = "i" }

[[trap]]
region = "a_trap"
title = "A trap"
shows = "forward"
symptom = "Symptom"
cause = "Cause"
fix = "Fix"
sides = [["pytorch:one"], ["jax:one"]]
tolerance = 1e-3
no_setting = true
"""
SCRIPT = """import os, sys
# %% r
x = y = 1; word = 'hi'; seen = [sys.argv[1], os.environ['N']]; print('printed')
# %%
# %% a_trap
default, fixed = os.environ['N'], 0
"""
PAGE = """# Page
```{compare} t
:region: r
:runs: *:one
:output: all
:beside: jax
```
```{agreement} t
Alike
```
```{traps} t
```
"""


def test_every_key_of_the_manifest_and_every_directive(project):
    project.topic("t", EVERY_KEY, pytorch=SCRIPT, jax=SCRIPT)
    topic = fwguide.load("t")
    assert [check.status for check in topic.checks] == ["passed"] * 5
    assert topic.values("seen") == {"pytorch": ["b", "1"], "jax": ["b", "2"]}

    docs = project.root / "docs"  # FWGUIDE_DOCS
    (docs / "conf.py").write_text("extensions = ['myst_parser', 'fwguide.site.extension']")
    (docs / "index.md").write_text(PAGE)
    done = project.cli("site", "--strict", "--out", "out")
    assert done.returncode == 0, done.stderr
    page = (project.root / "out/index.html").read_text("utf-8")
    assert page.count("<strong>Alike:</strong>") == 2
    assert 'data-beside="jax"' in page and "printed" in page and 'id="a-trap"' in page
    assert json.loads((project.root / "out/results.json").read_text())["notice"] == ""


@pytest.mark.frameworks
def test_a_topic_of_ones_own_can_use_the_proof(project):
    manifest = """
        driver = "proof"
        args = ["{data}", "--steps", "2", "--size", "32", "--batch-size", "4", "--dtype", "float32"]
        subset = { train = 20, val = 10 }
        keep = ["losses", "logits", "scores", "setup", "adam", "pixels", "labels", "reshuffles"]
    """
    folder = project.topic("mine", manifest)
    shutil.copy(EXAMPLES / "cnn/pytorch_cnn.py", folder / "pytorch_mine.py")
    assert len(fwguide.load("mine").values("losses")["pytorch"]) == 2


def test_a_stored_recording_stands_in(project):
    folder = project.topic("t", f"full = true\n{AGREE}against = 'y'", jax="x = y = 1; print('hi')")
    run = dict(key="ec00fe1a6dd704e94929f948", recorded="2026-12-25 on P", chunks=[[4, "hi\n"]])
    run |= dict(values={"x": 1, "y": 1}, deprecations=[], versions={"a": "1"}, data={}, seconds=0.1)
    (folder / "recorded.json").write_text(json.dumps({"format": 1, "runs": {"jax": run}}))
    topic = fwguide.load("t")
    (saved,) = topic.runs
    assert (topic.status, saved.output(), saved.recorded) == ("recorded", "hi\n", run["recorded"])
    assert (saved.values, saved.versions, saved.seconds) == (run["values"], {"a": "1"}, 0.1)
