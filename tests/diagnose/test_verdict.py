"""What the layers and weights add to the verdict, when the outputs alone would mislead."""

import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from toy import X, run, stack, weight

import fwguide

BOTH = pytest.mark.parametrize("precision", ["float32", "bfloat16"])


def blocks(depth=24, gate=0.3, skip=None, edit=None, epsilon=1e-5, act=np.tanh, at=13, fused=False):
    """A deep residual network. `edit`, `epsilon` and `act` change the block at `at`.

    With `gate=0`, each branch ends in a norm whose scale is zero, as a fresh ResNet's do.
    """

    def model(net, x):
        for i in (i for i in range(depth) if i != skip):
            odd = i == at
            with net.block(f"blocks.{i}", x) as returns:
                h = net.norm(f"blocks.{i}.norm", x, epsilon if odd else 1e-5)
                up, other, down = weight(3 * i, 40), weight(3 * i + 1, 40), weight(3 * i + 2, 8, 40)
                up = edit(up.copy()) if edit and odd else up
                if fused:
                    both = net.dense(f"blocks.{i}.both", np.vstack([up, other]), h)
                    a, b = np.split(both, 2, -1)
                else:
                    a, b = net.dense(f"blocks.{i}.up", up, h), net.dense(f"blocks.{i}.by", other, h)
                h = net.dense(f"blocks.{i}.down", down, net.round((act if odd else np.tanh)(a) * b))
                x = returns(x + net.norm(f"blocks.{i}.gate", h, scale=gate))
        return net.dense("head", weight(999), x)

    return model


def against(precision="float32", gate=0.3, **mistake):
    return fwguide.diff(run(blocks(gate=gate)), run(blocks(gate=gate, **mistake), X, precision))


@BOTH
@pytest.mark.parametrize("gate", [0.3, 1e-6, 0])
@pytest.mark.parametrize("fused", [False, True])
def test_a_right_port_agrees(precision, gate, fused):
    against(precision, gate, fused=fused).assert_agree()


@BOTH
@pytest.mark.parametrize("gate", [0.3, 0.01, 0])
def test_a_missing_block_is_named(precision, gate):
    first = against(precision, gate, skip=20).first
    assert (first.where, first.original, first.port) == ("missing", "blocks.20", "(no such layer)")
    extra = fwguide.diff(
        run(blocks(gate=gate, skip=20), X, precision), run(blocks(gate=gate))
    ).first
    assert (extra.where, extra.port) == ("missing", "blocks.20")


def test_a_missing_last_block_that_changes_nothing_yet():
    def model(depth):
        def forward(net, x):
            x = stack(2)(net, x)
            for i in range(depth):
                x = x + net.norm(f"gate{i}", net.dense(f"branch{i}", weight(20 + i), x), scale=0)
            return x

        return run(forward)

    assert fwguide.diff(model(2), model(1)).first.original == "branch1"


def one_element(w):
    w[17, 3] += 0.2
    return w


@BOTH
@pytest.mark.parametrize("gate", [0.3, 0.01, 0])
@pytest.mark.parametrize("edit", [lambda w: weight(777, 40), lambda w: w * 1.02, one_element])
def test_a_wrong_weight_is_named(precision, gate, edit):
    first = against(precision, gate, edit=edit).first
    assert (first.where, first.port) == ("weights", "blocks.13.up")


@BOTH
@pytest.mark.parametrize("gate", [0.01, 0])
def test_a_weight_that_was_loaded_twice_is_no_missing_layer(precision, gate):
    report = against(precision, gate, edit=lambda w: weight(40, 40))
    assert not report.agree and "blocks.13." in str(report) and "no such layer" not in str(report)


@BOTH
@pytest.mark.parametrize("gate", [0.01, 0])
def test_a_wrong_weight_in_a_fused_layer_does_not_agree(precision, gate):
    assert not against(precision, gate, edit=lambda w: weight(777, 40), fused=True).agree


@pytest.mark.parametrize("precision", ["float32", "tf32", "float16", "bfloat16"])
@pytest.mark.parametrize("epsilon", [1e-3, 1e-6])
def test_an_epsilon_is_found_in_any_precision(precision, epsilon):
    port = run(blocks(epsilon=epsilon), X, "bfloat16" if precision == "bfloat16" else "float32")
    report = fwguide.diff(run(blocks()), replace(port, precision=precision))
    assert report.first.port == "blocks.13.norm"
    assert [(cause.id, cause.fix) for cause in report.causes] == [
        ("rms_epsilon", "Set `eps=1e-05`.")
    ]


@BOTH
@pytest.mark.parametrize("gate", [1e-6, 0])
def test_a_branch_that_is_multiplied_by_zero_clears_nothing(precision, gate):
    report = against(precision, gate, act=np.cos)
    assert (report.first.where, report.first.port) == ("before", "blocks.13.down")


@pytest.mark.parametrize("name", ["gamma", "gate"])
def test_a_zero_that_the_block_owns_clears_nothing(name):
    def model(act):
        def forward(net, x):
            with net.block("block", x, weights={name: np.zeros(8, "float32")}) as returns:
                h = net.dense("block.b", weight(2), act(net.dense("block.a", weight(1), x)))
                x = returns(np.tanh(x + 0 * h))
            return stack(2)(net, x)

        return run(forward)

    assert fwguide.diff(model(np.tanh), model(np.cos)).first.port == "block.b"


def test_a_late_mistake_gets_no_more_room_than_an_early_one():
    for at in (1, 90):
        pair = blocks(100, 0.05), blocks(100, 0.05, act=lambda a: np.tanh(a) * 1.2, at=at)
        assert not fwguide.diff(run(pair[0]), run(pair[1], X, "bfloat16")).agree


