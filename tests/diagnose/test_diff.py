"""Comparing, on recordings of models that are plain NumPy."""

import json
import zipfile

import numpy as np
import pytest

import fwguide
from fwguide.diagnose import activations
from fwguide.diagnose.activations import Activations
from fwguide.diagnose.recording import _Notes
from fwguide.frameworks.tracing import Description

X = np.random.default_rng(0).normal(size=(2, 5, 8)).astype("float32")


class Plain:
    array = staticmethod(lambda value: None)
    describe = staticmethod(lambda layer: Description("linear", {}, {"weight": layer}))


def weight(i):
    return np.random.default_rng(i).normal(0, 8**-0.5, (8, 8)).astype("float32")


def run(model, x=X):
    """`model(dense, x)`, where `dense(name, weight, x)` is a layer."""
    notes = _Notes(Plain())

    def dense(name, w, x):
        notes.enter(name, w, x)
        notes.leave(y := x @ w.T)
        return y

    notes.enter("", weight(0), x)
    notes.leave(model(dense, x))
    return Activations(
        "pytorch", "float32", notes.layers(), notes.calls, [[]], [], [], {}, notes.arrays
    )


def stack(depth=6, name="layer{}", change=None, odd=np.tanh, at=3):
    def model(dense, x):
        for i in range(depth):
            w = change(weight(i)) if change and i == at else weight(i)
            x = x + (odd if i == at else np.tanh)(dense(name.format(i), w, x))
        return x

    return model


def test_names_do_not_matter_and_axes_may_move():
    def time_first(dense, x):
        return stack(name="blocks/{}.x")(dense, x)

    found = fwguide.diff(run(stack()), run(time_first, X.swapaxes(0, 1)))
    assert (found.agree, found.first, found.compared) == (True, None, 6)
    found.assert_agree()


def test_fused_layers_have_no_partner_and_are_no_fault():
    def apart(dense, x):
        x = stack(2)(dense, x)
        return stack(2)(dense, dense("a", weight(8), x) * dense("b", weight(9), x))

    def fused(dense, x):
        a, b = np.split(dense("ab", np.vstack([weight(8), weight(9)]), stack(2)(dense, x)), 2, -1)
        return stack(2)(dense, a * b)

    found = fwguide.diff(run(apart), run(fused))
    assert found.agree and found.unmatched == {"original": ["a", "b"], "port": ["ab"]}


def test_a_fault_in_one_branch_is_not_cleared_by_the_other():
    def model(scale):
        return lambda dense, x: stack(2)(
            dense, dense("a", weight(8) * scale, x) * dense("b", weight(9), x)
        )

    first = fwguide.diff(run(model(1)), run(model(2))).first
    assert (first.port, first.where) == ("a", "weights")


@pytest.mark.parametrize(
    ("mistake", "place", "causes"),
    [
        ({"change": np.transpose}, ("layer3", "weights"), ["square_weight"]),
        ({"change": lambda w: w[::-1]}, ("layer3", "weights"), []),
        ({"odd": np.sin}, ("layer4", "before"), []),
        ({"odd": lambda x: x * np.nan}, ("layer4", "before"), []),
        ({"odd": np.sin, "at": 5}, ("(output)", "before"), []),
    ],
)
def test_it_says_where(mistake, place, causes):
    found = fwguide.diff(run(stack()), run(stack(**mistake)))
    assert (found.first.port, found.first.where) == place
    assert [cause.id for cause in found.causes] == causes
    json.dumps(found.to_dict(), allow_nan=False)
    with pytest.raises(AssertionError, match="They first differ"):
        found.assert_agree()


def test_too_little_compared_is_not_agreement():
    def inlined(dense, x):
        return stack()(lambda name, w, x: x @ w.T, x)

    found = fwguide.diff(run(stack()), run(inlined))
    assert (found.agree, found.first) == (False, None) and "too few" in str(found)


def test_a_mask_leaves_the_padding_out():
    keep = np.arange(5) < np.array([[5], [3]])
    zeroed = run(stack(odd=lambda x: np.where(keep[..., None], np.tanh(x), np.nan)))
    assert not fwguide.diff(run(stack()), zeroed).agree
    assert fwguide.diff(run(stack()), zeroed, keep).agree
    with pytest.raises(fwguide.InputError, match=r"the mask is \(2, 4\)"):
        fwguide.diff(zeroed, zeroed, keep[:, :4])


def test_the_limit_follows_the_precision():
    def tf32(dense, x):
        def cut(a):
            return ((a.view("uint32") + 0x1000) & 0xFFFFE000).view("float32")

        return stack(40)(lambda name, w, x: dense(name, cut(w), cut(x)), x)

    pair = run(stack(40)), run(tf32)
    assert not fwguide.diff(*pair).agree
    found = fwguide.diff(*pair, precision="tf32")
    assert found.agree and "only rounding" in str(found)


@pytest.fixture
def files(project):
    run(stack()).save(project.root / "a.npz")
    run(stack(name="\x1b[2J${}$\n", change=np.transpose)).save(project.root / "b.npz")
    return project


def test_the_command(files):
    assert files.cli("diff", "a.npz", "a.npz").returncode == 0
    done = files.cli("diff", "a.npz", "b.npz", "--plot", "p.PNG")
    assert done.returncode == 1 and "transposed" in done.stdout and "\x1b" not in done.stdout
    assert (files.root / "p.PNG").read_bytes().startswith(b"\x89PNG")
    found = json.loads(files.cli("diff", "a.npz", "b.npz", "--json").stdout)
    assert found.keys() >= {"agree", "first", "causes", "compared", "unmatched"}
    assert (found["first"]["original"], found["causes"][0]["id"]) == ("layer3", "square_weight")
    run(stack(), X + 1).save(files.root / "c.npz")
    done = files.cli("diff", "a.npz", "c.npz")
    assert done.returncode == 2 and "different inputs" in done.stderr


def rewritten(path, **changes):
    with np.load(path, allow_pickle=False) as file:
        parts = dict(file) | changes
    np.savez(path, **{name: part for name, part in parts.items() if part is not None})


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.unlink(), "cannot read"),
        (lambda path: path.write_bytes(path.read_bytes()[:999]), "is damaged"),
        (lambda path: np.savez(path, x=X), "was not written by"),
        (lambda path: rewritten(path, format=3), "format 3.*update it"),
        (lambda path: rewritten(path, **{"0": np.array([{}])}), "is damaged.*pickle"),
        (lambda path: rewritten(path, **{"1": None}), "is damaged"),
        (lambda path: rewritten(path, index=np.frombuffer(b"{}", "uint8")), "is damaged"),
    ],
)
def test_a_bad_file_is_refused(files, damage, words):
    damage(path := files.root / "b.npz")
    with pytest.raises(fwguide.InputError, match=words):
        fwguide.diff(files.root / "a.npz", path)


def test_a_file_past_the_limit_is_refused_unread(files, monkeypatch):
    monkeypatch.setattr(activations, "MAX_BYTES", 1000)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(fwguide.InputError, match="holds more than"):
        activations.read(files.root / "a.npz")


def test_what_is_no_model_is_refused():
    with pytest.raises(fwguide.InputError, match="a function is no model"):
        fwguide.record(lambda x: x, X)
