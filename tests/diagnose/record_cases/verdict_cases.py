"""Verdicts on real models. Keras runs on PyTorch here, so one process has both."""

import copy
from pathlib import Path

import keras
import numpy as np
import pytest
import timm
import torch
import transformers
from torch import nn

import fwguide

BOTH = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def compare(original, port, *inputs, dtype=torch.float32, **options):
    short = [x.to(dtype) if x.is_floating_point() else x for x in inputs]
    ours = fwguide.record(original.eval(), *inputs, **options)
    return fwguide.diff(ours, fwguide.record(port.eval().to(dtype), *short, **options))


@pytest.fixture
def llama():
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=99, num_hidden_layers=24, **sizes)
    return transformers.LlamaForCausalLM(config)


def compare_llamas(original, port, dtype):
    return compare(original, port, torch.randint(99, (1, 16)), dtype=dtype, use_cache=False)


@BOTH
def test_a_language_model_without_one_layer(llama, dtype):
    compare_llamas(llama, copy.deepcopy(llama), dtype).assert_agree()
    del (port := copy.deepcopy(llama)).model.layers[20]
    first = compare_llamas(llama, port, dtype).first
    assert (first.where, first.original) == ("missing", "model.layers.20")


@BOTH
def test_a_language_model_with_one_weight_never_loaded(llama, dtype):
    port = copy.deepcopy(llama)
    nn.init.normal_(port.model.layers[20].mlp.down_proj.weight, std=0.02)
    first = compare_llamas(llama, port, dtype).first
    assert (first.where, first.port) == ("weights", "model.layers.20.mlp.down_proj")


@BOTH
def test_a_fresh_resnet_with_a_wrong_dilation(dtype):
    port = copy.deepcopy(original := timm.create_model("resnet18"))
    port.layer2[1].conv1.dilation = port.layer2[1].conv1.padding = (2, 2)
    first = compare(original, port, torch.randn(1, 3, 64, 64), dtype=dtype).first
    assert (first.where, first.port) == ("inside", "layer2.1.conv1")


def test_a_resnet_with_its_batch_norms_folded_in():
    original = timm.create_model("resnet10t", zero_init_last=False)
    original(x := torch.randn(2, 3, 32, 32))  # moves the running statistics
    port = copy.deepcopy(original.eval())
    for block in (port.layer1[0], port.layer3[0]):
        block.conv1, block.bn1 = nn.utils.fuse_conv_bn_eval(block.conv1, block.bn1), nn.Identity()
    compare(original, port, x).assert_agree()
    compare(port, original, x).assert_agree()


class Banning(nn.Linear):
    def forward(self, x):
        return super().forward(x).masked_fill(torch.arange(10) < 3, -1e9)


def test_a_head_that_was_never_loaded_behind_banned_tokens():
    body = nn.Linear(4, 6)
    pair = (nn.Sequential(body, Banning(6, 10)) for _ in range(2))
    first = compare(*pair, torch.randn(3, 4)).first
    assert (first.where, first.port) == ("weights", "1")


class BuggyWhenCompiled(nn.Linear):
    def forward(self, x):
        return super().forward(x) * (1.01 if torch.compiler.is_compiling() else 1)


@pytest.mark.parametrize(("kind", "verdict"), [(nn.Linear, "agree"), (BuggyWhenCompiled, "differ")])
def test_a_compiled_model(kind, verdict):
    model = kind(4, 3)
    assert (
        compare(model, torch.compile(model, backend="eager"), torch.randn(2, 4)).verdict == verdict
    )


@BOTH
@pytest.mark.parametrize(
    ("make", "inputs"),
    [
        (lambda: nn.Linear(8, 1), 1),
        (lambda: nn.LSTM(8, 6), 1),
        (lambda: nn.MultiheadAttention(8, 2), 3),
    ],
)
def test_one_layer_against_its_copy_and_against_another(make, inputs, dtype):
    layer, given = make(), [torch.randn(5, 2, 8)] * inputs
    compare(layer, copy.deepcopy(layer), *given, dtype=dtype).assert_agree()
    assert compare(layer, make(), *given, dtype=dtype).verdict == "differ"


@pytest.mark.parametrize("dtype", ["float32", "mixed_bfloat16"])
def test_an_lstm_in_keras_whose_two_biases_were_added(dtype):
    original, x = nn.LSTM(8, 6, batch_first=True), np.float32(torch.randn(2, 5, 8).tolist())
    inputs, hidden, first, second = (w.detach().numpy() for w in original.parameters())
    port = keras.layers.LSTM(6, return_sequences=True, return_state=True, dtype=dtype)
    port.build(x.shape)
    port.set_weights([inputs.T, hidden.T, first + second])
    fwguide.diff(fwguide.record(original, x), fwguide.record(port, x)).assert_agree()
    port.set_weights([inputs.T, hidden.T, first])
    assert fwguide.diff(fwguide.record(original, x), fwguide.record(port, x)).verdict == "differ"


@BOTH
@pytest.mark.parametrize(("order", "verdict"), [([1, 0, 2], "agree"), ([0, 1, 2], "differ")])
def test_the_order_of_a_fresh_grus_gates(dtype, order, verdict):
    x = np.float32((0.05 * torch.randn(2, 5, 8)).tolist())
    (original := keras.layers.GRU(6, return_sequences=True)).build(x.shape)
    inputs, state, biases = (weight.value.detach() for weight in original.weights)
    port = nn.GRU(8, 6, batch_first=True)
    for target, value in zip(port.parameters(), [inputs.T, state.T, *biases], strict=True):
        target.data = torch.cat([value.chunk(3)[i] for i in order])
    theirs = fwguide.record(port.to(dtype), torch.tensor(x).to(dtype))
    assert fwguide.diff(fwguide.record(original, x), theirs).verdict == verdict


def test_an_epsilon_in_a_fresh_batch_norm_that_hardly_changes_its_input():
    def model(epsilon):
        return nn.Sequential(first, nn.BatchNorm1d(6, epsilon), nn.Tanh(), last)

    first, last = nn.Linear(4, 6), nn.Linear(6, 2)
    report = compare(model(1e-3), model(1e-7), torch.randn(3, 4))
    assert (report.first.port, report.causes[0].id) == ("1", "bn_epsilon")


def test_two_implementations_of_a_mixture_of_experts():
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
    config = transformers.MixtralConfig(
        vocab_size=99, num_hidden_layers=2, num_key_value_heads=2, **sizes
    )
    port = copy.deepcopy(original := transformers.MixtralForCausalLM(config))
    original.set_experts_implementation("eager")
    port.set_experts_implementation("batched_mm")
    compare_llamas(original, port, torch.float32).assert_agree()


def test_a_recording_of_format_1_against_one_of_today():
    stored = Path(__file__).parents[2] / "released/recordings/format-1-original.npz"
    model = nn.Sequential(nn.Linear(4, 6), nn.GELU(), nn.LayerNorm(6), nn.Linear(6, 3)).eval()
    x = torch.randn(5, 4)
    fwguide.diff(stored, fwguide.record(model, x)).assert_agree()
    model[3].reset_parameters()
    assert fwguide.diff(stored, fwguide.record(model, x)).first.where == "weights"
