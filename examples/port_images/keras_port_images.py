# /// script
# requires-python = ">=3.11"
# dependencies = ["keras", "numpy", "pillow", "tensorflow"]
# ///
"""Images: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports
import io
import os
from functools import partial

os.environ["KERAS_BACKEND"] = "tensorflow"

import numpy as np
import tensorflow as tf
from keras import layers, ops
from PIL import Image

# %% antialias
x = ops.array([8.0, 0, 0, 0, 8, 0, 0, 0])
resize = partial(ops.image.resize, x[None, :, None], (1, 2))
default, fixed = resize()[0, :, 0], resize(antialias=True)[0, :, 0]
print(default, fixed)

# %% bicubic
x = ops.array([0.0, 1.0])
default = ops.image.resize(x[None, :, None], (1, 4), "bicubic")[0, :, 0]
fixed = default
print(default, fixed)

# %% nearest
x = ops.array([0.0, 1, 2, 3, 4])
default = ops.image.resize(x[None, :, None], (1, 2), "nearest")[0, :, 0]
fixed = default
print(default, fixed)

# %% resize_mode
x = ops.array([0.0, 1.0])
default = ops.image.resize(x[None, :, None], (1, 4))[0, :, 0]
fixed = default
print(default, fixed)

# %% align_corners
x = ops.array([0.0, 3.0])
default = ops.image.resize(x[None, :, None], (1, 4))[0, :, 0]
fixed = ops.image.map_coordinates(x, ops.linspace(0, 1, 4)[None], 1)
print(default, fixed)

# %% centre_crop
x = ops.array([[0.0, 1, 2, 3, 4]])
default = layers.CenterCrop(1, 2)(x[..., None])[..., 0]
left = round((5 - 2) / 2)
fixed = x[:, left : left + 2]
print(default, fixed)

# %% jpeg
noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), "uint8")
Image.fromarray(noise).save(file := io.BytesIO(), "JPEG", quality=90)
pillow = np.array(Image.open(file), int)
decode = partial(tf.io.decode_jpeg, file.getvalue())
default = abs(decode().numpy() - pillow).max()
fixed = abs(
    decode(dct_method="INTEGER_ACCURATE").numpy() - pillow
).max()
print(default, fixed)

# %% brightness
x = ops.array([[[0.2, 0.4, 0.6]]])  # one pixel
default = tf.image.adjust_brightness(x, 0.5)[0, 0]
fixed = ops.clip(x * 0.5, 0, 1)[0, 0]
print(default, fixed)

# %% contrast
x = ops.array([[[0.2, 0.4, 0.6]]])
default = tf.image.adjust_contrast(x, 0.5)[0, 0]
grey = ops.mean(ops.image.rgb_to_grayscale(x))
fixed = (0.5 * x + 0.5 * grey)[0, 0]
print(default, fixed)

# %% saturation
x = ops.array([[[0.2, 0.4, 0.6]]])
default = tf.image.adjust_saturation(x, 0.5)[0, 0]
fixed = (0.5 * x + 0.5 * ops.image.rgb_to_grayscale(x))[0, 0]
print(default, fixed)

# %% blur
x = ops.ones((3, 3))
default = ops.image.gaussian_blur(x[..., None])[0, :, 0]
padded = ops.pad(x, 1, "reflect")[..., None]
fixed = ops.image.gaussian_blur(padded)[1, 1:-1, 0]
print(default, fixed)

# %% patches
x = ops.array(
    [[[[1.0, 10.0], [2.0, 20.0]]]]
)  # two pixels, two channels
default = ops.ravel(ops.image.extract_patches(x, (1, 2)))
fixed = default
print(default, fixed)

# %% pad_order
x = ops.array([[1.0, 2.0], [3.0, 4.0]])
default = ops.pad(x, ((1, 0), (0, 0)))
fixed = default
print(default, fixed)

# %% meshgrid
x = ops.array([0, 1])
default = ops.meshgrid(x, x)[0]
fixed = default
print(default, fixed)
