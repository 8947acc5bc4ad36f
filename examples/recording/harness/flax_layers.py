"""Flax NNX's built-in layers, in training mode."""

from collections.abc import Callable
from typing import Any

from flax import nnx

from .trial import Case, floats, tokens

TITLE = "Flax NNX layers"
ROWS, SEQUENCES, IMAGES = (floats(2, *[6] * rank, 4) for rank in range(3))


def case(make: Callable[[Any], Any], *inputs: Any) -> Case:
    return Case(lambda: make(nnx.Rngs(0)), inputs)


def simple(name: str, inputs: Any, *args: Any, **kwargs: Any) -> tuple[str, Case]:
    return name, case(lambda rngs: getattr(nnx, name)(*args, **kwargs, rngs=rngs), inputs)


def decoding_attention(rngs: Any) -> Any:
    attention = nnx.MultiHeadAttention(2, 4, decode=True, rngs=rngs)
    attention.init_cache(SEQUENCES.shape)
    return attention


def bidirectional(rngs: Any) -> Any:
    forward, backward = (nnx.RNN(nnx.GRUCell(4, 4, rngs=rngs)) for _ in range(2))
    return nnx.Bidirectional(forward, backward)


CASES = dict(
    [
        simple("Linear", ROWS, 4, 3),
        simple("LinearGeneral", SEQUENCES, (6, 4), (2, 3), axis=(1, 2)),
        simple("Einsum", SEQUENCES, "abc,cd->abd", (4, 3), (3,)),
        simple("Embed", tokens(2, 6), 50, 4),
        simple("Conv", IMAGES, 4, 2, (3, 3), padding=((0, 1), (1, 1))),
        simple("ConvTranspose", IMAGES, 4, 2, (3, 3), strides=2),
        simple("LoRA", ROWS, 4, 2, 3),
        simple("LoRALinear", ROWS, 4, 3, lora_rank=2),
        simple("BatchNorm", IMAGES, 4),
        simple("GroupNorm", IMAGES, 4, num_groups=2),
        simple("InstanceNorm", IMAGES, 4),
        simple("LayerNorm", SEQUENCES, 4),
        simple("RMSNorm", SEQUENCES, 4),
        simple("Dropout", SEQUENCES, 0.5),
        simple("MultiHeadAttention", SEQUENCES, 2, 4, decode=False, normalize_qk=True),
    ]
) | {
    "MultiHeadAttention, decoding": case(decoding_attention, SEQUENCES[:, :1]),
    "PReLU": case(lambda rngs: nnx.PReLU(), ROWS),
    "SpectralNorm": case(
        lambda rngs: nnx.SpectralNorm(nnx.Linear(4, 3, rngs=rngs), rngs=rngs), ROWS
    ),
    "WeightNorm": case(lambda rngs: nnx.WeightNorm(nnx.Linear(4, 3, rngs=rngs), rngs=rngs), ROWS),
    "Sequential": case(
        lambda rngs: nnx.Sequential(
            nnx.Linear(4, 4, rngs=rngs), nnx.relu, nnx.Dropout(0.5, rngs=rngs)
        ),
        ROWS,
    ),
    "SimpleCell": case(lambda rngs: nnx.SimpleCell(4, 4, rngs=rngs), ROWS, ROWS),
    "GRUCell": case(lambda rngs: nnx.GRUCell(4, 4, rngs=rngs), ROWS, ROWS),
    "LSTMCell": case(lambda rngs: nnx.LSTMCell(4, 4, rngs=rngs), (ROWS, ROWS), ROWS),
    "RNN": case(lambda rngs: nnx.RNN(nnx.OptimizedLSTMCell(4, 4, rngs=rngs)), SEQUENCES),
    "Bidirectional": case(bidirectional, SEQUENCES),
}
