"""Keras's built-in layers, each as a model of one layer that is called in training mode."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers

from .trial import Array, Case, floats

TITLE = f"Keras layers on {keras.backend.backend()}"
ROWS, SEQUENCES, IMAGES, VOLUMES = (floats(2, *[6] * rank, 3) for rank in range(4))
OTHER_SEQUENCES = floats(*SEQUENCES.shape, seed=1)
PADDED = np.array([[3, 1, 4, 1, 0, 0], [5, 2, 0, 0, 0, 0]], "int32")


def case(make: Callable[[], Any], *inputs: Array, as_list: bool = False) -> Case:
    def build() -> Any:
        symbols = [keras.Input(batch_shape=one.shape, dtype=one.dtype.name) for one in inputs]
        outputs = make()(symbols) if as_list else make()(*symbols)
        return keras.Model(symbols if len(inputs) > 1 else symbols[0], outputs)

    return Case(build, (list(inputs) if len(inputs) > 1 else inputs[0],), {"training": True})


def simple(name: str, inputs: Array, *args: Any, **kwargs: Any) -> tuple[str, Case]:
    return name, case(partial(getattr(layers, name), *args, **kwargs), inputs)


def masked(make: Callable[[], Any]) -> Case:
    """A layer that gets a padding mask through a `Dense` layer with an activation."""

    def stack() -> Any:
        embedding = layers.Embedding(8, 3, mask_zero=True)
        return keras.Sequential([embedding, layers.Dense(3, activation="tanh"), make()])

    return case(stack, PADDED)


CASES = dict(
    [
        simple("Dense", ROWS, 4, activation="relu", activity_regularizer="l2"),
        simple("EinsumDense", SEQUENCES, "abc,cd->abd", (6, 4), activation="gelu", bias_axes="d"),
        simple("Embedding", PADDED, 8, 4),
        simple("ReversibleEmbedding", PADDED, 8, 4),
        simple("Conv1D", SEQUENCES, 4, 3, padding="causal", activation="relu"),
        simple("Conv2D", IMAGES, 6, 3, strides=2, padding="same", groups=3, activation="silu"),
        simple("Conv3D", VOLUMES, 4, 3),
        simple("Conv1DTranspose", SEQUENCES, 4, 3, activation="tanh"),
        simple("Conv2DTranspose", IMAGES, 4, 3, strides=2),
        simple("DepthwiseConv1D", SEQUENCES, 3),
        simple("DepthwiseConv2D", IMAGES, 3, depth_multiplier=2, activation="relu"),
        simple("SeparableConv2D", IMAGES, 4, 3, activation="relu"),
        simple("BatchNormalization", IMAGES),
        simple("GroupNormalization", IMAGES, 3),
        simple("LayerNormalization", SEQUENCES),
        simple("RMSNormalization", SEQUENCES),
        simple("UnitNormalization", ROWS),
        simple("Normalization", ROWS, mean=1.0, variance=4.0),
        simple("SimpleRNN", SEQUENCES, 4),
        simple("GRU", SEQUENCES, 4, return_sequences=True, dropout=0.3),
        simple("LSTM", SEQUENCES, 4, return_state=True),
        simple("ConvLSTM1D", IMAGES, 2, 3),
        simple("MaxPooling2D", IMAGES),
        simple("AveragePooling1D", SEQUENCES, 2),
        simple("AdaptiveAveragePooling2D", IMAGES, 2),
        simple("GlobalAveragePooling2D", IMAGES),
        simple("Dropout", SEQUENCES, 0.5),
        simple("SpatialDropout2D", IMAGES, 0.3),
        simple("GaussianNoise", ROWS, 0.1),
        simple("ActivityRegularization", ROWS, l1=0.1),
        simple("PReLU", ROWS),
        simple("Softmax", ROWS),
        simple("Masking", SEQUENCES),
        simple("Lambda", ROWS, keras.ops.square),
        simple("Flatten", IMAGES),
        simple("Permute", SEQUENCES, (2, 1)),
        simple("Cropping2D", IMAGES, 1),
        simple("UpSampling2D", IMAGES, interpolation="bilinear"),
        simple("ZeroPadding2D", IMAGES),
        simple("Rescaling", IMAGES, 0.5, 1.0),
        simple("Resizing", IMAGES, 4, 4),
        simple("RandomFlip", IMAGES),
        simple("RandomRotation", IMAGES, 0.2),
        simple("RandomContrast", IMAGES, 0.2),
        simple("CategoryEncoding", PADDED, 8),
        simple("Discretization", ROWS, [-0.5, 0.5]),
        simple("IntegerLookup", PADDED, vocabulary=[1, 2, 3]),
        simple("STFTSpectrogram", floats(2, 32, 1), "log", 8, 4, 8),
    ]
) | {
    "Add": case(layers.Add, SEQUENCES, OTHER_SEQUENCES, as_list=True),
    "Concatenate": case(layers.Concatenate, SEQUENCES, OTHER_SEQUENCES, as_list=True),
    "Dot": case(lambda: layers.Dot(2), SEQUENCES, OTHER_SEQUENCES, as_list=True),
    "Attention": case(layers.Attention, SEQUENCES, OTHER_SEQUENCES, as_list=True),
    "AdditiveAttention": case(layers.AdditiveAttention, SEQUENCES, OTHER_SEQUENCES, as_list=True),
    "MultiHeadAttention": case(
        lambda: layers.MultiHeadAttention(2, 4, dropout=0.2), SEQUENCES, OTHER_SEQUENCES
    ),
    "GroupQueryAttention": case(
        lambda: layers.GroupQueryAttention(4, 4, 2), SEQUENCES, OTHER_SEQUENCES
    ),
    "Bidirectional": case(lambda: layers.Bidirectional(layers.LSTM(4)), SEQUENCES),
    "StackedRNNCells": case(lambda: layers.RNN([layers.GRUCell(4), layers.LSTMCell(4)]), SEQUENCES),
    "TimeDistributed": case(lambda: layers.TimeDistributed(layers.Dense(4, "relu")), SEQUENCES),
    "SpectralNormalization": case(lambda: layers.SpectralNormalization(layers.Dense(4)), ROWS),
    "Dense, with a layer as activation": case(lambda: layers.Dense(4, layers.LeakyReLU()), ROWS),
    "LSTM, stateful": case(lambda: layers.LSTM(4, stateful=True), SEQUENCES),
    "LSTM, masked": masked(lambda: layers.LSTM(4)),
    "GlobalAveragePooling1D, masked": masked(layers.GlobalAveragePooling1D),
}
