import json

import pytest


def test_list_and_show(project):
    folder = project.topic("t", flax="x = 1", flax_linen="x = 2", pytorch="x = 'é'\n")
    listed = json.loads(project.cli("list", "--json").stdout)
    assert listed == [
        {"name": "t", "title": "A topic", "chapter": "", "frameworks": ["pytorch", "flax"]}
    ]
    assert "pytorch, flax, flax_linen" in project.cli("list").stdout
    shown = project.cli("show", "t", "pytorch").stdout
    assert shown == (folder / "pytorch_t.py").read_text("utf-8")


def test_the_help_for_only_lists_every_chapter(project):
    project.topic("a", 'chapter = "zebra"', jax="")
    project.topic("b", 'chapter = "ant"', jax="")
    assert "The chapters are ant and zebra" in " ".join(project.cli("site", "-h").stdout.split())

    project.topic("damaged", "no such = key", jax="")
    done = project.cli("site", "--help")
    assert done.returncode == 0 and "--only" in done.stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run", "tensrs"], "did you mean 'tensors'?"),
        (["show", "../x", "jax"], "no topic '../x'"),
        (["show", "tensors", "jax"], "it has pytorch"),
        (["run", "--data", "nowhere"], "does not exist"),
        ([], "COMMAND"),
    ],
)
def test_bad_usage_exits_with_2(project, args, message):
    project.topic("tensors", pytorch="")
    done = project.cli(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
