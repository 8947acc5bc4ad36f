# /// script
# requires-python = ">=3.11"
# dependencies = ["keras", "numpy", "tensorflow"]
# ///
"""Layers and activations: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports
import os
from functools import partial

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

# %% bn_momentum
x = ops.array([[1.0], [2.0], [6.0]])
norms = (
    layers.BatchNormalization(),
    layers.BatchNormalization(momentum=0.9),
)
for norm in norms:
    norm(x, training=True)
default, fixed = (norm.moving_mean.numpy() for norm in norms)
print(default, fixed)

# %% bn_variance
x = ops.array([[1.0], [2.0], [6.0]])
norm = layers.BatchNormalization(momentum=0.9)
norm(x, training=True)
default = norm.moving_variance.numpy()
start = 0.9**1  # what is left of the initial 1 after one step
fixed = start + (default - start) * 3 / 2
print(default, fixed)

# %% bn_epsilon
x = ops.array([[0.0], [0.02]])
default = layers.BatchNormalization()(x, training=True)
fixed = layers.BatchNormalization(epsilon=1e-5)(x, training=True)
print(default, fixed)

# %% bn_mode
x = ops.array([[1.0], [3.0]])
norm = layers.BatchNormalization(epsilon=1e-5)
default, fixed = norm(x), norm(x, training=False)
print(default, fixed)

# %% bn_axis
x = ops.array([[[1.0, 2.0], [5.0, 9.0]]])  # (batch, time, channels)
default = layers.BatchNormalization(epsilon=1e-5)(x, training=True)
fixed = default
print(default, fixed)

# %% ln_epsilon
x = ops.array([[0.0, 0.02]])
default = layers.LayerNormalization()(x)
fixed = layers.LayerNormalization(epsilon=1e-5)(x)
print(default, fixed)

# %% gn_epsilon
x = ops.array([[[0.0], [0.02]]])  # (batch, length, channels)
Norm = layers.GroupNormalization
default = [Norm(groups)(x) for groups in (1, -1)]
fixed = [Norm(groups, epsilon=1e-5)(x) for groups in (1, -1)]
print(default, fixed)

# %% instance_affine
Norm = partial(layers.GroupNormalization, -1)
norms = Norm(), Norm(scale=False, center=False)
for norm in norms:
    norm.build((None, 2, 1))
default, fixed = (norm.count_params() for norm in norms)
print(default, fixed)

# %% rms_epsilon
x = ops.array([[0.001, 0.002]])
default = layers.RMSNormalization()(x)
fixed = default
print(default, fixed)

# %% rms_scaling
x = ops.array([[1.0, 3.0]])
default = layers.LayerNormalization(epsilon=1e-6, rms_scaling=True)(x)
fixed = layers.RMSNormalization()(x)
print(default, fixed)

# %% fast_variance
x = ops.array([[10000.0, 10001.0, 10002.0]])
default = layers.LayerNormalization(epsilon=1e-5)(x)
fixed = default
print(default, fixed)

# %% normalize_axis
x = ops.array([[[3.0, 4.0], [6.0, 8.0]]])
default = ops.normalize(x)
fixed = default
print(default, fixed)

# %% normalize_epsilon
x = ops.array([[3e-9, 4e-9]])
default, fixed = ops.normalize(x), ops.normalize(x, epsilon=1e-12)
print(default, fixed)

# %% dropout_mode
x = ops.array([1.0] * 100)
dropout = layers.Dropout(0.5)
default = ops.max(dropout(x))
fixed = ops.max(dropout(x, training=False))
print(default, fixed)

# %% conv_padding
x = ops.array([[[1.0], [2.0], [3.0], [4.0]]])
default = layers.Conv1D(1, 3, kernel_initializer="ones")(x)
fixed = default
print(default, fixed)

# %% conv_kernel
x = ops.ones((1, 3, 3, 1))
default = layers.Conv2D(1, 3, kernel_initializer="ones")(x)
fixed = default
print(default, fixed)

# %% same_padding
x = ops.array([[[1.0], [2.0], [3.0], [4.0]]])
conv = partial(layers.Conv1D, 1, 3, 2, kernel_initializer="ones")
default = conv(padding="same")(x)
fixed = conv()(layers.ZeroPadding1D(1)(x))
print(default, fixed)

# %% transposed_kernel
x = ops.array([[[1.0], [10.0]]])
kernel = ops.array([[[1.0]], [[2.0]], [[3.0]]])
default = ops.conv_transpose(x, kernel, 2)
fixed = default
print(default, fixed)

# %% transposed_same
x = ops.array([[[1.0], [10.0]]])
kernel = ops.array([[[1.0]], [[2.0]], [[3.0]]])
default = ops.conv_transpose(x, kernel, 2, padding="same")
fixed = default
print(default, fixed)

# %% pool_stride
x = ops.array([[[1.0], [2.0], [3.0], [4.0]]])
default = layers.MaxPooling1D(2)(x)
fixed = default
print(default, fixed)

# %% pool_padding
x = ops.array([[[3.0], [6.0], [9.0]]])
default = layers.AveragePooling1D(3, 1, "same")(x)
fixed = default
print(default, fixed)

# %% flatten
x = ops.array([[[1.0, 2.0], [10.0, 20.0]]])  # (batch, channels, length)
default = layers.Flatten(data_format="channels_first")(x)
fixed = default
print(default, fixed)

# %% pixel_shuffle
x = ops.array([[[[0.0, 1, 2, 3, 4, 5, 6, 7]]]])  # one pixel, 8 channels
default = tf.nn.depth_to_space(x, 2)
order = np.arange(8).reshape(2, 4).T.ravel()
fixed = tf.nn.depth_to_space(ops.take(x, order, axis=-1), 2)
print(default, fixed)

# %% gelu
x = ops.array(1.0)
default, fixed = ops.gelu(x), keras.activations.gelu(x)
print(default, fixed)

# %% leaky_relu
x = ops.array([-1.0])
default = [layers.LeakyReLU()(x), ops.leaky_relu(x)]
fixed = [layers.LeakyReLU(0.01)(x), ops.leaky_relu(x, 0.01)]
print(default, fixed)

# %% prelu
x = ops.array([[-1.0, -2.0]])
default = layers.PReLU()(x)
fixed = layers.PReLU(
    keras.initializers.Constant(0.25), shared_axes=[1]
)(x)
print(default, fixed)

# %% hard_sigmoid
x = ops.array(1.0)
default = tf.keras.backend.hard_sigmoid(x)
fixed = keras.activations.hard_sigmoid(x)
print(default, fixed)

# %% softmax_axis
x = ops.array([[[1.0, 2.0]]])
default = layers.Softmax()(x)
fixed = default
print(default, fixed)
