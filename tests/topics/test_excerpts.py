"""A listing with what it needs."""

import re
import subprocess
import sys

import pytest

from fwguide.base import paths
from fwguide.topics import catalog, excerpts, statements

SCRIPT = '''"""A script."""
import json
import os
import random

os.environ["MODE"] = "a"
UNUSED = 1 / 0

# %% first
random.seed(1)
items = [1]
items.append(2)
print(items)
scale = 2

# %% second
scale = 3
with open("kept.json", "w") as file:
    file.write("5")


def scaled(x):
    return [scale * n for n in x]


# %% third
print(scaled(items), json.load(open("kept.json")), os.environ["MODE"], random.randint(0, 99))

# %% model
def call():
    return helper()


# %% later
def helper():
    return 1
'''
PLAIN = [  # those that need no file, argument or other program
    job
    for topic in catalog.topics()
    for job in topic.jobs
    if job.command == f"python {job.script.filename}" and "__file__" not in job.script.source
    if not (job.needs or job.settings.full or job.settings.requires)
]
FORKS = """
import os, runpy, sys
failed = []
for name in sys.argv[1:]:
    if not (pid := os.fork()):
        os.chdir(name)
        runpy.run_path("copy_.py", run_name="__main__")
        os._exit(0)
    failed += [name] * bool(os.waitpid(pid, 0)[1])
sys.exit(f"failed: {failed}" if failed else 0)
"""


def test_a_region_runs_with_only_what_it_needs(tmp_path):
    code = excerpts.standalone(SCRIPT, "third")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed == "[3, 6] 5 a 17\n"
    assert "scale = 2" not in code and "helper" not in code


def test_a_function_brings_a_helper_from_further_down():
    code = excerpts.standalone(SCRIPT, "model")
    assert "def helper" in code and "json" not in code


def test_a_name_that_nothing_sets_is_found():
    assert statements.undefined("import a\ndef f(x):\n    return a, b, x, len\nprint(c)") == {
        "b",
        "c",
    }


def test_ruff_finds_no_undefined_name_in_any_listing(tmp_path):
    for topic in catalog.topics():
        for script in topic.scripts:
            for region in script.regions:
                code = excerpts.standalone(script.source, region)
                (tmp_path / f"{region}-{script.filename}").write_text(code, "utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]


@pytest.mark.notebooks
@pytest.mark.parametrize("job", PLAIN, ids=lambda job: job.id)
def test_every_copy_of_a_plain_script_runs(job, tmp_path):
    """Each in a fork, so that the imports are paid for once."""
    copies = {name: excerpts.standalone(job.script.source, name) for name in job.script.regions}
    for name, code in copies.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "copy_.py").write_text(code, "utf-8")
    imports = re.findall(
        r"(?m)^(?:import |from .* import [^(]|os\.environ).*",
        job.script.source.partition("# %% check")[0],
    )
    command = [sys.executable, "-c", "\n".join(imports) + FORKS, *copies]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]


def test_a_function_reads_the_name_as_it_was_when_it_was_called():
    script = (
        "# %% a\nn = 1\ndef f():\n    return n\nfirst = f()\n# %% b\nn = 2\nresult = first, f()\n"
    )
    exec(excerpts.standalone(script, "b"), names := {})
    assert names["result"] == (1, 2)


def test_a_call_that_was_only_given_the_shared_inputs_is_left_out():
    code = excerpts.standalone(
        (paths.examples() / "linear/keras_linear.py").read_text("utf-8"), "fit"
    )
    assert "model.fit" in code and "GradientTape" not in code


def test_a_listing_that_starts_its_own_file_keeps_the_part_for_the_worker():
    script = "import sys\n# %% a\nif sys.argv[1:]:\n    raise SystemExit\n# %% b\nprint(__file__)\n"
    assert "raise SystemExit" in excerpts.standalone(script, "b")