def test_a_weak_branch_of_unlike_layers_is_not_cleared_in_bfloat16():
    def apart(net, x):
        h = net.dense("b", weight(2), np.tanh(net.dense("a", weight(1), x)))
        return stack(2)(net, x + np.float32(0.01) * h)

    def as_one(act):
        def model(net, x):
            with net.block("both", x, weights={"a": weight(1), "b": weight(2)}) as returns:
                h = returns(act(x @ weight(1).T) @ weight(2).T)
            return stack(2)(net, x + np.float32(0.01) * h)

        return run(model, X, "bfloat16")

    fwguide.diff(run(apart), as_one(np.tanh)).assert_agree()
    assert not fwguide.diff(run(apart), as_one(np.sin)).agree


def rearranged(order=slice(None), factor=1, undone=True):
    def model(net, x):
        h = net.dense("a", weight(1, 40)[order] * np.float32(factor), x) / np.float32(factor)
        second = weight(2, 8, 40)[:, order if undone else slice(None)]
        return stack(2)(net, x + np.float32(0.02) * net.dense("b", second, np.tanh(h)))

    return model


@BOTH
def test_features_in_another_order_agree_only_if_that_is_made_up_for(precision):
    order, original = np.random.default_rng(0).permutation(40), run(rearranged())
    fwguide.diff(original, run(rearranged(order), X, precision)).assert_agree()
    assert not fwguide.diff(original, run(rearranged(order, undone=False), X, precision)).agree


def test_a_scale_that_is_folded_into_a_weight_agrees_in_float32():
    fwguide.diff(run(rearranged()), run(rearranged(factor=0.3))).assert_agree()
    report = fwguide.diff(run(rearranged()), run(rearranged(factor=0.3), X, "bfloat16"))
    assert report.verdict == "cannot tell" and "Convert both models to float32" in str(report)


@BOTH
def test_a_model_of_one_layer_agrees_with_its_copy(precision):
    def alone(net, x):
        return net.dense("only", weight(0), x)

    assert fwguide.diff(run(alone), run(alone, X, precision)).agree


def test_a_port_without_layers_agrees_if_its_outputs_are_precise():
    def inlined(net, x):
        return stack()(SimpleNamespace(dense=lambda name, w, x: net.round(x @ w.T)), x)

    assert fwguide.diff(run(stack()), run(inlined)).agree
    assert fwguide.diff(run(stack()), run(inlined, X, "bfloat16")).verdict == "cannot tell"


def experts(routed, idle_seed=13):
    """Four experts, of which the last is never chosen."""

    def model(net, x):
        x = x.reshape(-1, 8)
        chosen, y = net.dense("router", weight(9, 3), x).argmax(-1), np.zeros_like(x)
        for i, w in enumerate(map(weight, [10, 11, 12, idle_seed])):
            if not routed:
                y += net.dense(f"experts.{i}", w, x) * (chosen == i)[:, None]
            elif (chosen == i).any():
                y[chosen == i] = net.dense(f"experts.{i}", w, x[chosen == i])
            else:
                net.idle(f"experts.{i}", w)
        return y

    return model


@BOTH
def test_routed_and_dense_experts_agree(precision):
    fwguide.diff(run(experts(True)), run(experts(False), X, precision)).assert_agree()
    fwguide.diff(run(experts(False)), run(experts(True), X, precision)).assert_agree()


@pytest.mark.parametrize(("routed", "verdict"), [(True, "differ"), (False, "cannot tell")])
def test_an_expert_that_the_input_does_not_reach_is_still_checked(routed, verdict):
    report = fwguide.diff(run(experts(routed)), run(experts(True, idle_seed=99)))
    assert report.verdict == verdict and "experts.3" in str(report)


@BOTH
def test_a_row_of_an_embedding_that_the_input_does_not_reach_is_still_checked(precision):
    table, tokens = weight(5, 500), np.array([[3, 4, 9]])
    swapped = table[[*range(200), 201, 200, *range(202, 500)]]

    def model(table):
        return lambda net, x: stack(2)(net, net.embed("tokens", table, x))

    first = fwguide.diff(run(model(table), tokens), run(model(swapped), tokens, precision)).first
    assert (first.where, first.port) == ("weights", "tokens")


@BOTH
def test_a_part_that_only_the_original_carries_and_never_calls_is_no_fault(precision):
    def with_pooler(net, x):
        net.idle("pooler", weight(50))
        return stack()(net, x)

    fwguide.diff(run(with_pooler), run(stack(), X, precision)).assert_agree()


@pytest.mark.parametrize("seed", range(60))
def test_one_random_change_never_agrees(seed):
    """The same property is tested on other people's models in tests/examples/test_porting.py."""
    rng = random.Random(seed)
    depth, factor = rng.randrange(2, 20), 1 + 10 ** rng.uniform(-1.7, 0)
    shape = {"depth": depth, "gate": rng.choice([0, 1e-6, 0.02, 0.3]), "at": rng.randrange(depth)}
    mistake = rng.choice(
        [
            {"skip": shape["at"]},
            {"edit": lambda w: w * np.float32(factor)},
            {"edit": lambda w: np.roll(w, 1, seed % 2)},
            {"edit": lambda w: w[[1, 0, *range(2, 40)]]},
            {"edit": one_element},
            {"epsilon": 1e-5 * factor},
            {"act": rng.choice([np.cos, np.abs, np.negative])},
        ]
    )
    original = run(blocks(**shape), X, rng.choice(["float32", "bfloat16"]))
    precision = rng.choice(["float32", "bfloat16"])
    fwguide.diff(original, run(blocks(**shape), X, precision)).assert_agree()
    assert not fwguide.diff(original, run(blocks(**shape, **mistake), X, precision)).agree
