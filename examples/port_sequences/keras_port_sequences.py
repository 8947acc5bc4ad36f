# /// script
# requires-python = ">=3.11"
# dependencies = ["keras", "numpy", "tensorflow"]
# ///
"""Recurrent layers and attention: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports
import os
from functools import partial

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import numpy as np
from keras import layers, ops

keras.utils.set_random_seed(0)

# %% time_axis
x = ops.array([[[1.0], [2.0]]])  # (batch, time, features)
default = layers.SimpleRNN(
    1,
    kernel_initializer="ones",
    recurrent_initializer="ones",
    return_sequences=True,
)(x)
fixed = default
print(default, fixed)

# %% gru_gates
x = ops.array([[[1.0], [2.0]]])
w = ops.array([[0.5, -1.0, 2.0]])  # reset, update, new
gru = layers.GRU(1, use_bias=False)
gru.build(x.shape)
gru.set_weights([w, w])
default = gru(x)
gru.set_weights([ops.take(w, [1, 0, 2], axis=1)] * 2)
fixed = gru(x)
print(default, fixed)

# %% gru_bias
x = ops.array([[[-1.0], [-2.0]]])  # all weights and biases are 1
default = layers.GRU(
    1,
    kernel_initializer="ones",
    recurrent_initializer="ones",
    bias_initializer="ones",
)(x)
fixed = default
print(default, fixed)

# %% lstm_bias
x = ops.array([[[1.0], [2.0]]])  # all weights and biases are 0.5
lstm, w = layers.LSTM(1), np.full((1, 4), 0.5)
lstm.build(x.shape)
lstm.set_weights([w, w, w[0]])
default = lstm(x)
lstm.set_weights([w, w, w[0] + w[0]])
fixed = lstm(x)
print(default, fixed)

# %% forget_bias
cell = layers.LSTMCell(100)
cell.build((None, 1))
default = ops.mean(cell.bias[100:200])
fixed = default
print(default, fixed)

# %% attention_axes
x = ops.array([[[[1.0]], [[2.0]]]])  # two tokens, one head
default = ops.dot_product_attention(x, x, x)
fixed = default
print(default, fixed)

# %% attention_scale
x = ops.array([[[1.0, 0.0], [0.0, 2.0]]])
default = layers.Attention()([x, x])
fixed = layers.Attention()([x / 2**0.5, x])
print(default, fixed)

# %% mask_polarity
values, mask = ops.array([[[10.0], [20.0]]]), ops.array([[True, False]])
mha = layers.MultiHeadAttention(1, 1, kernel_initializer="ones")
attend = partial(mha, values[:, :1] * 0, values)
default = attend(attention_mask=mask[None])[0, 0, 0]
fixed = default
print(default, fixed)

# %% float_mask
values, mask = ops.array([[[10.0], [20.0]]]), ops.array([[1.0, 0.0]])
mha = layers.MultiHeadAttention(1, 1, kernel_initializer="ones")
attend = partial(mha, values[:, :1] * 0, values)
default = attend(attention_mask=mask[None])[0, 0, 0]
fixed = default
print(default, fixed)

# %% masked_row
values, mask = (
    ops.array([[[10.0], [20.0]]]),
    ops.array([[False, False]]),
)
mha = layers.MultiHeadAttention(1, 1, kernel_initializer="ones")
attend = partial(mha, values[:, :1] * 0, values)
default = attend(attention_mask=mask[None])[0, 0, 0]
fixed = ops.where(ops.any(mask), default, 0.0)
print(default, fixed)
